import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.BasicValue;
import org.objectweb.asm.tree.analysis.Frame;

/**
 * Puts hooks beside a method's instructions. The instructions themselves stay, with operands that
 * were only duplicated, so they throw the same exceptions with the same messages.
 */
final class MethodRewriter implements Opcodes {
    private static final int HOOK_STACK_WORDS = 8;

    private final String owner;
    private final MethodNode method;
    private final int firstSite;
    private final List<Site> sites;
    private final int firstFreeLocal;
    private final List<Integer> unbornStores = new ArrayList<>();

    // The instruction in hand.
    private int line;
    private Frame<BasicValue> frame;
    Patch before;
    Patch after;

    MethodRewriter(String owner, MethodNode method, int firstSite, List<Site> sites) {
        this.owner = owner;
        this.method = method;
        this.firstSite = firstSite;
        this.sites = sites;
        firstFreeLocal = method.maxLocals;
    }

    void rewrite() throws AnalyzerException {
        Frame<BasicValue>[] frames = Origins.analyse(owner, method);
        AbstractInsnNode[] instructions = method.instructions.toArray();
        for (int index = 0; index < instructions.length; index++) {
            AbstractInsnNode instruction = instructions[index];
            frame = frames[index];
            if (instruction instanceof LineNumberNode number) {
                line = number.line;
            } else if (frame != null) {
                before = new Patch();
                after = new Patch();
                patch(instruction);
                method.instructions.insertBefore(instruction, before.code);
                method.instructions.insert(instruction, after.code);
            }
        }
        method.maxStack += HOOK_STACK_WORDS;
    }

    int site(Site.Kind kind, int traits) {
        return site(kind, traits, Origin.of(null), null);
    }

    private int site(Site.Kind kind, int traits, FieldInsnNode field) {
        return site(kind, traits, Origin.of(null), field);
    }

    /** `field` may be null. */
    int site(Site.Kind kind, int traits, Origin holder, FieldInsnNode field) {
        FieldInsnNode named = field != null ? field : new FieldInsnNode(GETFIELD, "", "", "");
        sites.add(new Site(kind, traits | holder.traits(),
                           holder.callees != null ? holder.callees : Set.of(), method.name, line,
                           named.owner, named.name, named.desc));
        return firstSite + sites.size() - 1;
    }

    /** Copies a call's arguments, and leaves them on the stack. */
    List<Patch.Local> saveArguments(MethodInsnNode call) {
        List<Patch.Local> locals = new ArrayList<>();
        int index = firstFreeLocal;
        for (Type type : Type.getArgumentTypes(call.desc)) {
            locals.add(new Patch.Local(type, index));
            index += type.getSize();
        }
        method.maxLocals = Math.max(method.maxLocals, index);
        before.store(locals).load(locals);
        return locals;
    }

    /** The instruction's operand that lies so deep in the stack. */
    Origin operand(int depth) {
        return Origins.peek(frame, depth);
    }

    int valueTraits() {
        return operand(0).source == Origin.Source.NULL ? Site.CONSTANT_NULL : 0;
    }

    static boolean isReference(String descriptor) {
        return descriptor.charAt(0) == 'L' || descriptor.charAt(0) == '[';
    }

    void reportAllocation() {
        after.plain(DUP).hook("allocated", Patch.OBJECT, site(Site.Kind.ALLOCATION, 0));
    }

    private void patch(AbstractInsnNode instruction) {
        int opcode = instruction.getOpcode();
        if (instruction instanceof FieldInsnNode field) {
            if (isReference(field.desc)) {
                patchField(field);
            }
        } else if (instruction instanceof MethodInsnNode call) {
            if (call.name.equals("<init>")) {
                patchConstructorCall(call);
            } else {
                Calls.patch(this, call);
            }
        } else if (instruction instanceof InvokeDynamicInsnNode call) {
            patchLambda(call);
        } else if (opcode == AALOAD) {
            before.plain(DUP2).hook("loadElement", Patch.OBJECTS + "I",
                                    site(Site.Kind.ELEMENT_LOAD, 0));
        } else if (opcode == AASTORE) {
            // array, index, value -> array, index, value, array, index
            before.plain(DUP_X2, POP, DUP2_X1)
                .number(site(Site.Kind.ELEMENT_STORE, valueTraits(), operand(2), null))
                .call("storeElement", "(" + Patch.OBJECT + Patch.OBJECTS + "II)" + Patch.OBJECT);
        } else if (opcode != NEW && Safepoints.isAllocation(opcode)) {
            reportAllocation();
        } else if (opcode == RETURN && method.name.equals("<init>")) {
            patchConstructorReturn();
        }
    }

    private void patchField(FieldInsnNode field) {
        var ownerClass = new LdcInsnNode(Type.getObjectType(field.owner));
        int opcode = field.getOpcode();
        if (opcode == GETFIELD) {
            before.plain(DUP).hook("loadField", Patch.OBJECT, site(Site.Kind.FIELD_LOAD, 0, field));
        } else if (opcode == GETSTATIC) {
            after.add(ownerClass)
                .hook("loadStatic", Patch.OBJECT, site(Site.Kind.STATIC_LOAD, 0, field));
            if (Calls.isStandardInput(owner, field)) {
                after.call("useStandardInput", "()V");
            }
        } else if (opcode == PUTSTATIC) {
            // The load initialises the class, as the store would, before the hook looks at it.
            before.add(new FieldInsnNode(GETSTATIC, field.owner, field.name, field.desc))
                .plain(POP, DUP)
                .add(ownerClass)
                .hook("storeStatic", Patch.OBJECT + Patch.OBJECT,
                      site(Site.Kind.STATIC_STORE, valueTraits(), field));
        } else if (operand(1).source == Origin.Source.UNBORN_THIS) {
            int traits = valueTraits() | Site.REPORTED_LATE;
            unbornStores.add(site(Site.Kind.FIELD_STORE, traits, operand(1), field));
        } else {
            before.plain(DUP2).hook("storeField", Patch.OBJECT + Patch.OBJECT,
                                    site(Site.Kind.FIELD_STORE, valueTraits(), operand(1), field));
        }
    }

    private void patchConstructorCall(MethodInsnNode call) {
        Origin receiver = Origins.receiver(frame, call);
        reportSafepoints(receiver, Site.BEFORE_CONSTRUCTOR);
        if (receiver.source == Origin.Source.UNBORN_THIS && receiver.equals(frame.getLocal(0))) {
            for (int site : unbornStores) {
                after.add(new VarInsnNode(ALOAD, 0))
                    .plain(ACONST_NULL)
                    .hook("storeField", Patch.OBJECT + Patch.OBJECT, site);
            }
        }
    }

    /** Every instance passes through Object's constructor, and cannot be named any sooner. */
    private void patchConstructorReturn() {
        if (owner.equals("java/lang/Object")) {
            before.add(new VarInsnNode(ALOAD, 0))
                .hook("allocated", Patch.OBJECT, site(Site.Kind.ALLOCATION, Site.CONSTRUCTOR));
        } else {
            reportSafepoints(Origin.of(frame.getLocal(0)), Site.AFTER_CONSTRUCTOR);
        }
    }

    /** An object's freshness passes into a constructor, and out of it, through the agent. */
    private void reportSafepoints(Origin object, int when) {
        if (!object.isSurelyFresh()) {
            before.hook("pass", "", site(Site.Kind.ALLOCATION, when, object, null));
        }
    }

    private void patchLambda(InvokeDynamicInsnNode call) {
        int references = 0;
        for (Type type : Type.getArgumentTypes(call.desc)) {
            references += isReference(type.getDescriptor()) ? 1 : 0;
        }
        if (references > 0 && call.bsm.getOwner().equals("java/lang/invoke/LambdaMetafactory")) {
            after.plain(DUP)
                .number(references)
                .hook("captured", Patch.OBJECT + "I",
                      site(Site.Kind.FIELD_STORE,
                           Site.CONSTRUCTOR | Site.FRESH | Site.REPORTED_LATE));
        }
    }
}
