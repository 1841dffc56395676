package flink_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/collect/flink"
	"github.com/watershed/watershed/internal/extract/flinkjob"
	"github.com/watershed/watershed/internal/extract/sqljob"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/link"
	"github.com/watershed/watershed/internal/link/linktest"
	"github.com/watershed/watershed/internal/restclient"
)

// The shapes of these replies are those of Flink 2.2.
const (
	sqlJob = `{"vertices": [{"id": "v", "name": "Source: raw_in[1] -> Calc[2] -> o[3]: Writer -> o[3]: Committer"}], "plan": {"nodes": [{"description":
		"[1]:TableSourceScan(table=[[default_catalog, default_database, raw_in]], fields=[v])<br/>+- [2]:Calc(select=[v], where=[(v &lt; 3)])<br/>   +- o[3]: Writer<br/>"}]}}`
	streamJob = `{"vertices": [{"id": "v", "name": "Source: Events -> Map -> KafkaSink-out.clean: Writer"}], "plan": {"nodes": []}}`
	tables    = `CREATE TABLE raw_in (v INT) WITH ('connector' = 'kafka', 'topic' = 'in.raw', 'properties.group.id' = 'g');
		CREATE TABLE o (v INT) WITH ('connector' = 'kafka', 'topic' = 'out.clean');`
)

type cluster struct {
	sync.Map
	collect.Source
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reply, ok := c.Load(r.URL.Path); ok {
			fmt.Fprint(w, reply)
		} else {
			http.Error(w, `{"errors": ["Not found"]}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	var err error
	if c.Source, err = flink.NewSource(flink.Config{Common: collect.Common{Name: "east", Cluster: "prod"}, Config: restclient.Config{URL: server.URL}}); err != nil {
		t.Fatal(err)
	}
	return c
}

// run lists one running job, called "clean", after an earlier run of it.
func (c *cluster) run(id, details, operator string) {
	c.Store("/jobs/overview", `{"jobs": [{"jid": "old", "name": "clean", "state": "CANCELED", "start-time": 9},
		{"jid": "`+id+`", "name": "clean", "state": "RUNNING", "start-time": 1}]}`)
	c.Store("/jobs/"+id, details)
	c.Store("/jobs/"+id+"/vertices/v/metrics", `[{"id": "0.`+operator+`.KafkaSourceReader.topic.in_raw.partition.0.currentOffset"}]`)
}

func (c *cluster) poll(t *testing.T) collect.Listing {
	listing, err := c.Poll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

func linked(t *testing.T, listing collect.Listing, files map[string]string) *graph.Graph {
	kafka := linktest.Plain(fact.Facts{
		Datasets: []fact.Dataset{{UID: "kafka://prod/in.raw"}, {UID: "kafka://prod/out.clean"}}, Jobs: []fact.Job{{UID: "group://prod/g"}},
	})
	snapshots := append(linktest.Read(t, sqljob.Read, files), append(listing.Snapshots, kafka)...)
	return linktest.Graph(t, link.Extractors{sqljob.Kind: sqljob.Extract, flinkjob.Kind: flinkjob.Extract}, snapshots...)
}

func TestSQLJobIsOneNodeWithItsFile(t *testing.T) {
	c := newCluster(t)
	c.run("a", sqlJob, "Source__raw_in[1]")
	for _, setting := range []string{"SET 'pipeline.name' = 'clean';", "-- named on the command line\n"} {
		g := linked(t, c.poll(t), map[string]string{"tables.sql": tables, "job.sql": setting + "INSERT INTO o SELECT v FROM raw_in"})
		linktest.Expect(t, g, `
			kafka://prod/in.raw > flink://east/job/clean parsed all
			flink://east/job/clean > kafka://prod/out.clean parsed
			kafka://prod/in.raw#/v > kafka://prod/out.clean#/v parsed copied`)
		if node, _ := g.Node("flink://east/job/clean"); node.Attributes["id"] != "a" || !strings.Contains(strings.Join(node.Members, " "), "group://prod/g") {
			t.Errorf("%+v", node)
		}
	}
}

const pieced = `
	kafka://prod/in.raw > flink://east/job/clean inferred
	flink://east/job/clean > kafka://prod/out.clean inferred
	kafka://prod/in.raw > kafka://prod/out.clean opaque`

func TestSQLJobWithoutItsQuery(t *testing.T) {
	c := newCluster(t)
	c.run("a", sqlJob, "Source__raw_in[1]")
	linktest.Expect(t, linked(t, c.poll(t), map[string]string{"tables.sql": tables}), pieced)
	linktest.Expect(t, linked(t, c.poll(t), nil), strings.ReplaceAll(pieced, "kafka://prod/out.clean", "table://prod/default_catalog.default_database.o")+`
		warning: no file defines table "default_catalog.default_database.o", so its dataset is unknown`)
}

func TestDataStreamJobKeepsItsTopicsWhileItRestarts(t *testing.T) {
	c := newCluster(t)
	c.run("a", streamJob, "Source__Events")
	c.Store("/jobs/a/config", `{"execution-config": {"user-config": {"kafka.group.id": "g", "db.password": "hunter2"}}}`)
	before := c.poll(t)
	g := linked(t, before, nil)
	linktest.Expect(t, g, pieced)
	if node, _ := g.Node("flink://east/job/clean"); len(node.Members) != 1 || bytes.Contains(before.Snapshots[0].Body, []byte("hunter2")) {
		t.Errorf("%+v from %s", node, before.Snapshots[0].Body)
	}
	c.Store("/jobs/a/vertices/v/metrics", `[{"id": "0.numRecordsIn"}]`)
	if after := c.poll(t); !bytes.Equal(before.Snapshots[0].Body, after.Snapshots[0].Body) {
		t.Errorf("%s became %s", before.Snapshots[0].Body, after.Snapshots[0].Body)
	}
}

func TestUnreadableJobIsKept(t *testing.T) {
	c := newCluster(t)
	c.run("a", sqlJob, "")
	c.Delete("/jobs/a")
	if listing := c.poll(t); listing.Snapshots != nil || len(listing.Warnings) != 1 || listing.Gone("clean") || !listing.Gone("other") {
		t.Errorf("%+v", listing)
	}
	c.Store("/jobs/overview", `{"status": "some other service"}`)
	if _, err := c.Poll(t.Context()); err == nil {
		t.Error("a reply without a list counts as an empty one")
	}
}
