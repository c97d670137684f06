package quotad.client;

/** What an operation does, which decides the limits that apply to it. */
public enum Kind {
    READ(1, 0, 0),
    WRITE(0, 1, 0),
    SCAN(0, 0, 1),
    /** One read and one write, marked atomic: an increment or a compare-and-set. */
    ATOMIC(1, 1, 0);

    /** The reads, writes and scans that one such operation counts as. */
    final long[] counts;

    Kind(long... counts) {
        this.counts = counts;
    }

    public boolean writes() {
        return this == WRITE || this == ATOMIC;
    }
}
