import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Where compiled code may stop for a collection. A call has no safepoint if it is to a leaf: a
 * small method with none of its own, which C2 inlines. Callers are loaded before their callees, so
 * a site only names the calls that it depends on, and the agent looks them up when it first runs.
 */
final class Safepoints implements Opcodes {
    /** C2 inlines up to 35 bytes at any call, and 325 at a hot one; these are in instructions. */
    private static final int SMALL_INSTRUCTIONS = 20;
    private static final int HOT_INSTRUCTIONS = 160;

    private static final Set<String> INTRINSICS =
        Set.of("java/util/Objects.requireNonNull", "java/lang/Object.getClass",
               "java/lang/Math.min", "java/lang/Math.max", "java/lang/Math.abs",
               "java/lang/String.length", "java/lang/Thread.currentThread");

    private Safepoints() {
    }

    /** FNV-1a, by which the agent knows a method. */
    private static long key(String owner, String name, String descriptor) {
        long key = 0xcbf29ce484222325L;
        for (char character : (owner + "." + name + descriptor).toCharArray()) {
            key = (key ^ character) * 0x100000001b3L;
        }
        return key | 1;
    }

    static long key(MethodInsnNode call) {
        return key(call.owner, call.name, call.desc);
    }

    static List<Long> leavesOf(ClassNode node) {
        List<Long> leaves = new ArrayList<>();
        for (MethodNode method : node.methods) {
            if (isLeaf(method)) {
                leaves.add(key(node.name, method.name, method.desc));
            }
        }
        return leaves;
    }

    private static int size(MethodNode method) {
        int size = 0;
        for (AbstractInsnNode instruction : method.instructions) {
            size += instruction.getOpcode() >= 0 ? 1 : 0;
        }
        return size;
    }

    static boolean isInlinedWhenHot(MethodNode method) {
        return size(method) <= HOT_INSTRUCTIONS;
    }

    private static boolean isLeaf(MethodNode method) {
        int size = size(method);
        if (size == 0 || size > SMALL_INSTRUCTIONS || (method.access & ACC_SYNCHRONIZED) != 0) {
            return false;
        }
        for (AbstractInsnNode instruction : method.instructions) {
            if (isCertain(method, instruction) || dependsOnCallee(instruction)) {
                return false;
            }
        }
        return true;
    }

    static boolean isAllocation(int opcode) {
        return opcode == NEW || opcode == NEWARRAY || opcode == ANEWARRAY ||
            opcode == MULTIANEWARRAY;
    }

    /** An allocation, a lock or a loop. */
    static boolean isCertain(MethodNode method, AbstractInsnNode instruction) {
        if (instruction instanceof JumpInsnNode jump) {
            return method.instructions.indexOf(jump.label) < method.instructions.indexOf(jump);
        }
        int opcode = instruction.getOpcode();
        return isAllocation(opcode) || opcode == INVOKEDYNAMIC || opcode == MONITORENTER;
    }

    /** A constructor counts as inlined, and reports its own safepoints as it runs. */
    static boolean dependsOnCallee(AbstractInsnNode instruction) {
        return instruction instanceof MethodInsnNode call && !call.name.equals("<init>") &&
            !INTRINSICS.contains(call.owner + "." + call.name);
    }
}
