import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;

/** Counted THREADS STEPS: so many threads do the same known work, long enough to be compiled. */
public final class Counted extends Thread {
    static final class Ready {
        static void mark() {
        }
    }

    private static Object shared;
    private final AtomicReference<Object> atomic = new AtomicReference<>();
    private final Object[] ring = new Object[16];
    private final int steps;
    private Object last;

    private Counted(int steps) {
        this.steps = steps;
    }

    private void step(Object[] array, AtomicReference<Object> reference, int index) {
        Object[] copy = Arrays.copyOf(array, 3, Object[].class);
        last = copy;
        shared = array;
        array[8 + index % 8] = copy;
        reference.compareAndSet(array, copy);
        System.arraycopy(array, 8, array, 4, 2);
    }

    @Override
    public void run() {
        Object[] array = ring;
        AtomicReference<Object> reference = atomic;
        for (int index = 0; index < steps; index++) {
            step(array, reference, index);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        new Counted(1).run();
        var threads = new Counted[Integer.parseInt(arguments[0])];
        Arrays.setAll(threads, index -> new Counted(Integer.parseInt(arguments[1])));
        Ready.mark();
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
