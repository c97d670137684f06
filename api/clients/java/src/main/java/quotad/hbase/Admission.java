package quotad.hbase;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.hbase.ipc.RpcCall;
import org.apache.hadoop.hbase.ipc.RpcServer;
import org.apache.hadoop.hbase.quotas.OperationQuota;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.hbase.regionserver.RegionCoprocessorHost;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.Action;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.GetRequest;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.MultiRequest;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.MutateRequest;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.RegionAction;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.ScanRequest;

/**
 * Decides a request for the quota manager. The work is read from the request itself, which is the
 * same in every release, and says more than the manager's arguments do. Thread-safe.
 */
final class Admission {
    /** Asks HBase's own throttle. */
    interface BuiltIn {
        OperationQuota check() throws IOException;
    }

    private final HRegionServer server;

    Admission(HRegionServer server) {
        this.server = server;
    }

    /** The actions are one region's part of a batch, or null for any other request. */
    OperationQuota admit(Region region, List<Action> actions, BuiltIn builtIn) throws IOException {
        OperationQuota theirs;
        try {
            theirs = builtIn.check();
        } catch (IOException refusal) {
            Guard.run(() -> skip(actions));
            throw refusal;
        }
        OperationQuota[] quota = {theirs};
        try {
            Guard.decide(() -> {
                Charge charge = charge(region, actions);
                if (charge != null) {
                    charge.beginPart();
                    quota[0] = new MeteredQuota(theirs, charge);
                }
            });
        } catch (RpcThrottlingException refusal) {
            // This gives HBase's throttle back the bytes that it took for the request.
            theirs.close();
            throw refusal;
        }
        return quota[0];
    }

    /** A batch that quotad admitted must not wait for a part that HBase's throttle refused. */
    private static void skip(List<Action> actions) {
        Charge open = Charge.current();
        if (open != null && open.takePart(actions)) {
            open.endPart();
        }
    }

    /** Returns null when quotad has no say. */
    private Charge charge(Region region, List<Action> actions) throws RpcThrottlingException {
        Charge open = Charge.current();
        if (open != null) {
            // Anything but a batch's next part is a coprocessor's work within an admitted request.
            return open.takePart(actions) ? open : null;
        }
        // The server's own work has no call.
        RpcCall call = RpcServer.getCurrentCall().orElse(null);
        Scope scope = scopeOf(region);
        if (call == null || scope == null) {
            return null;
        }
        Object request = call.getParam();
        if (request instanceof ScanRequest) {
            return chargeScan(scope, call, (ScanRequest) request);
        }
        Work work = workOf(request, region, actions);
        return work.isEmpty() ? null : Charge.open(scope, call, work);
    }

    private static Scope scopeOf(Region region) {
        RegionCoprocessorHost host = ((HRegion) region).getCoprocessorHost();
        QuotaCoprocessor ours = host == null ? null : host.findCoprocessor(QuotaCoprocessor.class);
        return ours == null ? null : ours.scope();
    }

    private Charge chargeScan(Scope scope, RpcCall call, ScanRequest request)
            throws RpcThrottlingException {
        // A call that only renews or closes a scanner reads nothing, and refusing it does harm.
        boolean fetches = !request.getRenew()
            && (!request.getCloseScanner() || request.getNumberOfRows() > 0);
        if (!fetches && request.hasScannerId()) {
            return null;
        }
        Charge charge = Charge.open(scope, call, Work.scan());
        // HBase forgets the quota when a scanner cannot be opened. When it can, HBase closes the
        // quota and replaces this callback with its own.
        call.setCallBack(() -> Guard.run(charge::end));
        if (!charge.isAllowed() && request.hasScannerId()) {
            keepScanner(request.getScannerId());
        }
        return charge;
    }

    /** Time spent waiting for quota must not expire a scanner, or it too would be reopened. */
    private void keepScanner(long id) {
        try {
            server.getLeaseManager().renewLease(Long.toString(id));
        } catch (IOException notHeld) {
            // HBase 2.5 takes the lease out during a call, and renews it by putting it back.
        }
    }

    private Work workOf(Object request, Region region, List<Action> actions) {
        Work work = new Work();
        if (request instanceof GetRequest) {
            work.addGet();
        } else if (request instanceof MutateRequest) {
            MutateRequest mutate = (MutateRequest) request;
            work.addMutation(mutate.getMutation(), mutate.hasCondition());
        } else if (request instanceof MultiRequest) {
            addBatch(work, (MultiRequest) request, region, actions);
        }
        return work;
    }

    /**
     * HBase asks for each region of a batch in turn. Were each decided alone, a large batch would
     * pass one region at each retry. So the first also decides for those of its table that follow.
     */
    @SuppressWarnings("deprecation") // Old clients put the condition on the whole request.
    private void addBatch(Work work, MultiRequest request, Region region, List<Action> actions) {
        boolean reached = false;
        for (RegionAction part : request.getRegionActionList()) {
            boolean first = !reached && part.getActionList() == actions;
            reached |= first;
            Region next = first ? region : reached ? online(part) : null;
            if (next == null) {
                continue;
            }
            if (!next.getRegionInfo().getTable().equals(region.getRegionInfo().getTable())) {
                return;
            }
            work.addActions(part.getActionList(), part.hasCondition() || request.hasCondition());
            if (!first) {
                work.laterParts.add(part.getActionList());
            }
        }
    }

    /** Returns null for a region that has moved, for which HBase will not ask. */
    private Region online(RegionAction part) {
        try {
            return server.getRSRpcServices().getRegion(part.getRegion());
        } catch (IOException notServed) {
            return null;
        }
    }
}
