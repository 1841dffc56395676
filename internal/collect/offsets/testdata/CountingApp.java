import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/** A Streams group of KIP-1071 with a repartition topic. Arguments: brokers, state folder. */
public class CountingApp {
  public static void main(String[] args) {
    Properties config = new Properties();
    config.put("bootstrap.servers", args[0]);
    config.put("state.dir", args[1]);
    config.put("application.id", "counting");
    config.put("group.protocol", "streams");
    config.put("commit.interval.ms", "200");
    config.put("default.key.serde", Serdes.StringSerde.class);
    config.put("default.value.serde", Serdes.StringSerde.class);
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream("words", Consumed.with(Serdes.String(), Serdes.String()))
        .selectKey((key, value) -> value)
        .repartition()
        .foreach((key, value) -> {});
    new KafkaStreams(builder.build(), config).start();
  }
}
