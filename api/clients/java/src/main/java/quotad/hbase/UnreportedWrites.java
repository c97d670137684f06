package quotad.hbase;

import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;

/**
 * Charges the writes that HBase does not report to its quota manager: those of an endpoint, and
 * those of a check-and-mutate with several mutations. It refuses nothing.
 */
class UnreportedWrites implements RegionObserver {
    @Override
    public void postBatchMutate(ObserverContext<RegionCoprocessorEnvironment> c,
            MiniBatchOperationInProgress<Mutation> batch) {
        Guard.run(() -> {
            Charge charge = Charge.current();
            if (charge != null && !charge.partReportsWrites()) {
                charge.addUnreportedWrites(batch.size(), Sizes.of(batch));
            }
        });
    }
}
