package connect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/uid"
)

var jdbcSink = connector{
	name:      "JDBC sink",
	classes:   "io.confluent.connect.jdbc.JdbcSinkConnector io.aiven.connect.jdbc.JdbcSinkConnector",
	addresses: "connection.url",
	keys:      "table.name.format pk.mode pk.fields fields.whitelist quote.sql.identifiers",
	sink:      writeJDBC,
	naming:    "`table.name.format`, split at its dots",
}

func writeJDBC(j *job, r record) {
	db, fold := j.database(), unchanged
	if j.lower("quote.sql.identifiers") == "never" {
		fold = unquoted(db)
	}
	keys := j.keyColumns(&r, j.lower("pk.mode"), j.list("pk.fields"))
	if wanted := j.list("fields.whitelist"); wanted != nil {
		r.keepOnly(valueSide, append(wanted, keys...))
	}
	if slices.ContainsFunc(r.get(valueSide), func(f field) bool {
		_, names := uid.Segments(f.path)
		return len(names) > 1 && names[1] != "*"
	}) {
		j.warn("connector.class", "records of %s hold structs, which this sink refuses; flatten or unwrap them", starred(r.topic))
	}
	parts := strings.Split(fold(strings.ReplaceAll(cmp.Or(j.name("table.name.format"), "${topic}"), "${topic}", r.topic)), ".")
	if len(parts) == 2 && (db.Scheme == "sqlserver" || db.Scheme == "sybase") {
		db.Name, parts = parts[0], parts[1:]
	}
	j.writeRow(db.Table(parts...), r, fold)
}
