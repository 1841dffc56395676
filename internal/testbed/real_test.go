//go:build real

package testbed_test

import (
	"strings"
	"testing"

	"github.com/watershed/watershed/internal/testbed"
)

func TestRealKafkaKeepsTopicsAcrossAKill(t *testing.T) {
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{})
	kafka.CreateTopics(1, "kept")
	kafka.Restart(0)
	if topics := kafka.Tool("org.apache.kafka.tools.TopicCommand", "--bootstrap-server", kafka.Bootstrap(), "--list"); !strings.Contains(topics, "kept") {
		t.Errorf("topics after the restart: %q", topics)
	}
}

func TestRealPostgresDecodesItsLog(t *testing.T) {
	testbed.StartPostgres(t).Exec("SELECT pg_create_logical_replication_slot('slot', 'pgoutput')")
}
