package gate

import (
	"maps"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/extract"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/link"
	"github.com/watershed/watershed/internal/stream"
)

// layered answers with the old graph's columns, and the new ones after them.
type layered struct {
	fact.Catalog
	old *graph.Graph
	// Where the old snapshots are not linked along, known and stored stand in
	// for them: the old graph's sorted uids, and their exports.
	known  []string
	stored func(key string) []fact.Export
}

func (l layered) Lookup(key string) []fact.Export {
	if exports := l.Catalog.Lookup(key); len(exports) > 0 || l.stored == nil {
		return exports
	}
	return l.stored(key)
}

func (l layered) Columns(dataset string) []fact.Column {
	columns, had := l.old.Columns(dataset), map[string]bool{}
	columns = slices.DeleteFunc(columns, func(c fact.Column) bool {
		return strings.HasPrefix(c.Path, "header") || strings.HasPrefix(c.Path, "meta")
	})
	for _, column := range columns {
		had[column.Path] = true
	}
	for _, column := range l.Catalog.Columns(dataset) {
		if !had[column.Path] {
			columns = append(columns, column)
		}
	}
	return columns
}

func (l layered) Datasets(prefix string) []string {
	datasets := slices.Clone(l.Catalog.Datasets(prefix))
	for at, _ := slices.BinarySearch(l.known, prefix); at < len(l.known) && strings.HasPrefix(l.known[at], prefix); at++ {
		if !strings.Contains(l.known[at], "*") {
			datasets = append(datasets, l.known[at])
		}
	}
	slices.Sort(datasets)
	return slices.Compact(datasets)
}

// link links snapshots, with l around the linker's own catalog.
func (l layered) link(snapshots []fact.Snapshot) ([]graph.Input, error) {
	extractors := link.Extractors{}
	for kind, extractor := range extract.Extractors() {
		extractors[kind] = func(snapshot fact.Snapshot, catalog fact.Catalog) (fact.Facts, error) {
			return extractor(snapshot, layered{catalog, l.old, l.known, l.stored})
		}
	}
	run := &linking{extractors: extractors, snapshots: snapshots, linked: map[string]graph.Input{}}
	batch, err := stream.Memory{}.Fold(run, stream.Record{})
	if len(batch.Rejected) > 0 {
		err = batch.Rejected[0]
	}
	return slices.SortedFunc(maps.Values(run.linked), func(a, b graph.Input) int { return strings.Compare(a.ID, b.ID) }), err
}

// linking is a fold, since the linker works inside a transaction.
type linking struct {
	extractors link.Extractors
	snapshots  []fact.Snapshot
	linked     map[string]graph.Input
}

func (l *linking) Apply(tx *stream.Tx, _ stream.Record) error {
	linker, err := link.Load(tx, l.extractors)
	if err != nil {
		return err
	}
	for _, snapshot := range l.snapshots {
		input, err := linker.Put(tx, snapshot, checkedSource)
		if err != nil {
			return err
		}
		l.linked[input.ID] = input
	}
	return linker.Settle(tx, func(input graph.Input) error {
		l.linked[input.ID] = input
		return nil
	})
}
