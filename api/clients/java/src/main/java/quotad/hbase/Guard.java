package quotad.hbase;

import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.hbase.quotas.RpcThrottlingException;

/** Keeps our faults from HBase, where they would fail a request or abort the region server. */
final class Guard {
    /** Code of ours that may refuse a request. */
    interface Decision {
        void run() throws RpcThrottlingException;
    }

    private static final AtomicLong FAULTS = new AtomicLong();

    private Guard() {
    }

    /** Lets nothing out but a refusal. */
    static void decide(Decision decision) throws RpcThrottlingException {
        try {
            decision.run();
        } catch (RpcThrottlingException refusal) {
            throw refusal;
        } catch (Throwable fault) {
            log(fault);
        }
    }

    /** Lets nothing out. */
    static void run(Runnable step) {
        try {
            step.run();
        } catch (Throwable fault) {
            log(fault);
        }
    }

    private static void log(Throwable fault) {
        long faults = FAULTS.incrementAndGet();
        if (Long.bitCount(faults) == 1) {
            QuotaCoprocessor.LOG.log(Level.ERROR,
                "fault " + faults + " in quotad's coprocessor; the request goes on", fault);
        }
    }
}
