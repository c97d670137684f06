package quotad.client;

import com.google.gson.JsonObject;
import java.util.concurrent.TimeUnit;

/** Work that quotad has charged in advance. Guarded by its account's lock. */
final class Lease {
    /** No other caller misses this part of what quotad would lend. */
    static final long SPARE_PARTS = 64;

    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    /** Bounds how long a changed quota goes unnoticed. */
    private static final long LIFE_NANOS = TimeUnit.MILLISECONDS.toNanos(600);
    private static final long RENEW_NANOS = TimeUnit.MILLISECONDS.toNanos(400);

    final Answer answer;
    final long askedNanos;

    private final Usage granted;
    private final long meanReadBytes;
    private final long meanWriteBytes;
    private Usage used = Usage.NONE;
    private int inFlight;

    Lease(Answer answer, long operations, long askedNanos) {
        this.answer = answer;
        this.askedNanos = askedNanos;
        granted = new Usage(operations, answer.chargedReadBytes, answer.chargedWriteBytes, 0);
        meanReadBytes = granted.readBytes / operations;
        meanWriteBytes = granted.writeBytes / operations;
    }

    /** Returns what was charged for the work, or null if it does not fit. */
    Usage take(Usage work) {
        if (work.operations > granted.operations) {
            return null;
        }
        Usage charged =
            work.orElse(meanReadBytes * work.operations, meanWriteBytes * work.operations);
        Usage after = used.plus(charged);
        if (!after.within(granted)) {
            return null;
        }
        used = after;
        inFlight++;
        return charged;
    }

    /** Ends one {@link #take}. Returns whether it was the last in flight. */
    boolean correct(Usage charged, Usage actual) {
        used = used.beyond(charged).plus(actual);
        return --inFlight == 0;
    }

    /** Counts work that did not ask, whether it fits or not. */
    void add(Usage actual) {
        used = used.plus(actual);
    }

    boolean isOver(long nowNanos) {
        return nowNanos - askedNanos >= LIFE_NANOS;
    }

    boolean isBetterReturned(long idleNanos) {
        return idleNanos >= IDLE_NANOS && granted.operations > answer.leasable / SPARE_PARTS;
    }

    boolean needsRenewal(long nowNanos) {
        return nowNanos - askedNanos >= RENEW_NANOS
            || 4 * used.operations > 3 * granted.operations
            || 4 * used.readBytes > 3 * granted.readBytes
            || 4 * used.writeBytes > 3 * granted.writeBytes;
    }

    /** The totals so far. The ticket stays open for as long as any work is in flight. */
    JsonObject toSettle(Key key) {
        JsonObject settle = used.toSettle(key, answer.ticket);
        settle.addProperty("final", inFlight == 0);
        return settle;
    }
}
