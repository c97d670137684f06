package quotad.hbase;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.Action;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.MutationProto;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.MutationProto.MutationType;
import quotad.client.Key;
import quotad.client.Kind;
import quotad.client.Permit;
import quotad.client.QuotaClient;

/** The operations of one request, which quotad admits or refuses together. */
final class Work {
    /** The actions for a batch's other regions, in the order in which HBase will ask for them. */
    final Deque<List<Action>> laterParts = new ArrayDeque<>(0);

    private boolean scan;
    private long reads;
    private long writes;
    private long atomics;

    static Work scan() {
        Work work = new Work();
        work.scan = true;
        return work;
    }

    static Work write() {
        Work work = new Work();
        work.writes = 1;
        return work;
    }

    void addGet() {
        reads++;
    }

    void addMutation(MutationProto mutation, boolean conditional) {
        MutationType type = mutation.getMutateType();
        if (conditional || type == MutationType.INCREMENT || type == MutationType.APPEND) {
            atomics++;
        } else {
            writes++;
        }
    }

    /**
     * As in HBase, each mutation under a condition is a read and a write. An endpoint's call in a
     * batch is left to {@link EndpointLimiter}.
     */
    void addActions(List<Action> actions, boolean conditional) {
        for (Action action : actions) {
            if (action.hasGet()) {
                addGet();
            } else if (action.hasMutation()) {
                addMutation(action.getMutation(), conditional);
            }
        }
    }

    boolean isEmpty() {
        return operations() == 0;
    }

    /** As in HBase, one atomic operation makes its whole batch atomic. */
    Kind kind() {
        if (scan) {
            return Kind.SCAN;
        }
        if (atomics > 0) {
            return Kind.ATOMIC;
        }
        return writes > 0 ? Kind.WRITE : Kind.READ;
    }

    boolean reads() {
        return scan || reads + atomics > 0;
    }

    /** The operations to settle. */
    long operations() {
        return scan || isMixed() ? 1 : reads + writes + atomics;
    }

    Permit acquire(QuotaClient client, Key key) {
        if (scan) {
            return client.acquireScan(key);
        }
        return isMixed() ? client.acquireMixed(key, reads + atomics, writes + atomics)
            : client.acquire(key, operations());
    }

    private boolean isMixed() {
        return Long.signum(reads) + Long.signum(writes) + Long.signum(atomics) > 1;
    }
}
