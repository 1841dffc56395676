package connect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/redact"
	"github.com/watershed/watershed/internal/uid"
)

// commonKeys are kept for every connector.
const commonKeys = `connector.class topics topics.regex transforms key.converter value.converter
	consumer.override.group.id errors.deadletterqueue.topic.name predicates.*.type predicates.*.pattern predicates.*.name`

const commonAddresses = "consumer.override.bootstrap.servers producer.override.bootstrap.servers"

// hashedColumns stands for Debezium's column.mask.hash.<algorithm>.with.salt.<salt>,
// whose secret is in the key.
const hashedColumns = "column.mask.hash"

// withoutSecrets keeps the keys that the tables of connectors and transforms
// name. A list of secret keys would miss the next connector's.
func withoutSecrets(config map[string]string) map[string]string {
	all := settings{config: config}
	row := findConnector(all)
	wanted := strings.Fields(commonKeys + " " + row.keys)
	for _, alias := range all.list("transforms") {
		step := all.below("transforms." + alias + ".")
		transform, _ := findTransform(step.get("type"))
		for key := range strings.FieldsSeq("type predicate negate " + transform.required + " " + transform.keys) {
			wanted = append(wanted, step.prefix+key)
		}
	}
	addresses := strings.Fields(commonAddresses + " " + row.addresses)
	kept := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		switch value := config[key]; {
		case strings.HasPrefix(key, hashedColumns):
			kept[hashedColumns] = strings.TrimPrefix(kept[hashedColumns]+","+value, ",")
		case slices.Contains(addresses, key):
			kept[key] = bareAddress(value)
		case !slices.ContainsFunc(wanted, func(pattern string) bool { return uid.Match(pattern, key) }):
		case key == "query" || key == "query.masked":
			kept[key] = bareQuery(value, key == "query.masked")
		case strings.Contains(value, "://"):
			kept[key] = redact.Text(value)
		default:
			kept[key] = value
		}
	}
	if row.name == debeziumSink.name {
		kept["connector.class"] = debeziumSink.classes // the settings that told its short name apart are gone
	}
	return kept
}

var (
	stringLiteral = regexp.MustCompile(`(?s)'(?:[^'\\]|''|\\.)*'|\$\$.*?\$\$`)
	cipherCall    = regexp.MustCompile(`(?i)crypt|hmac|dblink|openrowset|://`)
	// providerReference is ${provider:[path:]key}, which a worker resolves and
	// never shows.
	providerReference = regexp.MustCompile(`\$\{[^}:]*:[^}]*\}`)
	notInHostName     = regexp.MustCompile(`[^A-Za-z0-9]+`)
	nextURL           = regexp.MustCompile(`,\s*[a-z]+://`)
	urlScheme         = regexp.MustCompile(`(?i)^(jdbc:oracle:\w+:|(jdbc:[\w:-]+|[\w+-]+)://)`)
	// hostWithOptions starts with a host, so that any "@" in it is in an option.
	hostWithOptions = regexp.MustCompile(`^[\w.\\-]+(:\d+)?(,[\w.-]+(:\d+)?)*(/[^?;@]*)?[?;][\w.]+=`)
)

// bareQuery empties the strings of a query that may hold a key.
func bareQuery(query string, masked bool) string {
	if masked || redact.IsSecretKey(query) || cipherCall.MatchString(query) {
		return stringLiteral.ReplaceAllString(query, "''")
	}
	return query
}

// bareAddress cuts a URL down to its host and database. What is behind a
// provider is named after the reference, so that equal references meet in one
// node and different ones do not.
func bareAddress(address string) string {
	address = providerReference.ReplaceAllStringFunc(strings.TrimSpace(address), func(reference string) string {
		return unresolvedHost + strings.Trim(notInHostName.ReplaceAllString(reference, "-"), "-")
	})
	if next := nextURL.FindStringIndex(address); next != nil && !isJDBC(address) {
		address = address[:next[0]]
	}
	address = withoutLogin(address)
	if db, ok := uid.ParseJDBC(redact.Text(address)); ok {
		name, _, _ := strings.Cut(db.Name, ":") // Db2 puts its options here
		if db.Scheme == "sqlite" {
			return "jdbc:sqlite:" + name
		}
		return strings.TrimSuffix("jdbc:"+db.Scheme+"://"+db.Host+"/"+name+"?schema="+db.Schema, "?schema=")
	}
	if end := strings.IndexAny(address, "?;"); end >= 0 {
		address = address[:end]
	}
	return redact.Text(address)
}

// withoutLogin cuts at the "@" that a host follows, as people leave any
// character unescaped in a password.
func withoutLogin(address string) string {
	scheme := urlScheme.FindString(address)
	rest := address[len(scheme):]
	if _, after, quoted := strings.Cut(rest, `"@`); quoted && !strings.HasSuffix(scheme, "//") && scheme != "" { // Oracle's user/"password"@
		rest = after
	}
	for !hostWithOptions.MatchString(rest) {
		_, after, found := strings.Cut(rest, "@")
		if !found {
			break
		}
		rest = after
	}
	if isJDBC(scheme) && !strings.HasSuffix(scheme, "//") && strings.Contains(address, "@") {
		scheme += "@" // Oracle's form
	}
	return scheme + rest
}

func isJDBC(address string) bool { return strings.HasPrefix(strings.ToLower(address), "jdbc:") }

const unresolvedHost = "unresolved-"

// host is the first host:port in an address, or a stand-in with a warning.
func (j *job) host(scheme string, keys ...string) string {
	address := j.get(keys...)
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	address, _, _ = strings.Cut(address, "/")
	j.checkAddress(keys...)
	return uid.Host(scheme, cmp.Or(address, j.standIn()))
}

func (j *job) checkAddress(keys ...string) {
	switch key := j.key(keys...); {
	case j.get(key) == "":
		j.warn(key, "%s is not set; the address is unknown", key)
	case strings.Contains(j.get(key), unresolvedHost):
		j.warn(key, "%s comes from a config provider; the address is unknown", key)
	}
}

// standIn takes the place of a host that the config does not give.
func (j *job) standIn() string {
	return unresolvedHost + notInHostName.ReplaceAllString(j.definition.Name, "-")
}
