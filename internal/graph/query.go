package graph

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
	neighbours := g.Neighbours(id, direction)
	found := slices.Grow([]Reading(nil), len(neighbours))
	for _, neighbour := range neighbours {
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
	slices.Sort(members)
	return slices.Compact(members)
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
