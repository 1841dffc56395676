package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/watershed/watershed/codecs"
)

func TestPushedLineageGoesInAndOut(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	broker := cluster.ListenAddrs()[0]
	server := startWatershed(t, "run", "--brokers", broker, "--cluster", "prod")
	const raw, job = "kafka://prod/iot.vibration.raw", "openlineage://etl/load"

	if output, err := command(t.Context(), "go", "run", "../examples/gateway", "-brokers", broker, "-cluster", "prod").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if status, reply := server.Call(http.MethodPost, "/api/v1/lineage", `{"eventTime": "2025-01-01T00:00:00Z", "job": {"namespace": "etl", "name": "load"},
		"inputs": [{"namespace": "kafka://`+broker+`", "name": "iot.vibration.raw"}]}`); status != http.StatusOK {
		t.Fatal(status, reply)
	}
	eventually(t, "the report and the event", func() bool {
		g := server.Graph()
		return g.HasEdge(raw, codecs.Consumes, job) && g.HasEdge("app://prod/vibration-gateway", codecs.Produces, raw)
	})
	if _, reply := server.Call(http.MethodGet, "/api/lineage/graph?direction=upstream&uid="+raw+"%23/payload/velocity_mm_s", ""); !strings.Contains(reply, "device://north/press-7#/v") {
		t.Errorf("the trace does not reach the device: %s", reply)
	}

	printed := watershed(t, "openlineage", "--server", server.URL, "--namespace", "kafka://prod=kafka://b:9092")
	if printed.Code != 0 || strings.Count(printed.Stdout, "\n") != 3 || !strings.Contains(printed.Stdout, `"namespace":"kafka://b:9092"`) {
		t.Errorf("printed %+v", printed)
	}
	var posts atomic.Int32
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) == 1 {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	}))
	defer catalog.Close()
	if posted := watershed(t, "openlineage", "--server", server.URL, "--to", catalog.URL); posted.Code != 2 || posts.Load() != 3 || !strings.Contains(posted.Stderr, "1 of 3 events were refused") {
		t.Errorf("%d posts, and %+v", posts.Load(), posted)
	}

	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "lineage.openlineage", Key: []byte("job:etl/load")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the tombstone to remove the job", func() bool {
		g := server.Graph()
		return g.Seq > 0 && g.Nodes[job].ID == ""
	})
}
