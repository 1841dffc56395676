package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func serveReplies(t *testing.T, replies map[string]string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, replies[r.URL.Path]) }))
	t.Cleanup(server.Close)
	t.Setenv("WATERSHED_SERVER", server.URL)
}

func TestTraceSaysWhatHoldsTheDataBack(t *testing.T) {
	serveReplies(t, map[string]string{
		"/api/lineage/trace": `{"uid": "k://c/end#/x", "steps": [
			{"from": "k://c/mid#/x", "to": "k://c/end#/x", "job": "j://c/sink", "confidence": "parsed", "certainty": "sure"},
			{"from": "k://c/raw#/x", "to": "k://c/mid#/x", "job": "j://c/copy", "confidence": "parsed", "certainty": "sure"}]}`,
		"/api/lineage/graph": `{"nodes": [
			{"id": "k://c/end", "staleness": {"ms": 90000, "job": "j://c/sink", "job_ms": 90000, "at_least": true}},
			{"id": "j://c/sink", "attributes": {"state": "PAUSED"}},
			{"id": "j://c/copy", "attributes": {"state": "RUNNING", "tasks": "1 FAILED"}}], "edges": [
			{"source": "k://c/mid", "target": "j://c/sink", "lag": {"age_ms": 90000, "status": "ok"}},
			{"source": "k://c/raw", "target": "j://c/copy", "lag": {"age_ms": -1, "status": "unknown"}}]}`,
	})
	expectExit(t, "trace k://c/end#/x", 0, `k://c/end#/x
└─ k://c/mid#/x  by j://c/sink  (parsed)  age 1m30s, PAUSED
   └─ k://c/raw#/x  by j://c/copy  (parsed)  age ?, unknown, tasks: 1 FAILED

staleness: at least 1m30s, of which j://c/sink adds 1m30s
`)
}

func TestImpactDoesNotCallAnInferenceSure(t *testing.T) {
	serveReplies(t, map[string]string{"/api/lineage/impact": `{"jobs": [{"id": "j://c/copy", "kind": "service", "certainty": "sure", "confidence": "inferred"}]}`})
	expectExit(t, "impact k://c/raw", 0, "\ninferred   service  j://c/copy")
}
