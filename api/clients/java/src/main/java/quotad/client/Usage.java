package quotad.client;

import com.google.gson.JsonObject;
import java.util.concurrent.ThreadLocalRandom;

/** An amount of work. Immutable. Amounts saturate at 2^53-1, as they do in quotad. */
public final class Usage {
    /** In place of a size that is not known yet. */
    static final long UNKNOWN = -1;
    static final Usage NONE = new Usage(0, 0, 0, 0);

    private static final long MAX = (1L << 53) - 1;
    private static final long NANOS_PER_MS = 1_000_000;

    final long operations;
    final long readBytes;
    final long writeBytes;
    final long handlerNanos;

    Usage(long operations, long readBytes, long writeBytes, long handlerNanos) {
        this.operations = Math.min(operations, MAX);
        this.readBytes = Math.min(readBytes, MAX);
        this.writeBytes = Math.min(writeBytes, MAX);
        this.handlerNanos = Math.min(handlerNanos, MAX);
    }

    /** Totals for all the operations; {@code handlerNanos} is the time spent serving them. */
    public static Usage of(long operations, long readBytes, long writeBytes, long handlerNanos) {
        if ((operations | readBytes | writeBytes | handlerNanos) < 0) {
            throw new IllegalArgumentException("an amount of work must be 0 or more");
        }
        return new Usage(operations, readBytes, writeBytes, handlerNanos);
    }

    static long product(long amount, long factor) {
        return (long) Math.min((double) amount * factor, MAX);
    }

    Usage plus(Usage other) {
        return new Usage(operations + other.operations, readBytes + other.readBytes,
            writeBytes + other.writeBytes, handlerNanos + other.handlerNanos);
    }

    /** What this has more of than {@code other}. */
    Usage beyond(Usage other) {
        return new Usage(Math.max(operations - other.operations, 0),
            Math.max(readBytes - other.readBytes, 0), Math.max(writeBytes - other.writeBytes, 0),
            Math.max(handlerNanos - other.handlerNanos, 0));
    }

    /** So many operations of this one's mean size. */
    Usage scaledTo(long count) {
        double factor = (double) count / Math.max(operations, 1);
        return new Usage(count, (long) Math.ceil(readBytes * factor),
            (long) Math.ceil(writeBytes * factor), (long) (handlerNanos * factor));
    }

    /** Fills unknown sizes from an estimate for the same operations. */
    Usage orElse(long readEstimate, long writeEstimate) {
        return new Usage(operations, readBytes == UNKNOWN ? readEstimate : readBytes,
            writeBytes == UNKNOWN ? writeEstimate : writeBytes, handlerNanos);
    }

    /** Whether this is no more than {@code other} in operations and in each size. */
    boolean within(Usage other) {
        return operations <= other.operations && readBytes <= other.readBytes
            && writeBytes <= other.writeBytes;
    }

    boolean isEmpty() {
        return (operations | readBytes | writeBytes | handlerNanos) == 0;
    }

    /** The fields that checks and settles share. */
    JsonObject toJson(Key key) {
        JsonObject json = new JsonObject();
        key.count(json, operations);
        if (readBytes != UNKNOWN) {
            json.addProperty("read_bytes", readBytes);
        }
        if (writeBytes != UNKNOWN) {
            json.addProperty("write_bytes", writeBytes);
        }
        // Rounded at random, or operations under a millisecond would never add up to anything.
        long dither = ThreadLocalRandom.current().nextLong(NANOS_PER_MS);
        json.addProperty("handler_ms", (handlerNanos + dither) / NANOS_PER_MS);
        return json;
    }

    JsonObject toSettle(Key key, String ticket) {
        JsonObject settle = toJson(key);
        settle.addProperty("ticket", ticket);
        return settle;
    }
}
