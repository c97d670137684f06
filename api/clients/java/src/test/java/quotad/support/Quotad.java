package quotad.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import quotad.client.Options;

/** A real quotad on loopback, with a database of its own. */
public final class Quotad implements AutoCloseable {
    public static final Path CHECKOUT = Path.of("../../..").toAbsolutePath().normalize();

    private static final HttpClient HTTP =
        HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String READY = "listening on ";
    private static String binary = System.getenv("QUOTAD");

    private final List<String> command = new ArrayList<>();
    private final Path data = Files.createTempDirectory(Path.of("target"), "quotad");
    private volatile Process process;
    private String url;

    public Quotad(String... flags) throws Exception {
        command.addAll(List.of(binary(), "--data", data.toString(), "--threads", "1"));
        command.addAll(List.of(flags));
        start();
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    /** Buckets never refill, so counts are exact however slow the machine is. */
    public static Quotad withStoppedClock() throws Exception {
        return new Quotad("--manual-clock", "2030-01-01T00:00:00Z");
    }

    private static synchronized String binary() throws Exception {
        if (binary == null || binary.isEmpty()) {
            String build = CHECKOUT.resolve(".build/java").toString();
            run("cmake", "-S", CHECKOUT.toString(), "-B", build, "-DBUILD_TESTING=OFF");
            run("cmake", "--build", build, "--target", "quotad", "--parallel", "2");
            binary = build + "/quotad";
        }
        return binary;
    }

    public static void run(String... command) throws Exception {
        Process child = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(0, child.waitFor(), String.join(" ", command) + "\n" + output);
    }

    /** Starts it, on its old port if it ran before. */
    public void start() throws IOException {
        List<String> full = new ArrayList<>(command);
        full.addAll(List.of("--listen", "127.0.0.1:" + (url == null ? 0 : port())));
        Path log = data.resolve("log");
        process = new ProcessBuilder(full).redirectError(log.toFile()).start();
        String line = new BufferedReader(
            new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8)).readLine();
        assertTrue(line != null && line.startsWith(READY), Files.readString(log));
        url = line.substring(READY.length());
    }

    public void signal(String name) throws Exception {
        run("sh", "-c", "kill -" + name + " " + process.pid());
    }

    /** As kill -9 does. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    public String url() {
        return url;
    }

    private int port() {
        return URI.create(url).getPort();
    }

    /** With a timeout that a busy machine does not trip. */
    public Options options() {
        return new Options(url).timeout(Duration.ofSeconds(10));
    }

    /** Returns the body of a reply that must be a success. */
    public String send(String method, String path, String body) throws Exception {
        HttpResponse<String> reply = HTTP.send(
            HttpRequest.newBuilder(URI.create(url + path))
                .method(method, HttpRequest.BodyPublishers.ofString(body)).build(),
            HttpResponse.BodyHandlers.ofString());
        assertEquals(2, reply.statusCode() / 100, reply.body());
        return reply.body();
    }

    /** Like {@link #send}, with ' for " in the body. */
    public JsonObject json(String method, String path, String body) throws Exception {
        return JsonParser.parseString(send(method, path, body.replace('\'', '"')))
            .getAsJsonObject();
    }

    public void limit(String subject, String limits) throws Exception {
        json("PUT", "/v1/quotas/" + subject, "{'limits':{" + limits + "}}");
    }

    /** How many checks it has refused. */
    public long refusals() throws Exception {
        return sumOf("quotad_refusals_total");
    }

    /** How many checks it has admitted. */
    public long admissions() throws Exception {
        return sumOf("quotad_checks_total{outcome=\"allowed\"");
    }

    private long sumOf(String series) throws Exception {
        return send("GET", "/metrics", "").lines()
            .filter(line -> line.startsWith(series))
            .mapToLong(line -> Long.parseLong(line.substring(line.lastIndexOf(' ') + 1))).sum();
    }

    /** How much is gone from the user's only bucket of that type. */
    public long used(String user, String type) throws Exception {
        String query = "?reads=1&writes=1&atomic=true&background=true&user=" + user;
        for (JsonElement item : json("GET", "/v1/explain" + query, "").getAsJsonArray("limits")) {
            JsonObject limit = item.getAsJsonObject();
            if (type.equals(limit.get("type").getAsString())) {
                return limit.get("burst").getAsLong() - limit.get("remaining").getAsLong();
            }
        }
        throw new AssertionError(user + " has no limit on " + type);
    }
}
