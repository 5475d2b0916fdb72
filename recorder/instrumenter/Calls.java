import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * The library methods that store references with no bytecode, being native or replaced by the
 * compiler. Their callers report for them.
 */
final class Calls implements Opcodes {
    private static final String UNSAFE = "jdk/internal/misc/Unsafe";
    private static final String SLOT = Patch.OBJECT + "J";

    private Calls() {
    }

    static boolean isReportedByCallers(String owner, MethodNode method) {
        return isCopyOf(owner, method.name, method.desc) ||
            unsafeKind(owner, method.name, method.desc) != null;
    }

    /** System itself only sets the stream up. */
    static boolean isStandardInput(String user, FieldInsnNode field) {
        return field.name.equals("in") && !user.equals("java/lang/System") &&
            (field.owner.equals("java/lang/System") ||
             field.owner.equals("java/io/FileDescriptor"));
    }

    private static boolean isCopyOf(String owner, String name, String descriptor) {
        return owner.equals("java/util/Arrays") && name.startsWith("copyOf") &&
            descriptor.contains("Ljava/lang/Class;");
    }

    /** Null unless the method accesses a reference. */
    private static Site.Kind unsafeKind(String owner, String name, String descriptor) {
        if (!owner.equals(UNSAFE) || !descriptor.startsWith("(" + SLOT) ||
            !(name.contains("Reference") || name.contains("Object"))) {
            return null;
        }
        if (name.contains("ompareAnd")) {
            return Site.Kind.CAS;
        }
        if (name.startsWith("getAndSet")) {
            return Site.Kind.EXCHANGE;
        }
        return name.startsWith("put") ? Site.Kind.UNSAFE_STORE : Site.Kind.UNSAFE_LOAD;
    }

    static void patch(MethodRewriter rewriter, MethodInsnNode call) {
        String name = call.owner + "." + call.name;
        Site.Kind unsafeKind = unsafeKind(call.owner, call.name, call.desc);
        if (unsafeKind != null) {
            patchUnsafe(rewriter, call, unsafeKind);
        } else if (call.owner.equals("java/lang/invoke/VarHandle")) {
            patchVarHandle(rewriter, call);
        } else if (name.equals("java/lang/System.arraycopy")) {
            int site = rewriter.site(Site.Kind.COPY, 0, rewriter.operand(2), null);
            List<Patch.Local> arguments = rewriter.saveArguments(call);
            rewriter.before.load(arguments).hook("copyRange",
                                                 Patch.OBJECT + "I" + Patch.OBJECT + "II", site);
        } else if (isCopyOf(call.owner, call.name, call.desc)) {
            List<Patch.Local> arguments = rewriter.saveArguments(call);
            boolean hasStart = call.name.equals("copyOfRange");
            rewriter.after.plain(DUP).load(arguments.subList(0, hasStart ? 2 : 1));
            if (!hasStart) {
                rewriter.after.plain(ICONST_0);
            }
            rewriter.after.hook("copiedToNew", Patch.OBJECTS + Patch.OBJECTS + "I",
                                rewriter.site(Site.Kind.COPY, 0));
        } else if (call.name.equals("clone") && call.desc.equals("()" + Patch.OBJECT) &&
                   (call.owner.startsWith("[") || call.owner.equals("java/lang/Object"))) {
            Site.Kind kind = call.owner.startsWith("[") ? Site.Kind.COPY : Site.Kind.CLONE;
            rewriter.before.plain(DUP);
            rewriter.after.plain(DUP_X1).hook("cloned", Patch.OBJECT + Patch.OBJECT,
                                              rewriter.site(kind, 0));
        } else if (name.equals("java/lang/reflect/Array.set")) {
            int site = rewriter.site(Site.Kind.ELEMENT_STORE, 0);
            List<Patch.Local> arguments = rewriter.saveArguments(call);
            rewriter.before.load(arguments).hook("storeReflectively",
                                                 Patch.OBJECT + "I" + Patch.OBJECT, site);
        } else if (name.equals("java/lang/reflect/Array.newArray") ||
                   name.equals("java/lang/reflect/Array.multiNewArray")) {
            rewriter.reportAllocation();
        }
    }

    private static void patchUnsafe(MethodRewriter rewriter, MethodInsnNode call, Site.Kind kind) {
        int traits = call.name.endsWith("Volatile") ? Site.VOLATILE : 0;
        int site = rewriter.site(
            kind, traits | (kind == Site.Kind.UNSAFE_STORE ? rewriter.valueTraits() : 0));
        List<Patch.Local> arguments = rewriter.saveArguments(call);
        String pair = Patch.OBJECT + Patch.OBJECT;
        if (kind == Site.Kind.UNSAFE_LOAD) {
            rewriter.before.load(arguments).hook("loadUnsafe", SLOT, site);
        } else if (kind == Site.Kind.UNSAFE_STORE) {
            rewriter.before.load(arguments).hook("storeUnsafe", SLOT + Patch.OBJECT, site);
        } else if (kind == Site.Kind.EXCHANGE) {
            rewriter.after.plain(DUP).load(arguments).hook(
                "exchanged", Patch.OBJECT + SLOT + Patch.OBJECT, site);
        } else if (call.desc.endsWith("Z")) {
            rewriter.after.plain(DUP).load(arguments).hook("comparedAndSet", "Z" + SLOT + pair,
                                                           site);
        } else {
            rewriter.after.plain(DUP).load(arguments).hook("comparedAndExchanged",
                                                           Patch.OBJECT + SLOT + pair, site);
        }
    }

    /** All VarHandles share a few calls of Unsafe. Once inlined, each caller has its own. */
    private static void patchVarHandle(MethodRewriter rewriter, MethodInsnNode call) {
        Type[] arguments = Type.getArgumentTypes(call.desc);
        Type value = arguments.length > 0 ? arguments[arguments.length - 1] : Type.VOID_TYPE;
        Site.Kind kind;
        if (call.name.contains("ompareAnd")) {
            kind = Site.Kind.CAS;
        } else if (call.name.startsWith("getAndSet")) {
            kind = Site.Kind.EXCHANGE;
        } else if (call.name.startsWith("set")) {
            kind = Site.Kind.UNSAFE_STORE;
        } else if (call.name.matches("get(Volatile|Acquire|Opaque)?")) {
            kind = Site.Kind.UNSAFE_LOAD;
            value = Type.getReturnType(call.desc);
        } else {
            return;
        }
        if (MethodRewriter.isReference(value.getDescriptor())) {
            int traits = kind == Site.Kind.UNSAFE_STORE ? rewriter.valueTraits() : 0;
            rewriter.before.hook("pass", "", rewriter.site(kind, traits));
        }
    }
}
