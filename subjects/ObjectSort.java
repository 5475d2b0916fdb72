import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;

/** Shuffles and sorts arrays of objects, which the library does with element stores and copies. */
final class ObjectSort implements Job {
    private static final int ARRAYS = 64;
    private static final int LENGTH = 8192;

    private record Item(int key) {
    }

    private final Item[][] arrays = new Item[ARRAYS][LENGTH];
    private SplittableRandom random;

    @Override
    public void prepare(Path inputs, long seed) {
        random = new SplittableRandom(seed);
        for (Item[] array : arrays) {
            Arrays.setAll(array, index -> new Item(random.nextInt()));
        }
    }

    @Override
    public long round() {
        long sum = 0;
        for (Item[] array : arrays) {
            for (int index = 1; index < LENGTH; index++) {
                int other = random.nextInt(index + 1);
                Item item = array[index];
                array[index] = array[other];
                array[other] = item;
            }
            Arrays.sort(array, Comparator.comparingInt(Item::key));
            sum += array[LENGTH / 2].key();
        }
        return sum;
    }
}
