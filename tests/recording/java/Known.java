import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.LinkedList;
import java.util.function.Supplier;

/** Each method does a few things whose events test_events.py knows. */
public final class Known {
    static class Node implements Cloneable {
        long number;
        Object first;
        volatile Object second;

        Node() {
        }

        Node(Object first) {
            this.first = first;
        }

        Object getFirst() {
            return first;
        }

        void setFirst(Object value) {
            first = value;
        }

        Node copy() throws CloneNotSupportedException {
            return (Node)super.clone();
        }
    }

    static final class Shadow extends Node { Object first; }

    static final class Slow extends Node {
        Slow(Object value) {
            busy();
            first = value;
        }
    }

    final class Inner {
        Known outer() {
            return Known.this;
        }
    }

    interface Constants {
        Object CONSTANT = new Object();
    }

    static class Base { static Object inherited; }

    static final class Derived extends Base implements Constants {}

    static final class Ready {
        static void mark() {
        }
    }

    private static VarHandle handle;
    private static Object sink;
    private static int count;

    private static Object busy() {
        for (int step = 0; step < 3; step++) {
            count++;
        }
        return "a secret of the program's";
    }

    private static void fields(Node old, Node young) {
        old.first = young;
        old.first = old;
        young.second = old.first;
        old.first = null;
    }

    private static void shadowed(Shadow shadow, Object value) {
        shadow.first = value;
        ((Node)shadow).first = value;
    }

    private static void statics(Object value) {
        Derived.inherited = value;
        Base.inherited = Derived.CONSTANT;
    }

    private static void elements(Object[] array, Object value) {
        array[3] = value;
        array[5] = array[3];
        Array.set(array, 6, value);
        try {
            array[array.length] = value;
        } catch (ArrayIndexOutOfBoundsException expected) {
            count++;
        }
    }

    private static void atomics(Node node, Object one, Object other) {
        handle.setVolatile(node, one);
        count += handle.compareAndSet(node, other, other) ? 1 : 0;
        count += handle.compareAndSet(node, one, other) ? 1 : 0;
        Object found = (Object)handle.compareAndExchange(node, one, one);
        found = (Object)handle.getAndSet(node, one);
        found = (Object)handle.getAcquire(node);
    }

    private static void copies(Object[] source, Object[] destination) {
        System.arraycopy(source, 1, destination, 2, 4);
        System.arraycopy(source, 0, destination, 0, 0);
        System.arraycopy(new int[2], 0, new int[2], 0, 2);
        source.clone();
    }

    private static void library(Object[] source) {
        sink = Arrays.copyOf(source, 9);
        sink = Arrays.copyOfRange(source, 2, 5);
        new LinkedList<Object>().add(source);
    }

    private static void allocations() {
        sink = new long[100];
        sink = new Object[1 << 20];
    }

    private static Supplier<Object> captures(Object one, int number, Node other) {
        return () -> number > 0 ? one : other;
    }

    /** Each line makes one store into a node, and says whether C2 could omit its barrier. */
    private static void freshness(Node old, Object value) {
        new Node(value);            // fresh
        new Node(old.getFirst());   // fresh
        new Node(busy());           // stale
        new Node(new Object());     // stale
        new Slow(value);            // stale
        new Node().first = value;   // fresh
        new Node().setFirst(value); // fresh
        new Node().first = busy();  // stale
        Node node = new Node();
        for (int step = 0; step < 1; step++) {
            node.first = value; // stale
        }
        old.first = value; // old
    }

    private static void boundary() {
        sink = null;
    }

    public static void main(String[] arguments) throws Exception {
        handle = MethodHandles.lookup().findVarHandle(Node.class, "first", Object.class);
        var old = new Node();
        Object[] oldArray = new Object[8];
        atomics(new Node(), old, oldArray);
        captures(old, 1, old);
        System.gc();
        Ready.mark();

        var young = new Node();
        fields(old, young);
        shadowed(new Shadow(), old);
        statics(young);
        elements(oldArray, young);
        atomics(new Node(), old, young);
        copies(new Object[] {old, old, null, young, young, old}, oldArray);
        library(new Object[6]);
        sink = young.copy();
        sink = captures(old, 1, young);
        var outer = new Known();
        sink = outer.new Inner();
        new Slow(old);
        boundary();
        freshness(old, young);
        boundary();
        allocations();
    }
}
