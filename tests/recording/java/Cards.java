import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Two threads dirty the cards of old arrays, in the ways that the subjects seldom do. */
public final class Cards {
    static final class WarmedUp {
        static void mark() {
        }
    }

    private static final int LENGTH = 1 << 20;
    private static final AtomicReferenceArray<Object> ATOMIC = new AtomicReferenceArray<>(LENGTH);
    private static final Object[] PLAIN = new Object[LENGTH];

    private Cards() {
    }

    private static void work(int seed) {
        var random = new SplittableRandom(seed);
        for (int step = 0; step < 10_000; step++) {
            Object[] young = new Object[200];
            ATOMIC.set(random.nextInt(LENGTH), young);
            ATOMIC.compareAndSet(random.nextInt(LENGTH), null, young);
            ATOMIC.getAndSet(random.nextInt(LENGTH), young);
            ATOMIC.set(random.nextInt(LENGTH), null);
            System.arraycopy(young, 0, PLAIN, random.nextInt(LENGTH - young.length), young.length);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        var other = new Thread(() -> work(1));
        System.gc();
        WarmedUp.mark();
        other.start();
        work(2);
        other.join();
    }
}
