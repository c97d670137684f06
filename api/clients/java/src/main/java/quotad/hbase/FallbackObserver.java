package quotad.hbase;

import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;
import org.apache.hadoop.hbase.regionserver.InternalScanner;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;
import quotad.client.Kind;
import quotad.client.Permit;
import quotad.client.Usage;

/**
 * Limits a region by hooks, on a release whose quota manager cannot be replaced. It never refuses
 * an open scanner, which could lose rows: a scan runs to the end of its region and leaves debt.
 */
final class FallbackObserver extends UnreportedWork {
    private final Scope scope;

    FallbackObserver(Scope scope) {
        this.scope = scope;
    }

    @Override
    public void preGetOp(ObserverContext<RegionCoprocessorEnvironment> c, Get get,
            List<Cell> result) throws RpcThrottlingException {
        Guard.decide(() -> admit(c, Kind.READ, 1, 0));
    }

    @Override
    public void postGetOp(ObserverContext<RegionCoprocessorEnvironment> c, Get get,
            List<Cell> result) {
        Guard.run(() -> record(c, Kind.READ, Sizes.of(result)));
    }

    @Override
    public void preBatchMutate(ObserverContext<RegionCoprocessorEnvironment> c,
            MiniBatchOperationInProgress<Mutation> batch) throws RpcThrottlingException {
        Guard.decide(() -> admit(c, Kind.WRITE, batch.size(), Sizes.of(batch)));
    }

    @Override
    public void preScannerOpen(ObserverContext<RegionCoprocessorEnvironment> c, Scan scan)
            throws RpcThrottlingException {
        Guard.decide(() -> admit(c, Kind.SCAN, 1, 0));
    }

    @Override
    public boolean postScannerNext(ObserverContext<RegionCoprocessorEnvironment> c,
            InternalScanner scanner, List<Result> results, int limit, boolean hasNext) {
        Guard.run(() -> record(c, Kind.SCAN, results.stream().mapToLong(Sizes::of).sum()));
        return hasNext;
    }

    /** The server's own work has no caller, and an endpoint's work has been admitted already. */
    private void admit(ObserverContext<RegionCoprocessorEnvironment> c, Kind kind, long operations,
            long bytes) throws RpcThrottlingException {
        if (c.getCaller().isEmpty() || Charge.current() != null) {
            return;
        }
        try (Permit permit =
                scope.client.acquire(scope.key(c.getCaller().get(), kind), operations, bytes)) {
            if (!permit.allowed()) {
                Throttling.refuse(permit);
            }
        }
    }

    private void record(ObserverContext<RegionCoprocessorEnvironment> c, Kind kind, long bytes) {
        c.getCaller().ifPresent(
            user -> scope.client.record(scope.key(user, kind), Usage.of(0, bytes, 0, 0)));
    }
}
