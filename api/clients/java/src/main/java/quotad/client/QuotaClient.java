package quotad.client;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;

/**
 * Asks quotad whether work may go ahead. Thread-safe: a process needs one. No fault of quotad or of
 * the network makes a method throw.
 */
public final class QuotaClient implements AutoCloseable {
    private static final long SWEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long CLOSE_WAIT_MS = 2000;
    /** Settles, charges, renewals, and the return of what those bought. */
    private static final long CALLS_TO_CLOSE = 4;

    private final Options options;
    private final Counters counters = new Counters();
    private final Transport transport;
    private final Outbox outbox;
    private final Answer unavailable;
    private final ConcurrentMap<Key, Account> accounts = new ConcurrentHashMap<>();
    private final Thread sender = new Thread(this::sendUntilClosed, "quotad-client");
    private volatile boolean closed;

    /** Connects, for two seconds past the timeout at most. quotad need not be running yet. */
    public QuotaClient(Options given) {
        options = new Options(given);
        transport = new Transport(options, counters);
        outbox = new Outbox(transport, counters);
        unavailable = Answer.local(options.failOpen, Answer.UNAVAILABLE, Breaker.OPEN_MS);
        transport.connect();
        sender.setDaemon(true);
        sender.start();
    }

    /** Asks for one operation whose size is not known yet. */
    public Permit acquire(Key key) {
        return acquire(key, work(key.kind(), 1, Usage.UNKNOWN));
    }

    /**
     * Asks for operations of a known total size: bytes written if the key's kind writes, else bytes
     * read. Like the other form, it sits out any delay that a queueing limit asks for.
     */
    public Permit acquire(Key key, long operations, long bytes) {
        if (operations < 1 || bytes < 0) {
            throw new IllegalArgumentException("ask for 1 operation or more, of 0 bytes or more");
        }
        return acquire(key, work(key.kind(), operations, bytes));
    }

    /** Asks for operations whose size is not known yet, all or nothing. */
    public Permit acquire(Key key, long operations) {
        if (operations < 1) {
            throw new IllegalArgumentException("ask for 1 operation or more");
        }
        return acquire(key, work(key.kind(), operations, Usage.UNKNOWN));
    }

    /**
     * Asks for a batch of both reads and writes, all or nothing. The key's kind only says whether
     * it is atomic. It always costs a call, and it is settled as one operation.
     */
    public Permit acquireMixed(Key key, long reads, long writes) {
        if (reads < 1 || writes < 1) {
            throw new IllegalArgumentException("a mixed batch has both reads and writes");
        }
        requireOpen();
        // Batches come in too many shapes for each to have an account that is kept.
        Account account =
            new Account(key.mixing(reads, writes), outbox, options, false, System.nanoTime());
        return ask(account, new Usage(1, Usage.UNKNOWN, Usage.UNKNOWN, 0), List.of());
    }

    /** Asks for one call of a scan that can stop early, at {@link Permit#readAvailable}. */
    public Permit acquireScan(Key key) {
        if (key.kind().writes()) {
            throw new IllegalArgumentException("a scan's key must be of a kind that only reads");
        }
        long now = System.nanoTime();
        Account account = account(key, now);
        Usage work = account.scanCall();
        Permit permit = account.decideScan(work, now);
        return permit != null ? permit : ask(account, work, ReadRoom.peeks(key));
    }

    /** Charges work that could not be refused. It never waits, and may leave debt. */
    public void record(Key key, Usage done) {
        long now = System.nanoTime();
        account(key, now).record(done, now);
    }

    /** Reports a backend's strain. The source may be null. Returns whether quotad took it. */
    public boolean signal(String name, String source, long value) {
        JsonObject reading = new JsonObject();
        reading.addProperty("value", value);
        return signal(name, source, reading);
    }

    /** Reports how far the slowest follower is behind, as {@link #signal} does. */
    public boolean signalLag(String name, String source, long leaderIndex, long... followers) {
        JsonArray indexes = new JsonArray();
        Arrays.stream(followers).forEach(indexes::add);
        JsonObject reading = new JsonObject();
        reading.addProperty("leader_index", leaderIndex);
        reading.add("follower_indexes", indexes);
        return signal(name, source, reading);
    }

    public long count(Counter counter) {
        return counters.get(counter);
    }

    /** Gives back every lease, and sends what is waiting. End all permits first. */
    @Override
    public void close() {
        closed = true;
        outbox.wake();
        try {
            sender.join(CLOSE_WAIT_MS + CALLS_TO_CLOSE * options.timeout.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean signal(String name, String source, JsonObject reading) {
        if (source != null) {
            reading.addProperty("source", source);
        }
        return transport.signal(name, reading);
    }

    private static Usage work(Kind kind, long operations, long bytes) {
        if (!kind.writes()) {
            return new Usage(operations, bytes, 0, 0);
        }
        return new Usage(operations, kind == Kind.ATOMIC ? Usage.UNKNOWN : 0, bytes, 0);
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the client is closed");
        }
    }

    private Account account(Key key, long nowNanos) {
        requireOpen();
        Account account = accounts.get(key);
        if (account != null) {
            return account;
        }
        if (accounts.size() >= options.maxKeys) {
            counters.add(Counter.UNTRACKED, 1);
            return new Account(key, outbox, options, false, nowNanos);
        }
        return accounts.computeIfAbsent(key, k -> new Account(k, outbox, options, true, nowNanos));
    }

    private Permit acquire(Key key, Usage work) {
        long now = System.nanoTime();
        Account account = account(key, now);
        Permit permit = account.decide(work, now);
        return permit != null ? permit : ask(account, work, List.of());
    }

    private Permit ask(Account account, Usage work, List<JsonObject> peeks) {
        long askedNanos = System.nanoTime();
        List<Answer> answers = checkAfterDebt(account, work, peeks);
        Answer answer = answers.get(0);
        if (answer == null) {
            counters.add(Counter.UNAVAILABLE, 1);
            return unavailable.allowed ? Permit.allow(unavailable, work, null)
                : Permit.refuse(unavailable, unavailable.retryAfterMs);
        }
        account.answered(answer, work, askedNanos);
        ReadRoom room = ReadRoom.of(answers.subList(1, answers.size()));
        if (!peeks.isEmpty()) {
            account.measured(room);
        }
        if (!answer.allowed) {
            return Permit.refuse(answer, answer.retryAfterMs);
        }
        sitOut(answer.delayMs);
        long startNanos = askedNanos + TimeUnit.MILLISECONDS.toNanos(answer.delayMs);
        return Permit.allow(answer, work.orElse(answer.chargedReadBytes, answer.chargedWriteBytes),
            (charged, actual, timedOut) ->
                settle(account, answer, startNanos, charged, actual, timedOut)).within(room);
    }

    /** Returns the answer to the work, and then those to the peeks. */
    private List<Answer> checkAfterDebt(Account account, Usage work, List<JsonObject> peeks) {
        List<JsonObject> checks = new ArrayList<>();
        checks.add(account.heldCheck(work));
        checks.addAll(peeks);
        JsonObject debt = account.takeDebt();
        if (debt == null) {
            return transport.check(checks);
        }
        checks.add(0, debt);
        List<Answer> answers = transport.check(checks);
        counters.add(Counter.DROPPED_REPORTS, answers.get(0) == null ? 1 : 0);
        return answers.subList(1, answers.size());
    }

    private void settle(Account account, Answer answer, long startNanos, Usage charged,
            Usage actual, boolean timedOut) {
        boolean littleLeft = account.finished(charged, actual);
        boolean regional = account.key.hasRegion();
        if (answer.ticket == null || !regional && account.hasLapsed(startNanos)) {
            account.owe(actual.beyond(charged));
            return;
        }
        JsonObject settle = actual.toSettle(account.key, answer.ticket);
        if (timedOut) {
            settle.addProperty("timed_out", true);
        }
        // The caller's next check must find the slot free, the region's state, and any debt.
        if (answer.holdsSlot() || regional || littleLeft && !actual.within(charged)) {
            transport.settle(List.of(settle));
        } else {
            outbox.settle(settle, false);
        }
    }

    private static void sitOut(long delayMs) {
        try {
            TimeUnit.MILLISECONDS.sleep(delayMs);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void sendUntilClosed() {
        long sweepNanos = System.nanoTime();
        boolean closing = false;
        while (!closing) {
            try {
                outbox.await(sweepNanos - System.nanoTime());
                closing = closed;
                if (closing || System.nanoTime() - sweepNanos >= 0) {
                    sweep(closing);
                    sweepNanos = System.nanoTime() + SWEEP_NANOS;
                }
                outbox.send();
            } catch (InterruptedException | RuntimeException | Error e) {
                // Without this thread, every busy key would wait out a timeout for its lease.
                transport.warn("the sender goes on after " + e);
            }
        }
        // A lease that was granted in the last round goes straight back.
        outbox.send();
    }

    private void sweep(boolean closing) {
        long now = System.nanoTime();
        accounts.values().removeIf(account -> account.sweep(closing, now));
    }
}
