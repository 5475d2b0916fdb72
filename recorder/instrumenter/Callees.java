import java.util.HashSet;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Which calls leave no safepoint behind once C2 has inlined them, among the classes seen so far.
 */
final class Callees {
    /** C2 inlines up to 35 bytes at any call, and 325 at a hot one; these are in instructions. */
    static final int SMALL_INSTRUCTIONS = 20;
    static final int HOT_INSTRUCTIONS = 160;

    private static final Set<String> INTRINSICS =
        Set.of("java/util/Objects.requireNonNull", "java/lang/Object.getClass",
               "java/lang/Math.min", "java/lang/Math.max", "java/lang/Math.abs",
               "java/lang/String.length", "java/lang/Thread.currentThread");

    private final Set<String> leaves = new HashSet<>();

    Callees() {
        learn(new ClassNode());
    }

    void learn(ClassNode node) {
        for (MethodNode method : node.methods) {
            if (isSmallLeaf(method)) {
                leaves.add(node.name + "." + method.name + method.desc);
            }
        }
    }

    static int size(MethodNode method) {
        int size = 0;
        for (AbstractInsnNode instruction : method.instructions) {
            size += instruction.getOpcode() >= 0 ? 1 : 0;
        }
        return size;
    }

    private boolean isSmallLeaf(MethodNode method) {
        int size = size(method);
        if (size == 0 || size > SMALL_INSTRUCTIONS ||
            (method.access & Opcodes.ACC_SYNCHRONIZED) != 0) {
            return false;
        }
        for (AbstractInsnNode instruction : method.instructions) {
            if (maySafepoint(method, instruction)) {
                return false;
            }
        }
        return true;
    }

    /**
     * A call, an allocation, a lock or a loop. A constructor counts as inlined, and reports its own
     * safepoints as it runs.
     */
    boolean maySafepoint(MethodNode method, AbstractInsnNode instruction) {
        if (instruction instanceof MethodInsnNode call) {
            String name = call.owner + "." + call.name;
            return !call.name.equals("<init>") && !INTRINSICS.contains(name) &&
                !leaves.contains(name + call.desc);
        }
        if (instruction instanceof JumpInsnNode jump) {
            return method.instructions.indexOf(jump.label) < method.instructions.indexOf(jump);
        }
        int opcode = instruction.getOpcode();
        return Origins.isAllocation(opcode) || opcode == Opcodes.INVOKEDYNAMIC ||
            opcode == Opcodes.MONITORENTER;
    }
}
