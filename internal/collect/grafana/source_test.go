package grafana_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/collect/grafana"
	extract "github.com/watershed/watershed/internal/extract/grafana"
	"github.com/watershed/watershed/internal/link"
	"github.com/watershed/watershed/internal/link/linktest"
	"github.com/watershed/watershed/internal/restclient"
	"github.com/watershed/watershed/internal/secret"
)

// serve answers as Grafana's API does, but with a status for the paths in failing.
func serve(t *testing.T, dashboards int, failing *sync.Map) collect.Source {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/search", func(w http.ResponseWriter, r *http.Request) {
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page, _ := strconv.Atoi(r.FormValue("page"))
		var hits []string
		for i := (page - 1) * limit; i < min(page*limit, dashboards); i++ {
			hits = append(hits, fmt.Sprintf(`{"uid": "d%d"}`, i))
		}
		fmt.Fprintf(w, "[%s]", strings.Join(hits, ","))
	})
	for pattern, body := range map[string]string{
		"/api/datasources":          `[{"uid": "pg", "name": "Plant", "type": "postgres", "url": "u:hunter2@db:5432", "database": "plant", "isDefault": true}]`,
		"/api/dashboards/uid/{uid}": `{"meta": {"folderTitle": "Ops"}, "dashboard": {"title": "D", "panels": [{"libraryPanel": {"uid": "lib"}}]}}`,
		"/api/library-elements/lib": `{"result": {"model": {"title": "P", "targets": [{"rawSql": "select a from t"}]}}}`,
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, path := range []string{r.URL.Path, r.URL.Path[:strings.LastIndexByte(r.URL.Path, '/')]} {
			if status, ok := failing.Load(path); ok {
				w.WriteHeader(status.(int))
				return
			}
		}
		if r.Header.Get("Authorization") != "Bearer glsa" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	source, err := grafana.NewSource(grafana.Config{
		Common: collect.Common{Name: "ops", Cluster: "prod"}, Config: restclient.Config{URL: server.URL, Token: secret.Literal("glsa")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestPoll(t *testing.T) {
	listing, err := serve(t, 1, new(sync.Map)).Poll(t.Context())
	if err != nil || !listing.Gone("dashboard/d1") || strings.Contains(string(listing.Snapshots[0].Body), "hunter2") {
		t.Fatal(err, listing)
	}
	linktest.Expect(t, linktest.Graph(t, link.Extractors{extract.Kind: extract.Extract}, listing.Snapshots...), `
		postgres://db:5432/plant.public.t > grafana://ops/d0 parsed all
		postgres://db:5432/plant.public.t#/a > grafana://ops/d0#/P/a parsed copied`)
}

func TestPollReadsEveryPage(t *testing.T) {
	if listing, err := serve(t, 1001, new(sync.Map)).Poll(t.Context()); err != nil || len(listing.Snapshots) != 1002 {
		t.Fatal(err, len(listing.Snapshots))
	}
}

func TestAFailureRemovesNothing(t *testing.T) {
	failing := new(sync.Map)
	source := serve(t, 30, failing)
	for _, test := range []struct {
		path              string
		status, snapshots int
		want              string
	}{
		{"/api/search", 500, 0, "GET /api/search"},
		{"/api/datasources", 403, 30, "grant datasources:read"},
		{"/api/dashboards/uid/d0", 500, 30, "GET /api/dashboards/uid/d0: 500"},
		{"/api/dashboards/uid", 502, 0, "20 dashboards in a row"},
		{"/api/library-elements", 503, 0, "/api/library-elements/lib: 503"},
	} {
		failing.Clear()
		failing.Store(test.path, test.status)
		listing, err := source.Poll(t.Context())
		if got := fmt.Sprint(err, listing.Warnings); len(listing.Snapshots) != test.snapshots || !strings.Contains(got, test.want) {
			t.Errorf("%s: %d snapshots, %s", test.path, len(listing.Snapshots), got)
		}
		if err == nil && (listing.Gone("dashboard/d0") || listing.Gone("datasources")) {
			t.Errorf("%s: something is gone", test.path)
		}
	}
}
