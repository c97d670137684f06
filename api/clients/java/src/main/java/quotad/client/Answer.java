package quotad.client;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;

/** quotad's answer to one check, or ours when it gave none. Immutable. */
final class Answer {
    static final String QUOTA_EXCEEDED = "quota_exceeded";
    static final String NO_SLOT = "no_slot";
    static final String UNAVAILABLE = "unavailable";

    /** A limit of 0 has no wait, and quotad's own message quotes a minute. */
    private static final long BLOCKED_WAIT_MS = 60_000;

    final boolean allowed;
    final String reason;
    final long retryAfterMs;
    final long delayMs;
    final String limitSubject;
    final String limitType;
    final long limitAmount;
    final String limitPeriod;
    final long limitRemaining;
    final String reducedBy;
    final String ticket;
    /** Operations granted to a partial check, else 0. */
    final long granted;
    /** The largest lease that quotad thinks harmless now; -1 when the ticket holds a slot. */
    final long leasable;
    final long chargedReadBytes;
    final long chargedWriteBytes;

    /** Throws a RuntimeException for anything that is not an answer. */
    Answer(JsonObject json) {
        allowed = json.get("allowed").getAsBoolean();
        reason = text(json, "reason");
        retryAfterMs = number(json, "retry_after_ms", allowed ? 0 : BLOCKED_WAIT_MS);
        delayMs = number(json, "delay_ms", 0);
        limitSubject = text(json.getAsJsonObject("limit"), "subject");
        limitType = text(json.getAsJsonObject("limit"), "type");
        limitAmount = number(json.getAsJsonObject("limit"), "amount", 0);
        limitPeriod = text(json.getAsJsonObject("limit"), "per");
        limitRemaining = number(json.getAsJsonObject("limit"), "remaining", 0);
        reducedBy = text(json.getAsJsonObject("reduced"), "signal");
        ticket = text(json, "ticket");
        granted = number(json, "granted", 0);
        leasable = number(json, "leasable", -1);
        chargedReadBytes = number(json.getAsJsonObject("charged"), "read_bytes", 0);
        chargedWriteBytes = number(json.getAsJsonObject("charged"), "write_bytes", 0);
    }

    static Answer local(boolean allowed, String reason, long retryAfterMs) {
        JsonObject json = new JsonObject();
        json.addProperty("allowed", allowed);
        json.addProperty("reason", reason);
        json.addProperty("retry_after_ms", retryAfterMs);
        return new Answer(json);
    }

    boolean holdsSlot() {
        return ticket != null && leasable < 0;
    }

    /** Whether the quoted limit counts operations, so that their size makes no difference. */
    boolean countsOperations() {
        return limitType != null && limitType.endsWith("_number");
    }

    private static String text(JsonObject json, String name) {
        JsonElement value = json == null ? null : json.get(name);
        return value == null || value.isJsonNull() ? null : value.getAsString();
    }

    private static long number(JsonObject json, String name, long absent) {
        JsonElement value = json == null ? null : json.get(name);
        return value == null ? absent : value.getAsLong();
    }
}
