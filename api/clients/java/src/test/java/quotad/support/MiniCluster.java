package quotad.support;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseTestingUtility;
import org.apache.hadoop.hbase.StartMiniClusterOption;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.quotas.DefaultOperationQuota;
import org.apache.hadoop.hbase.quotas.QuotaSettings;
import org.apache.hadoop.hbase.quotas.QuotaTableUtil;
import org.apache.hadoop.hbase.quotas.RegionServerRpcQuotaManager;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.security.User;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.VersionInfo;
import org.apache.hadoop.security.UserGroupInformation;

/** A real HBase on loopback and the local disk: ZooKeeper, a master and two region servers. */
public final class MiniCluster {
    public static final byte[] FAMILY = Bytes.toBytes("f");
    /** Rows before this one are on the first server, and the rest on the second. */
    public static final String SPLIT = "m";

    /** Its throttle counts no blocks, and its clients do not sleep the wait that they are told. */
    public static final boolean IS_2_5 = VersionInfo.getVersion().startsWith("2.5.");

    private final HBaseTestingUtility util = new HBaseTestingUtility();
    private final List<HRegionServer> servers;

    public MiniCluster(Map<String, String> site) throws Exception {
        Configuration conf = util.getConfiguration();
        conf.set("hbase.master.hostname", "localhost");
        conf.set("hbase.unsafe.regionserver.hostname", "localhost");
        conf.set("hbase.master.ipc.address", "127.0.0.1");
        conf.set("hbase.regionserver.ipc.address", "127.0.0.1");
        conf.setInt("hbase.master.info.port", -1);
        conf.setInt("hbase.regionserver.info.port", -1);
        conf.setBoolean("hbase.unsafe.stream.capability.enforce", false);
        conf.set("hbase.wal.provider", "filesystem");
        conf.setBoolean("hbase.quota.enabled", true);
        conf.setInt("hbase.regionserver.handler.count", 8);
        conf.setInt("hbase.master.start.timeout.localHBaseCluster", 200_000);
        site.forEach(conf::set);

        util.startMiniZKCluster();
        util.startMiniHBaseCluster(StartMiniClusterOption.builder().numRegionServers(2).build());
        servers = List.of(util.getHBaseCluster().getRegionServer(0),
            util.getHBaseCluster().getRegionServer(1));
        util.waitTableAvailable(QuotaTableUtil.QUOTA_TABLE_NAME, 120_000);
        admin().balancerSwitch(false, true);
    }

    public Admin admin() throws IOException {
        return util.getAdmin();
    }

    public List<HRegionServer> servers() {
        return servers;
    }

    public static TableDescriptorBuilder describe(String table) {
        return TableDescriptorBuilder.newBuilder(TableName.valueOf(table))
            .setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY));
    }

    /** With one region on each server. */
    public TableName create(TableDescriptorBuilder table) throws Exception {
        TableName name = table.build().getTableName();
        admin().createTable(table.build(), new byte[][] {Bytes.toBytes(SPLIT)});
        for (RegionInfo region : admin().getRegions(name)) {
            HRegionServer home = servers.get(region.isFirst() ? 0 : 1);
            if (home.getRegion(region.getEncodedName()) == null) {
                util.moveRegionAndWait(region, home.getServerName());
            }
        }
        return name;
    }

    /** The stock client, which retries so many times. */
    public Connection connect(String user, int retries) throws IOException {
        return connect(user, clientConfiguration(retries));
    }

    /** A client that takes its cells inside the protobuf messages, and does not retry. */
    public Connection connectWithoutCellBlocks(String user) throws IOException {
        Configuration conf = clientConfiguration(0);
        conf.set("hbase.client.default.rpc.codec", "");
        return connect(user, conf);
    }

    private static Connection connect(String user, Configuration conf) throws IOException {
        return ConnectionFactory.createConnection(conf,
            User.createUserForTesting(conf, user, new String[0]));
    }

    public AsyncConnection connectAsync(String user, int retries) throws Exception {
        Configuration conf = clientConfiguration(retries);
        return ConnectionFactory.createAsyncConnection(conf,
            User.createUserForTesting(conf, user, new String[0])).get();
    }

    private Configuration clientConfiguration(int retries) {
        Configuration conf = new Configuration(util.getConfiguration());
        conf.setInt("hbase.client.retries.number", retries);
        return conf;
    }

    /** Sets one of HBase's own quotas for a new user, and has it in force on the table at once. */
    public void setBuiltIn(QuotaSettings quota, TableName table) throws Exception {
        admin().setQuota(quota);
        UserGroupInformation user = UserGroupInformation.createRemoteUser(quota.getUserName());
        for (HRegionServer server : servers) {
            RegionServerRpcQuotaManager manager = server.getRegionServerRpcQuotaManager();
            if (!IS_2_5) {
                manager.reload();
                continue;
            }
            // It fetches a user's quotas in the background, when it is first asked for them.
            Method getQuota = RegionServerRpcQuotaManager.class.getMethod("getQuota",
                UserGroupInformation.class, TableName.class);
            Load.eventually(true,
                () -> getQuota.invoke(manager, user, table) instanceof DefaultOperationQuota);
        }
    }

    public void stop() throws IOException {
        util.shutdownMiniCluster();
    }
}
