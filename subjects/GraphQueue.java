import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Two threads search one graph breadth first, each with its own parent link in the shared vertices,
 * and hand every sixteenth vertex to a shared queue.
 */
final class GraphQueue implements Job {
    private static final int VERTICES = 100_000;
    private static final int DEGREE = 3;
    private static final int NEIGHBOURHOOD = 500;
    private static final int SEARCHES = 10;

    private static final class Vertex {
        final Vertex[] edges = new Vertex[DEGREE];
        final Vertex[] parents = new Vertex[2];
        final int[] searches = new int[2];
    }

    private final Vertex[] vertices = new Vertex[VERTICES];
    private final ConcurrentLinkedQueue<Vertex> found = new ConcurrentLinkedQueue<>();
    private final long[] reached = new long[2];
    private SplittableRandom random;
    private int searches;

    @Override
    public void prepare(Path inputs, long seed) {
        random = new SplittableRandom(seed);
        Arrays.setAll(vertices, index -> new Vertex());
        for (int index = 0; index < VERTICES; index++) {
            for (int edge = 0; edge < DEGREE; edge++) {
                int distance = random.nextInt(-NEIGHBOURHOOD, NEIGHBOURHOOD);
                vertices[index].edges[edge] = vertices[Math.floorMod(index + distance, VERTICES)];
            }
        }
    }

    private void search(int thread, Vertex start, int search) {
        var queue = new ArrayDeque<Vertex>();
        queue.add(start);
        long count = 0;
        for (Vertex vertex; (vertex = queue.poll()) != null;) {
            for (Vertex next : vertex.edges) {
                if (next.searches[thread] != search) {
                    next.searches[thread] = search;
                    next.parents[thread] = vertex;
                    queue.add(next);
                }
            }
            if (++count % 16 == 0) {
                found.add(vertex);
                found.poll();
            }
        }
        reached[thread] += count;
    }

    private void searchMany(int thread, SplittableRandom starts) {
        for (int search = 1; search <= SEARCHES; search++) {
            search(thread, vertices[starts.nextInt(VERTICES)], searches + search);
        }
    }

    @Override
    public long round() throws InterruptedException {
        SplittableRandom starts = random.split();
        var other = new Thread(() -> searchMany(1, starts));
        other.start();
        searchMany(0, random);
        other.join();
        searches += SEARCHES;
        return reached[0] + reached[1];
    }
}
