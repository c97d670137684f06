package quotad.hbase;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static quotad.support.Load.admitted;
import static quotad.support.Load.eventually;
import static quotad.support.Load.msSince;
import static quotad.support.MiniCluster.FAMILY;
import static quotad.support.MiniCluster.IS_2_5;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.coprocessor.AggregationClient;
import org.apache.hadoop.hbase.client.coprocessor.AsyncAggregationClient;
import org.apache.hadoop.hbase.client.coprocessor.LongColumnInterpreter;
import org.apache.hadoop.hbase.coprocessor.AggregateImplementation;
import org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint;
import org.apache.hadoop.hbase.protobuf.ProtobufUtil;
import org.apache.hadoop.hbase.protobuf.generated.ClientProtos.MutationProto.MutationType;
import org.apache.hadoop.hbase.protobuf.generated.MultiRowMutationProtos.MultiRowMutationService;
import org.apache.hadoop.hbase.protobuf.generated.MultiRowMutationProtos.MutateRowsRequest;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import quotad.support.MiniCluster;

/** HBase's own endpoints, which read and write a region without a get, a scan or a put. */
class EndpointsIT extends ClusterCase {
    private static final long ROWS = 120;

    private static TableName name;

    @BeforeAll
    static void createTable() throws Exception {
        name = cluster.create(MiniCluster.describe("summed")
            .setCoprocessor(AggregateImplementation.class.getName())
            .setCoprocessor(MultiRowMutationEndpoint.class.getName()));
        HRegion region = cluster.servers().get(0).getRegions(name).get(0);
        for (int i = 0; i < ROWS; i++) {
            region.put(put("a" + i, 1000).setDurability(Durability.SKIP_WAL));
        }
        region.flush(true);
    }

    private long count(String client, String user, int retries) throws Exception {
        Scan scan = new Scan().addFamily(FAMILY).withStartRow(Bytes.toBytes("a"))
            .withStopRow(Bytes.toBytes("b"));
        if (client.equals("async")) {
            try (AsyncConnection async = cluster.connectAsync(user, retries)) {
                return AsyncAggregationClient
                    .rowCount(async.getTable(name), new LongColumnInterpreter(), scan).get();
            }
        }
        try (AggregationClient aggregation =
                new AggregationClient(cluster.admin().getConfiguration())) {
            return aggregation.rowCount(open(user, name, retries), new LongColumnInterpreter(),
                scan);
        } catch (Throwable failure) {
            throw new IOException(failure);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"blocking", "async"})
    void aggregationIsOneScanThatPaysForItsBlocks(String user) throws Exception {
        meter(user, List.of("read_number", "read_size"));
        assertEquals(ROWS, count(user, user, NO_RETRIES));
        eventually(1L, () -> quotad.used(user, "read_number"));
        // The rows fill two blocks of 64 KiB, and HBase 2.5 counts none.
        eventually(IS_2_5 ? 0L : 12L, () -> quotad.used(user, "read_size") / 10_000);

        quotad.limit("users/barred", "'read_number':'0/sec'");
        // The blocking client turns the refusal into text.
        assertTrue(assertThrows(Exception.class, () -> count(user, "barred", NO_RETRIES))
            .toString().contains("number of read requests exceeded"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"blocking", "async"})
    void throttledAggregationWaitsAndIsRight(String client) throws Exception {
        String user = "waiting-" + client;
        quotad.limit("users/" + user,
            "'read_number':{'amount':2,'per':'sec','burst':1},'concurrency':1");
        long start = System.nanoTime();
        for (int i = 0; i < 4; i++) {
            assertEquals(ROWS, count(client, user, STOCK_RETRIES));
        }
        assertTrue(msSince(start) >= 1500);
    }

    @Test
    void multiRowMutationIsAWrite() throws Exception {
        quotad.limit("users/rows", "'write_size':{'amount':1,'per':'day','burst':1500}");
        Table table = open("rows", name, NO_RETRIES);
        MutateRowsRequest request = MutateRowsRequest.newBuilder()
            .addMutationRequest(ProtobufUtil.toMutation(MutationType.PUT, put("c1", 1000)))
            .addMutationRequest(ProtobufUtil.toMutation(MutationType.PUT, put("c2", 1000))).build();
        assertEquals(1, admitted(3, () -> passes(() -> MultiRowMutationService
            .newBlockingStub(table.coprocessorService(Bytes.toBytes("c")))
            .mutateRows(null, request))));
    }
}
