import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Scanner;
import org.apache.kafka.connect.data.ConnectSchema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;

/** Passes each line of its input through Connect's JsonConverter, and back to JSON. */
public class ReadEnvelopes {
  public static void main(String[] args) {
    JsonConverter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", "true"), false);
    for (Scanner lines = new Scanner(System.in, StandardCharsets.UTF_8); lines.hasNextLine(); ) {
      SchemaAndValue record = converter.toConnectData("topic", lines.nextLine().getBytes(StandardCharsets.UTF_8));
      ConnectSchema.validateValue(record.schema(), record.value());
      System.out.writeBytes(converter.fromConnectData("topic", record.schema(), record.value()));
      System.out.println();
    }
  }
}
