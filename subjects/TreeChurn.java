import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.TreeMap;

/**
 * Removes and inserts random keys in many TreeMaps, each shallow, so that rebalancing dominates.
 */
final class TreeChurn implements Job {
    private static final int TREES = 1024;
    private static final int KEYS = 256;

    @SuppressWarnings({"unchecked", "rawtypes"})
    private final TreeMap<Integer, Integer>[] trees = new TreeMap[TREES];
    private final Integer[] keys = new Integer[KEYS];
    private SplittableRandom random;

    @Override
    public void prepare(Path inputs, long seed) {
        random = new SplittableRandom(seed);
        Arrays.setAll(keys, key -> key);
        Arrays.setAll(trees, index -> new TreeMap<>());
    }

    @Override
    public long round() {
        long removed = 0;
        for (int burst = 0; burst < 4096; burst++) {
            TreeMap<Integer, Integer> tree = trees[random.nextInt(TREES)];
            for (int step = 0; step < 256; step++) {
                Integer key = keys[random.nextInt(KEYS)];
                if (tree.remove(key) == null) {
                    tree.put(key, key);
                } else {
                    removed++;
                }
            }
        }
        return removed;
    }
}
