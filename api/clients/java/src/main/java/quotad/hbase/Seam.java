package quotad.hbase;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.quotas.OperationQuota;
import org.apache.hadoop.hbase.quotas.RegionServerRpcQuotaManager;
import org.apache.hadoop.hbase.regionserver.HRegionServer;

/** Puts our quota manager in the place of HBase's, which is private and differs by release. */
final class Seam {
    private Seam() {
    }

    /** Does nothing the second time. Throws, and changes nothing, if this release does not fit. */
    static synchronized void install(RegionCoprocessorEnvironment region)
            throws ReflectiveOperationException {
        // The server itself is what a region is given as its view of the other regions.
        HRegionServer server = (HRegionServer) region.getOnlineRegions();
        RegionServerRpcQuotaManager original = server.getRegionServerRpcQuotaManager();
        if (original instanceof QuotaManager) {
            return;
        }
        requireOverridden(original.getClass(), QuotaManager.class);
        requireOverridden(OperationQuota.class, MeteredQuota.class);
        Field field = HRegionServer.class.getDeclaredField("rsQuotaManager");
        field.setAccessible(true);
        // Handlers see the new value, since they find this region in a concurrent map later.
        field.set(server, new QuotaManager(server, original));
    }

    /** A method that we do not know could admit work unasked, or miss HBase's own throttle. */
    private static void requireOverridden(Class<?> theirs, Class<?> ours)
            throws NoSuchMethodException {
        for (Method method : theirs.getMethods()) {
            if (method.getDeclaringClass() != Object.class
                    && !Modifier.isStatic(method.getModifiers())) {
                Method own = ours.getDeclaredMethod(method.getName(), method.getParameterTypes());
                if (own.getReturnType() != method.getReturnType()) {
                    throw new NoSuchMethodException(method.toString());
                }
            }
        }
    }
}
