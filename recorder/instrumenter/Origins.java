import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.analysis.Analyzer;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.BasicInterpreter;
import org.objectweb.asm.tree.analysis.BasicValue;
import org.objectweb.asm.tree.analysis.Frame;
import org.objectweb.asm.tree.analysis.Interpreter;

/** The data-flow analysis that finds the Origin of each reference in a method. */
final class Origins extends BasicInterpreter {
    private final MethodNode method;
    private final boolean isInlined;

    private Origins(MethodNode method) {
        super(ASM9);
        this.method = method;
        isInlined = Safepoints.isInlinedWhenHot(method);
    }

    /** The state before each instruction; null where it cannot be reached. */
    static Frame<BasicValue>[] analyse(String owner, MethodNode method) throws AnalyzerException {
        var analyzer = new Analyzer<>(new Origins(method)) {
            @Override
            protected Frame<BasicValue> newFrame(int locals, int stack) {
                return new State(locals, stack, method);
            }

            @Override
            protected Frame<BasicValue> newFrame(Frame<? extends BasicValue> frame) {
                return newFrame(frame.getLocals(), frame.getMaxStackSize()).init(frame);
            }
        };
        return analyzer.analyze(owner, method);
    }

    static Origin peek(Frame<BasicValue> frame, int depth) {
        return Origin.of(frame.getStack(frame.getStackSize() - 1 - depth));
    }

    static Origin receiver(Frame<BasicValue> frame, MethodInsnNode call) {
        return peek(frame, Type.getArgumentTypes(call.desc).length);
    }

    @Override
    public BasicValue newParameterValue(boolean isInstanceMethod, int local, Type type) {
        if (local == 0 && method.name.equals("<init>")) {
            Origin self = Origin.fresh(Origin.Source.UNBORN_THIS);
            return isInlined ? self : self.stale();
        }
        BasicValue value = newValue(type);
        return value.isReference() && isInlined ? Origin.fresh(Origin.Source.PASSED) : value;
    }

    @Override
    public BasicValue newOperation(AbstractInsnNode instruction) throws AnalyzerException {
        if (instruction.getOpcode() == ACONST_NULL) {
            return Origin.fresh(Origin.Source.NULL).stale();
        }
        return instruction.getOpcode() == NEW ? Origin.fresh(Origin.Source.ALLOCATION)
                                              : super.newOperation(instruction);
    }

    @Override
    public BasicValue unaryOperation(AbstractInsnNode instruction, BasicValue value)
        throws AnalyzerException {
        if (instruction.getOpcode() == CHECKCAST) {
            return value;
        }
        return instruction.getOpcode() == ANEWARRAY ? Origin.fresh(Origin.Source.ALLOCATION)
                                                    : super.unaryOperation(instruction, value);
    }

    @Override
    public BasicValue naryOperation(AbstractInsnNode instruction, List<? extends BasicValue> values)
        throws AnalyzerException {
        BasicValue result = super.naryOperation(instruction, values);
        return result != null && result.isReference() ? Origin.fresh(Origin.Source.PASSED) : result;
    }

    @Override
    public BasicValue merge(BasicValue left, BasicValue right) {
        if (left.equals(right)) {
            return left;
        }
        if (left instanceof Origin one && right instanceof Origin other &&
            one.source == other.source) {
            return one.after(other.callees);
        }
        return left.isReference() && right.isReference() ? BasicValue.REFERENCE_VALUE
                                                         : BasicValue.UNINITIALIZED_VALUE;
    }

    /** Adds what an instruction does to the references that it does not name. */
    private static final class State extends Frame<BasicValue> {
        private final MethodNode method;

        State(int locals, int stack, MethodNode method) {
            super(locals, stack);
            this.method = method;
        }

        @Override
        public void execute(AbstractInsnNode instruction, Interpreter<BasicValue> interpreter)
            throws AnalyzerException {
            if (Safepoints.isCertain(method, instruction)) {
                replaceAll(Origin::stale);
            } else if (Safepoints.dependsOnCallee(instruction)) {
                Set<Long> callee = Set.of(Safepoints.key((MethodInsnNode)instruction));
                replaceAll(origin -> origin.after(callee));
            } else if (instruction instanceof MethodInsnNode call && call.name.equals("<init>") &&
                       receiver(this, call).source == Origin.Source.UNBORN_THIS) {
                replaceAll(Origin::born);
            }
            super.execute(instruction, interpreter);
        }

        private void replaceAll(UnaryOperator<Origin> change) {
            for (int local = 0; local < getLocals(); local++) {
                if (getLocal(local) instanceof Origin origin) {
                    setLocal(local, change.apply(origin));
                }
            }
            for (int place = 0; place < getStackSize(); place++) {
                if (getStack(place) instanceof Origin origin) {
                    setStack(place, change.apply(origin));
                }
            }
        }
    }
}
