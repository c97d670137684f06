package quotad.hbase;

import org.apache.hadoop.hbase.security.User;
import quotad.client.Key;
import quotad.client.Kind;
import quotad.client.QuotaClient;

/** What the checks of one region have in common. Immutable. */
final class Scope {
    final QuotaClient client;
    /** Whether a scan pays for the blocks that it reads, when they are more than its result. */
    final boolean chargesBlocks;

    private final String table;
    private final String server;

    Scope(QuotaClient client, String table, String server, boolean chargesBlocks) {
        this.client = client;
        this.table = table;
        this.server = server;
        this.chargesBlocks = chargesBlocks;
    }

    Key key(User user, Kind kind) {
        return Key.of(user.getShortName(), kind).table(table).server(server);
    }
}
