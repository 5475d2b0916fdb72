import java.util.Random;

/** The Java version of harness/workloads/fields.c, with its sizes and its order of stores. */
final class FieldStores implements Workload {
    private static final int BYTES_PER_SOURCE = 72;
    private static final int SOURCES_PER_VALUE = 8;
    private static final int STORES_PER_SLOT = 2;

    private final String name;
    private final int sources;
    private final Random random;
    private final Node[][] halves = new Node[2][];
    private final Node[] stream;
    private Node[] others;
    private int begin;
    private int end;
    private int cursor;

    FieldStores(String name, int workingSetBytes, Heap heap, long seed) {
        this.name = name;
        sources = workingSetBytes / BYTES_PER_SOURCE / Kernels.LANES * Kernels.LANES;
        random = new Random(seed);
        stream = heap.array(2 * passOperations());
        allocate(heap, true);
    }

    private boolean hasOldSources() {
        return !name.equals("young");
    }

    private boolean hasOthers() {
        return name.equals("young") || name.equals("old-to-young");
    }

    private void allocate(Heap heap, boolean isOld) {
        if (isOld == hasOldSources()) {
            halves[0] = heap.block(sources / 2);
            halves[1] = heap.block(sources / 2);
        } else if (hasOthers()) {
            others = heap.block(Math.max(sources / SOURCES_PER_VALUE, 2));
        }
    }

    @Override
    public void allocateYoung(Heap heap) {
        allocate(heap, false);
        halves[0] = heap.aligned(halves[0]);
        halves[1] = heap.aligned(halves[1]);
        others = hasOthers() ? heap.aligned(others) : null;
        begin = heap.alignedIndex(stream);
        end = begin + 2 * passOperations();
        cursor = begin;
        int halfCount = sources / 2;
        for (int position = 0; position < passOperations(); position++) {
            int half = position / halfCount % 2;
            int index = position % halfCount;
            stream[begin + 2 * position] = halves[half][index];
            stream[begin + 2 * position + 1] = value(half, index + (position < sources ? 10 : 23));
        }
        if (name.equals("random")) {
            for (int last = passOperations() - 1; last > 0; last--) {
                int other = random.nextInt(last + 1);
                swap(begin + 2 * last, begin + 2 * other);
                swap(begin + 2 * last + 1, begin + 2 * other + 1);
            }
        }
    }

    private Node value(int half, int index) {
        int halfCount = sources / 2;
        if (hasOthers()) {
            return others[index % others.length];
        } else if (name.equals("same-region")) {
            return halves[half][index % halfCount];
        } else if (name.equals("random")) {
            return halves[half ^ 1][random.nextInt(halfCount)];
        }
        return name.equals("null") ? null : halves[half ^ 1][index % halfCount];
    }

    private void swap(int first, int second) {
        Node kept = stream[first];
        stream[first] = stream[second];
        stream[second] = kept;
    }

    @Override
    public int passOperations() {
        return STORES_PER_SLOT * sources;
    }

    @Override
    public int runSlice() {
        int done = 0;
        while (done < SLICE_OPERATIONS) {
            int stop = Math.min(end, cursor + 2 * SLICE_OPERATIONS);
            Kernels.store(stream, cursor, stop);
            done += (stop - cursor) / 2;
            cursor = stop < end ? stop : begin;
        }
        return done;
    }

    @Override
    public void check(Heap heap) throws Heap.Misplaced {
        heap.requireBlock(halves[0], hasOldSources());
        heap.requireBlock(halves[1], hasOldSources());
        if (hasOthers()) {
            heap.requireBlock(others, !hasOldSources());
        }
        for (int word = begin; word < end; word += 2) {
            if (stream[word + 1] != null) {
                heap.requireRegions(stream[word], stream[word + 1], name.equals("same-region"));
            }
        }
    }
}
