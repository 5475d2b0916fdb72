import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;

/**
 * Rewrites class files for the agent, which talks to it on standard input and output
 * (native/instrumenter.c). It has a JVM of its own, so that none of its objects, stores or classes
 * appear in the program's.
 */
public final class Instrumenter {
    private Instrumenter() {
    }

    public static void main(String[] arguments) throws IOException {
        var in =
            new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
        var out = new DataOutputStream(
            new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16));
        // Before the first answer, so that the agent hears nothing if ASM is missing.
        Origin.fresh(Origin.Source.NULL);
        try (InputStream hooks = Instrumenter.class.getResourceAsStream("BarrierbenchHooks.bin")) {
            send(out, hooks.readAllBytes());
        }
        try {
            while (true) {
                int firstSite = in.readInt();
                send(out, answer(in.readNBytes(in.readInt()), firstSite));
            }
        } catch (EOFException programHasEnded) {
            return;
        }
    }

    private static void send(DataOutputStream out, byte[] message) throws IOException {
        out.writeInt(message.length);
        out.write(message);
        out.flush();
    }

    /** Empty if the class could not be rewritten. */
    private static byte[] answer(byte[] original, int firstSite) throws IOException {
        var message = new ByteArrayOutputStream();
        try {
            ClassRewriter.rewrite(original, firstSite).write(new DataOutputStream(message));
            return message.toByteArray();
        } catch (RuntimeException | StackOverflowError notRewritten) {
            return new byte[0];
        }
    }
}
