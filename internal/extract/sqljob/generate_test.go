//go:build real

package sqljob_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// kind is a column's type, as far as the generator cares.
type kind int

const (
	text kind = iota
	integer
	double
	place // ROW<lat DOUBLE, tag STRING, box ROW<n INT, w DOUBLE>>
	lines // ARRAY<ROW<sku STRING, qty INT, price DOUBLE>>
	words // ARRAY<STRING>
	fees  // MAP<STRING, DOUBLE>
)

type column struct {
	sql  string
	kind kind
}

var oracleTables = []string{"t0", "t1", "t2"}

// oracleDDL gives the tables some names in common, in different positions.
func oracleDDL(table string) string {
	columns := []string{
		"id STRING", "n INT", table + "_s STRING", table + "_i INT", table + "_d DOUBLE", "`value` DOUBLE",
		"geo ROW<lat DOUBLE, tag STRING, box ROW<n INT, w DOUBLE>>", "items ARRAY<ROW<sku STRING, qty INT, price DOUBLE>>",
		"tags ARRAY<STRING>", "fees MAP<STRING, DOUBLE>", "twice AS `value` * 2 + geo.lat", "ms BIGINT", "ts AS TO_TIMESTAMP_LTZ(ms, 3)",
	}
	turn := 4 * slices.Index(oracleTables, table)
	return fmt.Sprintf("CREATE TABLE %s (%s, WATERMARK FOR ts AS ts) WITH (%s)", table,
		strings.Join(slices.Concat(columns[turn:], columns[:turn]), ", "), kafkaOptions(table))
}

func kafkaOptions(topic string) string {
	return "'connector' = 'kafka', 'topic' = '" + topic + "', 'properties.bootstrap.servers' = '127.0.0.1:1', 'scan.startup.mode' = 'earliest-offset', 'format' = 'json'"
}

// generator writes random, well-typed Flink queries.
type generator struct {
	*rand.Rand
	names    int
	features map[string]int
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func qualified(alias string, columns []column) []column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].sql = alias + "." + columns[i].sql
	}
	return columns
}

func (g *generator) base() (table string, columns []column) {
	table = pick(g, oracleTables...)
	return table, []column{
		{"id", text}, {"n", integer}, {table + "_s", text}, {table + "_i", integer}, {table + "_d", double}, {"`value`", double},
		{"twice", double}, {"geo", place}, {"items", lines}, {"tags", words}, {"fees", fees},
	}
}

// reference picks a column, or a part of one, of that kind.
func (g *generator) reference(scope []column, want kind) (string, bool) {
	parts := map[[2]kind][]string{
		{place, text}: {".tag"}, {place, integer}: {".box.n"}, {place, double}: {".lat", ".box.w"},
		{lines, text}: {"[1].sku"}, {lines, integer}: {"[2].qty"}, {lines, double}: {"[1].price"},
		{words, text}: {"[1]"}, {fees, double}: {"['vat']"}, {want, want}: {"", "", ""},
	}
	var options []string
	for _, c := range scope {
		for _, part := range parts[[2]kind{c.kind, want}] {
			options = append(options, c.sql+part)
		}
	}
	if options == nil {
		return "", false
	}
	return pick(g, options...), true
}

// fill replaces $s, $i, $d and $b by expressions of text, integer, double and boolean type.
func (g *generator) fill(template string, scope []column, depth int) string {
	parts := strings.Split(template, "$")
	for i, part := range parts[1:] {
		switch at := strings.IndexByte("sid", part[0]); {
		case at >= 0:
			parts[i+1] = g.expression(scope, kind(at), depth) + part[1:]
		case part[0] == 'b':
			parts[i+1] = g.condition(scope, depth) + part[1:]
		default:
			parts[i+1] = "$" + part
		}
	}
	return strings.Join(parts, "")
}

func (g *generator) condition(scope []column, depth int) string {
	return g.fill(pick(g, "$i > 3", "$d BETWEEN 1 AND 20", "$s LIKE 'a%'", "$s IN ('x', 'y')", "NOT ($d < 4)",
		"($i <> 7 OR $s = 'q')", "$s NOT LIKE '%z'"), scope, depth)
}

func (g *generator) expression(scope []column, want kind, depth int) string {
	if depth > 0 && g.IntN(3) > 0 {
		return g.fill(pick(g, [][]string{
			text: {"UPPER($s)", "($s || '-' || $s)", "CONCAT_WS(',', $s, $s)", "CAST($i AS STRING)", "SUBSTRING($s FROM 1 FOR $i)",
				"TRIM(LEADING 'x' FROM $s)", "CASE WHEN $b THEN $s ELSE 'none' END", "JSON_VALUE($s, '$.a')", "OVERLAY($s PLACING $s FROM 2)",
				"JSON_OBJECT(KEY 'k' VALUE $d)", "REGEXP_REPLACE($s, 'a', $s)", "IFNULL($s, 'n/a')", "CONCAT(UUID(), $s)"},
			integer: {"($i + $i)", "CHAR_LENGTH($s)", "MOD($i, 7)", "POSITION('a' IN $s)", "TRY_CAST($s AS INT)", "CASE $s WHEN 'a' THEN $i ELSE 0 END",
				"NULLIF($i, 5)", "TIMESTAMPDIFF(DAY, TO_TIMESTAMP($s), TIMESTAMP '2020-01-01 00:00:00')", "CAST(EXTRACT(YEAR FROM TO_DATE($s)) AS INT)"},
			double: {"($d * 9 / 5 + 32)", "ROUND($d - $d, 2)", "CAST($i AS DOUBLE)", "IF($b, $d, $d)", "POWER($d, $i)", "ABS(- $d)", "GREATEST($d, $d)"},
		}[want]...), scope, depth-1)
	}
	if sql, ok := g.reference(scope, want); ok {
		return sql
	}
	// Every scope has a scalar column of some kind.
	scalars := slices.DeleteFunc(slices.Clone(scope), func(c column) bool { return c.kind > double })
	return "CAST(CAST(" + pick(g, scalars...).sql + " AS STRING) AS " + []string{"STRING", "INT", "DOUBLE"}[want] + ")"
}

// items makes a select list of those kinds. Its aliases repeat the names of
// stored columns, to catch a resolver that goes by name.
func (g *generator) items(scope []column, kinds []kind) (string, []column) {
	aliases := []string{"id", "n", "`value`", "t0_s", "t1_d", "geo", "`Id`", "twice", "c1", "c2", "c3"}
	g.Shuffle(len(aliases), func(i, j int) { aliases[i], aliases[j] = aliases[j], aliases[i] })
	var list []string
	var columns []column
	for i, want := range kinds {
		sql, ok := g.reference(scope, want)
		switch {
		case want <= double:
			sql = g.expression(scope, want, 2)
		case want == place && (!ok || g.IntN(3) == 0):
			sql = g.fill("CAST(($d, $s, ($i, $d)) AS ROW<lat DOUBLE, tag STRING, box ROW<n INT, w DOUBLE>>)", scope, 0)
		case want == words && (!ok || g.IntN(3) == 0):
			sql = g.fill("ARRAY[$s, $s]", scope, 1)
		case !ok:
			continue
		}
		list, columns = append(list, sql+pick(g, " AS ", " ")+aliases[i]), append(columns, column{aliases[i], want})
	}
	return strings.Join(list, ", "), columns
}

func (g *generator) kinds(widest kind) []kind {
	kinds := []kind{kind(g.IntN(3))}
	for range 1 + g.IntN(4) {
		kinds = append(kinds, kind(g.IntN(int(widest)+1)), kind(g.IntN(3)))
	}
	return kinds[:min(len(kinds), 2+g.IntN(5))]
}

func (g *generator) table(depth int) (string, []column) {
	alias := g.name("x")
	if depth > 0 && g.IntN(2) == 0 {
		g.features["subquery"]++
		sql, columns := g.query(depth - 1)
		return "(" + sql + ") " + alias, qualified(alias, columns)
	}
	table, columns := g.base()
	return table + " AS " + alias, qualified(alias, columns)
}

func (g *generator) from(depth int) (string, []column) {
	sql, scope := g.table(depth)
	for g.IntN(3) == 0 {
		alias := g.name("u")
		collection := pick(g, lines, words, fees)
		if source, ok := g.reference(scope, collection); ok && g.IntN(2) == 0 {
			g.features["UNNEST"]++
			added := map[kind][]column{lines: {{"qty", text}, {"sku", integer}, {"p", double}}, words: {{"w", text}}, fees: {{"k", text}, {"v", double}}}[collection]
			sql, scope = sql+" CROSS JOIN UNNEST("+source+") AS "+alias+" ("+names(added)+")", append(scope, qualified(alias, added)...)
			continue
		}
		g.features["join"]++
		right, columns := g.table(depth)
		sql += pick(g, " JOIN ", " LEFT JOIN ", " RIGHT OUTER JOIN ", " FULL JOIN ") + right + " ON " + g.expression(scope, text, 0) + " = " + g.expression(columns, text, 0)
		scope = append(scope, columns...)
	}
	// A name that only one table has needs no qualifier.
	for _, c := range slices.Clone(scope) {
		_, bare, _ := strings.Cut(c.sql, ".")
		if strings.Count(sql, " JOIN ") == 0 && c.kind <= double {
			scope = append(scope, column{bare, c.kind})
		}
	}
	return sql, scope
}

func names(columns []column) string {
	var list []string
	for _, c := range columns {
		list = append(list, c.sql)
	}
	return strings.Join(list, ", ")
}

func (g *generator) plain(depth int, kinds []kind) (string, []column) {
	from, scope := g.from(depth)
	list, columns := g.items(scope, kinds)
	if g.IntN(3) == 0 {
		from += " WHERE " + g.condition(scope, 1)
	}
	return "SELECT " + list + " FROM " + from, columns
}

func (g *generator) query(depth int) (string, []column) {
	feature := pick(g, "select", "select", "select", "group", "set", "cte", "star", "window", "group window", "over", "match", "rank", "semi", "scalar", "interval join")
	g.features[feature]++
	table, stored := g.base()
	measures := func(template string, scope []column) (string, []column) {
		return g.fill(template, scope, 1), []column{{"a", text}, {"b", integer}, {"c", double}}
	}
	switch feature {
	case "group":
		from, scope := g.from(depth)
		key := g.expression(scope, text, 0)
		sql, columns := measures("SELECT @ AS a, SUM($i) FILTER (WHERE $b) + MAX($i) AS b, AVG($d) / COUNT(*) AS c FROM ", scope)
		return strings.Replace(sql, "@", key, 1) + from + " GROUP BY " + key + pick(g, "", " HAVING COUNT(*) > 1"), columns
	case "set":
		kinds := g.kinds(double)
		left, columns := g.plain(depth, kinds)
		right, _ := g.plain(depth, kinds)
		return "(" + left + ") " + pick(g, "UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT") + " (" + right + ")", columns
	case "cte":
		name := g.name("w")
		inner, columns := g.query(max(0, depth-1))
		scope := slices.Concat(qualified("l", columns), qualified("r", columns))
		list, selected := g.items(scope, g.kinds(fees))
		return fmt.Sprintf("WITH %s AS (%s) SELECT %s FROM %s l JOIN %s r ON %s = %s", name, inner, list, name, name,
			g.expression(scope[:len(columns)], text, 0), g.expression(scope[len(columns):], text, 0)), selected
	case "star":
		inner, columns := g.query(max(0, depth-1))
		extra := g.name("e")
		return "SELECT " + g.expression(qualified("s", columns), double, 1) + " AS " + extra + pick(g, ", *", ", s.*") + " FROM (" + inner + ") s",
			append([]column{{extra, double}}, columns...)
	case "window":
		window := pick(g, "TUMBLE(@, INTERVAL '1' MINUTE)", "HOP(@, INTERVAL '1' MINUTE, INTERVAL '5' MINUTES)", "CUMULATE(@, INTERVAL '1' HOUR, INTERVAL '1' DAY)")
		return measures("SELECT CAST(window_start AS STRING) AS a, MIN($i) AS b, SUM($d) AS c FROM TABLE("+
			strings.Replace(window, "@", "TABLE "+table+", DESCRIPTOR(ts)", 1)+") GROUP BY window_start, window_end, id", stored)
	case "group window":
		return measures("SELECT id || CAST(TUMBLE_END(ts, INTERVAL '1' HOUR) AS STRING) AS a, MAX($i) AS b, SUM($d) AS c FROM "+table+
			" GROUP BY TUMBLE(ts, INTERVAL '1' HOUR), id", stored)
	case "over":
		return measures("SELECT $s AS a, MAX($i) OVER w AS b, MIN($d) OVER w AS c FROM "+table+
			" WINDOW w AS (PARTITION BY id ORDER BY ts ROWS BETWEEN 5 PRECEDING AND CURRENT ROW)", stored)
	case "match":
		scalars := stored[:7]
		scope := slices.Concat(qualified("A", scalars), qualified("B", scalars))
		first, _ := g.reference(scope, double)
		return measures("SELECT m.a || m.id AS a, m.b + m.n AS b, c FROM "+table+" MATCH_RECOGNIZE (PARTITION BY id, n ORDER BY ts MEASURES "+
			g.fill("$s AS a, $i AS b, ", scope, 0)+"FIRST("+first+") AS c AFTER MATCH SKIP TO NEXT ROW PATTERN (A+ B) DEFINE A AS A.n > 1, B AS B.twice < 2) m", nil)
	case "rank":
		list, columns := g.items(stored, g.kinds(fees))
		return "SELECT " + list + " FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY " + pick(g, "ts", "n DESC") + ") AS rn FROM " + table + ") WHERE rn = 1", columns
	case "semi":
		list, columns := g.items(stored, g.kinds(fees))
		inner, _ := g.base()
		return "SELECT " + list + " FROM " + table + " o WHERE " +
			pick(g, "id IN (SELECT i.id FROM "+inner+" i)", "EXISTS (SELECT * FROM "+inner+" i WHERE i.n = o.n)"), columns
	case "scalar":
		inner, columns := g.base()
		return measures("SELECT $s AS a, $i AS b, (SELECT MAX("+g.expression(columns[:7], double, 1)+") FROM "+inner+") + $d AS c FROM "+table, stored)
	case "interval join":
		right, columns := g.base()
		list, selected := g.items(slices.Concat(qualified("l", stored), qualified("r", columns)), g.kinds(fees))
		return "SELECT " + list + " FROM " + table + " l JOIN " + right + " r ON l.id = r.id AND l.ts BETWEEN r.ts - INTERVAL '4' HOUR AND r.ts", selected
	}
	return g.plain(depth, g.kinds(fees))
}
