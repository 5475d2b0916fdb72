import java.nio.file.Path;

/** One subject's work. The same seed gives the same checksums. */
interface Job {
    /** `inputs` is the folder that Inputs filled. */
    void prepare(Path inputs, long seed) throws Exception;

    /** Returns a checksum of what it computed. */
    long round() throws Exception;
}
