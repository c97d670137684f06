package quotad.hbase;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.ipc.RpcScheduler;
import org.apache.hadoop.hbase.quotas.OperationQuota;
import org.apache.hadoop.hbase.quotas.OperationQuota.OperationType;
import org.apache.hadoop.hbase.quotas.RegionServerRpcQuotaManager;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.Action;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.ScanRequest;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Stands in the place of HBase's RPC quota manager, and asks first that one and then quotad.
 *
 * <p>HBase asks here before it touches a scanner, and a refusal leaves the scanner open. An
 * exception from a coprocessor hook would close it, and the client would open another at the old
 * read point, from which a flush or a compaction may have removed rows by then.
 *
 * <p>It has the public methods of every supported release, so that one jar serves them all. Those
 * without {@code @Override} belong to releases other than the one that it is compiled against.
 */
final class QuotaManager extends RegionServerRpcQuotaManager {
    private final RegionServerRpcQuotaManager original;
    private final Admission admission;

    QuotaManager(HRegionServer server, RegionServerRpcQuotaManager original) {
        super(server);
        this.original = original;
        admission = new Admission(server);
    }

    @Override
    public OperationQuota checkScanQuota(Region region, ScanRequest request, long maxResultSize,
            long maxBlockBytes, long blockBytesDifference) throws IOException {
        return admission.admit(region, null, () -> original.checkScanQuota(region, request,
            maxResultSize, maxBlockBytes, blockBytesDifference));
    }

    @Override
    public OperationQuota checkBatchQuota(Region region, OperationType type) throws IOException {
        return admission.admit(region, null, () -> original.checkBatchQuota(region, type));
    }

    @Override
    public OperationQuota checkBatchQuota(Region region, List<Action> actions,
            boolean hasCondition) throws IOException {
        return admission.admit(region, actions,
            () -> original.checkBatchQuota(region, actions, hasCondition));
    }

    public OperationQuota checkQuota(Region region, OperationType type) throws IOException {
        return admission.admit(region, null,
            () -> OtherReleases.invoke(OtherReleases.CHECK_TYPE, original, region, type));
    }

    public OperationQuota checkQuota(Region region, List<Action> actions) throws IOException {
        return admission.admit(region, actions,
            () -> OtherReleases.invoke(OtherReleases.CHECK_ACTIONS, original, region, actions));
    }

    /** Only coprocessors call this, in the midst of a request that quotad has admitted. */
    @Override
    public OperationQuota checkBatchQuota(Region region, int writes, int reads, boolean atomic)
            throws IOException {
        return original.checkBatchQuota(region, writes, reads, atomic);
    }

    public OperationQuota checkBatchQuota(Region region, int writes, int reads)
            throws IOException {
        return OtherReleases.invoke(OtherReleases.CHECK_COUNTS, original, region, writes, reads);
    }

    @Override
    public OperationQuota getQuota(UserGroupInformation user, TableName table, int blockBytes) {
        return original.getQuota(user, table, blockBytes);
    }

    public OperationQuota getQuota(UserGroupInformation user, TableName table) throws IOException {
        return OtherReleases.invoke(OtherReleases.GET_QUOTA, original, user, table);
    }

    @Override
    public void start(RpcScheduler scheduler) throws IOException {
        original.start(scheduler);
    }

    @Override
    public void stop() {
        original.stop();
    }

    @Override
    public void reload() {
        original.reload();
    }

    @Override
    public void onConfigurationChange(Configuration conf) {
        original.onConfigurationChange(conf);
    }

    @Override
    public void switchRpcThrottle(boolean enable) throws IOException {
        original.switchRpcThrottle(enable);
    }
}
