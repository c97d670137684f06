package quotad.hbase;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import org.apache.hadoop.conf.Configuration;
import quotad.client.Options;

/** Reads the coprocessor's properties from hbase-site.xml. */
final class SiteConfig {
    private interface Setter {
        void set(String value) throws IOException, GeneralSecurityException;
    }

    private SiteConfig() {
    }

    static String url(Configuration conf) {
        return conf.getTrimmed("quotad.url", "http://127.0.0.1:8420");
    }

    /** Follows HBase's own switch between the blocks that a scan reads and its result. */
    static boolean chargesBlocks(Configuration conf) {
        return !conf.getBoolean("hbase.quota.use.result.size.bytes", false);
    }

    /** Throws an IllegalArgumentException that names the property at fault. */
    static Options options(Configuration conf) {
        Options options = new Options(url(conf));
        set(conf, "quotad.token.file", v -> options.token(Files.readString(Path.of(v)).strip()));
        set(conf, "quotad.ca.file", v -> options.trust(Path.of(v)));
        set(conf, "quotad.timeout.ms", v -> options.timeout(milliseconds(v)));
        set(conf, "quotad.permit.ttl.ms", v -> options.permitTtl(milliseconds(v)));
        set(conf, "quotad.fail.open", v -> options.failOpen(flag(v)));
        set(conf, "quotad.leases", v -> options.leases(flag(v)));
        set(conf, "quotad.max.keys", v -> options.maxKeys(Integer.parseInt(v)));
        return options;
    }

    private static void set(Configuration conf, String property, Setter setter) {
        String value = conf.getTrimmed(property, "");
        try {
            if (!value.isEmpty()) {
                setter.set(value);
            }
        } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
            throw new IllegalArgumentException(property + " cannot be " + value + ": " + e, e);
        }
    }

    private static Duration milliseconds(String value) {
        return Duration.ofMillis(Long.parseLong(value));
    }

    /** Hadoop would read a misspelt flag as its default. */
    private static boolean flag(String value) {
        if (!"true".equalsIgnoreCase(value) && !"false".equalsIgnoreCase(value)) {
            throw new IllegalArgumentException("write true or false");
        }
        return Boolean.parseBoolean(value);
    }
}
