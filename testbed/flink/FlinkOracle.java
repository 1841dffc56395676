import java.io.File;
import java.util.*;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.*;
import org.apache.calcite.rel.metadata.RelColumnOrigin;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeField;
import org.apache.calcite.rex.*;
import org.apache.calcite.sql.SqlKind;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.*;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;

/**
 * Has Flink's planner plan queries, and prints a JSON line for each: the origins of every leaf of
 * the result, and on request the compiled plan.
 *
 * <p>Calcite's getColumnOrigins stops at top-level columns and knows no UNNEST, window function or
 * MATCH_RECOGNIZE. So the origins are read off the planner's tree, in which every name is already
 * a position, and Calcite's own answer is printed beside them where it has one.
 */
public class FlinkOracle {
    /** The fields of a row, the one element of a collection, or the origins of a scalar. */
    record Node(List<Node> parts, Set<String> origins) {
        Set<String> leaves() {
            Set<String> all = new TreeSet<>(origins);
            parts.forEach(part -> all.addAll(part.leaves()));
            return all;
        }
    }

    private final Map<CorrelationId, List<Node>> outerRows = new HashMap<>();
    /** Whether the tree has only operators that getColumnOrigins follows as values flow. */
    private boolean plain = true;

    public static void main(String[] args) throws Exception {
        ObjectMapper json = new ObjectMapper();
        JsonNode input = json.readTree(new File(args[0]));
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        input.get("tables").forEach(ddl -> tables.executeSql(ddl.asText()));
        for (JsonNode query : input.get("queries")) {
            Map<String, Object> answer = new TreeMap<>();
            try {
                String sql = query.get("sql").asText();
                Table table = tables.sqlQuery(sql);
                new FlinkOracle().describe(((PlannerQueryOperation) table.getQueryOperation()).getCalciteTree(), table, answer);
                if (query.get("compile").asBoolean()) {
                    answer.put("plan", compile(tables, tables.sqlQuery(sql)));
                }
            } catch (Exception | AssertionError failure) {
                answer.put("error", String.valueOf(failure));
            }
            System.out.println(json.writeValueAsString(answer));
        }
        System.exit(0);
    }

    private static String compile(TableEnvironment tables, Table table) {
        Schema.Builder schema = Schema.newBuilder();
        table.getResolvedSchema().getColumns().forEach(column -> schema.column(
                column.getName(), DataTypes.of(column.getDataType().getLogicalType().copy(true).asSerializableString())));
        tables.executeSql("DROP TABLE IF EXISTS result_sink");
        // The change log format takes updates as well as inserts.
        tables.createTable("result_sink", TableDescriptor.forConnector("kafka").schema(schema.build())
                .option("topic", "result").option("properties.bootstrap.servers", "127.0.0.1:1").option("format", "debezium-json").build());
        return table.insertInto("result_sink").compilePlan().asJsonString();
    }

    private void describe(RelNode tree, Table table, Map<String, Object> answer) {
        List<Node> row = row(tree);
        Map<String, Set<String>> leaves = new TreeMap<>();
        Map<String, Set<String>> columns = new TreeMap<>();
        for (int i = 0; i < row.size(); i++) {
            String path = "/" + table.getResolvedSchema().getColumnNames().get(i);
            collect(path, tree.getRowType().getFieldList().get(i).getType(), row.get(i), leaves);
            Set<RelColumnOrigin> origins = plain ? tree.getCluster().getMetadataQuery().getColumnOrigins(withoutWatermarks(tree), i) : null;
            if (origins != null) {
                columns.put(path, new TreeSet<>(origins.stream().map(origin -> origin.getOriginTable().getQualifiedName().get(2)
                        + "#/" + origin.getOriginTable().getRowType().getFieldNames().get(origin.getOriginColumnOrdinal())).toList()));
            }
        }
        answer.put("leaves", leaves);
        answer.put("columns", columns);
    }

    private static boolean isWatermark(RelNode rel) {
        return rel.getRelTypeName().contains("Watermark");
    }

    private static RelNode withoutWatermarks(RelNode rel) {
        List<RelNode> inputs = rel.getInputs().stream().map(FlinkOracle::withoutWatermarks).toList();
        if (isWatermark(rel)) {
            return inputs.get(0);
        }
        // In place, since a copy would check the types that a watermark changes.
        for (int i = 0; i < inputs.size(); i++) {
            rel.replaceInput(i, inputs.get(i));
        }
        return rel;
    }

    private static RelDataType element(RelDataType type) {
        return type.getValueType() != null ? type.getValueType() : type.getComponentType();
    }

    private static void collect(String path, RelDataType type, Node node, Map<String, Set<String>> into) {
        if (type.isStruct()) {
            type.getFieldList().forEach(f -> collect(path + "/" + f.getName(), f.getType(), node.parts.get(f.getIndex()), into));
        } else if (element(type) != null) {
            collect(path + "/*", element(type), node.parts.get(0), into);
        } else {
            into.put(path, node.origins);
        }
    }

    /** A value of the type whose leaves have the origins that the function gives for their paths. */
    private static Node build(RelDataType type, String path, java.util.function.Function<String, Set<String>> origins) {
        if (type.isStruct()) {
            return new Node(type.getFieldList().stream().map(f -> build(f.getType(), path + "/" + f.getName(), origins)).toList(), Set.of());
        }
        if (element(type) != null) {
            return new Node(List.of(build(element(type), path + "/*", origins)), Set.of());
        }
        return new Node(List.of(), origins.apply(path));
    }

    private static Node from(RelDataType type, List<Node> inputs) {
        return build(type, "", path -> new Node(inputs, Set.of()).leaves());
    }

    private static Node merge(List<Node> nodes) {
        List<Node> parts = new ArrayList<>();
        for (int i = 0; i < nodes.get(0).parts.size(); i++) {
            int at = i;
            parts.add(merge(nodes.stream().map(node -> node.parts.get(at)).toList()));
        }
        Set<String> origins = new TreeSet<>();
        nodes.forEach(node -> origins.addAll(node.origins));
        return new Node(parts, origins);
    }

    private List<Node> row(RelNode rel) {
        if (rel instanceof TableScan scan) {
            return build(scan.getRowType(), scan.getTable().getQualifiedName().get(2) + "#", Set::of).parts;
        }
        if (rel instanceof Values) {
            return from(rel.getRowType(), List.of()).parts;
        }
        List<Node> input = row(rel.getInput(0));
        List<Node> row = new ArrayList<>();
        List<RelDataTypeField> fields = rel.getRowType().getFieldList();
        plain &= rel instanceof Project || rel instanceof Filter || rel instanceof Join || rel instanceof Aggregate || rel instanceof Union || isWatermark(rel);
        rel.getVariablesSet().forEach(id -> outerRows.put(id, input));
        if (rel instanceof Project project) {
            project.getProjects().forEach(expression -> row.add(value(expression, input)));
        } else if (rel instanceof Join || rel instanceof Correlate) {
            row.addAll(input);
            row.addAll(row(rel.getInput(1)));
        } else if (rel instanceof Aggregate aggregate) {
            aggregate.getGroupSet().forEach(key -> row.add(input.get(key)));
            aggregate.getAggCallList().forEach(call -> row.add(from(call.getType(), call.getArgList().stream().map(input::get).toList())));
        } else if (rel instanceof Union || rel instanceof Intersect) {
            return merge(rel.getInputs().stream().map(each -> new Node(row(each), Set.<String>of())).toList()).parts;
        } else if (rel instanceof Uncollect) {
            Node element = input.get(0).parts.get(0);
            RelDataType type = rel.getInput(0).getRowType().getFieldList().get(0).getType();
            row.addAll(type.getKeyType() != null ? List.of(from(type.getKeyType(), input), element) : element(type).isStruct() ? element.parts : List.of(element));
        } else if (rel instanceof TableFunctionScan scan) {
            row.addAll(input);
            List<Node> described = new ArrayList<>();
            for (RexNode operand : ((RexCall) scan.getCall()).getOperands()) {
                if (operand.getKind() == SqlKind.DESCRIPTOR) {
                    RexNode column = ((RexCall) operand).getOperands().get(0);
                    described.add(column instanceof RexLiteral name
                            ? input.get(rel.getInput(0).getRowType().getFieldNames().indexOf(name.getValueAs(String.class))) : value(column, input));
                }
            }
            fields.subList(input.size(), fields.size()).forEach(bound -> row.add(from(bound.getType(), described)));
        } else if (rel instanceof Match match) {
            match.getPartitionKeys().forEach(key -> row.add(input.get(key)));
            fields.subList(row.size(), fields.size()).forEach(field -> row.add(value(match.getMeasures().get(field.getName()), input)));
        } else if (rel instanceof Filter || rel instanceof Sort || rel instanceof Minus || rel instanceof Snapshot || isWatermark(rel)) {
            return input;
        } else {
            throw new IllegalStateException("unknown operator " + rel.getRelTypeName());
        }
        return row;
    }

    private Node value(RexNode expression, List<Node> input) {
        if (expression instanceof RexInputRef ref) {
            return input.get(ref.getIndex());
        }
        if (expression instanceof RexCorrelVariable variable) {
            return new Node(outerRows.get(variable.id), Set.of());
        }
        if (expression instanceof RexFieldAccess access) {
            return value(access.getReferenceExpr(), input).parts.get(access.getField().getIndex());
        }
        if (!(expression instanceof RexCall call)) {
            return from(expression.getType(), List.of());
        }
        List<Node> operands = new ArrayList<>(call.getOperands().stream().map(operand -> value(operand, input)).toList());
        plain &= !(call instanceof RexOver || call instanceof RexSubQuery);
        if (call instanceof RexSubQuery query) {
            operands.add(row(query.rel).get(0));
        }
        switch (call.getKind()) {
            case ITEM:
                return operands.get(0).parts.get(0);
            case ROW:
                return new Node(operands, Set.of());
            case ARRAY_VALUE_CONSTRUCTOR:
                return new Node(List.of(merge(operands)), Set.of());
            case CAST:
                return call.getType().isStruct() || element(call.getType()) != null ? operands.get(0) : from(call.getType(), operands);
            default:
                return from(call.getType(), operands);
        }
    }
}
