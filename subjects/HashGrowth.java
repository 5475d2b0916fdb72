import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Grows HashMaps and ConcurrentHashMaps from empty, through every rehash, and keeps the last few.
 */
final class HashGrowth implements Job {
    private static final int KEYS = 200_000;
    private static final int KEPT_MAPS = 16;
    private static final int ENTRIES = 20_000;

    private final Integer[] keys = new Integer[KEYS];
    private final List<Map<Integer, Integer>> kept = new ArrayList<>();
    private SplittableRandom random;

    @Override
    public void prepare(Path inputs, long seed) {
        random = new SplittableRandom(seed);
        Arrays.setAll(keys, index -> random.nextInt());
    }

    @Override
    public long round() {
        long sum = 0;
        for (int made = 0; made < 50; made++) {
            Map<Integer, Integer> map = made % 2 == 0 ? new HashMap<>() : new ConcurrentHashMap<>();
            int first = random.nextInt(KEYS - ENTRIES);
            for (int index = first; index < first + ENTRIES; index++) {
                map.put(keys[index], keys[index]);
            }
            kept.add(map);
            if (kept.size() > KEPT_MAPS) {
                sum += kept.remove(0).size();
            }
        }
        return sum;
    }
}
