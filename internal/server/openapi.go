package server

import (
	_ "embed"
	"io"
	"net/http"
)

//go:embed openapi.yaml
var openAPI string

func describeAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = io.WriteString(w, openAPI) // fails only when the client has gone
}
