package quotad.hbase;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static quotad.support.Load.admitted;
import static quotad.support.Load.eventually;

import java.io.ByteArrayOutputStream;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.quotas.OperationQuota;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.RegionServerRpcQuotaManager;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.Test;
import quotad.support.MiniCluster;

/** Our quota manager beside HBase's own, and what happens when it cannot take that one's place. */
class SeamIT extends ClusterCase {
    /** The manager of a release that asks in a way that we do not know. */
    public static class FutureManager extends RegionServerRpcQuotaManager {
        FutureManager(HRegionServer server) {
            super(server);
        }

        public OperationQuota checkEverything() {
            return null;
        }
    }

    @Test
    void bothThrottlesLimitOneUserAndHbasesCanBeSwitchedOff() throws Exception {
        cluster.setBuiltIn(QuotaSettingsFactory.throttleUser("both", ThrottleType.WRITE_NUMBER, 5,
            TimeUnit.DAYS), orders);
        quotad.limit("users/both", "'write_number':'8/day','read_number':'3/day'");
        Table table = open("both", orders, NO_RETRIES);
        try {
            assertEquals(3, admitted(10, () -> passes(() -> table.get(get("a")))));
            assertEquals(5, admitted(10, () -> passes(() -> table.put(put("a", 1)))));
            cluster.admin().switchRpcThrottle(false);
            // quotad has not charged the puts that HBase refused.
            assertEquals(3, admitted(10, () -> passes(() -> table.put(put("a", 1)))));
        } finally {
            cluster.admin().switchRpcThrottle(true);
            cluster.admin().setQuota(QuotaSettingsFactory.unthrottleUser("both"));
        }
    }

    @Test
    void hbasesThrottleCutsAndChargesScansAsItDoesWithoutUs() throws Exception {
        TableName bare = cluster.create(
            MiniCluster.describe("bare").setValue("hbase.coprocessor.enabled", "false"));
        int rows = rowsUnderBuiltInSize("without", bare);
        assertTrue(rows > 0);
        assertEquals(rows, rowsUnderBuiltInSize("with", stock));
    }

    private int rowsUnderBuiltInSize(String user, TableName name) throws Exception {
        open("loader", name, STOCK_RETRIES).put(IntStream.range(0, 100)
            .mapToObj(i -> put("cut" + i, 10_000)).collect(Collectors.toList()));
        cluster.setBuiltIn(QuotaSettingsFactory.throttleUser(user, ThrottleType.READ_SIZE, 200_000,
            TimeUnit.DAYS), name);
        List<Result> rows = new ArrayList<>();
        try (ResultScanner scanner = open(user, name, NO_RETRIES).getScanner(prefix("cut"))) {
            assertFalse(passes(() -> scanner.forEach(rows::add)));
        } finally {
            cluster.admin().setQuota(QuotaSettingsFactory.unthrottleUser(user));
        }
        return rows.size();
    }

    @Test
    void releaseThatDoesNotFitIsReportedAndLimitedWithoutRefusingAnOpenScanner() throws Exception {
        HRegionServer server = cluster.servers().get(0);
        Field field = HRegionServer.class.getDeclaredField("rsQuotaManager");
        field.setAccessible(true);
        Object ours = assertInstanceOf(QuotaManager.class, field.get(server));
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        StreamHandler handler = new StreamHandler(log, new SimpleFormatter());
        handler.setLevel(Level.SEVERE);
        Logger logger = Logger.getLogger("quotad.hbase");
        logger.addHandler(handler);
        field.set(server, new FutureManager(server));
        try {
            TableName name = cluster.create(MiniCluster.describe("misfit"));
            handler.flush();
            assertTrue(log.toString().contains("ONLY PARTLY enforced"), log.toString());
            assertTrue(log.toString().contains("checkEverything"), log.toString());
            assertInstanceOf(FutureManager.class, field.get(server));
            checkFallback(name);
        } finally {
            field.set(server, ours);
            logger.removeHandler(handler);
        }
    }

    private void checkFallback(TableName name) throws Exception {
        quotad.limit("users/fallen", "'write_number':'10/day','read_size':'5000B/day'");
        Table table = open("fallen", name, NO_RETRIES);
        table.put(IntStream.range(0, 50).mapToObj(i -> put("a" + i, 1000))
            .collect(Collectors.toList()));
        assertFalse(passes(() -> table.put(put("a", 1))));

        // Without retries, any refusal would end it.
        List<Result> rows = new ArrayList<>();
        table.getScanner(prefix("a").setCaching(2)).forEach(rows::add);
        assertEquals(50, rows.size());
        eventually(false, () -> passes(() -> table.getScanner(prefix("b")).next()));
        assertFalse(passes(() -> table.get(get("a0"))));
    }

    private static Scan prefix(String prefix) {
        return new Scan().setStartStopRowForPrefixScan(Bytes.toBytes(prefix));
    }
}
