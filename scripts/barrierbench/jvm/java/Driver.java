import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import jdk.test.whitebox.WhiteBox;

/**
 * Times slices when it is asked to, and leaves all judgement to driver.py, which has the protocol.
 * It allocates nothing while it serves, so no collection moves the objects.
 */
final class Driver {
    private static final int C2_LEVEL = 4;
    private static final int CHAIN_ITERATIONS = 512;
    private static final int CHAIN_CYCLES = 8 * CHAIN_ITERATIONS;
    private static final int THROUGHPUT_ITERATIONS = 24;
    private static final int SLICE_LIMIT = 1 << 14;
    private static final int WARMING_CALLS = 3000;
    private static final int[] PROBE_WORDS = new int[256];
    private static final long[] SLICES = new long[4 * SLICE_LIMIT];
    private static long chained = 1;

    private Driver() {
    }

    /** Takes a seed, then NAME:WORKING_SET_BYTES:COPY_LENGTH for each workload. */
    public static void main(String[] arguments) throws IOException {
        long seed = Long.parseLong(arguments[0]);
        Heap heap = new Heap(seed);
        Workload[] workloads = new Workload[arguments.length - 1];
        for (int index = 0; index < workloads.length; index++) {
            String[] words = arguments[index + 1].split(":");
            int bytes = Integer.parseInt(words[1]);
            workloads[index] = words[0].equals("arraycopy")
                                   ? new ArrayCopies(Integer.parseInt(words[2]), bytes, heap)
                                   : new FieldStores(words[0], bytes, heap, seed);
        }
        heap.promoteAll();
        for (Workload workload : workloads) {
            workload.allocateYoung(heap);
        }
        DataOutputStream replies = new DataOutputStream(
            new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
        warmUp(heap, workloads);
        long collections = collections();
        sendVerdict(replies, heap, workloads, collections);
        DataInputStream requests = new DataInputStream(System.in);
        for (int index; (index = requests.readInt()) >= 0;) {
            int words = takeTurn(workloads[index], requests.readLong());
            replies.writeInt(words);
            replies.writeInt(CHAIN_CYCLES);
            for (int word = 0; word < words; word++) {
                replies.writeLong(SLICES[word]);
            }
            replies.flush();
        }
        sendVerdict(replies, heap, workloads, collections);
    }

    /** Short calls first, so that each kernel is compiled whole and not from inside its loop. */
    private static void warmUp(Heap heap, Workload[] workloads) {
        Node[] nodes = heap.aligned(heap.block(16 * Kernels.LANES));
        Node[] pairs = nodes.clone();
        pairs[1] = null;
        Node[] copies = nodes.clone();
        int[] ranges = {0, 0, 4, 4, 5, 64, 0, 1, 4, 8, 8, 8};
        for (int call = 0; call < WARMING_CALLS; call++) {
            Kernels.store(pairs, 0, pairs.length);
            Kernels.copy(copies, nodes, ranges);
            chained = Kernels.chain(chained, call, call + 1, 16);
            Kernels.throughput(PROBE_WORDS, 2, call, 1);
        }
        warmTimingCode(workloads);
        // A whole pass can take a path that makes HotSpot discard that code, so it is warmed again.
        for (Workload workload : workloads) {
            takeTurn(workload, 0);
        }
        warmTimingCode(workloads);
    }

    /** In turn, so that C2 sees every workload before it compiles the code between the kernels. */
    private static void warmTimingCode(Workload[] workloads) {
        for (int call = 0; call < WARMING_CALLS; call++) {
            timeSlice(workloads[call % workloads.length], 0);
        }
    }

    /** For each slice: the chain's, the throughput probe's and its own time, and its operations. */
    private static int takeTurn(Workload workload, long nanoseconds) {
        for (int done = 0; done < 2 * workload.passOperations();) {
            done += workload.runSlice();
        }
        long deadline = System.nanoTime() + nanoseconds;
        int words = 0;
        do {
            timeSlice(workload, words);
            words += 4;
        } while (words < SLICES.length && (words < 64 || System.nanoTime() < deadline));
        return words;
    }

    private static void timeSlice(Workload workload, int word) {
        long empty = System.nanoTime();
        long start = System.nanoTime();
        chained = Kernels.chain(chained, start, empty, CHAIN_ITERATIONS);
        long chainEnd = System.nanoTime();
        Kernels.throughput(PROBE_WORDS, THROUGHPUT_ITERATIONS, word, 1);
        long probeEnd = System.nanoTime();
        int operations = workload.runSlice();
        long end = System.nanoTime();
        long clockNanoseconds = start - empty;
        SLICES[word] = chainEnd - start - clockNanoseconds;
        SLICES[word + 1] = probeEnd - chainEnd - clockNanoseconds;
        SLICES[word + 2] = end - probeEnd - clockNanoseconds;
        SLICES[word + 3] = operations;
    }

    private static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += collector.getCollectionCount();
        }
        return count;
    }

    private static boolean isCompiled(Method method) {
        return new WhiteBox().getMethodCompilationLevel0(method, false) == C2_LEVEL;
    }

    /** For each workload, what is wrong with it, or nothing. */
    private static void sendVerdict(DataOutputStream replies, Heap heap, Workload[] workloads,
                                    long collections) throws IOException {
        String general = collections() == collections ? "" : "a collection ran while measuring";
        for (Method method : Kernels.class.getDeclaredMethods()) {
            if (!Modifier.isPrivate(method.getModifiers()) && !isCompiled(method)) {
                general = "C2 has not compiled '" + method.getName() + "'";
            }
        }
        for (Method method : Driver.class.getDeclaredMethods()) {
            if (method.getName().equals("timeSlice") && !isCompiled(method)) {
                general = "C2 has not compiled the timing code";
            }
        }
        for (Workload workload : workloads) {
            try {
                workload.check(heap);
                replies.writeUTF(general);
            } catch (Heap.Misplaced fault) {
                replies.writeUTF(fault.getMessage());
            }
        }
        replies.flush();
    }
}
