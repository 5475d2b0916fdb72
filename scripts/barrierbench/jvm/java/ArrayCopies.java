/** The twin of `arraycopy` in harness/workloads/arrays.c, for a working set with one array. */
final class ArrayCopies implements Workload {
    private static final int BYTES_PER_ELEMENT = 22;
    private static final int BYTES_PER_COPY = 80;
    private static final int ELEMENTS_PER_VALUE = 8;
    private static final int VISITS_PER_SLOT = 2;

    private final Node[] target;
    private final Node[] source;
    private final Node[] values;
    private final int[] stream;

    ArrayCopies(int copyLength, int workingSetBytes, Heap heap) {
        int copies = workingSetBytes / (copyLength * BYTES_PER_ELEMENT + BYTES_PER_COPY);
        target = new Node[copies * copyLength];
        source = new Node[target.length + 1];
        values = heap.block(target.length / ELEMENTS_PER_VALUE);
        stream = new int[VISITS_PER_SLOT * copies * Kernels.COPY_WORDS];
        for (int copy = 0; copy < VISITS_PER_SLOT * copies; copy++) {
            int word = copy * Kernels.COPY_WORDS;
            stream[word] = copy % copies * copyLength;
            stream[word + 1] = stream[word] + copy / copies;
            stream[word + 2] = copyLength;
        }
    }

    @Override
    public void allocateYoung(Heap heap) {
        for (int index = 0; index < source.length; index++) {
            source[index] = values[index % values.length];
        }
    }

    @Override
    public int passOperations() {
        return VISITS_PER_SLOT * target.length;
    }

    @Override
    public int runSlice(boolean isControl) {
        int done = 0;
        for (; done < SLICE_OPERATIONS; done += passOperations()) {
            Kernels.copy(target, source, stream);
        }
        return done;
    }

    @Override
    public void check(Heap heap) throws Heap.Misplaced {
        heap.requireGeneration(target, true);
        heap.requireGeneration(source, true);
        heap.requireBlock(values, true);
    }
}
