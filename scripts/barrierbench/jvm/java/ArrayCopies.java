/**
 * The Java version of `arraycopy` in harness/workloads/arrays.c, for a working set with one array.
 */
final class ArrayCopies implements Workload {
    private static final int BYTES_PER_ELEMENT = 22;
    private static final int BYTES_PER_COPY = 80;
    private static final int ELEMENTS_PER_VALUE = 8;
    private static final int STORES_PER_SLOT = 2;

    private final int copyLength;
    private final int copies;
    private final Node[] target;
    private final Node[] source;
    private final Node[] values;
    private final int[] stream;

    ArrayCopies(int copyLength, int workingSetBytes, Heap heap) {
        this.copyLength = copyLength;
        copies = workingSetBytes / (copyLength * BYTES_PER_ELEMENT + BYTES_PER_COPY);
        target = heap.array(copies * copyLength + heap.headerElements());
        source = heap.array(copies * copyLength + 1 + heap.headerElements());
        values = heap.block(copies * copyLength / ELEMENTS_PER_VALUE);
        stream = new int[STORES_PER_SLOT * copies * Kernels.COPY_WORDS];
    }

    @Override
    public void allocateYoung(Heap heap) {
        for (int index = 0; index < source.length; index++) {
            source[index] = values[index % values.length];
        }
        for (int copy = 0; copy < STORES_PER_SLOT * copies; copy++) {
            int word = copy * Kernels.COPY_WORDS;
            int index = heap.headerElements() + copy % copies * copyLength;
            stream[word] = heap.alignedIndex(target) + index;
            stream[word + 1] = heap.alignedIndex(source) + index + copy / copies;
            stream[word + 2] = copyLength;
        }
    }

    @Override
    public int passOperations() {
        return STORES_PER_SLOT * copies * copyLength;
    }

    @Override
    public int runSlice() {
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
