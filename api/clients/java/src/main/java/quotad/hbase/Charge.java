package quotad.hbase;

import java.lang.ref.WeakReference;
import java.util.List;
import org.apache.hadoop.hbase.ipc.RpcCall;
import org.apache.hadoop.hbase.ipc.RpcServer;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;
import org.apache.hadoop.hbase.security.User;
import quotad.client.Kind;
import quotad.client.Permit;
import quotad.client.Usage;

/**
 * quotad's decision on the request that a handler is serving, and what that has cost so far. It
 * belongs to the handler's thread. A batch has a part for each region, and any other request has
 * one. The charge is settled when its last part ends.
 */
final class Charge {
    private static final ThreadLocal<Charge> OPEN = new ThreadLocal<>();

    private final Scope scope;
    /** Weak, so that an idle handler does not keep a failed request in memory. */
    private final WeakReference<RpcCall> call;
    private final User user;
    private final Work work;
    private final Permit permit;
    private final long startNanos;
    private final long startBlockBytes;
    private long resultBytes;
    /** The size of the call's response when the last part ended, or before the first. */
    private long responseBytes;
    /** What the parts that have ended gave the caller. */
    private long returnedBytes;
    private long partMutationResultBytes;
    private long writeBytes;
    private boolean partReportsWrites;
    private boolean ended;

    private Charge(Scope scope, RpcCall call, Work work) {
        this.scope = scope;
        this.call = new WeakReference<>(call);
        this.work = work;
        user = call.getRequestUser().orElseThrow();
        startBlockBytes = OtherReleases.blockBytes(call);
        responseBytes = call.getResponseCellSize();
        permit = work.acquire(scope.client, scope.key(user, work.kind()));
        startNanos = System.nanoTime();
    }

    /** Asks quotad. A refusal is thrown by {@link #beginPart}, for each part in turn. */
    static Charge open(Scope scope, RpcCall call, Work work) {
        Charge charge = new Charge(scope, call, work);
        OPEN.set(charge);
        return charge;
    }

    /** Returns the open charge of the request that this thread is serving, or null. */
    static Charge current() {
        Charge open = OPEN.get();
        RpcCall serving = open == null ? null : RpcServer.getCurrentCall().orElse(null);
        if (serving == null) {
            return null;
        }
        if (open.call.get() == serving) {
            return open;
        }
        // The last request broke off before its end. Its estimate stands, and its slot is freed.
        OPEN.set(null);
        open.permit.close();
        return null;
    }

    boolean isAllowed() {
        return permit.allowed();
    }

    /** Returns whether these are the actions of a later part, and if so moves on to it. */
    boolean takePart(List<?> actions) {
        if (work.laterParts.stream().noneMatch(part -> part == actions)) {
            return false;
        }
        // HBase passes over a region that has closed since the decision.
        List<?> taken = null;
        while (taken != actions) {
            taken = work.laterParts.remove();
        }
        return true;
    }

    void beginPart() throws RpcThrottlingException {
        partReportsWrites = false;
        if (!permit.allowed()) {
            endPart();
            Throttling.refuse(permit);
        }
    }

    long readAvailable() {
        return permit.readAvailable();
    }

    void addResult(long bytes) {
        resultBytes += bytes;
    }

    /** Takes the result of an increment or an append. */
    void addMutationResult(long bytes) {
        partMutationResultBytes += bytes;
    }

    /** Takes a mutation that HBase reports to its quota manager. */
    void addReportedWrite(long bytes) {
        partReportsWrites = true;
        writeBytes += bytes;
    }

    boolean partReportsWrites() {
        return partReportsWrites;
    }

    /** Takes mutations that only a hook has seen. */
    void addUnreportedWrites(long count, long bytes) {
        if (work.kind().writes()) {
            writeBytes += bytes;
        } else {
            scope.client.record(scope.key(user, Kind.WRITE), Usage.of(count, 0, bytes, 0));
        }
    }

    /**
     * HBase's size of a response leaves out all that a RowMutations returns, and what a single
     * mutation returns to a client that takes no cell blocks. Such a part has no other results.
     */
    void endPart() {
        long before = responseBytes;
        responseBytes = call.get().getResponseCellSize();
        returnedBytes += Math.max(responseBytes - before, partMutationResultBytes);
        partMutationResultBytes = 0;
        if (work.laterParts.isEmpty()) {
            end();
        }
    }

    /** Does nothing the second time. */
    void end() {
        if (ended) {
            return;
        }
        ended = true;
        OPEN.set(null);
        try (permit) {
            permit.settle(Usage.of(work.operations(), work.reads() ? readBytes() : 0, writeBytes,
                System.nanoTime() - startNanos));
        }
    }

    private long readBytes() {
        if (work.kind() == Kind.SCAN) {
            long blockBytes = OtherReleases.blockBytes(call.get()) - startBlockBytes;
            return scope.chargesBlocks ? Math.max(blockBytes, resultBytes) : resultBytes;
        }
        // HBase reports the result of a single get only. The others are seen in the response.
        return resultBytes > 0 ? resultBytes : returnedBytes;
    }
}
