import java.util.ArrayList;
import java.util.Arrays;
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

    private static final int NODE_BYTES = 32;
    private static final int ARRAY_HEADER_BYTES = 16;
    private static final int PAGE_BYTES = 4096;
    /** A block may be split where a region ends. */
    private static final double LEAST_ADJACENT_SHARE = 0.9;

    private final WhiteBox machine = new WhiteBox();
    private final List<byte[]> fillers = new ArrayList<>();
    private final long regionBytes = Long.getLong("driver.regionBytes");
    private final boolean hasRegions = Boolean.getBoolean("driver.regions");
    private final boolean hasGenerations = Boolean.getBoolean("driver.generations");
    private final boolean isNarrow = Boolean.getBoolean("driver.narrow");
    private final Random random;

    Heap(long seed) {
        random = new Random(seed);
    }

    /** Nodes in address order, a region away from the last block, with spares for `aligned`. */
    Node[] block(int count) {
        // A fixed gap just over a region would give the blocks one tag in Zen's L1 way predictor.
        for (long gapBytes = regionBytes + random.nextInt((int)regionBytes); gapBytes > 0;
             gapBytes -= PAGE_BYTES) {
            fillers.add(new byte[PAGE_BYTES]);
        }
        Node[] nodes = new Node[count + PAGE_BYTES / NODE_BYTES];
        for (int index = 0; index < nodes.length; index++) {
            nodes[index] = new Node();
        }
        return nodes;
    }

    /**
     * The model's blocks and streams each start a page. That matters: a load waits for a recent
     * store at the same page offset, which can make the loop with no barrier half as slow again.
     */
    Node[] aligned(Node[] block) {
        int spares = PAGE_BYTES / NODE_BYTES;
        int first = 0;
        while (first < spares && address(block[first]) % PAGE_BYTES >= NODE_BYTES) {
            first++;
        }
        return Arrays.copyOfRange(block, first, first + block.length - spares);
    }

    /** With spares for `alignedIndex`. */
    Node[] array(int length) {
        return new Node[length + PAGE_BYTES / Integer.BYTES];
    }

    /** The first element that starts a page. */
    int alignedIndex(Node[] array) {
        long bytes = Math.floorMod(-(address(array) + ARRAY_HEADER_BYTES), PAGE_BYTES);
        return (int)bytes / elementBytes();
    }

    /** The model's arrays start a page with their header. */
    int headerElements() {
        return ARRAY_HEADER_BYTES / elementBytes();
    }

    private int elementBytes() {
        return isNarrow ? Integer.BYTES : Long.BYTES;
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
