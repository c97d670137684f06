package quotad.hbase;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static quotad.support.Load.eventually;
import static quotad.support.Load.sumOverThreads;
import static quotad.support.MiniCluster.FAMILY;

import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.CoprocessorDescriptorBuilder;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import quotad.support.MiniCluster;
import quotad.support.Quotad;

/** Nothing that goes wrong fails a request; ClusterCase checks that no server was aborted. */
class FaultsIT extends ClusterCase {
    /** Runs before our hook, and adds a cell that throws an Error when touched. */
    public static class Spoiler implements RegionCoprocessor, RegionObserver {
        @Override
        public Optional<RegionObserver> getRegionObserver() {
            return Optional.of(this);
        }

        @Override
        public void postBatchMutate(ObserverContext<RegionCoprocessorEnvironment> c,
                MiniBatchOperationInProgress<Mutation> batch) {
            batch.getOperation(0).getFamilyCellMap().put(COLUMN, List.of(
                (Cell) Proxy.newProxyInstance(getClass().getClassLoader(),
                    new Class<?>[] {Cell.class}, (proxy, method, arguments) -> {
                        TOUCHED.set(true);
                        throw new NoSuchMethodError("planted by a test");
                    })));
        }
    }

    /** Runs after our hook, and takes that cell away. */
    public static class Mender extends Spoiler {
        @Override
        public void postBatchMutate(ObserverContext<RegionCoprocessorEnvironment> c,
                MiniBatchOperationInProgress<Mutation> batch) {
            batch.getOperation(0).getFamilyCellMap().remove(COLUMN);
        }
    }

    private static final AtomicBoolean TOUCHED = new AtomicBoolean();
    private static final int JAVA_11_CLASS_VERSION = 55;

    @Test
    void quotadKilledAndRestartedUnderLoadFailsNoRequest() throws Exception {
        quotad.limit("users/steady", "'request_number':'1000000/sec'");
        quotad.limit("users/barred", "'request_number':'0/sec'");
        Table barred = open("barred", orders, NO_RETRIES);
        AtomicBoolean running = new AtomicBoolean(true);
        AtomicLong done = new AtomicLong();
        FutureTask<Long> load = new FutureTask<>(() -> sumOverThreads(3, () -> {
            Table table = openSteady();
            while (running.get()) {
                table.put(put("a", 10));
                table.get(get("z"));
                done.incrementAndGet();
            }
            return 0L;
        }));
        new Thread(load).start();
        try {
            awaitProgress(done, load);
            assertFalse(passes(() -> barred.get(get("a"))));
            quotad.close();
            eventually(true, () -> passes(() -> barred.get(get("a"))));
            awaitProgress(done, load);
            quotad.start();
            for (String row : List.of("a", "z")) {
                eventually(false, () -> passes(() -> barred.get(get(row))));
            }
            awaitProgress(done, load);
        } finally {
            running.set(false);
        }
        load.get();
    }

    private synchronized Table openSteady() throws Exception {
        return open("steady", orders, NO_RETRIES);
    }

    private static void awaitProgress(AtomicLong done, Future<?> load) throws Exception {
        long goal = done.get() + 300;
        eventually(true, () -> done.get() >= goal || load.isDone());
    }

    @Test
    void errorInsideAHookIsSurvived() throws Exception {
        TableName table = cluster.create(MiniCluster.describe("spoiled")
            .setCoprocessor(CoprocessorDescriptorBuilder.newBuilder(Spoiler.class.getName())
                .setPriority(0).build())
            .setCoprocessor(Mender.class.getName()));
        assertTrue(open("unlucky", table, NO_RETRIES).checkAndMutate(
            CheckAndMutate.newBuilder(Bytes.toBytes("a")).ifNotExists(FAMILY, COLUMN)
                .build(RowMutations.of(List.of(put("a", 1), put("a", 2))))).isSuccess());
        assertTrue(TOUCHED.get());
    }

    @Test
    void clientThatThrowsFailsNoRequest() throws Exception {
        try (Quotad own = new Quotad()) {
            own.limit("users/barred", "'request_number':'0/sec'");
            TableName name = createUnder(own.url(), MiniCluster.describe("broken"));
            Table table = open("barred", name, NO_RETRIES);
            assertFalse(passes(() -> table.get(get("a"))));
            cluster.servers().get(0).getRegions(name).get(0).getCoprocessorHost()
                .findCoprocessor(QuotaCoprocessor.class).scope().client.close();
            table.put(List.of(put("a", 1), put("b", 1)));
            assertFalse(table.get(get("a")).isEmpty());
            assertFalse(table.getScanner(new Scan().setLimit(1)).next().isEmpty());
        }
    }

    @Test
    void badConfigurationLeavesTheRegionOpenAndUnlimited() throws Exception {
        quotad.limit("users/barred", "'request_number':'0/sec'");
        Table table = open("barred", createUnder("nowhere", MiniCluster.describe("misconfigured")),
            NO_RETRIES);
        assertTrue(passes(() -> table.get(get("a"))));
    }

    @Test
    void tableCannotChooseItsOwnQuotad() throws Exception {
        quotad.limit("users/owner", "'request_number':'0/sec'");
        try (Quotad lenient = new Quotad()) {
            TableName name =
                cluster.create(MiniCluster.describe("owned").setValue("quotad.url", lenient.url()));
            Table table = open("owner", name, NO_RETRIES);
            assertFalse(passes(() -> table.get(get("a"))));
        }
    }

    @Test
    void requestThatHbaseRejectsFreesItsSlot() throws Exception {
        quotad.limit("users/clumsy", "'concurrency':1");
        Table table = open("clumsy", orders, NO_RETRIES);
        byte[] absent = Bytes.toBytes("absent");
        Put put = new Put(absent).addColumn(absent, COLUMN, absent);
        for (Request request : List.<Request>of(
                () -> table.put(put), () -> table.put(List.of(put, put("a", 1))),
                () -> table.incrementColumnValue(absent, absent, COLUMN, 1),
                () -> table.getScanner(new Scan().addFamily(absent)).next())) {
            assertTrue(assertThrows(IOException.class, request::send).toString()
                .contains("NoSuchColumnFamily"));
            String peek = "[{\"user\":\"clumsy\",\"mode\":\"peek\",\"server\":\""
                + cluster.servers().get(0).getServerName().getAddress() + "\"}]";
            assertEquals("[{\"allowed\":true}]", quotad.send("POST", "/v1/check", peek).strip());
        }
    }

    @ParameterizedTest
    @CsvSource({"quotad.fail.open, no", "quotad.timeout.ms, 1s", "quotad.timeout.ms, 0",
        "quotad.permit.ttl.ms, 5", "quotad.leases, 1", "quotad.max.keys, -1",
        "quotad.token.file, absent", "quotad.ca.file, pom.xml"})
    void badPropertyIsNamed(String property, String value) {
        Configuration conf = new Configuration(false);
        conf.set(property, value);
        String message = assertThrows(IllegalArgumentException.class,
            () -> SiteConfig.options(conf)).getMessage();
        assertTrue(message.startsWith(property + " cannot be " + value), message);
    }

    @Test
    void jarHoldsOnlyOurPackagesAndSuitsJava11() throws Exception {
        String path =
            QuotaCoprocessor.class.getProtectionDomain().getCodeSource().getLocation().getPath();
        try (JarFile jar = new JarFile(path)) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                if (entry.getName().endsWith(".class")) {
                    assertTrue(entry.getName().startsWith("quotad/"), entry.getName());
                    int version = jar.getInputStream(entry).readNBytes(8)[7];
                    assertTrue(version <= JAVA_11_CLASS_VERSION, entry.getName());
                }
            }
        }
    }
}
