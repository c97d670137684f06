package quotad.hbase;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static quotad.support.MiniCluster.FAMILY;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RetriesExhaustedWithDetailsException;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import quotad.support.MiniCluster;
import quotad.support.Quotad;

/** One HBase with the coprocessor and one quotad, which all the tests share until the JVM ends. */
abstract class ClusterCase {
    /** A request to HBase. */
    interface Request {
        void send() throws Exception;
    }

    static final byte[] COLUMN = Bytes.toBytes("c");
    static final int NO_RETRIES = 0;
    static final int STOCK_RETRIES = 15;

    static Quotad quotad;
    static MiniCluster cluster;
    static TableName orders;
    static TableName stock;

    private final List<Connection> connections = new ArrayList<>();

    @BeforeAll
    static void startCluster() throws Exception {
        if (cluster != null) {
            return;
        }
        quotad = new Quotad();
        cluster = new MiniCluster(Map.of(
            "hbase.coprocessor.region.classes", "quotad.hbase.QuotaCoprocessor",
            "quotad.url", quotad.url(),
            "quotad.permit.ttl.ms", "600000",
            "quotad.timeout.ms", "10000"));
        cluster.admin().createNamespace(NamespaceDescriptor.create("shop").build());
        orders = cluster.create(MiniCluster.describe("shop:orders"));
        stock = cluster.create(MiniCluster.describe("shop:stock"));
    }

    @AfterEach
    void cleanUp() throws Exception {
        for (Connection connection : connections) {
            connection.close();
        }
        cluster.servers().forEach(server -> assertFalse(server.isAborted() || server.isStopped()));
        quotad.json("POST", "/v1/import?prune=true", "{'quotas':[]}");
    }

    Table open(String user, TableName table, int retries) throws IOException {
        Connection connection = cluster.connect(user, retries);
        connections.add(connection);
        return connection.getTable(table);
    }

    /** Makes a table whose regions ask the quotad at that URL, and not the shared one. */
    static TableName createUnder(String url, TableDescriptorBuilder table) throws Exception {
        setSiteUrl(url);
        try {
            return cluster.create(table);
        } finally {
            setSiteUrl(quotad.url());
        }
    }

    private static void setSiteUrl(String url) {
        cluster.servers().forEach(server -> server.getConfiguration().set("quotad.url", url));
    }

    /** Gives the user limits that only count, since they refill too slowly to matter. */
    static void meter(String user, List<String> types) throws Exception {
        quotad.limit("users/" + user, types.stream()
            .map(type -> "'" + type + "':{'amount':1,'per':'day','burst':999999,'scope':'cluster'}")
            .collect(Collectors.joining(",")));
    }

    static Get get(String row) {
        return new Get(Bytes.toBytes(row));
    }

    static Put put(String row, int valueBytes) {
        return new Put(Bytes.toBytes(row)).addColumn(FAMILY, COLUMN, new byte[valueBytes]);
    }

    /** Returns null if the request succeeded, and throws any failure that is not a refusal. */
    static RpcThrottlingException refusal(Request request) throws Exception {
        try {
            request.send();
            return null;
        } catch (Exception e) {
            for (Throwable cause = e; cause != null; cause = causeOf(cause)) {
                if (cause instanceof RpcThrottlingException) {
                    return (RpcThrottlingException) cause;
                }
            }
            throw e;
        }
    }

    private static Throwable causeOf(Throwable failure) {
        return failure instanceof RetriesExhaustedWithDetailsException
            ? ((RetriesExhaustedWithDetailsException) failure).getCause(0) : failure.getCause();
    }

    static boolean passes(Request request) throws Exception {
        return refusal(request) == null;
    }
}
