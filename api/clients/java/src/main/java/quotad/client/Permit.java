package quotad.client;

import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The decision on some work. An allowed permit ends with {@link #settle}, {@link #timedOut} or
 * {@link #close}, whichever comes first. One thread at a time may use it.
 */
public final class Permit implements AutoCloseable {
    /** Where a permit's real cost goes. */
    interface Payee {
        void pay(Usage charged, Usage actual, boolean timedOut);
    }

    private final Answer answer;
    private final String reason;
    private final long retryAfterMs;
    private final Usage charged;
    private Payee payee;
    private long readAvailable = Long.MAX_VALUE;

    private Permit(Answer answer, String reason, long retryAfterMs, Usage charged, Payee payee) {
        this.answer = answer;
        this.reason = reason;
        this.retryAfterMs = retryAfterMs;
        this.charged = charged;
        this.payee = payee;
    }

    /** With no payee, nothing is owed. */
    static Permit allow(Answer answer, Usage charged, Payee payee) {
        return new Permit(answer, answer.reason, 0, charged, payee);
    }

    /** Adds up to a quarter to the wait, a second at most, so that callers return one by one. */
    static Permit refuse(Answer answer, long waitMs) {
        long wait = Math.max(waitMs, 1);
        long jitter = ThreadLocalRandom.current().nextLong(Math.min(wait / 4, 1000) + 1);
        String reason = answer.reason == null ? Answer.QUOTA_EXCEEDED : answer.reason;
        return new Permit(answer, reason, wait + jitter, Usage.NONE, null);
    }

    /** Notes the room that was left once this permit had been charged. */
    Permit within(ReadRoom room) {
        readAvailable = room.plus(charged.readBytes);
        return this;
    }

    public boolean allowed() {
        return retryAfterMs == 0;
    }

    /** Why it was refused, in quotad's word; or {@code unavailable} if quotad did not decide. */
    public Optional<String> reason() {
        return Optional.ofNullable(reason);
    }

    /** How long to wait after a refusal, jitter included; 0 when allowed. */
    public long retryAfterMs() {
        return retryAfterMs;
    }

    /** The rule that refused, or else the one nearest to refusing, such as {@code users/*}. */
    public Optional<String> limitSubject() {
        return Optional.ofNullable(answer.limitSubject);
    }

    /** That rule's type, such as {@code read_size}. */
    public Optional<String> limitType() {
        return Optional.ofNullable(answer.limitType);
    }

    /** The signal that is reducing a limit on this work: a hint to slow down. */
    public Optional<String> reducedBy() {
        return Optional.ofNullable(answer.reducedBy);
    }

    /**
     * The bytes at which an allowed {@link QuotaClient#acquireScan} should stop reading. It is
     * {@code Long.MAX_VALUE} when no size limit is near, and for any other permit.
     */
    public long readAvailable() {
        return readAvailable;
    }

    /** Reports what the work really cost. The difference is refunded, or becomes debt. */
    public void settle(Usage actual) {
        end(actual, false);
    }

    /** Reports that the key's region did not answer, which may quarantine it. */
    public void timedOut() {
        end(charged, true);
    }

    /** Lets the charge stand, and frees any concurrency slot. */
    @Override
    public void close() {
        end(charged, false);
    }

    private void end(Usage actual, boolean timedOut) {
        Payee unpaid = payee;
        payee = null;
        if (unpaid != null) {
            unpaid.pay(charged, actual, timedOut);
        }
    }
}
