package graph

import (
	"maps"
	"reflect"
	"slices"

	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/fact"
)

// state is an element at one moment; both fields are nil if it does not exist.
type state struct {
	node *codecs.Node
	edge *codecs.Edge
}

func (s state) exists() bool { return s.node != nil || s.edge != nil }

// swapStamp sets the timestamps and returns the former ones.
func (s state) swapStamp(stamp Stamp) (old Stamp) {
	switch {
	case s.node != nil:
		old, s.node.CreatedAt, s.node.UpdatedAt = Stamp{s.node.CreatedAt, s.node.UpdatedAt}, stamp.Created, stamp.Updated
	case s.edge != nil:
		old, s.edge.CreatedAt, s.edge.UpdatedAt = Stamp{s.edge.CreatedAt, s.edge.UpdatedAt}, stamp.Created, stamp.Updated
	}
	return old
}

// merged is an element as its parts alone tell it.
func (g *Graph) merged(key element) state {
	if key.isNode() {
		if node, ok := g.mergeNode(key); ok {
			return state{node: new(node)}
		}
	} else if edge, ok := g.mergeEdge(key, true); ok {
		return state{edge: new(edge)}
	}
	return state{}
}

// transition is what replacing a part does to one element.
type transition struct {
	key           element
	before, after state
	stamp         Stamp // that it has afterwards
	changed       bool
}

// replace is Put that stamps the new part and reports the differences: first
// what is added or updated, nodes before edges, then what is removed, edges
// before nodes. Restamped lists the elements whose entry in g.restamped changed.
func (g *Graph) replace(id string, part *Part, now int64) (changes []codecs.Change, restamped []element) {
	transitions, places := g.affected(g.parts[id], part)
	for i := range transitions {
		t := &transitions[i]
		t.before = g.merged(t.key)
		if stamp, ok := g.restamped[t.key]; ok {
			t.before.swapStamp(stamp)
		}
	}
	g.Put(id, part)
	others := make([]Stamp, len(transitions))
	for i := range transitions {
		others[i] = transitions[i].settle(g.merged(transitions[i].key), now)
	}
	part.stamp(transitions, places)
	for i, t := range transitions {
		if g.keepStamp(t, others[i]) {
			restamped = append(restamped, t.key)
		}
	}
	var changed []*transition
	for i := range transitions {
		if transitions[i].changed {
			changed = append(changed, &transitions[i])
		}
	}
	slices.SortStableFunc(changed, func(a, b *transition) int { return int(a.key.kind) - int(b.key.kind) })
	changes = make([]codecs.Change, 0, 2*len(changed))
	for _, t := range changed {
		if t.after.exists() {
			changes = t.appendChanges(changes, now)
		}
	}
	for _, t := range slices.Backward(changed) {
		if !t.after.exists() {
			changes = t.appendChanges(changes, now)
		}
	}
	return changes, restamped
}

// affected lists the elements that may differ once next replaces previous.
func (g *Graph) affected(previous, next *Part) ([]transition, map[element]int) {
	size := previous.size() + next.size()
	transitions, places := make([]transition, 0, size), make(map[element]int, size)
	add := func(key element, _ *uint32) {
		if _, ok := places[key]; !ok {
			places[key] = len(transitions)
			transitions = append(transitions, transition{key: key})
		}
	}
	next.eachElement(add)
	previous.eachElement(add)
	for _, part := range []*Part{next, previous} {
		if part == nil {
			continue
		}
		for _, d := range part.Datasets {
			// A schema that counts decides about other parts' columns too.
			if e := g.entity(d.UID); e.couldDefine(d.Origins) {
				paths := map[string]struct{}{}
				for _, m := range e.asDataset {
					for c := m.dataset().Columns[0]; c < m.dataset().Columns[1]; c++ {
						paths[m.part.path(c)] = struct{}{}
					}
				}
				for _, path := range slices.Sorted(maps.Keys(paths)) {
					add(columnElement(d.UID, path), nil)
				}
			}
		}
	}
	return transitions, places
}

func (p *Part) size() int {
	if p == nil {
		return 0
	}
	return 2*len(p.Datasets) + len(p.Jobs) + len(p.columns) + len(p.mappings)
}

func (e *entity) couldDefine(origins [sides]fact.Origin) bool {
	for side, origin := range origins {
		if origin != 0 && origin >= e.origins[side] {
			return true
		}
	}
	return false
}

// settle compares the two states, and works out the stamp. It returns the
// stamp that the other parts give, as the new one has none yet.
func (t *transition) settle(after state, now int64) (others Stamp) {
	t.after, t.stamp = after, t.before.swapStamp(Stamp{})
	others = t.after.swapStamp(Stamp{})
	t.changed = t.before.exists() != t.after.exists() ||
		!reflect.DeepEqual(t.before.node, t.after.node) || !reflect.DeepEqual(t.before.edge, t.after.edge)
	t.before.swapStamp(t.stamp)
	switch {
	case !t.before.exists():
		t.stamp = Stamp{now, now}
	case t.changed:
		t.stamp.Updated = max(now, t.stamp.Updated)
	}
	t.after.swapStamp(t.stamp)
	return others
}

func (p *Part) stamp(transitions []transition, places map[element]int) {
	if p == nil {
		return
	}
	numbers := map[Stamp]uint32{{}: 0}
	p.eachElement(func(key element, slot *uint32) {
		t := &transitions[places[key]]
		if !t.after.exists() {
			return // a column of a schema that does not count
		}
		if _, ok := numbers[t.stamp]; !ok {
			numbers[t.stamp] = uint32(len(p.Stamps))
			p.Stamps = append(p.Stamps, t.stamp)
		}
		*slot = numbers[t.stamp]
	})
	p.bundle()
}

// keepStamp records a stamp that the parts do not add up to, and reports
// whether that record changed.
func (g *Graph) keepStamp(t transition, others Stamp) bool {
	old, had := g.restamped[t.key]
	// A new edge has only the new part's stamp, which spares a look.
	implied := !t.after.exists() || others == t.stamp || (!t.key.isNode() && !t.before.exists()) ||
		g.merged(t.key).swapStamp(Stamp{}) == t.stamp
	if implied {
		delete(g.restamped, t.key)
		return had
	}
	g.restamped[t.key] = t.stamp
	return !had || old != t.stamp
}

func (t transition) appendChanges(changes []codecs.Change, now int64) []codecs.Change {
	own := change(t.before, t.after, now)
	if t.key.kind != columnNode {
		return append(changes, own)
	}
	belongs := func(s state) state {
		if s.node == nil {
			return state{}
		}
		return state{edge: new(belonging(*s.node))}
	}
	edge := change(belongs(t.before), belongs(t.after), now)
	switch {
	case own.Op == codecs.Removed:
		return append(changes, edge, own)
	case own.Op == codecs.Updated && reflect.DeepEqual(edge.Edge, edge.Before.Edge):
		return append(changes, own)
	}
	return append(changes, own, edge)
}

func change(before, after state, now int64) codecs.Change {
	if !before.exists() {
		return codecs.Change{Op: codecs.Added, At: now, Node: after.node, Edge: after.edge}
	}
	former := &codecs.Before{Node: before.node, Edge: before.edge}
	if !after.exists() {
		return codecs.Change{Op: codecs.Removed, At: now, Node: before.node, Edge: before.edge, Before: former}
	}
	return codecs.Change{Op: codecs.Updated, At: now, Node: after.node, Edge: after.edge, Before: former}
}

// Redefinition is a dataset's schema before and after a change of one part.
type Redefinition struct {
	Dataset                  string
	Before, After            []fact.Column
	PreviousVersion, Version string
}

// Redefinitions lists the schemas that would change if next replaced the part
// of its id. A first schema and a change of the defining source are none.
func (g *Graph) Redefinitions(next *Part) []Redefinition {
	previous := g.parts[next.id]
	if previous == nil {
		return nil
	}
	var found []Redefinition
	for i := range previous.Datasets {
		was, e := &previous.Datasets[i], g.entity(previous.Datasets[i].UID)
		j, ok := next.findDataset(was.UID)
		if !ok {
			continue
		}
		is := &next.Datasets[j]
		counts := func(side int) bool {
			return e.defines(mention{previous, i}, side) && is.Origins[side] == was.Origins[side]
		}
		if before, after := previous.defined(was, counts), next.defined(is, counts); !reflect.DeepEqual(before, after) {
			found = append(found, Redefinition{was.UID, before, after, was.Version, is.Version})
		}
	}
	return found
}
