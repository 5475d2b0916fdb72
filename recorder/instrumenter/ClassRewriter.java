import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;

/** A class with hooks in all of its methods that have room for them. */
record ClassRewriter(String name, byte[] bytes, List<Site> sites, List<Long> leaves,
                     int recordedMethods, int unrecordedMethods) {
    private static final int MAJOR_VERSION_OFFSET = 6;

    static ClassRewriter rewrite(byte[] original, int firstSite) {
        // ASM refuses versions that are newer than itself, though their bytecode is the same.
        ByteBuffer header = ByteBuffer.wrap(original);
        short version = header.getShort(MAJOR_VERSION_OFFSET);
        header.putShort(MAJOR_VERSION_OFFSET, (short)Math.min(version, Opcodes.V17));
        var reader = new ClassReader(original);
        Set<String> leftOut = new HashSet<>();
        while (true) {
            try {
                ClassRewriter result = attempt(reader, firstSite, leftOut);
                // Hooks of static fields load a class as a constant, which Java 5 introduced.
                ByteBuffer.wrap(result.bytes)
                    .putShort(MAJOR_VERSION_OFFSET, (short)Math.max(version, Opcodes.V1_5));
                return result;
            } catch (MethodTooLargeException tooLarge) {
                if (!leftOut.add(tooLarge.getMethodName() + tooLarge.getDescriptor())) {
                    throw tooLarge;
                }
            }
        }
    }

    private static ClassRewriter attempt(ClassReader reader, int firstSite, Set<String> leftOut) {
        var node = new ClassNode();
        reader.accept(node, 0);
        List<Long> leaves = Safepoints.leavesOf(node);
        List<Site> sites = new ArrayList<>();
        int recordedMethods = 0;
        for (MethodNode method : node.methods) {
            if (method.instructions.size() == 0 || leftOut.contains(method.name + method.desc) ||
                Calls.isReportedByCallers(node.name, method)) {
                continue;
            }
            try {
                new MethodRewriter(node.name, method, firstSite, sites).rewrite();
                recordedMethods++;
            } catch (AnalyzerException notUnderstood) {
                leftOut.add(method.name + method.desc);
            }
        }
        // No hook adds a branch, so the frames stay true, and ASM need compute nothing.
        var writer = new ClassWriter(reader, 0);
        node.accept(writer);
        return new ClassRewriter(node.name, writer.toByteArray(), sites, leaves, recordedMethods,
                                 leftOut.size());
    }

    void write(DataOutputStream out) throws IOException {
        out.writeInt(recordedMethods);
        out.writeInt(unrecordedMethods);
        Site.write(out, leaves);
        out.writeUTF(name.replace('/', '.'));
        out.writeInt(sites.size());
        for (Site site : sites) {
            site.write(out);
        }
        out.write(bytes);
    }
}
