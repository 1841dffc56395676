// Package page serves the web page, which `make web` bundles into dist.
package page

import (
	"embed"
	"io"
	"io/fs"
	"net/http"
)

//go:embed all:dist
var bundle embed.FS

// Built reports whether this binary has the page.
func Built() bool {
	_, err := fs.Stat(bundle, "dist/index.html")
	return err == nil
}

// Handler serves the bundle, or says how to add it.
func Handler() http.Handler {
	if dist, err := fs.Sub(bundle, "dist"); err == nil && Built() {
		return http.FileServerFS(dist)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, "This Watershed was built without its page. Install Node.js and run `make build` to add it.\nThe API works: try /api/status.\n")
	})
}
