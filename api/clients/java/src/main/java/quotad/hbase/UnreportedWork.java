package quotad.hbase;

import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;

/**
 * Charges what HBase does not report to its quota manager: the writes of an endpoint or of a
 * check-and-mutate with several mutations, and the results of increments and appends. It refuses
 * nothing.
 */
class UnreportedWork implements RegionObserver {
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

    @Override
    @SuppressWarnings("deprecation") // HBase 2.5 has only this form.
    public Result postAppend(ObserverContext<RegionCoprocessorEnvironment> c, Append append,
            Result result) {
        return charged(result);
    }

    @Override
    @SuppressWarnings("deprecation")
    public Result postIncrement(ObserverContext<RegionCoprocessorEnvironment> c,
            Increment increment, Result result) {
        return charged(result);
    }

    private static Result charged(Result result) {
        Guard.run(() -> {
            Charge charge = Charge.current();
            if (charge != null) {
                charge.addMutationResult(Sizes.asSent(result));
            }
        });
        return result;
    }
}
