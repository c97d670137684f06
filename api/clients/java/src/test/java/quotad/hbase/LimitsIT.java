package quotad.hbase;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static quotad.support.Load.admitted;
import static quotad.support.Load.admittedFor;
import static quotad.support.Load.eventually;
import static quotad.support.Load.msSince;
import static quotad.support.MiniCluster.FAMILY;
import static quotad.support.MiniCluster.IS_2_5;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.RetriesExhaustedWithDetailsException;
import org.apache.hadoop.hbase.client.Row;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.ipc.HBaseRpcControllerImpl;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;
import org.apache.hadoop.hbase.security.User;
import org.apache.hadoop.hbase.shaded.protobuf.generated.AdminProtos.ReplicateWALEntryRequest;
import org.apache.hadoop.hbase.shaded.protobuf.generated.AdminProtos.WALEntry;
import org.apache.hadoop.hbase.shaded.protobuf.generated.WALProtos.WALKey;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hbase.thirdparty.com.google.protobuf.ByteString;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import quotad.support.MiniCluster;

/** What the stock HBase client meets under quotad's limits. */
class LimitsIT extends ClusterCase {
    @Test
    void userLimitSparesOtherUsersAndSystemTables() throws Exception {
        quotad.limit("users/ann", "'request_number':'10/day'");
        Table ann = open("ann", orders, NO_RETRIES);
        Table other = open("other", orders, NO_RETRIES);
        assertEquals(10, admitted(30, () -> passes(() -> ann.get(get("a")))));
        assertEquals(30, admitted(30, () -> passes(() -> other.get(get("a")))));
        Table meta = open("ann", TableName.META_TABLE_NAME, NO_RETRIES);
        assertTrue(passes(() -> meta.get(get("a"))));
    }

    @Test
    void tableAndNamespaceLimitsAreSharedByUsers() throws Exception {
        quotad.limit("tables/shop:orders", "'write_number':'7/day'");
        quotad.limit("namespaces/shop", "'write_number':'12/day'");
        Table first = open("first", orders, NO_RETRIES);
        Table second = open("second", orders, NO_RETRIES);
        Table third = open("third", stock, NO_RETRIES);
        assertEquals(4, admitted(4, () -> passes(() -> first.put(put("a", 1)))));
        assertEquals(3, admitted(20, () -> passes(() -> second.put(put("a", 1)))));
        assertEquals(5, admitted(20, () -> passes(() -> third.put(put("a", 1)))));
        assertTrue(passes(() -> third.get(get("a"))));
    }

    @Test
    void usersWhoseNamesQuotadRejectsAreLimitedAsOne() throws Exception {
        quotad.limit("users/(invalid)", "'read_number':'0/sec'");
        for (String user : List.of("a*b", ".", "..", " a", "a ", "a\tb", "a\u0085", "n".repeat(256),
                "\u20ac".repeat(86))) {
            assertFalse(passes(() -> open(user, orders, NO_RETRIES).get(get("a"))), user);
        }
        for (String user : List.of("a b", "...", "n".repeat(255), "\u20ac".repeat(85))) {
            assertTrue(passes(() -> open(user, orders, NO_RETRIES).get(get("a"))), user);
        }
    }

    @Test
    void machineScopeIsPerServerAndClusterScopeIsShared() throws Exception {
        quotad.limit("users/scoped",
            "'read_number':'10/day','write_number':{'amount':20,'per':'day','scope':'cluster'}");
        Table table = open("scoped", orders, NO_RETRIES);
        assertEquals(10, admitted(30, () -> passes(() -> table.get(get("a")))));
        assertEquals(10, admitted(30, () -> passes(() -> table.get(get("z")))));
        assertEquals(1, admitted(1, () -> passes(() -> table.put(put("z", 1)))));
        assertEquals(19, admitted(30, () -> passes(() -> table.put(put("a", 1)))));
        assertFalse(passes(() -> table.put(put("z", 1))));
    }

    @Test
    void fairLimitServesAModestUserBesideAFlood() throws Exception {
        double firstCome = modestBesideFlood("");
        double fair = modestBesideFlood(",'fair':'user'");
        assertTrue(firstCome < 0.9, "without fair shares the modest user still got " + firstCome);
        assertEquals(1.0, fair);
    }

    /** The part of a modest user's batches that pass, while another user floods through leases. */
    private double modestBesideFlood(String fair) throws Exception {
        final int rate = 1000;
        final int attempts = 16;
        quotad.json("POST", "/v1/import?prune=true", "{'quotas':[]}");
        Table flood = open("flood", orders, NO_RETRIES);
        Table modest = open("modest", orders, NO_RETRIES);
        List<Get> batch = Collections.nCopies(80, get("a"));
        List<Get> flooding = Collections.nCopies(5, get("a"));
        // The region server may still repeat a refusal from under the last limit.
        eventually(true, () -> passes(() -> modest.get(batch)));
        admitted(50, () -> passes(() -> flood.get(flooding)));

        quotad.limit("tables/shop:orders",
            "'read_number':{'amount':" + rate + ",'per':'sec'" + fair + "}");
        AtomicBoolean isOver = new AtomicBoolean();
        AtomicLong refused = new AtomicLong();
        AtomicLong served = new AtomicLong();
        FutureTask<Void> flooder = new FutureTask<>(() -> {
            while (!isOver.get()) {
                (passes(() -> flood.get(flooding)) ? served : refused).incrementAndGet();
            }
            return null;
        });
        long start = System.nanoTime();
        long checksBefore = quotad.admissions();
        long modestServed;
        new Thread(flooder).start();
        try {
            eventually(true, () -> refused.get() > 20);
            modestServed = admitted(attempts, () -> {
                Thread.sleep(250);
                return passes(() -> modest.get(batch));
            });
        } finally {
            isOver.set(true);
        }
        flooder.get();

        long checks = quotad.admissions() - checksBefore;
        double seconds = msSince(start) / 1000.0;
        double floodRate = served.get() * flooding.size() / seconds;
        System.out.printf("fair '%s': modest %d of %d, flood %.0f a second, %d checks%n",
            fair, modestServed, attempts, floodRate, checks);
        assertTrue(checks < served.get() / 2, checks + " checks: the flood did not use leases");
        assertTrue(floodRate > rate / 2.0, "the flood got only " + floodRate + " a second");
        return (double) modestServed / attempts;
    }

    @ParameterizedTest
    @CsvSource({
        "request_number, NumRequestsExceeded", "read_number, NumReadRequestsExceeded",
        "write_number, NumWriteRequestsExceeded", "request_size, RequestSizeExceeded",
        "read_size, ReadSizeExceeded", "write_size, WriteSizeExceeded",
        "request_capacity_unit, RequestCapacityUnitExceeded",
        "read_capacity_unit, ReadCapacityUnitExceeded",
        "write_capacity_unit, WriteCapacityUnitExceeded",
        "atomic_request_number, NumRequestsExceeded", "atomic_read_size, ReadSizeExceeded",
        "atomic_write_size, WriteSizeExceeded", "request_handler_usage_ms, NumRequestsExceeded",
    })
    void hbaseReadsBothOurRefusalAndQuotadsMessage(String type, RpcThrottlingException.Type reason)
            throws Exception {
        quotad.limit("users/" + type, "'" + type + "':'0/sec'");
        Table table = open(type, orders, NO_RETRIES);
        RpcThrottlingException thrown =
            refusal(() -> table.incrementColumnValue(Bytes.toBytes("n"), FAMILY, COLUMN, 1));
        assertEquals(reason, thrown.getType());
        assertEquals(60_500, thrown.getWaitInterval(), 500);

        String reply = quotad.send("POST", "/v1/check",
            "[{\"user\":\"" + type + "\",\"reads\":1,\"writes\":1,\"atomic\":true}]");
        RpcThrottlingException parsed = new RpcThrottlingException(reply);
        assertEquals(reason, parsed.getType());
        assertEquals(60_000, parsed.getWaitInterval());
    }

    @Test
    void stockClientWaitsLongEnoughThatOneRetryIsEnough() throws Exception {
        assumeFalse(IS_2_5, "a 2.5 client retries by its own back-off");
        quotad.limit("users/patient", "'request_number':{'amount':4,'per':'sec','burst':1}");
        Table table = open("patient", orders, 1);
        long start = System.nanoTime();
        for (int i = 0; i < 2; i++) {
            table.get(get("a"));
            table.put(put("a", 1));
            table.put(List.of(put("a", 1)));
        }
        assertTrue(msSince(start) >= 1250);
    }

    @Test
    void refusedIncrementIsAppliedOnceWhenRetried() throws Exception {
        quotad.limit("users/adder", "'write_number':{'amount':10,'per':'sec','burst':1}");
        Table table = open("adder", orders, STOCK_RETRIES);
        Increment one = new Increment(Bytes.toBytes("sum")).addColumn(FAMILY, COLUMN, 1);
        for (int i = 0; i < 3; i++) {
            table.increment(one);
            table.batch(List.of(new Increment(one), new Increment(one)), new Object[2]);
        }
        assertEquals(9, Bytes.toLong(table.get(get("sum")).value()));
    }

    @Test
    void busyUserFeelsANewLimitWithinASecond() throws Exception {
        Table table = open("busy", orders, NO_RETRIES);
        assertEquals(500, admitted(500, () -> passes(() -> table.get(get("a")))));
        quotad.limit("users/busy", "'read_number':'0/sec'");
        admittedFor(1000, () -> passes(() -> table.get(get("a"))));
        assertEquals(0, admitted(20, () -> passes(() -> table.get(get("a")))));
    }

    @Test
    void batchLargerThanTheBurstPassesWholeAndLeavesDebt() throws Exception {
        quotad.limit("users/bulk", "'write_number':'10/day','read_number':'10/day'");
        Table table = open("bulk", orders, NO_RETRIES);
        List<Put> puts = new ArrayList<>();
        List<Get> gets = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            puts.add(put("bulk" + i, 1));
            gets.add(get("bulk" + i));
        }
        table.put(puts);
        assertEquals(100, List.of(table.get(gets)).stream().filter(r -> !r.isEmpty()).count());

        long ninetyOneOperationsMs = 91 * 8_640_000L;
        assertEquals(ninetyOneOperationsMs,
            refusal(() -> table.put(put("a", 1))).getWaitInterval(), 200_000);
        eventually(true, () -> {
            RpcThrottlingException refusal = refusal(() -> table.get(get("a")));
            return refusal != null && refusal.getWaitInterval() > ninetyOneOperationsMs - 200_000;
        });
    }

    @Test
    void batchIsAdmittedOrRefusedWhole() throws Exception {
        quotad.limit("users/whole", "'write_number':'10/day','read_number':'10/day'");
        Table table = open("whole", orders, NO_RETRIES);
        table.put(puts("all", 7));
        List<Row> mixed = new ArrayList<>(puts("e-none", 4));
        mixed.add(0, get("all0"));
        Object[] results = new Object[mixed.size()];
        assertFalse(passes(() -> table.put(puts("e-none", 4))));
        assertFalse(passes(() -> table.batch(mixed, results)));
        assertFalse(results[0] instanceof Result);

        // Neither refusal wrote a row or cost an operation.
        assertEquals(10, admitted(12, () -> passes(
            () -> assertTrue(table.get(get("e-none0")).isEmpty()))));
        assertTrue(passes(() -> table.put(puts("all", 3))));
    }

    @Test
    void batchOverSeveralRegionsOfAServerIsOneDecision() throws Exception {
        TableName name = TableName.valueOf("spread");
        cluster.admin().createTable(MiniCluster.describe("spread").build(), IntStream.range(1, 8)
            .mapToObj(i -> Bytes.toBytes("r" + i)).toArray(byte[][]::new));
        quotad.limit("users/spread", "'write_number':'1/day','concurrency':1");
        Table table = open("spread", name, NO_RETRIES);
        table.put(puts("r", 8));

        List<Put> larger = IntStream.range(0, 8).mapToObj(i -> put("r" + i, 2))
            .collect(Collectors.toList());
        assertEquals(8, assertThrows(RetriesExhaustedWithDetailsException.class,
            () -> table.put(larger)).getNumExceptions());
        for (int i = 0; i < 8; i++) {
            assertEquals(1, table.get(get("r" + i)).value().length);
        }
    }

    private static List<Put> puts(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> put(prefix + i, 1))
            .collect(Collectors.toList());
    }

    @Test
    void replicatedEditsAreChargedUnlessTheServersUserHasABypass() throws Exception {
        quotad.limit("tables/shop:stock", "'write_number':{'amount':3,'per':'day'}");
        Table table = open("local", stock, NO_RETRIES);
        replicate("a-first");
        replicate("a-second");
        assertEquals(1, admitted(3, () -> passes(() -> table.put(put("a", 1)))));

        // The sink connects as the user that runs it, which here is the test's.
        quotad.json("PUT", "/v1/quotas/users/" + User.getCurrent().getShortName(),
            "{'bypass':true}");
        replicate("a-third");
        assertFalse(table.get(get("a-third")).isEmpty());
    }

    private static void replicate(String row) throws Exception {
        WALEntry entry = WALEntry.newBuilder().setAssociatedCellCount(1)
            .setKey(WALKey.newBuilder().setEncodedRegionName(ByteString.copyFromUtf8("source"))
                .setTableName(ByteString.copyFrom(stock.getName()))
                .setLogSequenceNumber(1).setWriteTime(1)).build();
        cluster.servers().get(0).getRSRpcServices().replicateWALEntry(
            new HBaseRpcControllerImpl(put(row, 1).cellScanner()),
            ReplicateWALEntryRequest.newBuilder().addEntry(entry).build());
    }

    @Test
    void oneSlotServesEveryKindInTurn() throws Exception {
        quotad.limit("users/single", "'concurrency':1");
        Table table = open("single", orders, NO_RETRIES);
        byte[] row = Bytes.toBytes("counter");
        RowMutations mixed = RowMutations.of(
            List.of(put("counter", 1), new Increment(row).addColumn(FAMILY, row, 1)));
        assertEquals(20, admitted(20, () -> passes(() -> {
            table.mutateRow(mixed);
            table.get(get("a"));
            table.getScanner(new Scan().setLimit(1)).next();
        })));
    }
}
