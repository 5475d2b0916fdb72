import jdk.internal.misc.Unsafe;

/**
 * The timed loops, with the eight lanes of kernels/loops.h. C2 is told not to unroll or inline
 * them. Node is final, so no store needs a type check.
 */
final class Kernels {
    static final int LANES = 8;
    static final int COPY_WORDS = 3;
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final long NUMBER_OFFSET = UNSAFE.objectFieldOffset(Node.class, "number");

    private Kernels() {
    }

    /** The stream holds pairs of an object and a value. */
    static void store(Node[] stream, int from, int to) {
        for (int word = from; word < to; word += 2 * LANES) {
            nonNull(stream[word]).reference = stream[word + 1];
            nonNull(stream[word + 2]).reference = stream[word + 3];
            nonNull(stream[word + 4]).reference = stream[word + 5];
            nonNull(stream[word + 6]).reference = stream[word + 7];
            nonNull(stream[word + 8]).reference = stream[word + 9];
            nonNull(stream[word + 10]).reference = stream[word + 11];
            nonNull(stream[word + 12]).reference = stream[word + 13];
            nonNull(stream[word + 14]).reference = stream[word + 15];
        }
    }

    /**
     * The read leaves no instruction, but makes C2 take the holder to be non-null, as the model
     * does. A null check is free in Epsilon's loop, where the store traps, but is one more branch
     * under any barrier that branches. Being opaque, the read also keeps the lanes in order.
     */
    private static Node nonNull(Node holder) {
        UNSAFE.getIntOpaque(holder, NUMBER_OFFSET);
        return holder;
    }

    /** The stream holds a first index, a first source index and a count for each copy. */
    static void copy(Node[] target, Node[] source, int[] stream) {
        for (int word = 0; word < stream.length; word += COPY_WORDS) {
            System.arraycopy(source, stream[word + 1], target, stream[word], stream[word + 2]);
        }
    }

    /** A dependent chain of eight cycles a turn. */
    static long chain(long value, long first, long second, int turns) {
        for (int turn = 0; turn < turns; turn++) {
            value = (((value ^ first) + second) ^ first) + second;
            value = (((value ^ first) + second) ^ first) + second;
        }
        return value;
    }

    /** Loads, stores and adds, which slow down when another thread has part of the core. */
    static void throughput(int[] words, int turns, int first, int second) {
        for (int turn = 0; turn < turns; turn++) {
            for (int word = 0; word < 128; word += 4) {
                words[word + 128] = ((words[word] ^ first) + second) ^ turn;
                words[word + 129] = ((words[word + 1] ^ first) + second) ^ turn;
                words[word + 130] = ((words[word + 2] ^ first) + second) ^ turn;
                words[word + 131] = ((words[word + 3] ^ first) + second) ^ turn;
            }
        }
    }
}
