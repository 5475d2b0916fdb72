import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Relinking MODE stores young objects in an old array, after it has first used the class Warm. */
public final class Relinking {
    private static final Object[] table = new Object[1 << 16];

    private static final class Warm {
        static void mark() {
        }
    }

    public static void main(String[] arguments) throws Exception {
        String mode = arguments[0];
        if (mode.equals("fail")) {
            throw new IllegalStateException("asked to fail");
        }
        System.gc();
        Warm.mark();
        if (mode.equals("mark")) {
            System.gc();
        }
        if (mode.equals("hang")) {
            Files.writeString(Path.of(arguments[1]), ProcessHandle.current().pid() + "\n",
                              StandardOpenOption.APPEND);
            Thread.sleep(Long.MAX_VALUE);
        }
        for (int step = 0; step < 1_000_000; step++) {
            table[step * 31 & (table.length - 1)] = new int[4];
        }
        System.out.println("the program's own output");
    }
}
