import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/**
 * Runs records through the real transform classes. Each input line is a trial,
 * {topic, config, key, value, headers, schemas}; each output line lists the
 * leaves that came out, as [path, value], or says why none did.
 */
public class TransformOracle {
  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      Map<String, Object> result;
      try {
        result = run(json.readTree(line));
      } catch (RuntimeException e) {
        result = Map.of("error", e.toString());
      }
      System.out.write(json.writeValueAsBytes(result));
      System.out.println();
    }
  }

  @SuppressWarnings("unchecked")
  static Map<String, Object> run(JsonNode trial) throws Exception {
    boolean schemas = trial.get("schemas").asBoolean();
    Schema key = schemas ? schemaOf(trial.get("key"), "Key") : null;
    Schema value = schemas ? schemaOf(trial.get("value"), trial.get("name").asText()) : null;
    SinkRecord record = new SinkRecord(trial.get("topic").asText(), 1, key, valueOf(trial.get("key"), key),
        value, valueOf(trial.get("value"), value), 2L, 3L, TimestampType.CREATE_TIME);
    for (JsonNode header : trial.path("headers")) record.headers().addString(header.asText(), "old");

    JsonNode config = trial.get("config");
    for (String alias : config.get("transforms").asText().split(",")) {
      Map<String, String> own = below(config, "transforms." + alias + ".");
      Transformation<SinkRecord> transform = (Transformation<SinkRecord>) create(own);
      transform.configure(own);
      if (own.containsKey("predicate")) {
        Map<String, String> settings = below(config, "predicates." + own.get("predicate") + ".");
        Predicate<SinkRecord> predicate = (Predicate<SinkRecord>) create(settings);
        predicate.configure(settings);
        if (predicate.test(record) == Boolean.parseBoolean(own.get("negate"))) continue;
      }
      record = transform.apply(record);
      if (record == null) return Map.of("dropped", true);
      leavesOf(record);
    }
    return Map.of("topic", record.topic(), "leaves", leavesOf(record));
  }

  static Object create(Map<String, String> settings) throws Exception {
    return Class.forName(settings.get("type")).getConstructor().newInstance();
  }

  static Map<String, String> below(JsonNode config, String prefix) {
    Map<String, String> settings = new HashMap<>();
    for (var entry : config.properties()) {
      if (entry.getKey().startsWith(prefix)) settings.put(entry.getKey().substring(prefix.length()), entry.getValue().asText());
    }
    return settings;
  }

  static Schema schemaOf(JsonNode node, String name) {
    if (node.isArray()) return SchemaBuilder.array(schemaOf(node.get(0), null)).build();
    if (!node.isObject()) return node.isTextual() ? Schema.STRING_SCHEMA : Schema.INT64_SCHEMA;
    SchemaBuilder struct = SchemaBuilder.struct().name(name);
    for (var entry : node.properties()) struct.field(entry.getKey(), schemaOf(entry.getValue(), null));
    return struct.build();
  }

  static Object valueOf(JsonNode node, Schema schema) {
    if (node.isArray()) return List.of(valueOf(node.get(0), schema == null ? null : schema.valueSchema()));
    if (node.isTextual()) return node.asText();
    if (!node.isObject()) return node.asLong();
    Map<String, Object> map = new LinkedHashMap<>();
    for (var entry : node.properties()) {
      map.put(entry.getKey(), valueOf(entry.getValue(), schema == null ? null : schema.field(entry.getKey()).schema()));
    }
    if (schema == null) return map;
    Struct struct = new Struct(schema);
    map.forEach(struct::put);
    return struct;
  }

  static List<List<String>> leavesOf(SinkRecord record) {
    List<List<String>> leaves = new ArrayList<>();
    collect("", record.value(), leaves);
    collect("key", record.key(), leaves);
    for (Header header : record.headers()) collect(child("header", header.key()), header.value(), leaves);
    return leaves;
  }

  static String child(String path, Object name) {
    return path + "/" + name.toString().replace("~", "~0").replace("/", "~1");
  }

  static void collect(String path, Object value, List<List<String>> leaves) {
    int before = leaves.size();
    if (value == null) {
      return;
    } else if (value instanceof Struct struct) {
      for (Field field : struct.schema().fields()) collect(child(path, field.name()), struct.get(field), leaves);
    } else if (value instanceof Map<?, ?> map) {
      map.forEach((name, inner) -> collect(child(path, name), inner, leaves));
    } else if (value instanceof List<?> list) {
      for (Object item : list) collect(path + "/*", item, leaves);
    } else {
      leaves.add(List.of(path, value instanceof java.util.Date date ? "" + date.getTime() : value.toString()));
    }
    if (leaves.size() == before) throw new IllegalStateException("an empty container has no leaves to compare");
  }
}
