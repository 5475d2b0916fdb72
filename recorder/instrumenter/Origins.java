import java.util.List;
import java.util.function.UnaryOperator;
import org.objectweb.asm.Opcodes;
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

/**
 * A data-flow analysis of where each reference in a method came from. A reference is fresh while no
 * path from its origin has passed a safepoint: only then can C2 know that its object is young.
 */
final class Origins extends BasicInterpreter {
    static final BasicValue NULL = origin("null");
    static final BasicValue FRESH_ALLOCATION = origin("fresh allocation");
    /** An argument or a result, which is fresh only if the call was inlined. */
    static final BasicValue FRESH_IF_INLINED = origin("fresh if inlined");
    static final BasicValue FRESH_THIS = origin("fresh this");
    static final BasicValue THIS = origin("this");
    /** Before the call of super(), when the verifier lets nothing take `this` as an argument. */
    static final BasicValue FRESH_UNBORN_THIS = origin("fresh unborn this");
    static final BasicValue UNBORN_THIS = origin("unborn this");

    private final MethodNode method;
    private final boolean isInlinable;

    private Origins(MethodNode method) {
        super(Opcodes.ASM9);
        this.method = method;
        isInlinable = Callees.size(method) <= Callees.HOT_INSTRUCTIONS;
    }

    private static BasicValue origin(String name) {
        return new BasicValue(Type.getObjectType(name));
    }

    /** The state before each instruction; null where it cannot be reached. */
    static Frame<BasicValue>[] analyse(String owner, MethodNode method, Callees callees)
        throws AnalyzerException {
        return new Analyzer<>(new Origins(method)) {
            @Override
            protected Frame<BasicValue> newFrame(int locals, int stack) {
                return new State(locals, stack, method, callees);
            }

            @Override
            protected Frame<BasicValue> newFrame(Frame<? extends BasicValue> frame) {
                return newFrame(frame.getLocals(), frame.getMaxStackSize()).init(frame);
            }
        }.analyze(owner, method);
    }

    static boolean isAllocation(int opcode) {
        return opcode == NEW || opcode == NEWARRAY || opcode == ANEWARRAY ||
            opcode == MULTIANEWARRAY;
    }

    static boolean isUnborn(BasicValue value) {
        return value == FRESH_UNBORN_THIS || value == UNBORN_THIS;
    }

    static BasicValue peek(Frame<BasicValue> frame, int depth) {
        return frame.getStack(frame.getStackSize() - 1 - depth);
    }

    static BasicValue receiver(Frame<BasicValue> frame, MethodInsnNode call) {
        return peek(frame, Type.getArgumentTypes(call.desc).length);
    }

    private static BasicValue stale(BasicValue value) {
        if (value == FRESH_ALLOCATION || value == FRESH_IF_INLINED) {
            return BasicValue.REFERENCE_VALUE;
        }
        return value == FRESH_THIS ? THIS : value == FRESH_UNBORN_THIS ? UNBORN_THIS : value;
    }

    private static BasicValue born(BasicValue value) {
        return value == FRESH_UNBORN_THIS ? FRESH_THIS : value == UNBORN_THIS ? THIS : value;
    }

    @Override
    public BasicValue newParameterValue(boolean isInstanceMethod, int local, Type type) {
        if (local == 0 && method.name.equals("<init>")) {
            return isInlinable ? FRESH_UNBORN_THIS : UNBORN_THIS;
        }
        BasicValue value = newValue(type);
        return value.isReference() && isInlinable ? FRESH_IF_INLINED : value;
    }

    @Override
    public BasicValue newOperation(AbstractInsnNode instruction) throws AnalyzerException {
        int opcode = instruction.getOpcode();
        return opcode == ACONST_NULL ? NULL
        : opcode == NEW              ? FRESH_ALLOCATION
                                     : super.newOperation(instruction);
    }

    @Override
    public BasicValue unaryOperation(AbstractInsnNode instruction, BasicValue value)
        throws AnalyzerException {
        int opcode = instruction.getOpcode();
        return opcode == CHECKCAST ? value
        : opcode == ANEWARRAY      ? FRESH_ALLOCATION
                                   : super.unaryOperation(instruction, value);
    }

    @Override
    public BasicValue naryOperation(AbstractInsnNode instruction, List<? extends BasicValue> values)
        throws AnalyzerException {
        BasicValue result = super.naryOperation(instruction, values);
        return result != null && result.isReference() ? FRESH_IF_INLINED : result;
    }

    @Override
    public BasicValue merge(BasicValue left, BasicValue right) {
        if (left.equals(right)) {
            return left;
        }
        if (stale(left).equals(stale(right))) {
            return stale(left);
        }
        return left.isReference() && right.isReference() ? BasicValue.REFERENCE_VALUE
                                                         : BasicValue.UNINITIALIZED_VALUE;
    }

    /** Adds what an instruction does to the references that it does not name. */
    private static final class State extends Frame<BasicValue> {
        private final MethodNode method;
        private final Callees callees;

        State(int locals, int stack, MethodNode method, Callees callees) {
            super(locals, stack);
            this.method = method;
            this.callees = callees;
        }

        @Override
        public void execute(AbstractInsnNode instruction, Interpreter<BasicValue> interpreter)
            throws AnalyzerException {
            if (callees.maySafepoint(method, instruction)) {
                replaceAll(Origins::stale);
            } else if (instruction instanceof MethodInsnNode call && call.name.equals("<init>") &&
                       isUnborn(receiver(this, call))) {
                replaceAll(Origins::born);
            }
            super.execute(instruction, interpreter);
        }

        private void replaceAll(UnaryOperator<BasicValue> change) {
            for (int local = 0; local < getLocals(); local++) {
                setLocal(local, change.apply(getLocal(local)));
            }
            for (int place = 0; place < getStackSize(); place++) {
                setStack(place, change.apply(getStack(place)));
            }
        }
    }
}
