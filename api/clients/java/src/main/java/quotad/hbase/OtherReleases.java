package quotad.hbase;

import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.ipc.RpcCall;
import org.apache.hadoop.hbase.quotas.OperationQuota;
import org.apache.hadoop.hbase.quotas.RegionServerRpcQuotaManager;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.security.UserGroupInformation;

/** HBase's methods that only some supported releases have. Each is null where it is absent. */
final class OtherReleases {
    /** These three are in 2.5. */
    static final MethodHandle CHECK_TYPE =
        ofManager("checkQuota", Region.class, OperationQuota.OperationType.class);
    static final MethodHandle CHECK_ACTIONS = ofManager("checkQuota", Region.class, List.class);
    static final MethodHandle GET_QUOTA =
        ofManager("getQuota", UserGroupInformation.class, TableName.class);
    /** This one is in early 2.6 releases. */
    static final MethodHandle CHECK_COUNTS =
        ofManager("checkBatchQuota", Region.class, int.class, int.class);

    private static final boolean COUNTS_BLOCKS =
        find(RpcCall.class, "getBlockBytesScanned", MethodType.methodType(long.class)) != null;

    private OtherReleases() {
    }

    /** The bytes of the blocks that a call has read so far. HBase 2.5 does not count them. */
    static long blockBytes(RpcCall call) {
        return COUNTS_BLOCKS ? call.getBlockBytesScanned() : 0;
    }

    /** Takes the manager as the first argument. */
    static OperationQuota invoke(MethodHandle method, Object... arguments) throws IOException {
        try {
            return (OperationQuota) method.invokeWithArguments(arguments);
        } catch (IOException | RuntimeException | Error e) {
            throw e;
        } catch (Throwable undeclared) {
            throw new IOException(undeclared);
        }
    }

    private static MethodHandle ofManager(String name, Class<?>... parameters) {
        return find(RegionServerRpcQuotaManager.class, name,
            MethodType.methodType(OperationQuota.class, parameters));
    }

    private static MethodHandle find(Class<?> owner, String name, MethodType type) {
        try {
            return MethodHandles.publicLookup().findVirtual(owner, name, type);
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }
}
