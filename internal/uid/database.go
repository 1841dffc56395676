package uid

import (
	"net"
	"net/url"
	"strings"
)

// Host is host:port in lower case, with the scheme's default port written
// out. Of a list of addresses it takes the first, and it drops credentials.
func Host(scheme, address string) string {
	address = address[strings.LastIndexByte(address, '@')+1:]
	address, _, _ = strings.Cut(address, ",")
	address = strings.ToLower(strings.TrimSpace(address))
	port := defaultPort(scheme)
	if _, _, err := net.SplitHostPort(address); err == nil || port == "" {
		return address
	}
	return address + ":" + port
}

func defaultPort(scheme string) string {
	switch scheme {
	case "postgres":
		return "5432"
	case "mysql":
		return "3306"
	case "sqlserver":
		return "1433"
	case "oracle":
		return "1521"
	case "mongodb":
		return "27017"
	case "elasticsearch":
		return "9200"
	case "mqtt":
		return "1883"
	}
	return ""
}

// Database is the place in which table names are resolved.
type Database struct {
	Scheme string // "postgres", "mysql", "sqlserver", ...
	Host   string // with or without a port
	Name   string // the default database
	Schema string // the default schema; the engine's own when empty
}

// Table names a table given as [[database,] schema,] table, or as
// [database,] table on engines without schemas. The caller folds letter case.
func (d Database) Table(parts ...string) string {
	defaults := []string{d.Name}
	if schema := d.defaultSchema(); schema != "" {
		defaults = append(defaults, schema)
	}
	if lacking := len(defaults) + 1 - len(parts); lacking > 0 {
		parts = append(defaults[:lacking:lacking], parts...)
	}
	return New(d.Scheme, Host(d.Scheme, d.Host), strings.TrimPrefix(strings.Join(parts, "."), "."))
}

func (d Database) defaultSchema() string {
	switch {
	case d.Schema != "":
		return d.Schema
	case d.Scheme == "postgres":
		return "public"
	case d.Scheme == "sqlserver":
		return "dbo"
	}
	return ""
}

// ParseJDBC reads a JDBC URL. It keeps no credentials.
func ParseJDBC(address string) (Database, bool) {
	address = strings.TrimSpace(address)
	if len(address) < 5 || !strings.EqualFold(address[:5], "jdbc:") {
		return Database{}, false
	}
	driver, rest, _ := strings.Cut(address[5:], ":")
	db := Database{Scheme: engine(strings.ToLower(driver))}
	if db.Scheme == "sqlite" {
		db.Name, _, _ = strings.Cut(strings.TrimLeft(rest, "/"), "?")
		return db, db.Name != ""
	}
	var options string
	if end := strings.IndexAny(rest, "?;"); end >= 0 {
		rest, options = rest[:end], rest[end+1:]
	}
	rest = rest[strings.LastIndexByte(rest, '@')+1:]
	if _, after, ok := strings.Cut(rest, "//"); ok {
		rest = after
	} else if db.Scheme == "postgres" {
		rest = "localhost/" + rest
	}
	db.Host, db.Name, _ = strings.Cut(rest, "/")
	db.applyOptions(options)
	return db, db.Scheme != "" && db.Host != ""
}

func (d *Database) applyOptions(options string) {
	for option := range strings.FieldsFuncSeq(options, func(r rune) bool { return r == '&' || r == ';' }) {
		key, value, _ := strings.Cut(option, "=")
		if plain, err := url.QueryUnescape(value); err == nil {
			value = plain
		}
		switch strings.ToLower(strings.TrimSpace(key)) {
		case "databasename", "database", "db":
			d.Name = value
		case "currentschema", "schema":
			d.Schema, _, _ = strings.Cut(value, ",")
		}
	}
}

func engine(driver string) string {
	switch driver {
	case "postgresql":
		return "postgres"
	case "mariadb":
		return "mysql"
	case "jtds":
		return "sqlserver"
	}
	return driver
}
