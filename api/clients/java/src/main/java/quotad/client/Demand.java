package quotad.client;

import java.util.concurrent.TimeUnit;

/** How fast a key has been asking lately, and how big its operations are. Not thread-safe. */
final class Demand {
    /** A lease covers 1.1 x 250 ms of demand. */
    private static final long COVER_NANOS = TimeUnit.MILLISECONDS.toNanos(275);
    /** A short burst is not taken for a rate. */
    private static final long MIN_WINDOW_NANOS = TimeUnit.MILLISECONDS.toNanos(25);
    private static final long MAX_WINDOW_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    /** Far below any limit a lease may be this much larger, so that age alone renews it. */
    private static final long SPARE_FACTOR = 4;
    private static final long BUSY_OPERATIONS = 8;
    private static final long UNUSUAL_SIZE_FACTOR = 8;

    private long windowStartNanos;
    private long operations;
    private Usage done = Usage.NONE;
    private Usage doneBefore = Usage.NONE;

    Demand(long nowNanos) {
        windowStartNanos = nowNanos;
    }

    void asked(long count, long nowNanos) {
        if (nowNanos - windowStartNanos > MAX_WINDOW_NANOS) {
            restart(nowNanos);
        }
        operations += count;
    }

    /** Work has ended, of which {@code announced} operations went through {@link #asked}. */
    void finished(long announced, Usage actual) {
        operations += Math.max(actual.operations - announced, 0);
        done = done.plus(actual);
    }

    boolean isBusy() {
        return operations >= BUSY_OPERATIONS && sample().operations > 0;
    }

    /** Whether a lease that is sized for the key's usual work would hold this too. */
    boolean isUsual(Usage work) {
        return work.within(sample().scaledTo(UNUSUAL_SIZE_FACTOR * work.operations));
    }

    /** The work to lease next, of at most so many operations. Starts a new window. */
    Usage nextLease(long most, long nowNanos) {
        long window = Math.max(nowNanos - windowStartNanos, MIN_WINDOW_NANOS);
        long count = (long) Math.ceil((double) operations * COVER_NANOS / window);
        long spare = Math.min(SPARE_FACTOR * count, most / Lease.SPARE_PARTS);
        restart(nowNanos);
        return sample().scaledTo(Math.min(Math.max(count, spare), most));
    }

    /** The mean size of the latest reads, or 0 if there were none. */
    long usualReadBytes() {
        return sample().scaledTo(1).readBytes;
    }

    private Usage sample() {
        return done.plus(doneBefore);
    }

    private void restart(long nowNanos) {
        windowStartNanos = nowNanos;
        operations = 0;
        if (done.operations > 0) {
            doneBefore = done;
            done = Usage.NONE;
        }
    }
}
