package quotad.hbase;

import java.nio.charset.StandardCharsets;
import java.util.EnumMap;
import java.util.Map;
import org.apache.hadoop.hbase.security.User;
import quotad.client.Key;
import quotad.client.Kind;
import quotad.client.QuotaClient;

/** What the checks of one region have in common. Immutable. */
final class Scope {
    /** Stands for every user whose name quotad would reject, and so would leave unlimited. */
    private static final String INVALID_USER = "(invalid)";
    private static final int MAX_NAME_BYTES = 255;

    final QuotaClient client;
    /** Whether a scan pays for the blocks that it reads, when they are more than its result. */
    final boolean chargesBlocks;

    private final Map<Kind, Key> keys = new EnumMap<>(Kind.class);

    Scope(QuotaClient client, String table, String server, boolean chargesBlocks) {
        this.client = client;
        this.chargesBlocks = chargesBlocks;
        for (Kind kind : Kind.values()) {
            keys.put(kind, Key.of(INVALID_USER, kind).table(table).server(server));
        }
    }

    Key key(User user, Kind kind) {
        String name = user.getShortName();
        return isValid(name) ? keys.get(kind).user(name) : keys.get(kind);
    }

    /** quotad's rule for names. HBase has none, and without Kerberos a client picks its own. */
    private static boolean isValid(String name) {
        for (int i = 0; i < name.length(); i++) {
            if (name.charAt(i) == '*' || Character.isISOControl(name.charAt(i))) {
                return false;
            }
        }
        return !name.isEmpty() && !name.equals(".") && !name.equals("..")
            && !name.startsWith(" ") && !name.endsWith(" ") && fits(name);
    }

    /** A char takes three bytes at most, so a name of the usual length need not be encoded. */
    private static boolean fits(String name) {
        return name.length() <= MAX_NAME_BYTES / 3
            || name.getBytes(StandardCharsets.UTF_8).length <= MAX_NAME_BYTES;
    }
}
