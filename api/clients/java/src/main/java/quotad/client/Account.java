package quotad.client;

import com.google.gson.JsonObject;
import java.util.concurrent.TimeUnit;

/**
 * What a client knows of one key: its lease, its last refusal, and work that is not yet charged.
 * Thread-safe. It does no I/O, and leaves whatever must be sent in the outbox.
 */
final class Account {
    /** A leased scan is cut by a reading of the size limits that is at most this old. */
    private static final long READ_ROOM_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    /** A smaller lease would save too little to be worth any inexactness. */
    private static final long MIN_LEASABLE = 32;
    /** After a short grant the bucket is empty; letting it refill a little keeps calls rare. */
    private static final long PAUSE_MS = 50;
    private static final long HOLD_OFF_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long IDLE_ACCOUNT_NANOS = TimeUnit.SECONDS.toNanos(2);

    final Key key;

    private final Outbox outbox;
    private final Options options;
    private final Demand demand;
    /** Whether {@link #sweep} is being called; without that nothing may be left for later. */
    private boolean swept;
    private long lastUseNanos;
    private long leasable;
    private Lease lease;
    private Usage renewal;
    private long holdOffEndsNanos;
    private Answer pausedBy;
    private long pauseEndsNanos;
    private Refusal refusal;
    private Usage owed = Usage.NONE;
    private ReadRoom readRoom = ReadRoom.UNLIMITED;
    private long readRoomDueNanos;

    Account(Key key, Outbox outbox, Options options, boolean swept, long nowNanos) {
        this.key = key;
        this.outbox = outbox;
        this.options = options;
        this.swept = swept;
        demand = new Demand(nowNanos);
        lastUseNanos = nowNanos;
        holdOffEndsNanos = nowNanos;
        pauseEndsNanos = nowNanos;
        readRoomDueNanos = nowNanos;
    }

    /** Decides without a call of its own if it can. Null means that quotad must be asked. */
    synchronized Permit decide(Usage work, long nowNanos) {
        lastUseNanos = nowNanos;
        demand.asked(work.operations, nowNanos);
        Permit permit = decideNow(work, nowNanos);
        if (permit != null || !suitsLease(work)) {
            return permit;
        }
        retire();
        renew(nowNanos);
        return renewal == null ? null : decideNow(work, awaitRenewal(nowNanos));
    }

    /** The work to ask for before one call of a scan. */
    synchronized Usage scanCall() {
        return new Usage(1, readRoom.portion(demand.usualReadBytes()), 0, 0);
    }

    /** Like {@link #decide}, but now and then it has quotad asked, to read the room again. */
    synchronized Permit decideScan(Usage work, long nowNanos) {
        if (nowNanos - readRoomDueNanos >= 0) {
            readRoomDueNanos = nowNanos + READ_ROOM_NANOS;
            lastUseNanos = nowNanos;
            demand.asked(work.operations, nowNanos);
            return null;
        }
        Permit permit = decide(work, nowNanos);
        return permit == null ? null : permit.within(readRoom);
    }

    synchronized void measured(ReadRoom room) {
        readRoom = room;
    }

    private Permit decideNow(Usage work, long nowNanos) {
        Permit leased = takeFromLease(work, nowNanos);
        if (leased != null) {
            return leased;
        }
        if (isPaused(nowNanos) && suitsLease(work)) {
            long waitMs = TimeUnit.NANOSECONDS.toMillis(pauseEndsNanos - nowNanos) + 1;
            return Permit.refuse(pausedBy, waitMs);
        }
        return refusal != null && refusal.covers(work, nowNanos) ? refusal.repeat(nowNanos) : null;
    }

    private Permit takeFromLease(Usage work, long nowNanos) {
        if (lease != null && lease.isOver(nowNanos)) {
            retire();
        }
        Lease source = lease;
        Usage charged = source == null ? null : source.take(work);
        if (charged == null) {
            return null;
        }
        if (source.needsRenewal(nowNanos)) {
            renew(nowNanos);
        }
        return Permit.allow(source.answer, charged,
            (taken, actual, timedOut) -> repay(source, taken, actual));
    }

    private boolean suitsLease(Usage work) {
        return leasable >= MIN_LEASABLE && work.operations <= leasable / 4 && demand.isUsual(work);
    }

    private boolean isPaused(long nowNanos) {
        return nowNanos - pauseEndsNanos < 0;
    }

    private void renew(long nowNanos) {
        boolean due = renewal == null && !isPaused(nowNanos) && nowNanos - holdOffEndsNanos >= 0;
        if (due && swept && leasable >= MIN_LEASABLE && demand.isBusy()) {
            renewal = demand.nextLease(leasable, nowNanos);
            outbox.renew(this);
        }
    }

    /** Returns the time afterwards. */
    private long awaitRenewal(long startNanos) {
        Usage awaited = renewal;
        long left = options.timeout.toNanos();
        try {
            while (renewal == awaited && left > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, left);
                left = options.timeout.toNanos() - (System.nanoTime() - startNanos);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return System.nanoTime();
    }

    /** The check that buys the lease which the outbox was told of. */
    synchronized JsonObject renewalCheck() {
        JsonObject check = heldCheck(renewal);
        // A partial grant is of one kind only, so atomic work is bought whole or not at all.
        check.addProperty("mode", key.kind() == Kind.ATOMIC ? "charge" : "partial");
        return check;
    }

    JsonObject heldCheck(Usage work) {
        JsonObject check = key.toCheck(work);
        check.addProperty("hold", true);
        // For a region, quotad's much shorter default is what detects that it is stuck.
        if (!key.hasRegion()) {
            check.addProperty("ttl_ms", options.permitTtl.toMillis());
        }
        return check;
    }

    /** Takes the answer to {@link #renewalCheck}, or null if there was none. */
    synchronized void renewed(Answer answer, long askedNanos, long nowNanos) {
        long asked = renewal.operations;
        renewal = null;
        notifyAll();
        if (answer != null && answer.ticket != null) {
            accept(answer, asked, askedNanos, nowNanos);
        } else if (answer != null && isBrieflyEmpty(answer)) {
            pause(answer, nowNanos);
        } else {
            holdOff(nowNanos);
        }
    }

    private boolean isBrieflyEmpty(Answer answer) {
        return key.kind() != Kind.ATOMIC && Answer.QUOTA_EXCEEDED.equals(answer.reason)
            && answer.retryAfterMs <= PAUSE_MS;
    }

    private void accept(Answer answer, long asked, long askedNanos, long nowNanos) {
        retire();
        leasable = answer.leasable;
        if (leasable < MIN_LEASABLE || answer.delayMs > 0 || !swept) {
            // The limits have changed, or little is left: each operation must ask for itself.
            outbox.settle(Usage.NONE.toSettle(key, answer.ticket), true);
            holdOff(nowNanos);
            return;
        }
        long granted = answer.granted > 0 ? answer.granted : asked;
        lease = new Lease(answer, granted, askedNanos);
        if (granted < asked) {
            pause(answer, nowNanos);
        }
    }

    private void pause(Answer answer, long nowNanos) {
        pausedBy = answer;
        pauseEndsNanos = nowNanos + TimeUnit.MILLISECONDS.toNanos(PAUSE_MS);
    }

    private void holdOff(long nowNanos) {
        holdOffEndsNanos = nowNanos + HOLD_OFF_NANOS;
    }

    private void retire() {
        if (lease != null) {
            outbox.settle(lease.toSettle(key), true);
            lease = null;
        }
    }

    private synchronized void repay(Lease source, Usage charged, Usage actual) {
        demand.finished(charged.operations, actual);
        if (source != lease && hasLapsed(source.askedNanos)) {
            owe(actual.beyond(charged));
        } else if (source.correct(charged, actual) && source != lease) {
            outbox.settle(source.toSettle(key), false);
        }
    }

    /** Whether a ticket that was asked for then is over, so that a settle would be ignored. */
    boolean hasLapsed(long askedNanos) {
        return System.nanoTime() - askedNanos >= options.permitTtl.toNanos();
    }

    /** Learns from the answer to a check of just this work. */
    synchronized void answered(Answer answer, Usage work, long askedNanos) {
        if (answer.allowed) {
            // quotad's count assumes work of the size asked for, which a scan may far exceed.
            boolean understated = readRoom.cuts(demand.usualReadBytes());
            leasable = options.leases && !key.hasRegion() && !understated ? answer.leasable : 0;
        } else if (!Answer.NO_SLOT.equals(answer.reason)) {
            // A slot may come free at any instant, so that refusal alone is not kept.
            refusal = new Refusal(answer, work, askedNanos);
        }
    }

    /** Notes the end of work that had a ticket of its own. Returns whether little is left. */
    synchronized boolean finished(Usage charged, Usage actual) {
        demand.finished(charged.operations, actual);
        return leasable < MIN_LEASABLE || readRoom.isDentedBy(actual.readBytes);
    }

    /** Charges work that was done without asking. */
    synchronized void record(Usage actual, long nowNanos) {
        lastUseNanos = nowNanos;
        demand.finished(0, actual);
        if (lease != null) {
            lease.add(actual);
        } else {
            owe(actual);
        }
    }

    synchronized void owe(Usage work) {
        owed = owed.plus(work);
        if (!swept) {
            postDebt();
        }
    }

    /** A check that charges what is owed, which the caller must send; or null if nothing is. */
    synchronized JsonObject takeDebt() {
        if (owed.isEmpty()) {
            return null;
        }
        JsonObject check = key.toCheck(owed);
        check.addProperty("mode", "force");
        owed = Usage.NONE;
        return check;
    }

    private void postDebt() {
        JsonObject debt = takeDebt();
        if (debt != null) {
            outbox.charge(debt);
        }
    }

    /** Gives back an idle lease and pays debts. Returns true when the account has ended. */
    synchronized boolean sweep(boolean closing, long nowNanos) {
        long idleNanos = nowNanos - lastUseNanos;
        swept = !closing && idleNanos < IDLE_ACCOUNT_NANOS;
        if (lease != null && (!swept || lease.isOver(nowNanos)
                || lease.isBetterReturned(idleNanos))) {
            retire();
        }
        postDebt();
        return !swept;
    }
}
