import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** Straight-line code to put beside an instruction. */
final class Patch {
    static final String OBJECT = "Ljava/lang/Object;";
    static final String OBJECTS = "[Ljava/lang/Object;";

    final InsnList code = new InsnList();

    Patch add(AbstractInsnNode instruction) {
        code.add(instruction);
        return this;
    }

    Patch plain(int... opcodes) {
        for (int opcode : opcodes) {
            add(new InsnNode(opcode));
        }
        return this;
    }

    Patch number(int value) {
        return add(value == (short)value ? new IntInsnNode(Opcodes.SIPUSH, value)
                                         : new LdcInsnNode(value));
    }

    /** A local variable that the method does not otherwise use. */
    record Local(Type type, int index) {
    }

    Patch load(List<Local> locals) {
        for (Local local : locals) {
            add(new VarInsnNode(local.type.getOpcode(Opcodes.ILOAD), local.index));
        }
        return this;
    }

    Patch store(List<Local> locals) {
        for (int place = locals.size() - 1; place >= 0; place--) {
            Local local = locals.get(place);
            add(new VarInsnNode(local.type.getOpcode(Opcodes.ISTORE), local.index));
        }
        return this;
    }

    Patch call(String hook, String descriptor) {
        return add(new MethodInsnNode(Opcodes.INVOKESTATIC, "java/lang/BarrierbenchHooks", hook,
                                      descriptor));
    }

    /** Calls a hook that takes the top of the stack, as `parameters`, and then a number. */
    Patch hook(String hook, String parameters, int number) {
        return number(number).call(hook, "(" + parameters + "I)V");
    }
}
