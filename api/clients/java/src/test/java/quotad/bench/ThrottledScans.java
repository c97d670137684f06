package quotad.bench;

import static quotad.support.Load.msSince;
import static quotad.support.MiniCluster.FAMILY;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.filter.KeyOnlyFilter;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.util.Bytes;
import quotad.support.MiniCluster;
import quotad.support.Quotad;

/** Times one scan under the same limit in HBase's throttle and in quotad, turn and turn about. */
final class ThrottledScans {
    private static final int ROWS = 3000;
    private static final int ROW_BYTES = 10_000;
    private static final int STOCK_RETRIES = 15;
    private static final TableName THEIRS = TableName.valueOf("theirs");
    private static final TableName OURS = TableName.valueOf("ours");

    private final MiniCluster cluster;
    private final Quotad quotad;
    private int users;

    ThrottledScans(MiniCluster cluster, Quotad quotad) {
        this.cluster = cluster;
        this.quotad = quotad;
    }

    void run(int rounds) throws Exception {
        for (TableName name : List.of(THEIRS, OURS)) {
            HRegion region = cluster.servers().get(0).getRegions(name).get(0);
            for (int i = 0; i < ROWS; i++) {
                region.put(new Put(Bytes.toBytes("b" + i)).setDurability(Durability.SKIP_WAL)
                    .addColumn(FAMILY, FAMILY, new byte[ROW_BYTES]));
            }
            region.flush(true);
        }
        System.out.printf("%n%-44s %8s %8s %7s   %s%n", "Throttled scans of 30 MB", "HBase, s",
            "ours, s", "ratio", "least to most");
        for (boolean async : new boolean[] {false, true}) {
            compare(rounds, async, "whole rows", ThrottleType.READ_NUMBER, 2, scan -> scan);
            compare(rounds, async, "keys", ThrottleType.READ_NUMBER, 2, scan ->
                scan.setFilter(new KeyOnlyFilter()).setCaching(200));
            compare(rounds, async, "whole rows", ThrottleType.READ_SIZE, 4 << 20, scan -> scan);
            compare(rounds, async, "keys", ThrottleType.READ_SIZE, 4 << 20, scan ->
                scan.setFilter(new KeyOnlyFilter()).setReadType(Scan.ReadType.STREAM));
        }
    }

    private void compare(int rounds, boolean async, String title, ThrottleType type, long amount,
            UnaryOperator<Scan> shape) throws Exception {
        double[] theirs = new double[rounds];
        double[] ours = new double[rounds];
        for (int round = 0; round < rounds; round++) {
            // A new user has full buckets.
            String user = "scanner" + ++users;
            cluster.setBuiltIn(QuotaSettingsFactory.throttleUser(user, THEIRS, type, amount,
                TimeUnit.SECONDS), THEIRS);
            quotad.limit("users/" + user, "'" + type + "':{'amount':" + amount + ",'per':'sec'}");
            for (int turn = round; turn < round + 2; turn++) {
                boolean builtIn = turn % 2 == 0;
                (builtIn ? theirs : ours)[round] =
                    seconds(user, async, builtIn ? THEIRS : OURS, shape);
            }
        }
        double[] ratios =
            IntStream.range(0, rounds).mapToDouble(i -> ours[i] / theirs[i]).sorted().toArray();
        Arrays.sort(theirs);
        Arrays.sort(ours);
        System.out.printf("  %-42s %8.1f %8.1f %7.2f   %.2f to %.2f%n",
            (async ? "async, " : "sync, ") + title + ", " + type + " " + amount, theirs[rounds / 2],
            ours[rounds / 2], ratios[rounds / 2], ratios[0], ratios[rounds - 1]);
    }

    private double seconds(String user, boolean async, TableName name, UnaryOperator<Scan> shape)
            throws Exception {
        Scan scan = shape.apply(new Scan().setStartStopRowForPrefixScan(Bytes.toBytes("b")));
        try (Connection blocking = cluster.connect(user, STOCK_RETRIES);
                AsyncConnection connection = cluster.connectAsync(user, STOCK_RETRIES)) {
            long start = System.nanoTime();
            int rows = 0;
            try (ResultScanner scanner = async ? connection.getTable(name).getScanner(scan)
                    : blocking.getTable(name).getScanner(scan)) {
                while (scanner.next() != null) {
                    rows++;
                }
            }
            if (rows != ROWS) {
                throw new IllegalStateException(name + " returned " + rows + " rows");
            }
            return msSince(start) / 1000.0;
        }
    }
}
