/**
 * The timed loops, with the eight lanes of kernels/loops.h. C2 is told not to unroll or inline
 * them. Node is final, so no store needs a type check.
 */
final class Kernels {
    static final int LANES = 8;
    static final int COPY_WORDS = 3;

    private Kernels() {
    }

    /** The stream holds pairs of an object and a value. */
    static void store(Node[] stream, int from, int to) {
        for (int word = from; word < to; word += 2 * LANES) {
            stream[word].reference = stream[word + 1];
            stream[word + 2].reference = stream[word + 3];
            stream[word + 4].reference = stream[word + 5];
            stream[word + 6].reference = stream[word + 7];
            stream[word + 8].reference = stream[word + 9];
            stream[word + 10].reference = stream[word + 11];
            stream[word + 12].reference = stream[word + 13];
            stream[word + 14].reference = stream[word + 15];
        }
    }

    /** The same loads, and a store of a number: it has load barriers and no store barrier. */
    static void load(Node[] stream, int from, int to) {
        for (int word = from; word < to; word += 2 * LANES) {
            touch(stream[word], stream[word + 1]);
            touch(stream[word + 2], stream[word + 3]);
            touch(stream[word + 4], stream[word + 5]);
            touch(stream[word + 6], stream[word + 7]);
            touch(stream[word + 8], stream[word + 9]);
            touch(stream[word + 10], stream[word + 11]);
            touch(stream[word + 12], stream[word + 13]);
            touch(stream[word + 14], stream[word + 15]);
        }
    }

    private static void touch(Node object, Node value) {
        consume(value);
        object.number = 1;
    }

    /** C2 is told to make this a use of the value that has no instruction. */
    private static void consume(Node value) {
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
