package java.lang;

import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/**
 * What instrumented code calls. A hook counts its event, and enters the agent only in a window. It
 * may call no library code, which is instrumented too.
 *
 * <p>The agent defines this class in java.lang, where every module and class loader can see it.
 * Hooks are not inlined, which would make compiled methods several times larger.
 */
public final class BarrierbenchHooks {
    // enum bb_trace_kind
    private static final int FIELD_STORE = 0;
    private static final int STATIC_STORE = 1;
    private static final int ELEMENT_STORE = 2;
    private static final int UNSAFE_STORE = 3;
    private static final int CAS = 4;
    private static final int EXCHANGE = 5;
    private static final int FIELD_LOAD = 6;
    private static final int STATIC_LOAD = 7;
    private static final int ELEMENT_LOAD = 8;
    private static final int UNSAFE_LOAD = 9;
    private static final int COPY = 10;
    private static final int CLONE = 11;
    private static final int ALLOCATION = 12;
    private static final int COPIED_ELEMENTS = 13;

    static {
        link();
    }

    // struct bb_spool
    private static final int STRIPES = 1024;
    private static final int STRIPE_BYTES = 16 * Long.BYTES;
    private static final long COUNTERS = spoolAddress(0);
    private static final long IS_WINDOW_OPEN = spoolAddress(1);
    private static final long USES_STANDARD_INPUT = spoolAddress(2);

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final long THREAD_ID = UNSAFE.objectFieldOffset(Thread.class, "tid");

    // The agent checks its reading of the heap against these and an instance's fields.
    private static Object probeStatic;
    private long probeNumber;
    private Object probeFirst;
    private Object probeSecond;

    private BarrierbenchHooks() {
    }

    private static native void link();

    private static native long spoolAddress(int which);

    /** `position` is an element's index, Unsafe's offset, or unused. */
    private static native void access(int site, Object holder, long position, Object value);

    private static native void atomic(int site, Object holder, long offset, Object value,
                                      Object oldValue, boolean hasStored);

    private static native void copy(int site, Object source, int from, Object destination, int to,
                                    int length, boolean isNew);

    private static native void allocation(int site, Object object);

    private static native void capture(int site, Object lambda);

    private static native void cloning(int site, Object source, Object clone);

    private static native void passage(int site);

    @ForceInline
    private static void add(int total, long amount) {
        long stripe = UNSAFE.getLong(Thread.currentThread(), THREAD_ID) & (STRIPES - 1);
        long address = COUNTERS + stripe * STRIPE_BYTES + total * Long.BYTES;
        UNSAFE.putLong(null, address, UNSAFE.getLong(null, address) + amount);
    }

    @ForceInline
    private static boolean isWindowOpen() {
        return UNSAFE.getInt(null, IS_WINDOW_OPEN) != 0;
    }

    /** True if the event is to be recorded as well. */
    @ForceInline
    private static boolean count(int kind) {
        add(kind, 1);
        return isWindowOpen();
    }

    @ForceInline
    private static boolean hasRange(Object[] array, int start, int length) {
        return array != null && start >= 0 && start <= array.length - length;
    }

    @DontInline
    public static void storeField(Object holder, Object value, int site) {
        if (holder != null && count(FIELD_STORE)) {
            access(site, holder, 0, value);
        }
    }

    @DontInline
    public static void storeStatic(Object value, Object owner, int site) {
        if (count(STATIC_STORE)) {
            access(site, owner, 0, value);
        }
    }

    /** Returns the value, which puts it back on top of the caller's stack. */
    @DontInline
    public static Object storeElement(Object value, Object[] array, int index, int site) {
        if (hasRange(array, index, 1) && count(ELEMENT_STORE)) {
            access(site, array, index, value);
        }
        return value;
    }

    @DontInline
    public static void storeUnsafe(Object holder, long offset, Object value, int site) {
        if (holder != null && count(UNSAFE_STORE)) {
            access(site, holder, offset, value);
        }
    }

    @DontInline
    public static void loadField(Object holder, int site) {
        if (holder != null && count(FIELD_LOAD)) {
            access(site, holder, 0, null);
        }
    }

    @DontInline
    public static void loadStatic(Object owner, int site) {
        if (count(STATIC_LOAD)) {
            access(site, owner, 0, null);
        }
    }

    @DontInline
    public static void loadElement(Object[] array, int index, int site) {
        if (hasRange(array, index, 1) && count(ELEMENT_LOAD)) {
            access(site, array, index, null);
        }
    }

    @DontInline
    public static void loadUnsafe(Object holder, long offset, int site) {
        if (holder != null && count(UNSAFE_LOAD)) {
            access(site, holder, offset, null);
        }
    }

    @DontInline
    public static void comparedAndSet(boolean hasStored, Object holder, long offset,
                                      Object expected, Object value, int site) {
        if (holder != null && count(CAS)) {
            Object found = hasStored ? expected : UNSAFE.getReference(holder, offset);
            atomic(site, holder, offset, value, found, hasStored);
        }
    }

    @DontInline
    public static void comparedAndExchanged(Object found, Object holder, long offset,
                                            Object expected, Object value, int site) {
        if (holder != null && count(CAS)) {
            atomic(site, holder, offset, value, found, found == expected);
        }
    }

    @DontInline
    public static void exchanged(Object found, Object holder, long offset, Object value, int site) {
        if (holder != null && count(EXCHANGE)) {
            atomic(site, holder, offset, value, found, true);
        }
    }

    @DontInline
    public static void allocated(Object object, int site) {
        if (count(ALLOCATION)) {
            allocation(site, object);
        }
    }

    /** A lambda's class is hidden from agents, so its constructor's stores are reported here. */
    @DontInline
    public static void captured(Object lambda, int references, int site) {
        add(FIELD_STORE, references);
        if (isWindowOpen()) {
            capture(site, lambda);
        }
    }

    /** Before System.arraycopy. */
    @DontInline
    public static void copyRange(Object source, int from, Object destination, int to, int length,
                                 int site) {
        if (length > 0 && source instanceof Object[] && destination instanceof Object[] &&
            hasRange((Object[])source, from, length) &&
            hasRange((Object[])destination, to, length)) {
            add(COPIED_ELEMENTS, length);
            if (count(COPY)) {
                copy(site, source, from, destination, to, length, false);
            }
        }
    }

    /** After Arrays.copyOf or copyOfRange. */
    @DontInline
    public static void copiedToNew(Object[] result, Object[] source, int from, int site) {
        allocated(result, site);
        int length = source.length - from < result.length ? source.length - from : result.length;
        if (length > 0) {
            add(COPIED_ELEMENTS, length);
            if (count(COPY)) {
                copy(site, source, from, result, 0, length, true);
            }
        }
    }

    @DontInline
    public static void cloned(Object source, Object clone, int site) {
        if (source instanceof Object[]) {
            copiedToNew((Object[])clone, (Object[])source, 0, site);
        } else if (clone != null) {
            allocated(clone, site);
            if (source.getClass() == clone.getClass() && !source.getClass().isArray() &&
                count(CLONE)) {
                cloning(site, source, clone);
            }
        }
    }

    /** Before java.lang.reflect.Array.set, which is native. */
    @DontInline
    public static void storeReflectively(Object array, int index, Object value, int site) {
        if (array instanceof Object[]) {
            storeElement(value, (Object[])array, index, site);
        }
    }

    /** Marks a call of a VarHandle, or a safepoint around a constructor, for the next event. */
    @DontInline
    public static void pass(int site) {
        if (isWindowOpen()) {
            passage(site);
        }
    }

    public static void useStandardInput() {
        UNSAFE.putInt(null, USES_STANDARD_INPUT, 1);
    }
}
