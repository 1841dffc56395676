package connect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/javaregex"
	"github.com/watershed/watershed/internal/uid"
)

const (
	debeziumTopicKeys = `topic.prefix database.server.name topic.delimiter topic.naming.strategy topic.transaction transaction.topic
		topic.heartbeat.prefix heartbeat.topics.prefix schema.history.internal.kafka.topic database.history.kafka.topic
		database.include.list database.exclude.list database.whitelist database.blacklist `
	debeziumKeys = debeziumTopicKeys + `database.port database.dbname database.names database.pdb.name message.key.columns
		schema.include.list schema.exclude.list schema.whitelist schema.blacklist
		table.include.list table.exclude.list table.whitelist table.blacklist
		column.include.list column.exclude.list column.whitelist column.blacklist
		column.mask.with.*.chars column.truncate.to.*.chars field.name.adjustment.mode sanitize.field.names`
)

var (
	debeziumPostgres = debeziumRow("PostgreSQL", "postgres", "`prefix.schema.table`",
		"io.debezium.connector.postgresql.PostgresConnector PostgresCdcSource PostgresCdcSourceV2")
	debeziumMySQL = debeziumRow("MySQL and MariaDB", "mysql", "`prefix.database.table`",
		"io.debezium.connector.mysql.MySqlConnector io.debezium.connector.mariadb.MariaDbConnector MySqlCdcSource MySqlCdcSourceV2")
	debeziumSQLServer = debeziumRow("SQL Server", "sqlserver", "`prefix.database.schema.table`; in 1.x without the database",
		"io.debezium.connector.sqlserver.SqlServerConnector SqlServerCdcSource SqlServerCdcSourceV2")
	debeziumOracle = debeziumRow("Oracle", "oracle", "`prefix.schema.table`", "io.debezium.connector.oracle.OracleConnector")
)

func debeziumRow(engine, scheme, naming, classes string) connector {
	return connector{
		name: "Debezium " + engine, classes: classes, addresses: "database.hostname", keys: debeziumKeys, naming: naming,
		source: func(j *job) []record { return captureTables(j, scheme) },
	}
}

var systemSchemas = map[string][]string{
	"postgres":  {"pg_catalog", "information_schema"},
	"mysql":     {"mysql", "sys", "performance_schema", "information_schema"},
	"sqlserver": {"cdc", "sys"},
	"mongodb":   {"admin", "config", "local"},
}

// debeziumFilter reads the lists of one level, such as "table".
func (j *job) debeziumFilter(level string) filter {
	return filter{
		j.patterns(javaregex.CompileFold, level+".include.list", level+".whitelist"),
		j.patterns(javaregex.CompileFold, level+".exclude.list", level+".blacklist"),
	}
}

// debeziumTables lists what is captured in one database, or on a whole server.
func (j *job) debeziumTables(scheme, host, database, tableLevel string) []table {
	spaceLevel := "database"
	if database != "" {
		database, spaceLevel = database+".", "schema"
	}
	known := slices.DeleteFunc(j.knownTables(uid.New(scheme, host, database), database), func(t table) bool {
		return slices.Contains(systemSchemas[scheme], t.space)
	})
	tables := j.selectTables(known, j.debeziumFilter(spaceLevel), j.debeziumFilter(tableLevel))
	if key := j.key(tableLevel+".include.list", tableLevel+".whitelist"); tables == nil {
		j.warn(key, "its lists select no %s; their entries must match %s.%s", tableLevel, spaceLevel, tableLevel)
	} else if slices.ContainsFunc(tables, func(t table) bool { return isPattern(t.String()) && !t.spare }) {
		j.warn(key, "which %ss it captures is unknown; list them in %s or in the manifest", tableLevel, key)
	}
	return tables
}

func captureTables(j *job, scheme string) (records []record) {
	host := j.host("", "database.hostname")
	if port := j.name("database.port"); port != "" && port != anyText {
		host += ":" + port
	}
	host = uid.Host(scheme, host)
	databases := []string{""}
	if scheme != "mysql" {
		databases = splitList(j.needed("database.dbname", "database.names"))
	}
	if key := j.key("database.pdb.name", "database.names"); j.get(key) != "" {
		databases = splitList(j.name(key))
	}
	topicOf := j.debeziumNaming("database.server.name")
	for _, database := range databases {
		for _, t := range j.debeziumTables(scheme, host, database, "table") {
			parts := []string{t.space, t.name}
			if j.get("database.names") != "" {
				parts = []string{database, t.space, t.name}
			}
			dataset := uid.New(scheme, host, strings.TrimPrefix(database+"."+t.String(), "."))
			r := j.valueRecord(dataset, topicOf(parts...), row)
			if r.spare = t.spare; !r.spare {
				j.read(dataset)
			}
			j.keyByPrimaryKey(&r, t)
			j.selectColumns(&r, t)
			records = append(records, j.envelope(r, scheme))
		}
	}
	return records
}

// debeziumNaming also notes the topics that hold no table's rows.
func (j *job) debeziumNaming(oldPrefixKey string) func(parts ...string) string {
	prefix, delimiter := j.needed("topic.prefix", oldPrefixKey), cmp.Or(j.get("topic.delimiter"), ".")
	j.bookkeeping = []string{
		prefix, prefix + delimiter + cmp.Or(j.get("topic.transaction"), "transaction"), j.get("transaction.topic"),
		cmp.Or(j.get("topic.heartbeat.prefix", "heartbeat.topics.prefix"), "__debezium-heartbeat") + delimiter + prefix,
		j.get("schema.history.internal.kafka.topic", "database.history.kafka.topic"),
	}
	return func(parts ...string) string {
		return notInTopic.ReplaceAllString(prefix+delimiter+strings.Join(parts, delimiter), "_")
	}
}

// keyByPrimaryKey leaves the key's columns open, unless the config names them.
func (j *job) keyByPrimaryKey(r *record, t table) {
	for entry := range strings.SplitSeq(j.get("message.key.columns"), ";") {
		tables, columns, _ := strings.Cut(strings.TrimSpace(entry), ":")
		if columns == "" || !j.compile(javaregex.CompileFold, "message.key.columns", tables).matches(t.String()) {
			continue
		}
		for _, text := range splitList(columns) {
			for _, name := range r.namesMatching(j.compile(javaregex.CompileFold, "message.key.columns", text), "") {
				r.put(uid.Child(keySide, name), r.get(uid.Child(valueSide, name))...)
			}
		}
	}
	if !r.has(keySide) {
		r.add(keySide, openRow(r.inputs[0]))
	}
}

// namesMatching finds the columns that fit a pattern when qualifier is put
// before them. Of unknown columns, it finds those that the pattern spells out.
func (r *record) namesMatching(p pattern, qualifier string) (names []string) {
	for _, f := range r.get(valueSide) {
		if f.path != "" {
			names = append(names, firstName(f.path))
		}
	}
	if r.open(valueSide) {
		for _, spelling := range p.spellings() {
			names = append(names, spelling[strings.LastIndexByte(spelling, '.')+1:])
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return isPattern(name) || !p.matches(qualifier+name) })
}

func (j *job) selectColumns(r *record, t table) {
	matching := func(list patterns) (names []string) {
		for _, p := range list {
			names = append(names, r.namesMatching(p, t.String()+".")...)
		}
		return names
	}
	columns := j.debeziumFilter("column")
	spelledOut := !slices.ContainsFunc(columns.include, func(p pattern) bool { return slices.ContainsFunc(p.spellings(), isPattern) })
	if columns.include != nil && (spelledOut || !r.open(valueSide)) {
		r.keepOnly(valueSide, matching(columns.include))
	}
	for _, name := range matching(columns.exclude) {
		r.take(uid.Child(valueSide, name))
	}
	for _, key := range slices.Sorted(maps.Keys(j.config)) {
		if !strings.HasPrefix(key, "column.mask.") && !strings.HasPrefix(key, "column.truncate.") {
			continue
		}
		for _, name := range matching(j.patterns(javaregex.CompileFold, key)) {
			r.update(uid.Child(valueSide, name), func(f field) field {
				if strings.HasPrefix(key, "column.mask.with.") {
					j.use(f)
					return constant(f.path, f.typ)
				}
				return f.changedBy(key)
			})
		}
	}
	if j.lower("field.name.adjustment.mode") == "avro" || j.is("sanitize.field.names") {
		r.renameFields(valueSide, sanitize)
		r.renameFields(keySide, sanitize)
	}
}

// sourceFields are the fields of an envelope's source block: those of all
// engines, then each engine's own.
var sourceFields = map[string]string{
	"":          "version connector name ts_ms:long ts_us:long ts_ns:long snapshot db sequence",
	"postgres":  "schema table txId:long lsn:long xmin:long",
	"mysql":     "table server_id:long gtid file pos:long row:int thread:long query",
	"sqlserver": "schema table change_lsn commit_lsn event_serial_no:long",
	"oracle":    "schema table txId scn commit_scn",
	"mongodb":   "collection ord:int lsid txnNumber:long wallTime:long",
}

// envelope wraps a row in a change event.
func (j *job) envelope(r record, scheme string) record {
	columns := r.take(valueSide)
	r.add("/before", columns...)
	r.add("/after", columns...)
	for _, block := range [...][2]string{
		{"/source", sourceFields[""] + " " + sourceFields[scheme]},
		{"/transaction", "id total_order:long data_collection_order:long"},
		{"", "op ts_ms:long ts_us:long ts_ns:long"},
	} {
		for spec := range strings.FieldsSeq(block[1]) {
			name, typ, _ := strings.Cut(spec, ":")
			r.add(block[0], constant("/"+name, cmp.Or(typ, "string")))
		}
	}
	switch strategy := j.get("topic.naming.strategy"); strings.TrimPrefix(strategy, "io.debezium.schema.") {
	case "", "SchemaTopicNamingStrategy", "DefaultTopicNamingStrategy":
	default:
		j.warn("topic.naming.strategy", "%s is unknown; topics are named as by default, and the edges are opaque", strategy)
		r.opaque, j.unsure = true, true
	}
	return r
}
