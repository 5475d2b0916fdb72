import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Behaviour WHAT: things that a program does, which recording must neither change nor lose. */
public final class Behaviour {
    static final class Ready {
        static void mark() {
        }
    }

    private Object field;
    private Object[] array;

    private Behaviour() {
    }

    private static void show(Runnable mistake) {
        try {
            mistake.run();
        } catch (RuntimeException error) {
            System.out.println(error + " at " + error.getStackTrace()[0]);
        }
    }

    private static void mistakes(Behaviour nothing, Behaviour empty) {
        show(() -> nothing.field = empty);
        show(() -> empty.field = nothing.field);
        show(() -> empty.array[0] = empty);
        show(() -> empty.field = empty.array[0]);
        show(() -> empty.array.clone());
        show(() -> (new Object[1])[-1] = empty);
        show(() -> ((Object[]) new String[1])[0] = empty);
        show(() -> System.arraycopy(new Object[1], 0, new Object[1], 0, 2));
        show(() -> System.arraycopy(null, 0, new Object[1], 0, 1));
    }

    private static void store(int count) {
        var holder = new Behaviour();
        for (int step = 0; step < count; step++) {
            holder.field = holder;
        }
    }

    private static void useVirtualThreads() throws Exception {
        var pool = (ExecutorService)Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
                       .invoke(null);
        for (int task = 0; task < 200; task++) {
            pool.submit(() -> {
                store(50);
                Thread.sleep(1);
                store(50);
                return null;
            });
        }
        System.gc();
        ((AutoCloseable)pool).close();
    }

    public static void main(String[] arguments) throws Exception {
        Files.writeString(Path.of("runs"), "ran\n", StandardOpenOption.CREATE,
                          StandardOpenOption.APPEND);
        String what = arguments[0];
        if (what.equals("mistakes")) {
            mistakes(null, new Behaviour());
            System.err.println("to standard error");
            System.exit(Integer.parseInt(arguments[1]));
        } else if (what.equals("input")) {
            byte[] input = System.in.readAllBytes();
            Files.write(Path.of("runs"), input, StandardOpenOption.APPEND);
        } else if (what.equals("hang")) {
            store(5000);
            Thread.sleep(1500);
            System.out.println(ProcessHandle.current().pid());
            Thread.sleep(100_000);
        } else if (what.equals("virtual")) {
            useVirtualThreads();
        } else if (what.equals("sleep")) {
            Thread.sleep(3000);
            Ready.mark();
            store(1000);
            System.gc();
            Thread.sleep(500);
        }
    }
}
