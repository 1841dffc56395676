package graph

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/fact"
)

// Direction is along the flow of data or against it.
type Direction int

// The directions.
const (
	Downstream Direction = 1
	Upstream   Direction = -1
)

// Entities are the sorted uids of all datasets and jobs.
func (g *Graph) Entities() []string { return slices.Sorted(maps.Keys(g.entities)) }

// Neighbours are the sorted datasets and jobs one layer from id: a dataset's
// readers and what derives from it with no job, or a job's outputs.
func (g *Graph) Neighbours(id string, direction Direction) []string {
	var found []string
	g.eachNeighbour(id, direction, func(next string) { found = append(found, next) })
	slices.Sort(found)
	return slices.Compact(found)
}

// eachNeighbour may visit one more than once.
func (g *Graph) eachNeighbour(id string, direction Direction, visit func(string)) {
	each := func(d *described) {
		list := d.down
		if direction == Upstream {
			list = d.up
		}
		for _, next := range list {
			visit(next)
		}
	}
	e := g.entity(id)
	for _, m := range e.asDataset {
		each(&m.dataset().described)
	}
	for _, m := range e.asJob {
		each(&m.job().described)
	}
}

// Readers are the jobs that consume a dataset, by uid.
func (g *Graph) Readers(dataset string) []Reading {
	return g.readings(dataset, Downstream, func(job string) Reading { return g.reading(job, dataset) })
}

// Inputs are what a job consumes, by uid.
func (g *Graph) Inputs(job string) []Reading {
	return g.readings(job, Upstream, func(dataset string) Reading { return g.reading(job, dataset) })
}

func (g *Graph) readings(id string, direction Direction, with func(neighbour string) Reading) []Reading {
	var found []Reading
	for _, neighbour := range g.Neighbours(id, direction) {
		if reading := with(neighbour); reading.reads != nil {
			found = append(found, reading)
		}
	}
	return found
}

// Writers are the sorted jobs that produce a dataset.
func (g *Graph) Writers(dataset string) []string {
	return slices.DeleteFunc(g.Neighbours(dataset, Upstream), func(id string) bool { return !g.IsJob(id) })
}

// Outputs are what a job produces, by uid, and whether that is known to be all.
func (g *Graph) Outputs(job string) (writes []fact.Write, known bool) {
	for _, m := range g.entity(job).asJob {
		known = known || m.job().OutputsKnown
		for _, w := range m.job().Writes {
			writes = append(writes, w.Write)
		}
	}
	slices.SortFunc(writes, func(a, b fact.Write) int {
		return cmp.Or(strings.Compare(a.Dataset, b.Dataset), Doubt(a.Confidence)-Doubt(b.Confidence))
	})
	return slices.CompactFunc(writes, func(a, b fact.Write) bool { return a.Dataset == b.Dataset }), known
}

// Members are the sorted uids that were merged into a job.
func (g *Graph) Members(job string) []string {
	var members []string
	for _, m := range g.entity(job).asJob {
		members = append(members, m.job().Members...)
	}
	return sortedSet(members)
}

// JobOf is the job that a group, producer or service is or was merged into,
// or "". For a merged one it takes time in the number of jobs.
func (g *Graph) JobOf(member string) string {
	if g.IsJob(member) {
		return member
	}
	for id, e := range g.entities {
		for _, m := range e.asJob {
			if _, ok := slices.BinarySearch(m.job().Members, member); ok {
				return id
			}
		}
	}
	return ""
}

// Flows are the dataset-level DERIVED_FROM edges that leave a dataset
// (Downstream) or enter it (Upstream).
func (g *Graph) Flows(dataset string, direction Direction) []fact.Flow {
	var flows []fact.Flow
	for _, m := range g.entity(dataset).asDataset {
		for _, f := range m.part.Flows {
			if (direction == Downstream && f.From == dataset) || (direction == Upstream && f.To == dataset) {
				flows = append(flows, g.mergeFlow(flowElement(f.Flow), &provenance{}))
			}
		}
	}
	slices.SortFunc(flows, compareFlows)
	return slices.CompactFunc(flows, func(a, b fact.Flow) bool { return compareFlows(a, b) == 0 })
}

// Mappings are the column edges that leave a column (Downstream) or enter it.
func (g *Graph) Mappings(column fact.Ref, direction Direction) []fact.Mapping {
	return g.mappings(column.Dataset, direction, func(m mention) []span {
		if i, ok := m.part.seek(m.dataset(), column.Path); ok {
			return []span{{i, i + 1}}
		}
		return nil
	})
}

// MappingsAround is Mappings for a column and for those above and below it.
func (g *Graph) MappingsAround(column fact.Ref, direction Direction) []fact.Mapping {
	return g.mappings(column.Dataset, direction, func(m mention) []span { return m.part.around(m.dataset(), column.Path) })
}

// DatasetMappings is Mappings for all columns of a dataset.
func (g *Graph) DatasetMappings(dataset string, direction Direction) []fact.Mapping {
	return g.mappings(dataset, direction, func(m mention) []span { return []span{m.dataset().Columns} })
}

func (g *Graph) mappings(dataset string, direction Direction, columns func(mention) []span) []fact.Mapping {
	var found []fact.Mapping
	for _, m := range g.entity(dataset).asDataset {
		if len(m.part.mappings) == 0 {
			continue
		}
		for _, run := range columns(m) {
			if direction == Downstream {
				for _, one := range m.part.mappingsFrom(run[0], run[1]) {
					found = append(found, m.part.mapping(one))
				}
				continue
			}
			for _, i := range m.part.mappingsInto(run[0], run[1]) {
				found = append(found, m.part.mapping(m.part.mappings[i]))
			}
		}
	}
	slices.SortStableFunc(found, func(a, b fact.Mapping) int {
		if order := compareMappings(a, b); order != 0 {
			return order
		}
		return Doubt(a.Confidence) - Doubt(b.Confidence)
	})
	return slices.CompactFunc(found, func(a, b fact.Mapping) bool { return compareMappings(a, b) == 0 })
}

func compareMappings(a, b fact.Mapping) int {
	if order := compareRefs(a.From, b.From); order != 0 {
		return order
	}
	return cmp.Or(compareRefs(a.To, b.To), strings.Compare(a.Job, b.Job))
}

func compareRefs(a, b fact.Ref) int {
	return cmp.Or(strings.Compare(a.Dataset, b.Dataset), strings.Compare(a.Path, b.Path))
}

// Columns are a dataset's defined columns, in schema order.
func (g *Graph) Columns(dataset string) []fact.Column {
	e := g.entity(dataset)
	var columns []fact.Column
	seen := map[string]bool{}
	for _, m := range e.definers {
		for _, c := range m.part.defined(m.dataset(), func(side int) bool { return e.defines(m, side) }) {
			if !seen[c.Path] {
				seen[c.Path] = true
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// Origin tells who defines the fields of a dataset's value; 0 is nobody.
func (g *Graph) Origin(dataset string) fact.Origin { return g.entity(dataset).origins[valueSide] }

// SchemaVersion is the version of the schema of a dataset's value, or "".
func (g *Graph) SchemaVersion(dataset string) string {
	e := g.entity(dataset)
	for _, m := range e.definers {
		if e.defines(m, valueSide) && m.dataset().Version != "" {
			return m.dataset().Version
		}
	}
	return ""
}

// Paths are the sorted paths of a dataset's column nodes, missing ones included.
func (g *Graph) Paths(dataset string) []string {
	paths := map[string]struct{}{}
	g.entity(dataset).eachPath(func(path string) { paths[path] = struct{}{} })
	return slices.Sorted(maps.Keys(paths))
}

// eachPath may visit one more than once.
func (e *entity) eachPath(visit func(string)) {
	for _, m := range e.asDataset {
		run := m.dataset().Columns
		for _, c := range m.part.columns[run[0]:run[1]] {
			if path := m.part.str(c.Path); c.referred() || e.defines(m, sideOf(path)) {
				visit(path)
			}
		}
	}
}

// Nodes yields every node: each dataset or job by uid, then its columns.
func (g *Graph) Nodes() iter.Seq[codecs.Node] {
	return func(yield func(codecs.Node) bool) {
		for _, id := range g.Entities() {
			if node, _ := g.Node(id); !yield(node) {
				return
			}
			for _, path := range g.Paths(id) {
				if node, _ := g.node(columnElement(id, path)); !yield(node) {
					return
				}
			}
		}
	}
}

// Edges yields every edge, in a fixed order.
func (g *Graph) Edges() iter.Seq[codecs.Edge] {
	return func(yield func(codecs.Edge) bool) {
		for _, id := range g.Entities() {
			for _, key := range g.edgesOf(id) {
				if edge, _ := g.edge(key); !yield(edge) {
					return
				}
			}
			for _, path := range g.Paths(id) {
				if node, _ := g.node(columnElement(id, path)); !yield(belonging(node)) {
					return
				}
			}
		}
	}
}

// edgesOf lists a job's inputs and outputs, or what a dataset derives from.
func (g *Graph) edgesOf(id string) []element {
	keys := g.jobEdges(id)
	for _, f := range g.Flows(id, Upstream) {
		keys = append(keys, flowElement(f))
	}
	for _, m := range g.DatasetMappings(id, Upstream) {
		keys = append(keys, mappingElement(m))
	}
	return keys
}

func (g *Graph) jobEdges(id string) []element {
	var keys []element
	for _, m := range g.entity(id).asJob {
		for _, r := range m.job().Reads {
			keys = append(keys, readElement(id, r.Dataset))
		}
		for _, w := range m.job().Writes {
			keys = append(keys, writeElement(id, w.Dataset))
		}
	}
	slices.SortFunc(keys, compareElements)
	return slices.Compact(keys)
}
