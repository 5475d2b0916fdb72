import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import jdk.test.whitebox.WhiteBox;

/** Lays objects out, and asks the JVM where they really are. */
final class Heap {
    /** An object is not where its workload needs it. */
    static final class Misplaced extends Exception {
        private static final long serialVersionUID = 1;

        Misplaced(String message) {
            super(message);
        }
    }

    static final int NODE_BYTES = 32;
    private static final int PAGE_BYTES = 4096;
    /** A block may be split where a region or an allocation buffer ends. */
    private static final double LEAST_ADJACENT_SHARE = 0.9;

    private final WhiteBox machine = new WhiteBox();
    private final List<byte[]> fillers = new ArrayList<>();
    private final long regionBytes = Long.getLong("twin.regionBytes");
    private final boolean hasRegions = Boolean.getBoolean("twin.regions");
    private final boolean hasGenerations = Boolean.getBoolean("twin.generations");
    private final boolean isNarrow = Boolean.getBoolean("twin.narrow");
    private final Random random;

    Heap(long seed) {
        random = new Random(seed);
    }

    /** Nodes in address order, a region away from the last block and at a random page offset. */
    Node[] block(int count) {
        for (long gapBytes = 0; gapBytes < regionBytes; gapBytes += PAGE_BYTES) {
            fillers.add(new byte[PAGE_BYTES]);
        }
        fillers.add(new byte[random.nextInt(PAGE_BYTES)]);
        Node[] nodes = new Node[count];
        for (int index = 0; index < count; index++) {
            nodes[index] = new Node();
        }
        return nodes;
    }

    /** A full collection leaves all that lives in the old generation. */
    void promoteAll() {
        if (hasGenerations) {
            System.gc();
        }
    }

    void requireGeneration(Object object, boolean isOld) throws Misplaced {
        if (hasGenerations && machine.isObjectInOldGen0(object) != isOld) {
            throw new Misplaced(isOld ? "an old object is young" : "a young object is old");
        }
    }

    void requireRegions(Object first, Object second, boolean areSame) throws Misplaced {
        if (hasRegions && (region(first) == region(second)) != areSame) {
            throw new Misplaced(areSame ? "a store leaves its region"
                                        : "a store stays in its region");
        }
    }

    void requireBlock(Node[] nodes, boolean isOld) throws Misplaced {
        int adjacent = 1;
        for (int index = 0; index < nodes.length; index++) {
            requireGeneration(nodes[index], isOld);
            if (index > 0 && address(nodes[index]) - address(nodes[index - 1]) == NODE_BYTES) {
                adjacent++;
            }
        }
        if (adjacent < LEAST_ADJACENT_SHARE * nodes.length) {
            throw new Misplaced("the objects are not 32 bytes apart in address order");
        }
        // Only in this range are compressed references zero-based with a shift, as the model's are.
        long gibibytes = address(nodes[0]) >> 30;
        if (isNarrow && (gibibytes < 4 || gibibytes >= 32)) {
            throw new Misplaced("the heap is not between 4 GiB and 32 GiB");
        }
    }

    private long address(Object object) {
        return machine.getObjectAddress0(object);
    }

    private long region(Object object) {
        return address(object) / regionBytes;
    }
}
