package kafka

import (
	"strings"
	"testing"
)

func TestFilter(t *testing.T) {
	own := Own{Topics: []string{"lineage.lag"}, GroupPrefixes: []string{"lineage-graph", "own-"}}
	own.TransactionalIDPrefixes = own.GroupPrefixes
	defaults := NewFilter(Config{}, own)
	narrow := NewFilter(Config{Topics: Patterns{
		Include: []string{"iot.*", `/orders-v\d+/`}, Exclude: []string{"*.tmp"}, Unhide: []string{"_schemas", "lineage.lag"},
	}}, own)
	for _, c := range []struct {
		shows         func(string) bool
		shown, hidden string
	}{
		{defaults.Topic, "raw _private connected-status vehicle-connect-status lineage.mine",
			"__consumer_offsets _confluent-metrics _schemas connect-configs connect-cluster-offsets docker-connect-status mm2-offsets.east.internal lineage.lag"},
		{defaults.Group, "alarms lineage-graph-exporter connect-s3 console-consumer-app _confluent-ksql-default_query_CSAS_A_1", "console-consumer-4711 lineage-graph own-leases"},
		{defaults.TransactionalID, "lineage-graphql lineage-graph-exporter lineage-graph-0 lineage-graph-aggregator", "lineage-graph lineage-graph-watershed-own-k3fq7zab2c own-source"},
		{narrow.Topic, "iot.raw orders-v2 _schemas", "iot.raw.tmp iotx orders-v2-dlq raw lineage.lag"},
	} {
		for want, names := range map[bool]string{true: c.shown, false: c.hidden} {
			for name := range strings.FieldsSeq(names) {
				if c.shows(name) != want {
					t.Errorf("%s: shown is %v", name, !want)
				}
			}
		}
	}
}

func TestAPatternThatCannotWorkIsNamed(t *testing.T) {
	for want, config := range map[string]Config{
		`topics.include: no topic can fit "^iot\\..*"`: {Topics: Patterns{Include: []string{`^iot\..*`}}},
		"groups.exclude: /(/: error parsing":           {Groups: Patterns{Exclude: []string{"/(/"}}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
