package quotad.hbase;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static quotad.support.Load.admitted;
import static quotad.support.Load.admittedFor;
import static quotad.support.Load.msSince;
import static quotad.support.MiniCluster.IS_2_5;

import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.quotas.QuotaScope;
import org.apache.hadoop.hbase.quotas.QuotaSettings;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The same quota and traffic under HBase's own throttle and under quotad. */
class BuiltInIT extends ClusterCase {
    private static int pairs;

    private String theirUser;
    private Table theirs;
    private Table ours;

    private void limitBoth(ThrottleType type, long amount, TimeUnit per, QuotaScope scope)
            throws Exception {
        String ourUser = "ours" + ++pairs;
        theirUser = "theirs" + pairs;
        theirs = open(theirUser, orders, NO_RETRIES);
        ours = open(ourUser, orders, NO_RETRIES);
        QuotaSettings quota =
            QuotaSettingsFactory.throttleUser(theirUser, type, amount, per, scope);
        cluster.setBuiltIn(quota, orders);
        quotad.limit("users/" + ourUser, String.format("'%s':{'amount':%d,'per':'%s','scope':'%s'}",
            type, amount, per == DAYS ? "day" : "sec", scope));
    }

    @AfterEach
    void unthrottle() throws Exception {
        cluster.admin().setQuota(QuotaSettingsFactory.unthrottleUser(theirUser));
    }

    @ParameterizedTest(name = "{0} {1}/day, {2} scope, {3}: {4} and {5}")
    @CsvSource({
        "REQUEST_NUMBER, 100, MACHINE, get, 100, 100",
        "WRITE_NUMBER, 100, MACHINE, put, 100, 100",
        "REQUEST_NUMBER, 100, CLUSTER, get, 50, 100",
        "WRITE_SIZE, 102400, MACHINE, put, 100, 100",
        "WRITE_CAPACITY_UNIT, 100, MACHINE, put, 100, 100",
        "READ_SIZE, 102400, MACHINE, get, 37, 100",
        "READ_CAPACITY_UNIT, 10, MACHINE, get, 0, 10",
    })
    void admitsOnOneHotServer(ThrottleType type, long amount, QuotaScope scope, String operation,
            long builtIn, long withQuotad) throws Exception {
        // Makes a cell of 1,024 bytes.
        int valueBytes = 1001;
        open("loader", orders, STOCK_RETRIES).put(put("k", valueBytes));
        limitBoth(type, amount, DAYS, scope);
        assumeFalse(IS_2_5 && type.name().startsWith("READ_"), "2.5 estimates reads otherwise");
        long[] counts = new long[2];
        for (int side = 0; side < 2; side++) {
            Table table = side == 0 ? theirs : ours;
            counts[side] = admitted(150, () -> passes(operation.equals("get")
                ? () -> table.get(get("k")) : () -> table.put(put("k", valueBytes))));
        }
        assertEquals(builtIn + " and " + withQuotad, counts[0] + " and " + counts[1]);
    }

    @Test
    void hotServerGetsHalfOfAClusterRateOrAllOfIt() throws Exception {
        limitBoth(ThrottleType.REQUEST_NUMBER, 40, SECONDS, QuotaScope.CLUSTER);
        long[] counts = new long[2];
        Callable<Boolean> pair = () -> {
            counts[0] += passes(() -> theirs.get(get("a"))) ? 1 : 0;
            counts[1] += passes(() -> ours.get(get("a"))) ? 1 : 0;
            return true;
        };
        long start = System.nanoTime();
        admitted(40, pair);
        admittedFor(3000, pair);
        double quota = 40 + 0.04 * msSince(start);
        String shares = String.format("one hot server's share: built-in %.2f, quotad %.2f",
            counts[0] / quota, counts[1] / quota);
        System.out.println(shares);
        // Beyond the burst, what is admitted depends on how fast this machine can ask.
        assertTrue(counts[0] <= 0.51 * quota, shares);
        assertTrue(counts[1] >= 40 && counts[1] <= quota + 1, shares);
    }
}
