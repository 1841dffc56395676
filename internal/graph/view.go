package graph

import (
	"strings"
	"sync/atomic"

	"github.com/watershed/watershed/internal/stream"
)

// View follows one graph of the table. Each transaction yields a new Graph,
// so that queries take no lock and never see half a change.
type View struct {
	store   Store
	current atomic.Pointer[Graph]
}

// NewView starts empty.
func NewView(store Store) *View {
	view := &View{store: store}
	view.current.Store(New())
	return view
}

// Graph is the latest graph. It never changes.
func (v *View) Graph() *Graph { return v.current.Load() }

// Load implements stream.Projection.
func (v *View) Load(_ int32, table stream.Reader) error {
	g, err := v.store.Load(table)
	if err == nil && stream.Trusted(table) {
		v.current.Store(g)
	}
	return err
}

// Apply implements stream.Projection.
func (v *View) Apply(_ int32, updates []stream.Update, table stream.Reader) error {
	var g *Graph
	for _, update := range updates {
		if !strings.HasPrefix(update.Key, v.store.Prefix) {
			continue
		}
		if g == nil {
			g = v.Graph().Clone()
		}
		if err := v.store.Follow(g, update, table); err != nil {
			return err
		}
	}
	if g != nil && stream.Trusted(table) {
		v.current.Store(g)
	}
	return nil
}
