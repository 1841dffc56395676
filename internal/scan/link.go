package scan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/watershed/watershed/internal/extract"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/link"
	"github.com/watershed/watershed/internal/stream"
)

// Link makes the graph of snapshots, as the graph fold does. Of two with one
// source and thing, the later counts. The graph has no timestamps.
func Link(snapshots []fact.Snapshot) (*graph.Graph, error) {
	table := stream.Memory{}
	linker, err := link.Load(table, extract.Extractors())
	if err != nil {
		return nil, err
	}
	once := &linkOnce{linker, snapshots, graph.New()}
	batch, err := table.Fold(once, stream.Record{})
	if len(batch.Rejected) > 0 {
		err = batch.Rejected[0]
	}
	return once.graph, err
}

// linkOnce is a fold only to borrow a transaction.
type linkOnce struct {
	linker    *link.Linker
	snapshots []fact.Snapshot
	graph     *graph.Graph
}

func (l *linkOnce) Apply(tx *stream.Tx, _ stream.Record) error {
	keep := func(linked graph.Input) error {
		l.graph.Put(linked.ID, graph.Compile(linked))
		return nil
	}
	for _, snapshot := range l.snapshots {
		linked, err := l.linker.Put(tx, snapshot, "scan")
		if err != nil {
			return fmt.Errorf("%s: %w", snapshot.Thing, err)
		}
		_ = keep(linked)
	}
	return l.linker.Settle(tx, keep)
}

// Problems lists what was wrong with the files, and with what they say.
func Problems(files []File, g *graph.Graph) (problems []fact.Problem) {
	for _, file := range files {
		problems = append(problems, file.Problems()...)
	}
	linked := g.Problems()
	for _, source := range slices.Sorted(maps.Keys(linked)) {
		problems = append(problems, linked[source]...)
	}
	return problems
}
