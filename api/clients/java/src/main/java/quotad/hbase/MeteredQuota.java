package quotad.hbase;

import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.quotas.OperationQuota;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.ScanRequest;

/**
 * Tells both HBase's throttle and our charge what an admitted request costs, and holds a scan to
 * the lesser of their sizes. Like {@link QuotaManager}, it has the methods of every release.
 */
final class MeteredQuota implements OperationQuota {
    private final OperationQuota theirs;
    private final Charge charge;

    MeteredQuota(OperationQuota theirs, Charge charge) {
        this.theirs = theirs;
        this.charge = charge;
    }

    @Override
    public void addGetResult(Result result) {
        theirs.addGetResult(result);
        Guard.run(() -> charge.addResult(Sizes.of(result)));
    }

    @Override
    public void addScanResult(List<Result> results) {
        theirs.addScanResult(results);
        Guard.run(() -> results.forEach(result -> charge.addResult(Sizes.of(result))));
    }

    @Override
    public void addScanResultCells(List<Cell> cells) {
        theirs.addScanResultCells(cells);
        Guard.run(() -> charge.addResult(Sizes.of(cells)));
    }

    @Override
    public void addMutation(Mutation mutation) {
        theirs.addMutation(mutation);
        Guard.run(() -> charge.addReportedWrite(Sizes.of(mutation)));
    }

    @Override
    public void close() {
        Guard.run(charge::endPart);
        theirs.close();
    }

    /** HBase 2.6 cuts a call at this size. */
    @Override
    public long getMaxResultSize() {
        return Math.min(theirs.getMaxResultSize(), charge.readAvailable());
    }

    /** HBase 2.5 cuts a call at this size. */
    @Override
    public long getReadAvailable() {
        return Math.min(theirs.getReadAvailable(), charge.readAvailable());
    }

    @Override
    public long getReadConsumed() {
        return theirs.getReadConsumed();
    }

    @Override
    public void checkScanQuota(ScanRequest request, long maxResultSize, long maxBlockBytes,
            long blockBytesDifference) {
        throw checkedAlready();
    }

    @Override
    public void checkBatchQuota(int writes, int reads, boolean atomic) {
        throw checkedAlready();
    }

    public void checkBatchQuota(int writes, int reads) {
        throw checkedAlready();
    }

    public void checkQuota(int writes, int reads, int scans) {
        throw checkedAlready();
    }

    /** Only HBase's manager calls the checks, on its own quota and before it returns that. */
    private static IllegalStateException checkedAlready() {
        return new IllegalStateException("this request has been admitted already");
    }
}
