package quotad.hbase;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.params.provider.Arguments.arguments;
import static quotad.support.Load.eventually;
import static quotad.support.MiniCluster.FAMILY;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Each kind of HBase operation is charged once at its real size, and can be refused. */
class OperationsIT extends ClusterCase {
    /** Runs on a table whose row "r" holds 500 bytes, and which has no row "s". */
    interface Operation {
        void run(Table table) throws Exception;
    }

    private static final byte[] R = Bytes.toBytes("r");
    private static final byte[] S = Bytes.toBytes("s");
    private static final List<String> TYPES =
        List.of("read_number", "write_number", "read_size", "write_size", "atomic_request_number");

    private static long cell(int valueBytes) {
        return new KeyValue(R, FAMILY, COLUMN, new byte[valueBytes]).getSerializedSize();
    }

    /** A cell as HBase counts it in a response, with its length in front. */
    private static long sent(int valueBytes) {
        return cell(valueBytes) + Integer.BYTES;
    }

    private static Arguments row(String name, Operation operation, long... costs) {
        return arguments(name, operation, Arrays.stream(costs).boxed()
            .collect(Collectors.toList()));
    }

    private static CheckAndMutate.Builder ifEmpty(byte[] row) {
        return CheckAndMutate.newBuilder(row).ifNotExists(FAMILY, COLUMN);
    }

    private static Append append(int valueBytes) {
        return new Append(R).addColumn(FAMILY, COLUMN, new byte[valueBytes]);
    }

    static Stream<Arguments> operations() {
        return Stream.of(
            row("get", t -> t.get(get("r")), 1, 0, cell(500), 0, 0),
            row("gets", t -> t.get(List.of(get("r"), get("r"), get("s"))),
                3, 0, 2 * sent(500), 0, 0),
            row("put", t -> t.put(put("s", 300)), 0, 1, 0, cell(300), 0),
            row("delete", t -> t.delete(new Delete(R).addColumns(FAMILY, COLUMN)),
                0, 1, 0, cell(0), 0),
            row("batch", t -> t.batch(List.of(put("s", 10), get("r"), put("s", 20)), new Object[3]),
                1, 2, sent(500), cell(10) + cell(20), 0),
            row("increment", t -> t.incrementColumnValue(S, FAMILY, COLUMN, 1),
                1, 1, sent(8), cell(8), 2),
            row("putAndIncrement", t -> t.batch(List.of(put("r", 500),
                new Increment(S).addColumn(FAMILY, COLUMN, 1)), new Object[2]),
                1, 2, sent(8), cell(500) + cell(8), 3),
            row("twoChecks", t -> t.checkAndMutate(
                List.of(ifEmpty(S).build(put("s", 5)), ifEmpty(R).build(put("r", 6)))),
                2, 2, 0, cell(5) + cell(6), 4),
            row("append", t -> t.append(append(40)),
                1, 1, sent(540), cell(40), 2),
            row("checkAndPut", t -> t.checkAndMutate(ifEmpty(S).build(put("s", 70))),
                1, 1, 0, cell(70), 2),
            row("failedCheck", t -> t.checkAndMutate(ifEmpty(R).build(put("r", 70))),
                1, 1, 0, cell(70), 2),
            row("checkAndMutateRow", t -> t.checkAndMutate(
                ifEmpty(S).build(RowMutations.of(List.of(put("s", 1), put("s", 2))))),
                2, 2, 0, cell(1) + cell(2), 4),
            row("appendForNoResult", t -> t.append(append(40).setReturnResults(false)),
                1, 1, 0, cell(40), 2),
            row("appendInRow", t -> t.mutateRow(RowMutations.of(List.of(append(40)))),
                1, 1, sent(540), cell(40), 2),
            row("incrementInRow", t -> t.mutateRow(RowMutations.of(
                List.of(new Increment(S).addColumn(FAMILY, COLUMN, 1)))),
                1, 1, sent(8), cell(8), 2),
            row("getAndAppendInRow", t -> t.batch(
                List.of(get("r"), RowMutations.of(List.of(append(0)))), new Object[2]),
                2, 1, 2 * sent(500), cell(0), 3),
            row("scan", t -> t.getScanner(new Scan().withStartRow(R).withStopRow(S)).next(),
                1, 0, cell(500), 0, 0));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("operations")
    void isChargedAndRefused(String user, Operation operation, List<Long> costs) throws Exception {
        Table loader = open("loader", orders, STOCK_RETRIES);
        loader.put(put("r", 500));
        loader.delete(new Delete(S));
        // A put in the same millisecond as a delete is hidden by it.
        Thread.sleep(2);
        meter(user, TYPES);
        operation.run(open(user, orders, NO_RETRIES));
        for (int i = 0; i < TYPES.size(); i++) {
            String type = TYPES.get(i);
            eventually(type + " " + costs.get(i), () -> type + " " + quotad.used(user, type));
        }

        quotad.limit("users/blocked", "'request_number':'0/sec'");
        Table blocked = open("blocked", orders, NO_RETRIES);
        assertFalse(passes(() -> operation.run(blocked)));
        assertEquals(user.equals("delete"), loader.get(get("r")).isEmpty());
    }

    @Test
    void resultIsChargedToAClientWithoutCellBlocks() throws Exception {
        open("loader", orders, STOCK_RETRIES).put(put("r", 500));
        meter("inline", TYPES);
        try (Connection connection = cluster.connectWithoutCellBlocks("inline")) {
            connection.getTable(orders).append(append(40));
        }
        eventually(sent(540), () -> quotad.used("inline", "read_size"));
    }
}
