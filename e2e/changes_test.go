package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/stream"
)

// replayChanges is a strict subscriber: it fails on a gap, on a repeat, and on
// a change that does not follow from the state before it.
func replayChanges(records []stream.Record) (wholeGraph, error) {
	g := wholeGraph{0, map[string]codecs.Node{}, map[string]codecs.Edge{}}
	for _, record := range records {
		change, err := codecs.DecodeChange(record.Value)
		if err != nil {
			return g, err
		}
		if g.Seq++; change.Seq != g.Seq {
			return g, fmt.Errorf("a gap or a repeat: seq %d follows %d", change.Seq, g.Seq-1)
		}
		var before codecs.Before
		if change.Before != nil {
			before = *change.Before
		}
		if change.Node != nil {
			err = applyChange(g.Nodes, record.Key, change.Op, before.Node, *change.Node)
		} else {
			err = applyChange(g.Edges, record.Key, change.Op, before.Edge, *change.Edge)
		}
		if err != nil {
			return g, fmt.Errorf("seq %d: %w", change.Seq, err)
		}
	}
	return g, nil
}

func applyChange[T any](all map[string]T, key string, op codecs.Op, before *T, after T) error {
	if was, ok := all[key]; ok != (before != nil) || (ok && !cmp.Equal(was, *before)) {
		return fmt.Errorf("%s is %s from %+v, but was %+v", key, op, before, was)
	}
	if all[key] = after; op == codecs.Removed {
		delete(all, key)
	}
	return nil
}

// expectChangesGive checks lineage.changes against a graph that is at rest.
func expectChangesGive(t testing.TB, brokers []string, want wholeGraph) {
	t.Helper()
	got, err := replayChanges(readTopic(t, brokers, "lineage.changes"))
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(want, got) {
		t.Fatalf("replaying lineage.changes gives another graph (-served +replayed):\n%.3000s", cmp.Diff(want, got))
	}
}

// jobEvent is an OpenLineage event of a job that copies table n into table n+1.
func jobEvent(n int) string {
	return fmt.Sprintf(`{"eventTime": "2026-01-01T00:00:00Z", "producer": "test", "job": {"namespace": "etl", "name": "job%d"},
		"inputs": [{"namespace": "postgres://db:5432", "name": "d.s.t%[1]d"}], "outputs": [{"namespace": "postgres://db:5432", "name": "d.s.t%d"}]}`, n, n+1)
}

func (g wholeGraph) hasJobEvent(n int) bool {
	job := fmt.Sprint("openlineage://etl/job", n)
	_, reads := g.Edges[codecs.Edge{Type: codecs.Consumes, Source: fmt.Sprint("postgres://db:5432/d.s.t", n), Target: job}.ID()]
	_, writes := g.Edges[codecs.Edge{Type: codecs.Produces, Source: job, Target: fmt.Sprint("postgres://db:5432/d.s.t", n+1)}.ID()]
	return reads && writes
}

// wideManifest declares a topic with that many fields.
func wideManifest(topic string, first, count int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "datasets:\n  - uid: kafka://default/%s\n    fields:\n", topic)
	for i := range count {
		fmt.Fprintf(&text, "      /measurements/of_the_line/sensor_%d: double\n", first+i)
	}
	return text.String()
}
