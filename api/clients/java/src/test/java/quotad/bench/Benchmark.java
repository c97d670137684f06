package quotad.bench;

import static quotad.support.MiniCluster.FAMILY;

import io.github.bucket4j.Bucket;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RetriesExhaustedException;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.apache.hadoop.hbase.util.Bytes;
import quotad.client.Counter;
import quotad.client.Key;
import quotad.client.Kind;
import quotad.client.Permit;
import quotad.client.QuotaClient;
import quotad.hbase.QuotaCoprocessor;
import quotad.support.Load;
import quotad.support.MiniCluster;
import quotad.support.Quotad;

/**
 * What the client and the coprocessor cost under limits that are in force but never reached, and
 * how long a throttled scan takes.
 */
public final class Benchmark {
    private interface Request {
        void send(Table table, byte[] row) throws IOException;
    }

    private static final List<String> PARTS = List.of(System.getProperty("parts").split(","));
    private static final long HIGH_RATE = 1_000_000_000;
    private static final int ROWS = 1000;
    /** Its ratios are so large that a few rounds show them. */
    private static final int CLIENT_ROUNDS = 15;
    private static final int HBASE_ROUNDS = Integer.getInteger("rounds");
    private static final int HBASE_THREADS = 4;
    private static final byte[] VALUE = new byte[100];

    private Benchmark() {
    }

    public static void main(String[] arguments) {
        try (Quotad quotad = new Quotad()) {
            quotad.limit("users/busy", "'request_number':'" + HIGH_RATE + "/sec'");
            if (PARTS.contains("client")) {
                measureClient(quotad);
            }
            if (PARTS.contains("gets") || PARTS.contains("puts") || PARTS.contains("scans")) {
                measureHbase(quotad);
            }
        } catch (Exception | AssertionError e) {
            e.printStackTrace();
            System.exit(1);
        }
        // HBase leaves threads behind.
        System.exit(0);
    }

    private static void measureClient(Quotad quotad) throws Exception {
        Bucket bucket = Bucket.builder().addLimit(limit -> limit.capacity(HIGH_RATE)
            .refillGreedy(HIGH_RATE, Duration.ofSeconds(1))).build();
        try (QuotaClient calling = new QuotaClient(quotad.options().leases(false).failOpen(false));
                QuotaClient leasing = new QuotaClient(quotad.options().failOpen(false))) {
            Rounds rounds = new Rounds(CLIENT_ROUNDS, 1)
                .add("a call for each", acquiring(calling))
                .add("leases", acquiring(leasing))
                .add("Bucket4j, in process", () -> bucket.tryConsume(1))
                .run("One busy key, one thread");
            System.out.printf("  with leases, one HTTP call for %,d operations%n",
                rounds.operations("leases") / leasing.count(Counter.CALLS));
        }
    }

    private static Callable<Boolean> acquiring(QuotaClient client) {
        Key key = Key.of("busy", Kind.READ).table("shop:orders").server("rs1");
        return () -> {
            try (Permit permit = client.acquire(key)) {
                return permit.allowed();
            }
        };
    }

    private static void measureHbase(Quotad quotad) throws Exception {
        MiniCluster cluster = new MiniCluster(Map.of("quotad.url", quotad.url(),
            "quotad.timeout.ms", "10000", "quotad.fail.open", "false"));
        Map<String, TableName> tables = new LinkedHashMap<>();
        tables.put("no throttle", cluster.create(MiniCluster.describe("free")));
        tables.put("no throttle again (the noise)", cluster.create(MiniCluster.describe("twin")));
        tables.put("built-in throttle", cluster.create(MiniCluster.describe("theirs")));
        tables.put("coprocessor", cluster.create(
            MiniCluster.describe("ours").setCoprocessor(QuotaCoprocessor.class.getName())));
        limitBuiltIn(cluster, "busy", HIGH_RATE, TimeUnit.SECONDS);
        proveRefusals(cluster, quotad);

        Request put = (table, row) -> table.put(new Put(row).addColumn(FAMILY, FAMILY, VALUE));
        try (Connection connection = cluster.connect("busy", 0)) {
            for (TableName name : tables.values()) {
                for (int i = 0; i < ROWS; i++) {
                    put.send(connection.getTable(name), row(i));
                }
            }
            compare("gets", connection, tables, (table, row) -> table.get(new Get(row)));
            compare("puts", connection, tables, put);
        }
        if (PARTS.contains("scans")) {
            new ThrottledScans(cluster, quotad).run(Integer.getInteger("scan.rounds"));
        }
        cluster.stop();
    }

    private static void limitBuiltIn(MiniCluster cluster, String user, long amount, TimeUnit per)
            throws Exception {
        TableName table = TableName.valueOf("theirs");
        cluster.setBuiltIn(QuotaSettingsFactory.throttleUser(user, table,
            ThrottleType.REQUEST_NUMBER, amount, per), table);
    }

    /** A throttle that is not really on would be fast too. */
    private static void proveRefusals(MiniCluster cluster, Quotad quotad) throws Exception {
        limitBuiltIn(cluster, "low", 5, TimeUnit.DAYS);
        quotad.limit("users/low", "'request_number':'5/day'");
        try (Connection connection = cluster.connect("low", 0)) {
            for (String name : new String[] {"theirs", "ours"}) {
                Table table = connection.getTable(TableName.valueOf(name));
                long admitted = Load.admitted(20, () -> {
                    try {
                        return table.get(new Get(row(0))) != null;
                    } catch (RetriesExhaustedException e) {
                        return false;
                    }
                });
                if (admitted != 5) {
                    throw new IllegalStateException(name + " admitted " + admitted + ", not 5");
                }
            }
        }
    }

    private static void compare(String part, Connection connection, Map<String, TableName> tables,
            Request request) throws Exception {
        if (!PARTS.contains(part)) {
            return;
        }
        Rounds rounds = new Rounds(HBASE_ROUNDS, HBASE_THREADS);
        tables.forEach((rival, name) -> rounds.add(rival, () -> {
            try (Table table = connection.getTable(name)) {
                request.send(table, row(ThreadLocalRandom.current().nextInt(ROWS)));
                return true;
            }
        }));
        rounds.run("HBase " + part + ", " + HBASE_THREADS + " threads");
    }

    /** Even rows are on one server, odd rows on the other. */
    private static byte[] row(int number) {
        return Bytes.toBytes((number % 2 == 0 ? "a" : "z") + number);
    }
}
