import com.google.gson.Gson;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Transaction;
import redis.clients.jedis.commands.ProtocolCommand;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.SafeEncoder;

/** Puts the common tour to the URL in the first argument with Jedis, and prints the replies. */
public class Client {
  public static void main(String[] arguments) {
    ProtocolCommand check = () -> SafeEncoder.encode("QUOTA.CHECK");
    List<Object> replies = new ArrayList<>();
    try (Jedis client = new Jedis(URI.create(arguments[0]))) {
      replies.add(client.sendCommand(check, "java", "reads", "1"));
      try {
        client.get("java");
      } catch (JedisDataException error) {
        replies.add(error.getMessage());
      }
      Pipeline pipeline = client.pipelined();
      pipeline.sendCommand(check, "java");
      replies.addAll(pipeline.syncAndReturnAll());
      Transaction transaction = client.multi();
      transaction.sendCommand(check, "java");
      replies.addAll(transaction.exec());
    }
    System.out.println(new Gson().toJson(SafeEncoder.encodeObject(replies)));
  }
}
