import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.SplittableRandom;

/** A LinkedHashMap in access order under skewed keys: a hit relinks an entry, and a miss evicts. */
final class LruCache implements Job {
    private static final int CAPACITY = 100_000;
    private static final int KEYS = 200_000;

    private final LinkedHashMap<Integer, int[]> cache = new LinkedHashMap<>(16, 0.75f, true);
    private SplittableRandom random;

    @Override
    public void prepare(Path inputs, long seed) {
        random = new SplittableRandom(seed);
    }

    @Override
    public long round() {
        long sum = 0;
        for (int step = 0; step < 1_000_000; step++) {
            double uniform = random.nextDouble();
            double square = uniform * uniform;
            Integer key = (int)(KEYS * square * square * square);
            int[] value = cache.get(key);
            if (value == null) {
                cache.put(key, new int[] {step});
                if (cache.size() > CAPACITY) {
                    cache.remove(cache.keySet().iterator().next());
                }
            } else {
                sum += value[0];
            }
        }
        return sum;
    }
}
