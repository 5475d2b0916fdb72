import java.nio.file.Path;
import java.util.SplittableRandom;

/** Looks keys up in a top-down splay tree (Sleator and Tarjan, 1985), so every read also writes. */
final class SplayTree implements Job {
    private static final int KEYS = 400_000;
    private static final int NEIGHBOURHOOD = 2000;

    private static final class Node {
        final int key;
        Node left;
        Node right;

        Node(int key) {
            this.key = key;
        }
    }

    private final Node header = new Node(0);
    private Node root;
    private SplittableRandom random;

    @Override
    public void prepare(Path inputs, long seed) {
        random = new SplittableRandom(seed);
        root = balanced(0, KEYS);
    }

    private static Node balanced(int first, int end) {
        if (first == end) {
            return null;
        }
        var node = new Node((first + end) / 2);
        node.left = balanced(first, node.key);
        node.right = balanced(node.key + 1, end);
        return node;
    }

    /** The key must be in the tree. Returns the number of steps down. */
    private int splay(int key) {
        Node smaller = header;
        Node larger = header;
        Node node = root;
        int steps = 0;
        for (; key != node.key; steps++) {
            if (key < node.key) {
                if (key < node.left.key) {
                    Node child = node.left;
                    node.left = child.right;
                    child.right = node;
                    node = child;
                }
                larger.left = node;
                larger = node;
                node = node.left;
            } else {
                if (key > node.right.key) {
                    Node child = node.right;
                    node.right = child.left;
                    child.left = node;
                    node = child;
                }
                smaller.right = node;
                smaller = node;
                node = node.right;
            }
        }
        smaller.right = node.left;
        larger.left = node.right;
        node.left = header.right;
        node.right = header.left;
        root = node;
        return steps;
    }

    @Override
    public long round() {
        long steps = 0;
        for (int burst = 0; burst < 100; burst++) {
            int first = random.nextInt(KEYS - NEIGHBOURHOOD);
            for (int lookup = 0; lookup < 5000; lookup++) {
                steps += splay(first + random.nextInt(NEIGHBOURHOOD));
            }
        }
        return steps;
    }
}
