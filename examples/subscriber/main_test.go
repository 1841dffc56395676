package main

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// exports answers each request with the next text.
func exports(t *testing.T, texts ...string) func() (*graph, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, texts[0])
		texts = texts[1:]
	}))
	t.Cleanup(server.Close)
	return func() (*graph, error) { return loadGraph(t.Context(), server.URL, "") }
}

func TestStartsAfterOldChangesExpired(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "changes"))
	defer cluster.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("changes"))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.ProduceSync(t.Context(),
		kgo.StringRecord(`{"seq":50,"op":"added","node":{"id":"removed since"}}`),
		kgo.StringRecord(`{"seq":51,"op":"removed","node":{"id":"removed since"}}`),
		kgo.StringRecord(`{"seq":52,"op":"removed","edge":{"source":"a","target":"b","type":"CONSUMES"}}`),
		kgo.StringRecord(`{"seq":53,"op":"added","node":{"id":"c"}}`),
	).FirstErr(); err != nil {
		t.Fatal(err)
	}
	load := exports(t, `{"seq":7} {"node":{"id":"too old"}} {"end":true}`,
		`{"seq":51} {"node":{"id":"a"}} {"node":{"id":"b"}} {"edge":{"source":"a","target":"b","type":"CONSUMES"}} {"end":true}`)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	last := &graph{}
	err = follow(ctx, cluster.ListenAddrs(), "changes", load, func(g *graph) {
		if last = g; g.seq == 53 {
			cancel()
		}
	})
	if nodes := slices.Sorted(maps.Keys(last.nodes)); !slices.Equal(nodes, []string{"a", "b", "c"}) || len(last.edges) > 0 {
		t.Errorf("at %d with %v and %v: %v", last.seq, nodes, last.edges, err)
	}
}

func TestAnExportThatWasCutOffIsRefused(t *testing.T) {
	if g, err := exports(t, `{"seq":7} {"node":{"id":"a"}}`)(); err == nil {
		t.Errorf("loaded %+v", g)
	}
}
