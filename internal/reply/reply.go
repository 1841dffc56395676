// Package reply writes the JSON answers of the HTTP API.
package reply

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// JSON answers 200.
func JSON[T any](w http.ResponseWriter, body T) { Status(w, http.StatusOK, body) }

// Status answers with another status.
func Status[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}

// Errorf answers {"error": "..."}.
func Errorf(w http.ResponseWriter, status int, format string, args ...any) {
	Status(w, status, map[string]string{"error": fmt.Sprintf(format, args...)})
}
