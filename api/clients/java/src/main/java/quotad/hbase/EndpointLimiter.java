package quotad.hbase;

import com.google.protobuf.Message;
import com.google.protobuf.Service;
import org.apache.hadoop.hbase.coprocessor.EndpointObserver;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.ipc.RpcCall;
import org.apache.hadoop.hbase.ipc.RpcServer;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.CoprocessorServiceRequest;

/**
 * Admits or refuses an endpoint's call as a whole, before it starts.
 *
 * <p>Most endpoints never ask the quota manager. HBase's aggregation asks for each row, but only in
 * later releases and for some clients, and it takes a refusal as the cue to return a partial
 * result. A refusal here is retried like any other, and cannot change a result.
 */
final class EndpointLimiter implements EndpointObserver {
    /** The charge that this thread's endpoint opened, as opposed to one that it runs within. */
    private static final ThreadLocal<Charge> OPENED = new ThreadLocal<>();

    private final Scope scope;

    EndpointLimiter(Scope scope) {
        this.scope = scope;
    }

    @Override
    public Message preEndpointInvocation(ObserverContext<RegionCoprocessorEnvironment> c,
            Service service, String method, Message request) throws RpcThrottlingException {
        Guard.decide(() -> {
            RpcCall call = RpcServer.getCurrentCall().orElse(null);
            if (call != null && Charge.current() == null) {
                boolean writes =
                    service.getDescriptorForType().getName().equals("MultiRowMutationService");
                Charge charge = Charge.open(scope, call, writes ? Work.write() : Work.scan());
                charge.beginPart();
                OPENED.set(charge);
                if (call.getParam() instanceof CoprocessorServiceRequest) {
                    // No hook follows an endpoint that throws.
                    call.setCallBack(() -> Guard.run(charge::end));
                }
            }
        });
        return request;
    }

    @Override
    public void postEndpointInvocation(ObserverContext<RegionCoprocessorEnvironment> c,
            Service service, String method, Message request, Message.Builder response) {
        Guard.run(() -> {
            Charge charge = Charge.current();
            if (charge != null && charge == OPENED.get()) {
                charge.end();
            }
        });
    }
}
