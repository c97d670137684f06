package quotad.hbase;

import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;

/** Bytes, counted as HBase's own throttle counts a mutation or a result: whole serialized cells. */
final class Sizes {
    private Sizes() {
    }

    static long of(List<Cell> cells) {
        long size = 0;
        for (Cell cell : cells) {
            size += cell.getSerializedSize();
        }
        return size;
    }

    static long of(Mutation mutation) {
        long size = 0;
        for (List<Cell> cells : mutation.getFamilyCellMap().values()) {
            size += of(cells);
        }
        return size;
    }

    static long of(MiniBatchOperationInProgress<Mutation> batch) {
        long size = 0;
        for (int i = 0; i < batch.size(); i++) {
            size += of(batch.getOperation(i));
        }
        return size;
    }

    static long of(Result result) {
        return result == null || result.isEmpty() ? 0 : of(result.listCells());
    }

    /** As HBase counts a result in a response, where each cell has its length in front. */
    static long asSent(Result result) {
        return result == null ? 0 : of(result) + (long) Integer.BYTES * result.size();
    }
}
