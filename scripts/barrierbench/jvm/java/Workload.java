/** Its constructor allocates the old objects. */
interface Workload {
    int SLICE_OPERATIONS = 8192;

    /** After the old objects have been promoted. */
    void allocateYoung(Heap heap);

    /** Runs a slice, and counts its operations. */
    int runSlice();

    int passOperations();

    void check(Heap heap) throws Heap.Misplaced;
}
