package quotad.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static quotad.support.Load.admitted;
import static quotad.support.Load.eventually;
import static quotad.support.Load.msSince;

import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Work that asks quotad for itself. */
class CheckIT extends ClientCase {
    @Test
    void refusalNamesTheRuleAndIsRememberedWithJitter() throws Exception {
        quotad.limit("users/*", "'read_number':'3/hour'");
        assertEquals(3, admitted(4, () -> allowed(client.acquire(READ))));

        long start = System.nanoTime();
        long before = calls();
        Set<Long> waits = new HashSet<>();
        for (int i = 0; i < 1000; i++) {
            Permit permit = client.acquire(READ);
            assertEquals(Optional.of("quota_exceeded"), permit.reason());
            assertEquals(Optional.of("users/*"), permit.limitSubject());
            assertEquals(Optional.of("read_number"), permit.limitType());
            assertEquals(1_200_000, permit.retryAfterMs(), 1002);
            waits.add(permit.retryAfterMs());
        }
        assertTrue(calls() - before <= 2 + msSince(start) / 400);
        assertTrue(waits.size() > 100);
    }

    @Test
    void scanLearnsWhatItsTightestSizeLimitHasLeft() throws Exception {
        Key scan = Key.of("alice", Kind.SCAN).table("t");
        assertEquals(Long.MAX_VALUE, readAvailable(scan));
        // The answer itself quotes the first limit, and the second is the slowest to refill.
        limit("'read_number':'3/day','read_size':'10M/day'");
        assertEquals(10 << 20, readAvailable(scan));
        quotad.limit("tables/t", "'request_capacity_unit':'500/sec'");
        assertEquals(500 << 10, readAvailable(scan), 1024);
        quotad.json("PATCH", "/v1/settings", "{'enforcement':'observe'}");
        assertEquals(Long.MAX_VALUE, readAvailable(scan));
    }

    /** Through a new client, which has neither a lease nor a usual size. */
    private long readAvailable(Key key) {
        try (QuotaClient fresh = new QuotaClient(quotad.options());
                Permit permit = fresh.acquireScan(key)) {
            assertTrue(permit.allowed());
            return permit.readAvailable();
        }
    }

    @Test
    void busyScansAreLeasedAndStillCut() throws Exception {
        limit("'read_size':'100M/hour'");
        Key scan = Key.of("alice", Kind.SCAN);
        long start = System.nanoTime();
        for (int i = 0; i < 5000; i++) {
            Permit permit = client.acquireScan(scan);
            assertEquals(98 << 20, permit.readAvailable(), 2 << 20);
            permit.settle(Usage.of(1, 100, 0, 0));
        }
        assertTrue(calls() < 250 + msSince(start) / 20, calls() + " calls");
    }

    @Test
    void mixedBatchIsChargedOnBothSidesOrOnNeither() throws Exception {
        limit("'read_number':'10/day','write_number':'10/day'");
        assertTrue(allowed(client.acquireMixed(WRITE, 2, 7)));
        assertFalse(allowed(client.acquireMixed(WRITE, 2, 4)));
        assertEquals("2 and 7", used("read_number") + " and " + used("write_number"));
        assertThrows(IllegalArgumentException.class, () -> client.acquireMixed(WRITE, 0, 1));
        assertThrows(IllegalArgumentException.class, () -> client.acquireScan(WRITE));
        assertThrows(IllegalArgumentException.class, () -> client.acquire(WRITE, 0));
    }

    @Test
    void refusalIsNotHeldAgainstSmallerWorkOrAnotherKind() throws Exception {
        limit("'write_size':'1000B/day','write_number':'10/day'");
        assertTrue(allowed(client.acquire(WRITE, 1, 500)));
        assertFalse(allowed(client.acquire(WRITE, 1, 600)));
        assertTrue(allowed(client.acquire(WRITE, 1, 100)));
        assertFalse(allowed(client.acquire(WRITE, 9, 9)));
        assertTrue(allowed(client.acquire(WRITE, 8, 8)));
        assertFalse(allowed(client.acquire(WRITE, 1, 1)));
        assertTrue(allowed(client.acquire(READ)));
    }

    @Test
    void blockedQuotesAMinute() throws Exception {
        limit("'request_number':'0/sec'");
        Permit permit = client.acquire(READ);
        assertEquals(Optional.of("blocked"), permit.reason());
        assertEquals(60_500, permit.retryAfterMs(), 500);
    }

    @Test
    void everyNameAndFlagReachesQuotad() throws Exception {
        Key odd = Key.of("é \"/\\", Kind.READ);
        quotad.limit("users/%C3%A9%20%22%2F%5C", "'background_number':'0/sec'");
        quotad.limit("groups/g", "'request_number':'0/sec'");
        quotad.limit("tables/n:t", "'request_number':'0/sec'");
        quotad.limit("namespaces/m", "'request_number':'0/sec'");
        quotad.limit("servers/s", "'request_number':'0/sec'");
        limit("'atomic_request_number':'0/sec'");
        assertTrue(allowed(client.acquire(odd)));
        assertTrue(allowed(client.acquire(READ)));
        for (Key key : new Key[] {odd.background(), READ.group("g"), READ.table("n:t"),
            READ.namespace("m"), READ.server("s"), Key.of("alice", Kind.ATOMIC)}) {
            assertEquals(Optional.of("blocked"), client.acquire(key).reason());
        }
    }

    @Test
    void overrunIsDebtBeforeTheNextCheck() throws Exception {
        limit("'read_size':'1K/sec'");
        client.acquire(READ).settle(Usage.of(1, 10 * 1024, 0, 0));
        assertTrue(client.acquire(READ).retryAfterMs() > 9000);
    }

    @Test
    void overrunIsChargedAfterTheTicketHasLapsed() throws Exception {
        limit("'read_size':'1K/day'");
        try (QuotaClient hasty =
                new QuotaClient(quotad.options().permitTtl(Duration.ofSeconds(1)))) {
            Permit permit = hasty.acquire(READ);
            advance(1000);
            Thread.sleep(1000);
            permit.settle(Usage.of(1, 700, 0, 0));
        }
        assertEquals(700, used("read_size"));
    }

    @Test
    void recordedWorkIsChargedBeforeTheNextCheck() throws Exception {
        limit("'write_number':'10/day'");
        client.record(WRITE, Usage.of(25, 0, 0, 0));
        eventually(25L, () -> used("write_number"));
        assertFalse(allowed(client.acquire(WRITE)));
    }

    @Test
    void shortOperationsAddUpToHandlerTime() throws Exception {
        limit("'request_handler_usage_ms':'200ms/day'");
        for (int i = 0; i < 400; i++) {
            client.acquire(READ).settle(Usage.of(1, 0, 0, 250_000));
        }
        client.close();
        assertEquals(100, used("request_handler_usage_ms"), 50);
    }

    @Test
    void settlesTravelInArrays() throws Exception {
        limit("'write_size':'1M/day'");
        long start = System.nanoTime();
        for (int i = 0; i < 300; i++) {
            client.acquire(WRITE.table("t" + i), 1, 100).settle(Usage.of(1, 0, 10, 0));
        }
        client.close();
        assertEquals(3000, used("write_size"));
        assertTrue(calls() <= 300 + 5 + msSince(start) / 100);
    }

    @Test
    void queueDelayIsSatOut() throws Exception {
        limit("'request_number':{'amount':5,'per':'sec','burst':1,'queue_ms':250}");
        assertTrue(allowed(client.acquire(READ)));
        long start = System.nanoTime();
        assertTrue(allowed(client.acquire(READ)));
        assertTrue(msSince(start) >= 200);
        assertFalse(allowed(client.acquire(READ)));
    }

    @Test
    void signalsReduceALimit() throws Exception {
        limit("'request_number':{'amount':9,'per':'sec',"
            + "'reduce':{'signal':'a lag','at':9,'to':1}}");
        assertTrue(client.signalLag("a lag", "rs1", 100, 99, 80));
        assertEquals(Optional.of("a lag"), client.acquire(READ).reducedBy());
        assertFalse(allowed(client.acquire(READ)));
        assertTrue(client.signal("a lag", "rs1", 0));
        assertEquals(Optional.empty(), client.acquire(WRITE).reducedBy());
        assertFalse(client.signal("a lag", null, -1));
    }

    @Test
    void regionThatTimesOutIsQuarantined() throws Exception {
        Key stuck = READ.table("t").region("r1");
        assertEquals(50, admitted(50, () -> allowed(client.acquire(stuck))));
        client.acquire(stuck).timedOut();
        assertEquals(Optional.of("region_unavailable"), client.acquire(stuck).reason());
        assertTrue(allowed(client.acquire(stuck.region("r2"))));
    }

    @Test
    void keysPastTheCapAreStillLimitedAndIdleOnesMakeRoom() throws Exception {
        limit("'request_number':'40/day'");
        try (QuotaClient small = new QuotaClient(quotad.options().maxKeys(1))) {
            assertTrue(allowed(small.acquire(WRITE)));
            small.record(READ, Usage.of(9, 0, 0, 0));
            eventually(10L, () -> used("request_number"));
            assertEquals(30, admitted(50, () -> allowed(small.acquire(READ))));
            assertTrue(small.count(Counter.UNTRACKED) > 0);
            eventually(true, () -> {
                long untracked = small.count(Counter.UNTRACKED);
                small.acquire(READ);
                return small.count(Counter.UNTRACKED) == untracked;
            });
        }
    }

    @Test
    void invalidNamesDoNotOpenTheBreaker() throws Exception {
        limit("'request_number':'0/sec'");
        for (int i = 0; i < 10; i++) {
            assertEquals(Optional.of("unavailable"), client.acquire(READ.group("*")).reason());
        }
        assertEquals(Optional.of("blocked"), client.acquire(READ).reason());
    }

    @Test
    void misuseIsAnError() {
        assertThrows(IllegalArgumentException.class, () -> new Options("localhost:8420"));
        assertThrows(IllegalArgumentException.class, () -> quotad.options().token("a\r\nb"));
        assertThrows(IllegalArgumentException.class, () -> client.acquire(READ, 0, 0));
        assertThrows(IllegalArgumentException.class, () -> Usage.of(1, -1, 0, 0));
        client.close();
        assertThrows(IllegalStateException.class, () -> client.acquire(READ));
    }
}
