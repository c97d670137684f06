package quotad.client;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The bytes that a key may still read under its tightest size limit. Immutable.
 *
 * <p>An answer quotes one limit only, which may count operations. So a scan's check is followed, in
 * the same call, by peeks at reads of no operations and many bytes. Only a size limit refuses
 * those, and only when it is enforced, and the refusal says how much it has left.
 */
final class ReadRoom {
    static final ReadRoom UNLIMITED = new ReadRoom(Long.MAX_VALUE, Long.MAX_VALUE);

    /**
     * Of several limits, a refusal quotes the slowest to refill. A smaller peek passes that one and
     * finds a tighter one. The largest is above what HBase lets one call read.
     */
    private static final long[] PEEK_BYTES = {256 << 10, 2 << 20, 16 << 20, 128 << 20};
    private static final long CAPACITY_UNIT_BYTES = 1024;
    private static final Pattern PERIOD = Pattern.compile("([0-9]{0,7})([a-z]+)");
    private static final Map<String, Long> SECONDS_IN_UNIT = Map.of("sec", 1L, "min", 60L,
        "hour", 3600L, "day", 86_400L, "week", 604_800L, "month", 2_678_400L);
    private static final long FIRST_PORTION_BYTES = 1000;

    private final long leftBytes;
    private final long portionBytes;

    private ReadRoom(long leftBytes, long portionBytes) {
        this.leftBytes = leftBytes;
        this.portionBytes = portionBytes;
    }

    static List<JsonObject> peeks(Key key) {
        List<JsonObject> peeks = new ArrayList<>();
        for (long bytes : PEEK_BYTES) {
            JsonObject peek = key.toCheck(new Usage(0, bytes, 0, 0));
            peek.addProperty("mode", "peek");
            peeks.add(peek);
        }
        return peeks;
    }

    /** Takes the answers to {@link #peeks}. */
    static ReadRoom of(List<Answer> answers) {
        ReadRoom room = UNLIMITED;
        for (Answer answer : answers) {
            long unit = unitBytes(answer);
            if (unit > 0) {
                long left = Usage.product(Math.max(answer.limitRemaining, 0), unit);
                long portion = Usage.product(answer.limitAmount, unit)
                    / portionsIn(answer.limitPeriod);
                room = new ReadRoom(Math.min(room.leftBytes, left),
                    Math.min(room.portionBytes, Math.max(portion, 1)));
            }
        }
        return room;
    }

    /**
     * One for each second of a period such as "min" or "5min". A limit by the second is halved, so
     * that it has room for a portion before it is full.
     */
    private static long portionsIn(String period) {
        Matcher parts = PERIOD.matcher(period);
        if (!parts.matches()) {
            return 1;
        }
        long count = parts.group(1).isEmpty() ? 1 : Long.parseLong(parts.group(1));
        return Math.max(count * SECONDS_IN_UNIT.getOrDefault(parts.group(2), 1L), 2);
    }

    /** Returns 0 unless a size limit refused. */
    private static long unitBytes(Answer answer) {
        if (answer == null || answer.allowed || answer.limitPeriod == null) {
            return 0;
        }
        if (answer.limitType.endsWith("_capacity_unit")) {
            return CAPACITY_UNIT_BYTES;
        }
        return answer.limitType.endsWith("_size") ? 1 : 0;
    }

    /**
     * The bytes that a scan's next call should wait for. Asking for less would make many tiny
     * calls. Asking for more could outlast the scanner, or waste the refill of a full bucket.
     */
    long portion(long usualBytes) {
        return Math.min(usualBytes > 0 ? usualBytes : FIRST_PORTION_BYTES, portionBytes);
    }

    /** Whether calls of this size are asked for at less than they take. */
    boolean cuts(long usualBytes) {
        return usualBytes > portionBytes;
    }

    /** Whether the next call would be cut wrongly, if quotad had not heard of these bytes. */
    boolean isDentedBy(long bytes) {
        return bytes > leftBytes / 8;
    }

    /** What a call may read, given what it has paid for already. */
    long plus(long chargedBytes) {
        return this == UNLIMITED ? Long.MAX_VALUE : leftBytes + chargedBytes;
    }
}
