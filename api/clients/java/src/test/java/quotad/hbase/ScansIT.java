package quotad.hbase;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.params.provider.Arguments.arguments;
import static quotad.support.Load.eventually;
import static quotad.support.Load.msSince;
import static quotad.support.MiniCluster.FAMILY;
import static quotad.support.MiniCluster.IS_2_5;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Delayed;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.BinaryComparator;
import org.apache.hadoop.hbase.filter.KeyOnlyFilter;
import org.apache.hadoop.hbase.filter.PageFilter;
import org.apache.hadoop.hbase.filter.ValueFilter;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.regionserver.LeaseManager;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import quotad.support.MiniCluster;
import quotad.support.Quotad;

/**
 * Throttled scans. Their table is under a quotad whose clock stands still, so a refused scan waits
 * for as long as a test needs, however slow the machine is.
 */
class ScansIT extends ClusterCase {
    private static final int ROWS = 40;
    private static final int BLOCK_BYTES = 2048;
    private static final int ENDLESS_RETRIES = 1000;
    private static final Map<String, UnaryOperator<Scan>> SHAPES = Map.of(
        "plain", scan -> scan,
        "streamed", scan -> scan.setReadType(Scan.ReadType.STREAM),
        "reversed", scan -> new Scan().withStartRow(scan.getStopRow())
            .withStopRow(scan.getStartRow()).setReversed(true),
        "limited", scan -> scan.setLimit(ROWS - 5),
        "batched", scan -> scan.setBatch(2),
        "paged", scan -> scan.setFilter(new PageFilter(ROWS - 5)),
        "keys", scan -> scan.setFilter(new KeyOnlyFilter()));

    private static Quotad frozen;
    private static TableName name;
    private static HRegionServer server;
    private static HRegion region;

    @BeforeAll
    static void createTable() throws Exception {
        frozen = Quotad.withStoppedClock();
        name = createUnder(frozen.url(), MiniCluster.describe("scanned").modifyColumnFamily(
            ColumnFamilyDescriptorBuilder.newBuilder(FAMILY).setBlocksize(BLOCK_BYTES).build()));
        server = cluster.servers().get(0);
        region = server.getRegions(name).get(0);
    }

    static Stream<Arguments> clientsAndShapes() {
        return Stream.of("blocking", "async").flatMap(
            client -> SHAPES.keySet().stream().sorted().map(shape -> arguments(client, shape)));
    }

    @ParameterizedTest(name = "{0}, {1}")
    @MethodSource("clientsAndShapes")
    void throttledScanReturnsTheRowsOfAnUnthrottledOne(String client, String shape)
            throws Exception {
        String user = client + "-" + shape;
        // Some of the old cells are in a file, and some in the memstore.
        write(user, 1, 1);
        region.flush(true);
        write(user, 2, 2);
        Callable<Scan> scan = () -> SHAPES.get(shape).apply(scan(user)).setCaching(8);
        List<String> expected = read(open("free", name, NO_RETRIES).getScanner(scan.call()));
        assertTrue(expected.size() >= ROWS - 5);

        // The size cuts calls in the middle of rows.
        frozen.limit("users/" + user, "'read_number':{'amount':20,'per':'sec','burst':1},"
            + "'read_size':{'amount':200000,'per':'sec','burst':10000}");
        try (AsyncConnection async = cluster.connectAsync(user, ENDLESS_RETRIES)) {
            Table table = open(user, name, ENDLESS_RETRIES);
            long refusals = frozen.refusals();
            Future<List<String>> rows = inBackground(() -> read(client.equals("async")
                ? async.getTable(name).getScanner(scan.call()) : table.getScanner(scan.call())));
            int waits = 0;
            while (awaitRefusal(refusals, rows)) {
                if (++waits <= 3) {
                    churn(user, waits);
                }
                refusals = frozen.refusals();
                frozen.json("POST", "/v1/clock", "{'advance_ms':1000}");
            }
            assertEquals(expected, rows.get());
            assertTrue(waits >= 3, waits + " waits");
        }
    }

    /** Returns false once the scan has ended. */
    private static boolean awaitRefusal(long before, Future<?> scan) throws Exception {
        eventually(true, () -> scan.isDone() || frozen.refusals() > before);
        return !scan.isDone();
    }

    /** Leaves nothing of the rows as they were, but for a scanner that has stayed open. */
    private static void churn(String user, int round) throws Exception {
        write(user, 1, 10 + round);
        for (int i = round; i < ROWS; i += 3) {
            region.delete(new Delete(row(user, i)));
        }
        region.put(new Put(row(user, ROWS + round)).addColumn(FAMILY, COLUMN, COLUMN));
        region.flush(true);
        region.compact(true);
    }

    @Test
    void callIsCutToTheSizeThatIsLeft() throws Exception {
        write("cut", 1, 1);
        // It is the limit on the number that quotad's answer quotes.
        frozen.limit("users/cut",
            "'read_number':{'amount':1,'per':'day','scope':'cluster'}," + sharedSize(20_000));
        // Otherwise HBase would end the first call early, to switch to streaming.
        Scan scan = scan("cut").setReadType(Scan.ReadType.STREAM);
        try (ResultScanner scanner = open("cut", name, NO_RETRIES).getScanner(scan)) {
            assertFalse(passes(() -> read(scanner)));
        }
        assertEquals(1, frozen.used("cut", "read_number"));
        // Of 52,000 bytes. HBase stops when the cells take that much heap, a little before.
        assertEquals(17_000, frozen.used("cut", "read_size"), 3000);
    }

    @Test
    void filteredScanPaysForTheBlocksThatHbaseCounts() throws Exception {
        write("filter", 1, 1);
        region.flush(true);
        frozen.limit("users/filter", sharedSize(1_000_000));
        long blockBytes = scanForNothing("filter").getOrDefault("BLOCK_BYTES_SCANNED", 0L);
        assertTrue(IS_2_5 ? blockBytes == 0 : blockBytes > 50_000, blockBytes + " bytes");
        eventually(blockBytes, () -> frozen.used("filter", "read_size"));
    }

    @Test
    void filteredScanIsCutAndRefusedByItsBlocks() throws Exception {
        assumeFalse(IS_2_5, "HBase 2.5 counts no blocks");
        write("hidden", 1, 1);
        region.flush(true);
        frozen.limit("users/hidden", sharedSize(20_000));
        assertFalse(passes(() -> scanForNothing("hidden")));
        assertEquals(20_000, frozen.used("hidden", "read_size"), 2 * BLOCK_BYTES);
    }

    private static String sharedSize(long bytes) {
        return "'read_size':{'amount':" + bytes + ",'per':'day','scope':'cluster'}";
    }

    private Map<String, Long> scanForNothing(String user) throws Exception {
        Scan scan = scan(user).setScanMetricsEnabled(true)
            .setFilter(new ValueFilter(CompareOperator.EQUAL, new BinaryComparator(COLUMN)));
        try (ResultScanner scanner = open(user, name, NO_RETRIES).getScanner(scan)) {
            assertNull(scanner.next());
            return scanner.getScanMetrics().getMetricsMap();
        }
    }

    @Test
    void scannerOfABlockedUserCanBeRenewedAndClosed() throws Exception {
        write("closer", 1, 1);
        Set<String> others = Set.copyOf(leases().keySet());
        try (ResultScanner scanner =
                open("closer", name, NO_RETRIES).getScanner(scan("closer").setCaching(1))) {
            assertNotNull(scanner.next());
            frozen.limit("users/closer", "'request_number':'0/sec'");
            assertTrue(scanner.renewLease());
            assertFalse(others.containsAll(leases().keySet()));
        }
        assertTrue(others.containsAll(leases().keySet()));
    }

    @Test
    void waitingForQuotaKeepsTheScannerFromExpiring() throws Exception {
        write("kept", 1, 1);
        frozen.limit("users/kept", "'read_number':{'amount':5,'per':'sec','burst':1}");
        Set<String> others = Set.copyOf(leases().keySet());
        ResultScanner scanner =
            open("kept", name, ENDLESS_RETRIES).getScanner(scan("kept").setCaching(1));
        assertNotNull(scanner.next());
        Delayed lease = leases().entrySet().stream().filter(e -> !others.contains(e.getKey()))
            .findAny().orElseThrow().getValue();
        Callable<Long> expiryMs = () -> System.currentTimeMillis() + lease.getDelay(MILLISECONDS);
        long first = expiryMs.call();
        Future<Result> second = inBackground(scanner::next);
        eventually(true, () -> expiryMs.call() > first + 500);
        assertFalse(second.isDone());
        frozen.json("POST", "/v1/clock", "{'advance_ms':1000}");
        assertArrayEquals(row("kept", 1), second.get().getRow());
        scanner.close();
    }

    @SuppressWarnings("unchecked")
    private static Map<String, Delayed> leases() throws Exception {
        Field field = LeaseManager.class.getDeclaredField("leases");
        field.setAccessible(true);
        return (Map<String, Delayed>) field.get(server.getLeaseManager());
    }

    @Test
    void stockClientIsSlowedToItsLimit() throws Exception {
        open("loader", stock, STOCK_RETRIES).put(IntStream.range(0, 200)
            .mapToObj(i -> put("slow" + i, 1000)).collect(Collectors.toList()));
        quotad.limit("users/slow", "'read_size':{'amount':100000,'per':'sec','burst':20000}");
        long start = System.nanoTime();
        assertEquals(200, read(open("slow", stock, STOCK_RETRIES).getScanner(
            new Scan().setStartStopRowForPrefixScan(Bytes.toBytes("slow")))).size());
        // 205,000 bytes, less the burst, at 100,000 a second.
        assertTrue(msSince(start) >= 1800, msSince(start) + " ms");
    }

    private static <T> Future<T> inBackground(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        new Thread(task).start();
        return task;
    }

    /** All of a user's rows are in the first region. */
    private static byte[] row(String user, int number) {
        return Bytes.toBytes(String.format("%s/%02d", user, number));
    }

    private static Scan scan(String user) {
        return new Scan().withStartRow(Bytes.toBytes(user + "/")).withStopRow(row(user, 99));
    }

    /** Writes three cells to every row, or to every second one. */
    private static void write(String user, int step, int version) throws Exception {
        byte[] value = new byte[400];
        Arrays.fill(value, (byte) version);
        for (int i = 0; i < ROWS; i += step) {
            Put put = new Put(row(user, i)).setDurability(Durability.SKIP_WAL);
            for (byte column = 0; column < 3; column++) {
                put.addColumn(FAMILY, new byte[] {column}, value);
            }
            region.put(put);
        }
    }

    /** Each result with its cells' keys, times and values. */
    private static List<String> read(ResultScanner scanner) {
        List<String> results = new ArrayList<>();
        try (scanner) {
            scanner.forEach(result -> results.add(result.listCells().stream()
                .map(cell -> cell + "=" + Arrays.hashCode(CellUtil.cloneValue(cell)))
                .collect(Collectors.joining(" "))));
        }
        return results;
    }
}
