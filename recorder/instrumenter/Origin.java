import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.analysis.BasicValue;

/**
 * Where a reference came from. It is fresh while no path from there has passed a safepoint: only
 * then can C2 know that its object is young.
 */
final class Origin extends BasicValue {
    enum Source {
        UNKNOWN,
        NULL,
        ALLOCATION,
        /** An argument or a result, which is fresh only if the call was inlined. */
        PASSED,
        THIS,
        /** Before super() is called, when the verifier lets nothing take `this` as an argument. */
        UNBORN_THIS
    }

    /** BB_SITE_CALLEE_LIMIT */
    private static final int CALLEE_LIMIT = 4;
    private static final Type TYPE = Type.getObjectType("origin");
    private static final Origin UNKNOWN = new Origin(Source.UNKNOWN, null);

    final Source source;
    /** It is fresh if all of these are leaves. Null if it is not fresh in any case. */
    final Set<Long> callees;

    private Origin(Source source, Set<Long> callees) {
        super(TYPE);
        this.source = source;
        this.callees = callees != null && callees.size() <= CALLEE_LIMIT ? callees : null;
    }

    static Origin fresh(Source source) {
        return new Origin(source, Set.of());
    }

    static Origin of(BasicValue value) {
        return value instanceof Origin origin ? origin : UNKNOWN;
    }

    Origin stale() {
        return callees == null ? this : new Origin(source, null);
    }

    Origin after(Set<Long> more) {
        if (callees == null || more == null) {
            return stale();
        }
        Set<Long> all = new HashSet<>(callees);
        return all.addAll(more) ? new Origin(source, all) : this;
    }

    Origin born() {
        return source == Source.UNBORN_THIS ? new Origin(Source.THIS, callees) : this;
    }

    boolean isSurelyFresh() {
        return callees != null && callees.isEmpty();
    }

    /** Those of a site that has this as its holder. */
    int traits() {
        boolean isThis = source == Source.THIS || source == Source.UNBORN_THIS;
        int fresh = source == Source.PASSED ? Site.FRESH_IF_INLINED : Site.FRESH;
        return (isThis ? Site.CONSTRUCTOR : 0) | (callees != null ? fresh : 0);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Origin origin && source == origin.source &&
            Objects.equals(callees, origin.callees);
    }

    @Override
    public int hashCode() {
        return Objects.hash(source, callees);
    }
}
