package quotad.hbase;

import java.lang.System.Logger.Level;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.CoprocessorEnvironment;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.coprocessor.EndpointObserver;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.util.VersionInfo;

/**
 * Enforces quotad's limits on a region. Name it in {@code hbase.coprocessor.region.classes}.
 *
 * <p>The first region to start puts a {@link QuotaManager} in the place of HBase's own. HBase
 * aborts a region server whose coprocessor fails to start, so a fault here is only logged.
 */
public final class QuotaCoprocessor implements RegionCoprocessor {
    static final System.Logger LOG = System.getLogger("quotad.hbase");

    private SharedClient shared;
    private volatile Scope scope;
    private volatile Optional<RegionObserver> regionObserver = Optional.empty();
    private volatile Optional<EndpointObserver> endpointObserver = Optional.empty();

    @Override
    @SuppressWarnings("rawtypes") // as HBase declares it
    public void start(CoprocessorEnvironment environment) {
        try {
            RegionCoprocessorEnvironment region = (RegionCoprocessorEnvironment) environment;
            TableName table = region.getRegionInfo().getTable();
            if (!table.isSystemTable()) {
                // Without the start code, so that a restarted server keeps its buckets.
                String server = region.getServerName().getAddress().toString();
                // The region's own configuration has the table's values on top, with which the
                // table's owner could have our token sent elsewhere.
                Configuration site = region.getConnection().getConfiguration();
                shared = SharedClient.open(region.getServerName(), site);
                enforce(region, new Scope(shared.client, table.getNameAsString(), server,
                    SiteConfig.chargesBlocks(site)));
            }
        } catch (Throwable fault) {
            LOG.log(Level.ERROR, "quotad's limits are NOT enforced on this region", fault);
        }
    }

    private void enforce(RegionCoprocessorEnvironment region, Scope limited) {
        try {
            Seam.install(region);
            scope = limited;
            regionObserver = Optional.of(new UnreportedWork());
        } catch (Throwable misfit) {
            LOG.log(Level.ERROR, "quotad's limits are ONLY PARTLY enforced on this region: the "
                + "quota manager of HBase " + VersionInfo.getVersion() + " cannot be replaced, so "
                + "a scan is refused only when it opens", misfit);
            regionObserver = Optional.of(new FallbackObserver(limited));
        }
        endpointObserver = Optional.of(new EndpointLimiter(limited));
    }

    /** Returns null unless the quota manager is to limit this region. */
    Scope scope() {
        return scope;
    }

    @Override
    @SuppressWarnings("rawtypes")
    public void stop(CoprocessorEnvironment environment) {
        scope = null;
        regionObserver = Optional.empty();
        endpointObserver = Optional.empty();
        try {
            if (shared != null) {
                shared.release();
            }
        } catch (Throwable fault) {
            LOG.log(Level.ERROR, "quotad's client did not close", fault);
        }
        shared = null;
    }

    @Override
    public Optional<RegionObserver> getRegionObserver() {
        return regionObserver;
    }

    @Override
    public Optional<EndpointObserver> getEndpointObserver() {
        return endpointObserver;
    }
}
