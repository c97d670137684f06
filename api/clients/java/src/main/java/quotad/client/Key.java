package quotad.client;

import com.google.gson.JsonObject;
import java.util.Arrays;
import java.util.Objects;

/**
 * Who does what kind of work, and where. Equal keys share a lease. Immutable: each method returns
 * a new key.
 */
public final class Key {
    private static final String[] FIELDS = {
        "user", "group", "table", "namespace", "server", "region",
    };
    private static final String[] COUNTERS = {"reads", "writes", "scans"};
    private static final int USER = 0;
    private static final int GROUP = 1;
    private static final int TABLE = 2;
    private static final int NAMESPACE = 3;
    private static final int SERVER = 4;
    private static final int REGION = 5;

    private final Kind kind;
    private final String[] names;
    private final boolean background;
    /** What one operation adds to each of {@link #COUNTERS}. */
    private final long[] counts;
    private final int hash;

    private Key(Kind kind, String[] names, boolean background, long[] counts) {
        this.kind = kind;
        this.counts = counts;
        this.names = names;
        this.background = background;
        this.hash = 31 * Arrays.hashCode(names) + 2 * kind.ordinal() + (background ? 1 : 0);
    }

    public static Key of(String user, Kind kind) {
        Objects.requireNonNull(kind, "kind");
        return new Key(kind, new String[FIELDS.length], false, kind.counts).with(USER, user);
    }

    /** The same work by another user, which is cheaper than building its key anew. */
    public Key user(String user) {
        return with(USER, user);
    }

    public Key group(String group) {
        return with(GROUP, group);
    }

    /** Takes {@code namespace:name}, or a name in the namespace {@code default}. */
    public Key table(String table) {
        return with(TABLE, table);
    }

    public Key namespace(String namespace) {
        return with(NAMESPACE, namespace);
    }

    /** Names the calling machine, which gets its own buckets under machine-scope limits. */
    public Key server(String server) {
        return with(SERVER, server);
    }

    /** Lets quotad quarantine a stuck region. It must see each operation, so none is leased. */
    public Key region(String region) {
        return with(REGION, region);
    }

    public Key background() {
        return new Key(kind, names, true, counts);
    }

    /** A key whose one operation is a whole batch of reads and writes. */
    Key mixing(long reads, long writes) {
        return new Key(kind, names, background, new long[] {reads, writes, 0});
    }

    private Key with(int field, String name) {
        String[] changed = names.clone();
        changed[field] = Objects.requireNonNull(name, FIELDS[field]);
        return new Key(kind, changed, background, counts);
    }

    public Kind kind() {
        return kind;
    }

    boolean hasRegion() {
        return names[REGION] != null;
    }

    /** Writes so many operations into a check or a settle. */
    void count(JsonObject json, long operations) {
        for (int i = 0; i < COUNTERS.length; i++) {
            if (counts[i] > 0) {
                json.addProperty(COUNTERS[i], Usage.product(counts[i], operations));
            }
        }
    }

    /** A check of this key for the given work. */
    JsonObject toCheck(Usage usage) {
        JsonObject check = usage.toJson(this);
        for (int field = 0; field < FIELDS.length; field++) {
            if (names[field] != null) {
                check.addProperty(FIELDS[field], names[field]);
            }
        }
        if (kind == Kind.ATOMIC) {
            check.addProperty("atomic", true);
        }
        if (background) {
            check.addProperty("background", true);
        }
        return check;
    }

    @Override
    public boolean equals(Object other) {
        if (!(other instanceof Key)) {
            return false;
        }
        Key key = (Key) other;
        return kind == key.kind && background == key.background && Arrays.equals(names, key.names)
            && Arrays.equals(counts, key.counts);
    }

    @Override
    public int hashCode() {
        return hash;
    }
}
