/** The JVM loads this class when warm-up ends, which an agent or -Xlog:class+load can see. */
final class WarmedUp {
    private WarmedUp() {
    }

    static void mark() {
    }
}
