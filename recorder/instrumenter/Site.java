import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Collection;

/** An instruction whose events are recorded. `owner`, `field` and `descriptor` may be empty. */
record Site(Kind kind, int traits, Collection<Long> callees, String method, int line, String owner,
            String field, String descriptor) {
    /** enum bb_trace_kind */
    enum Kind {
        FIELD_STORE,
        STATIC_STORE,
        ELEMENT_STORE,
        UNSAFE_STORE,
        CAS,
        EXCHANGE,
        FIELD_LOAD,
        STATIC_LOAD,
        ELEMENT_LOAD,
        UNSAFE_LOAD,
        COPY,
        CLONE,
        ALLOCATION
    }

    // enum bb_site_trait, which explains them
    static final int CONSTRUCTOR = 1 << 0;
    static final int FRESH = 1 << 1;
    static final int FRESH_IF_INLINED = 1 << 2;
    static final int CONSTANT_NULL = 1 << 3;
    static final int VOLATILE = 1 << 4;
    static final int REPORTED_LATE = 1 << 5;
    static final int BEFORE_CONSTRUCTOR = 1 << 6;
    static final int AFTER_CONSTRUCTOR = 1 << 7;

    static void write(DataOutputStream out, Collection<Long> methods) throws IOException {
        out.writeInt(methods.size());
        for (long method : methods) {
            out.writeLong(method);
        }
    }

    void write(DataOutputStream out) throws IOException {
        out.writeInt(kind.ordinal());
        out.writeInt(traits);
        write(out, callees);
        out.writeInt(line);
        out.writeUTF(method);
        out.writeUTF(owner);
        out.writeUTF(field);
        out.writeUTF(descriptor);
    }
}
