package ksql_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/collect/ksql"
	"github.com/watershed/watershed/internal/extract/sqljob"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/link"
	"github.com/watershed/watershed/internal/link/linktest"
	"github.com/watershed/watershed/internal/restclient"
)

// server answers each statement with the reply stored under it.
func server(t *testing.T) (collect.Source, *sync.Map) {
	replies := &sync.Map{}
	for statement, file := range map[string]string{"SHOW QUERIES": "queries", "LIST STREAMS": "streams", "LIST TABLES": "tables"} {
		reply, err := os.ReadFile("testdata/" + file + ".json")
		if err != nil {
			t.Fatal(err)
		}
		replies.Store(statement+" EXTENDED;", string(reply))
	}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ KSQL string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		if reply, ok := replies.Load(request.KSQL); ok && r.Method == http.MethodPost && r.URL.Path == "/ksql" {
			fmt.Fprint(w, reply)
		} else {
			http.Error(w, `{"@type":"generic_error","error_code":50302,"message":"Server is not ready"}`, http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(listener.Close)
	source, err := ksql.NewSource(ksql.Config{Common: collect.Common{Name: "east", Cluster: "prod"}, Config: restclient.Config{URL: listener.URL}})
	if err != nil {
		t.Fatal(err)
	}
	return source, replies
}

func TestQueryMergesWithItsFileAndGroup(t *testing.T) {
	source, _ := server(t)
	listing, err := source.Poll(t.Context())
	if err != nil || len(listing.Snapshots) != 1 || listing.Warnings != nil || !listing.Gone("CSAS_OLD_1") {
		t.Fatalf("%+v, %v", listing, err)
	}
	others := linktest.Plain(fact.Facts{
		Jobs: []fact.Job{{UID: "group://prod/shared-runtime-0"}},
		Schemas: []fact.Schema{{Dataset: "kafka://prod/raw", Origin: fact.FromSamples, Columns: []fact.Column{
			{Path: "key"}, {Path: "/at"}, {Path: "/probes/*/tempC"},
		}}},
	})
	const want = `
		kafka://prod/raw > ksql://east/CTAS_PEAKS_7 parsed by /at,header/site,key all
		ksql://east/CTAS_PEAKS_7 > kafka://prod/k.PEAKS parsed
		kafka://prod/raw#key > kafka://prod/k.PEAKS#key/ID parsed copied
		kafka://prod/raw#/at > kafka://prod/k.PEAKS#/SINCE parsed transformed
		kafka://prod/raw#/probes/*/tempC > kafka://prod/k.PEAKS#/TOP parsed aggregated`
	extractors := link.Extractors{sqljob.Kind: sqljob.Extract}
	snapshots := append(listing.Snapshots, others)
	linktest.Expect(t, linktest.Graph(t, extractors, snapshots...), want)

	g := linktest.Graph(t, extractors, append(snapshots, linktest.Read(t, sqljob.Read, map[string]string{"peaks.ksql": `
		CREATE STREAM raw (id STRING KEY, probes ARRAY<STRUCT<tempC DECIMAL(4, 1)>>, at BIGINT, site BYTES HEADER('site'))
		  WITH (KAFKA_TOPIC='raw', VALUE_FORMAT='JSON', TIMESTAMP='at');
		SET 'ksql.output.topic.name.prefix' = 'k.';
		CREATE TABLE peaks AS SELECT id, WINDOWSTART since, MAX(probes[1]->tempC) top FROM raw WINDOW TUMBLING (SIZE 1 HOUR)
		  WHERE site IS NOT NULL GROUP BY id;`})...)...)
	linktest.Expect(t, g, want)
	node, _ := g.Node("ksql://east/CTAS_PEAKS_7")
	if strings.Join(node.Members, " ") != "group://prod/shared-runtime-0 ksql://prod/CTAS_PEAKS" || node.Attributes["state"] != "RUNNING" {
		t.Errorf("%+v", node)
	}
}

func TestIncompleteRepliesRemoveNothing(t *testing.T) {
	source, replies := server(t)
	replies.Store("LIST TABLES EXTENDED;", `[{"sourceDescriptions": []}]`)
	listing, err := source.Poll(t.Context())
	if err != nil || listing.Snapshots != nil || len(listing.Warnings) != 1 || listing.Gone("CTAS_PEAKS_7") {
		t.Errorf("a table that is not listed: %+v, %v", listing, err)
	}
	replies.Store("SHOW QUERIES EXTENDED;", `[]`)
	if _, err := source.Poll(t.Context()); err == nil {
		t.Error("a reply without a list counts as an empty one")
	}
	replies.Clear()
	if _, err := source.Poll(t.Context()); err == nil || !strings.Contains(err.Error(), "SHOW QUERIES EXTENDED: POST /ksql: 503") {
		t.Error(err)
	}
}
