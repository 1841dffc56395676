// Package link runs extractors against what all snapshots know, and runs them
// again when that changes.
//
// The result must not depend on the order of arrival, although extractors may
// depend on each other in cycles. So it is defined in levels. A snapshot that
// asks the catalog nothing makes its offers at level 0. At level n, every
// other snapshot is extracted against the offers of level n-1. The graph is
// level Levels. Offers are kept with the range of levels in which they hold,
// and an extractor runs only at the levels where one of its answers differs:
// once or twice, as a rule.
package link

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/stream"
	"github.com/watershed/watershed/internal/wire"
)

// Levels limits how many jobs in a row can pass columns on, and so ends cycles.
const Levels = 64

// The linker's rows in the graph table, all by snapshot key.
func snapshotRows() stream.Blob { return stream.Blob{Prefix: "snapshot/"} }
func entryRows() stream.Blob    { return stream.Blob{Prefix: "link/"} }
func valueRows() stream.Blob    { return stream.Blob{Prefix: "offer/"} } // and hash

// Extractors has the extractor of each kind but fact.Plain.
type Extractors map[fact.Kind]fact.Extractor

// Linker holds who offers and who asks for each key. Snapshots and large
// values stay in the table.
type Linker struct {
	extractors Extractors
	entries    map[string]entry
	offers     map[string]map[string][]offer  // by key, then by snapshot
	askers     map[string]map[string]struct{} // likewise
	queue      []string
	queued     map[string]bool
	decoded    memo
}

// entry is what the last linking of a snapshot asked and offered.
type entry struct {
	Fingerprint string   `json:"fingerprint"`
	Asked       []string `json:"asked,omitempty"`
	Offers      []offer  `json:"offers,omitempty"`
}

// Load reads the linker's state from the table.
func Load(table stream.Reader, extractors Extractors) (*Linker, error) {
	l := &Linker{
		extractors: extractors, entries: map[string]entry{}, queued: map[string]bool{},
		offers: map[string]map[string][]offer{}, askers: map[string]map[string]struct{}{},
	}
	return l, entryRows().Each(table, func(id string, data []byte) error {
		var e entry
		if err := json.Unmarshal(data, &e); err != nil {
			return fmt.Errorf("decode the links of %s: %w", id, err)
		}
		l.index(id, e)
		return nil
	})
}

// Fingerprint is that of the stored snapshot of a key, or "".
func (l *Linker) Fingerprint(id string) string { return l.entries[id].Fingerprint }

// IDs are the sorted keys of the stored snapshots.
func (l *Linker) IDs() []string { return slices.Sorted(maps.Keys(l.entries)) }

// Put stores and links a snapshot. On an error, nothing has changed.
func (l *Linker) Put(tx *stream.Tx, snapshot fact.Snapshot, fingerprint string) (graph.Input, error) {
	id := wire.Key(snapshot.Source, snapshot.Thing)
	data, err := json.Marshal(snapshot)
	if err != nil {
		return graph.Input{}, err
	}
	linked, err := l.link(tx, id, snapshot, fingerprint)
	if err == nil {
		snapshotRows().Put(tx, id, data)
	}
	return linked, err
}

// Try links a snapshot without keeping it, so that no other sees its offers.
func (l *Linker) Try(table stream.Reader, snapshot fact.Snapshot) (graph.Input, error) {
	return l.start(table, wire.Key(snapshot.Source, snapshot.Thing), snapshot).evaluate()
}

func (l *Linker) start(table stream.Reader, id string, snapshot fact.Snapshot) *linking {
	return &linking{Linker: l, table: table, id: id, snapshot: snapshot, asked: map[string]struct{}{}, values: map[string][]byte{}}
}

// Remove forgets a snapshot.
func (l *Linker) Remove(tx *stream.Tx, id string) {
	l.replace(tx, id, entry{})
	delete(l.entries, id)
	snapshotRows().Delete(tx, id)
	entryRows().Delete(tx, id)
}

// Touch has the next Settle link a snapshot again.
func (l *Linker) Touch(id string) {
	if !l.queued[id] {
		l.queued[id] = true
		l.queue = append(l.queue, id)
	}
}

// Settle links again each snapshot for which an answer changed, until none is left.
func (l *Linker) Settle(tx *stream.Tx, relinked func(graph.Input) error) error {
	for len(l.queue) > 0 {
		id := l.queue[0]
		if l.queue = l.queue[1:]; !l.queued[id] {
			continue
		}
		var snapshot fact.Snapshot
		var linked graph.Input
		data, err := snapshotRows().Get(tx, id)
		if err == nil {
			err = json.Unmarshal(data, &snapshot)
		}
		if err == nil {
			linked, err = l.link(tx, id, snapshot, l.entries[id].Fingerprint)
		}
		if err == nil {
			err = relinked(linked)
		}
		if err != nil {
			return fmt.Errorf("relink %s: %w", id, err)
		}
	}
	return nil
}

func (l *Linker) link(tx *stream.Tx, id string, snapshot fact.Snapshot, fingerprint string) (graph.Input, error) {
	run := l.start(tx, id, snapshot)
	linked, err := run.evaluate()
	if err != nil {
		return linked, err
	}
	e := entry{Fingerprint: fingerprint, Asked: slices.Sorted(maps.Keys(run.asked)), Offers: run.own}
	data, err := json.Marshal(e)
	if err != nil {
		return linked, err
	}
	for _, o := range e.Offers {
		if o.Inline == "" {
			valueRows().Put(tx, o.row(id), run.values[o.Hash])
		}
	}
	l.replace(tx, id, e)
	entryRows().Put(tx, id, data)
	return linked, nil
}

// replace swaps a snapshot's entry, and queues those whose answers change.
func (l *Linker) replace(tx *stream.Tx, id string, next entry) {
	previous := l.entries[id]
	had, has := byKey(previous.Offers), byKey(next.Offers)
	answers := map[string]string{}
	for _, offers := range []map[string][]offer{had, has} {
		for key := range offers {
			if !slices.Equal(had[key], has[key]) && len(l.askers[key]) > 0 {
				answers[key] = l.timeline(key)
			}
		}
	}
	l.unindex(id, previous)
	l.index(id, next)
	for _, key := range slices.Sorted(maps.Keys(answers)) {
		if !ranked(key) || answers[key] != l.timeline(key) {
			for _, asker := range slices.Sorted(maps.Keys(l.askers[key])) {
				l.Touch(asker)
			}
		}
	}
	delete(l.queued, id) // it has seen its own offers
	kept := map[string]bool{}
	for _, o := range next.Offers {
		kept[o.Hash] = true
	}
	for _, o := range previous.Offers {
		if o.Inline == "" && !kept[o.Hash] {
			valueRows().Delete(tx, o.row(id))
		}
	}
}

func byKey(offers []offer) map[string][]offer {
	grouped := map[string][]offer{}
	for _, o := range offers {
		grouped[o.Key] = append(grouped[o.Key], o)
	}
	return grouped
}

func (l *Linker) index(id string, e entry) {
	l.entries[id] = e
	for key, offers := range byKey(e.Offers) {
		file(l.offers, key, id, offers)
	}
	for _, key := range e.Asked {
		file(l.askers, key, id, struct{}{})
	}
}

func (l *Linker) unindex(id string, e entry) {
	for _, o := range e.Offers {
		unfile(l.offers, o.Key, id)
	}
	for _, key := range e.Asked {
		unfile(l.askers, key, id)
	}
}

func file[V any](index map[string]map[string]V, key, id string, value V) {
	if index[key] == nil {
		index[key] = map[string]V{}
	}
	index[key][id] = value
}

func unfile[V any](index map[string]map[string]V, key, id string) {
	if delete(index[key], id); len(index[key]) == 0 {
		delete(index, key)
	}
}

// timeline sums up a ranked key's answers at all levels. An offer that is
// outranked leaves it as it is, which spares a hub's readers a relinking.
func (l *Linker) timeline(key string) string {
	if !ranked(key) {
		return ""
	}
	var text strings.Builder
	reader, last := &linking{Linker: l}, ""
	for _, level := range reader.breaks(key, -1) {
		if signature := sign(reader.holding(key, level)); signature != last {
			fmt.Fprintf(&text, "%d=%s;", level, signature)
			last = signature
		}
	}
	return text.String()
}

// EachSnapshot visits the snapshots that a graph table was linked from.
func EachSnapshot(table stream.Reader, visit func(fact.Snapshot) error) error {
	return snapshotRows().Each(table, func(id string, data []byte) error {
		var snapshot fact.Snapshot
		if err := json.Unmarshal(data, &snapshot); err != nil {
			return fmt.Errorf("decode the stored snapshot %s: %w", id, err)
		}
		return visit(snapshot)
	})
}
