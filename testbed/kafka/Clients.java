import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/**
 * Runs Kafka's Java clients side by side, until it is killed.
 *
 * <p>Arguments: the brokers, a folder for state, then any number of KIND:ID:TOPIC[:TOPIC].
 */
public class Clients {
  static String brokers;
  static String stateFolder;

  public static void main(String[] args) {
    brokers = args[0];
    stateFolder = args[1];
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    for (String client : Arrays.copyOfRange(args, 2, args.length)) {
      String[] part = client.split(":");
      new Thread(() -> {
        switch (part[0]) {
          case "classic", "consumer" -> consumeSome(part[0], part[1], part[2]);
          case "share" -> share(part[1], part[2]);
          case "transactional" -> transact(part[1], part[2], Long.MAX_VALUE);
          case "once" -> transact(part[1], part[2], 1);
          case "streams-classic", "streams-streams" -> count(part[0].substring(8), part[1], part[2], part[3]);
          default -> throw new IllegalArgumentException(client);
        }
      }).start();
    }
  }

  static Map<String, Object> config(Object... pairs) {
    Map<String, Object> config = new HashMap<>(Map.of("bootstrap.servers", brokers));
    for (int i = 0; i < pairs.length; i += 2) config.put((String) pairs[i], pairs[i + 1]);
    return config;
  }

  /** Commits a few records of each partition, and then stays a member that lags. */
  static void consumeSome(String protocol, String group, String topic) {
    var consumer = new KafkaConsumer<>(
        config("group.id", group, "group.protocol", protocol, "auto.offset.reset", "earliest",
            "enable.auto.commit", false, "max.poll.records", 3 + group.length()),
        new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of(topic));
    while (true) {
      var records = consumer.poll(Duration.ofMillis(200));
      if (records.isEmpty()) continue;
      consumer.commitSync();
      consumer.pause(records.partitions());
      if (consumer.paused().size() == consumer.partitionsFor(topic).size()) System.out.println(group + " rests");
    }
  }

  static void share(String group, String topic) {
    var consumer = new KafkaShareConsumer<>(config("group.id", group), new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of(topic));
    while (true) consumer.poll(Duration.ofSeconds(1));
  }

  static void transact(String id, String topic, long transactions) {
    try (var producer = new KafkaProducer<>(config("transactional.id", id), new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      for (long i = 0; i < transactions; i++) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(topic, "key" + i % 7, "value" + i % 3));
        producer.commitTransaction();
        Thread.sleep(20);
      }
      System.out.println(id + " is done");
    } catch (InterruptedException stop) {
      Thread.currentThread().interrupt();
    }
  }

  /** Counts by value, which takes a repartition topic and a changelog. */
  static void count(String protocol, String application, String from, String to) {
    var builder = new StreamsBuilder();
    builder.stream(from, Consumed.with(Serdes.String(), Serdes.String()))
        .groupBy((key, value) -> value, Grouped.with(Serdes.String(), Serdes.String()))
        .count()
        .toStream()
        .to(to, Produced.with(Serdes.String(), Serdes.Long()));
    var config = config("application.id", application, "group.protocol", protocol, "state.dir", stateFolder,
        "processing.guarantee", "exactly_once_v2", "commit.interval.ms", 500, "default.dsl.store", "in_memory");
    new KafkaStreams(builder.build(), new StreamsConfig(config)).start();
  }
}
