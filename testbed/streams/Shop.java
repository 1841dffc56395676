import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Materialized;

/** A small Streams app. Arguments: brokers, a state folder, the file for its description. */
public class Shop {
  public static void main(String[] args) throws Exception {
    var builder = new StreamsBuilder();
    var users = builder.<String, String>table("users");
    var rates = builder.<String, String>globalTable("rates");
    builder.<String, String>stream("orders")
        .selectKey((key, user) -> user)
        .join(users, (order, user) -> order + user)
        .leftJoin(rates, (key, order) -> key, (order, rate) -> order + rate)
        .to("enriched");
    builder.<String, String>table("carts")
        .join(users, cart -> cart, (cart, user) -> cart + user, Materialized.as("cart-users"))
        .toStream()
        .to("owned-carts");
    builder.stream(Pattern.compile("audit-.*")).to("audit");
    var topology = builder.build();
    Files.writeString(Path.of(args[2]), topology.describe().toString());

    var streams = new KafkaStreams(topology, new StreamsConfig(Map.of(
        "application.id", "shop",
        "bootstrap.servers", args[0],
        "state.dir", args[1],
        "default.dsl.store", "in_memory",
        "default.key.serde", Serdes.StringSerde.class,
        "default.value.serde", Serdes.StringSerde.class)));
    streams.setStateListener((state, before) -> System.out.println("state " + state));
    streams.start();
  }
}
