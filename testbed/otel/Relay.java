import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** A plain service that knows nothing of tracing. Arguments: brokers, group, input topic, output topic. */
public class Relay {
  public static void main(String[] args) throws Exception {
    Map<String, Object> reading =
        Map.of("bootstrap.servers", args[0], "group.id", args[1], "auto.offset.reset", "earliest", "enable.auto.commit", false);
    Map<String, Object> writing = Map.of("bootstrap.servers", args[0]);
    try (var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer());
        var producer = new KafkaProducer<>(writing, new StringSerializer(), new StringSerializer())) {
      consumer.subscribe(List.of(args[2]));
      while (true) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          producer.send(new ProducerRecord<>(args[3], record.value())).get();
          consumer.commitSync();
          System.out.println("relayed " + record.value());
        }
      }
    }
  }
}
