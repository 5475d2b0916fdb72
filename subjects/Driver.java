import java.nio.file.Path;

/**
 * Driver JOB FOLDER SEED WARM-UP-ROUNDS ROUNDS repeats a job in one JVM, and prints a checksum. It
 * first uses the class WarmedUp when warm-up ends, for `barrierbench record --warm-up WarmedUp`.
 */
public final class Driver {
    private Driver() {
    }

    public static void main(String[] arguments) throws Exception {
        Job job = (Job)Class.forName(arguments[0]).getDeclaredConstructor().newInstance();
        job.prepare(Path.of(arguments[1]), Long.parseLong(arguments[2]));
        long checksum = repeat(job, Integer.parseInt(arguments[3]));
        // Long-lived data is then old under every collector, however seldom the job allocates.
        System.gc();
        WarmedUp.mark();
        checksum += repeat(job, Integer.parseInt(arguments[4]));
        System.out.println(arguments[0] + " " + Long.toHexString(checksum));
    }

    private static long repeat(Job job, int rounds) throws Exception {
        long checksum = 0;
        for (int round = 0; round < rounds; round++) {
            checksum = 31 * checksum + job.round();
        }
        return checksum;
    }
}
