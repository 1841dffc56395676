// Package staleness lays lag over the graph: on each job and each of its
// inputs, and summed along the slowest path into each dataset.
package staleness

import (
	"slices"

	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/lag"
	"github.com/watershed/watershed/internal/uid"
)

// Lag sums up the groups of a job, on one topic or on all. As in a lag row,
// -1 is unknown.
type Lag struct {
	// Cluster and GroupID name the group with the worst status, then the oldest record.
	Cluster           string `json:"cluster"`
	GroupID           string `json:"group_id"`
	OffsetLag         int64  `json:"offset_lag"`
	TimeLagMs         int64  `json:"time_lag_ms"`
	AgeMs             int64  `json:"age_ms"`
	UnknownPartitions int    `json:"unknown_partitions"`
	Status            string `json:"status"`
	Reason            string `json:"reason"`
}

func (l *Lag) add(r lag.Rollup) *Lag {
	if l == nil {
		l = &Lag{OffsetLag: codecs.Unknown, TimeLagMs: codecs.Unknown, AgeMs: codecs.Unknown}
	}
	worse := lag.Severity(r.Status) - lag.Severity(l.Status)
	if l.Status == "" || worse > 0 || (worse == 0 && r.AgeMs > l.AgeMs) {
		l.Cluster, l.GroupID, l.Status, l.Reason = r.Cluster, r.GroupID, r.Status, r.Reason
	}
	if r.OffsetLag >= 0 {
		l.OffsetLag = max(l.OffsetLag, 0) + r.OffsetLag
	}
	l.TimeLagMs, l.AgeMs = max(l.TimeLagMs, r.TimeLagMs), max(l.AgeMs, r.AgeMs)
	l.UnknownPartitions += max(r.UnknownOffsetLag, r.UnknownTimeLag)
	return l
}

// Staleness is how far a dataset is behind its origins.
type Staleness struct {
	// Ms sums the ages along the slowest path. It is -1 if no job on the way is
	// known to be behind, and the lag of some is unknown.
	Ms int64 `json:"ms"`
	// Job adds the most to it, namely JobMs.
	Job   string `json:"job,omitempty"`
	JobMs int64  `json:"job_ms,omitempty"`
	// AtLeast says that some lag on the way is unknown.
	AtLeast bool `json:"at_least,omitempty"`
}

// Overlay holds the figures of one moment.
type Overlay struct {
	jobs   map[string]*Lag
	inputs map[[2]string]*Lag
	paths  map[string]path
}

// Compute takes time in the number of datasets, jobs and rollups. The rollups
// are by group and topic.
func Compute(g *graph.Graph, rollups []lag.Rollup) *Overlay {
	o := &Overlay{jobs: map[string]*Lag{}, inputs: map[[2]string]*Lag{}, paths: map[string]path{}}
	if len(rollups) == 0 {
		return o
	}
	entities, jobOf := g.Entities(), map[string]string{}
	for _, id := range entities {
		for _, member := range g.Members(id) {
			jobOf[member] = id
		}
	}
	for _, r := range rollups {
		job := uid.Group(r.Cluster, r.GroupID)
		if merged, ok := jobOf[job]; ok {
			job = merged
		}
		if input := [2]string{uid.Topic(r.Cluster, r.Topic), job}; r.Partitions > 0 {
			o.jobs[job], o.inputs[input] = o.jobs[job].add(r), o.inputs[input].add(r)
		}
	}
	for _, id := range flowOrder(g, entities) {
		o.measure(g, id)
	}
	return o
}

// flowOrder puts each node after those that feed it. It enters a cycle where
// the data does, so that the edge out of order is the one that feeds back.
func flowOrder(g *graph.Graph, entities []string) (order []string) {
	seen := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		if !seen[id] {
			seen[id] = true
			for _, next := range g.Neighbours(id, graph.Downstream) {
				visit(next)
			}
			order = append(order, id)
		}
	}
	for _, id := range entities {
		if len(g.Neighbours(id, graph.Upstream)) == 0 {
			visit(id)
		}
	}
	for _, id := range entities {
		visit(id)
	}
	slices.Reverse(order)
	return order
}

// measure finds the slowest path into a node. What feeds back is not measured
// yet, so no path goes round a cycle.
func (o *Overlay) measure(g *graph.Graph, id string) {
	var slowest path
	for _, before := range g.Neighbours(id, graph.Upstream) {
		p := o.paths[before]
		if input := o.inputs[[2]string{before, id}]; input != nil {
			p.extend(input, id)
		} else if uid.Scheme(before) == "kafka" && g.IsJob(id) {
			p.AtLeast = true // it reads a topic, and nobody knows how far
		}
		p.AtLeast, p.measured = p.AtLeast || slowest.AtLeast, p.measured || slowest.measured
		if p.Ms > slowest.Ms {
			slowest = p
		}
		slowest.AtLeast, slowest.measured = p.AtLeast, p.measured
	}
	o.paths[id] = slowest
}

type path struct {
	Staleness
	measured bool // some consumer group lies on the way
}

func (p *path) extend(input *Lag, job string) {
	p.Ms, p.measured = p.Ms+max(input.AgeMs, 0), true
	p.AtLeast = p.AtLeast || input.AgeMs < 0 || input.UnknownPartitions > 0
	if input.AgeMs > p.JobMs {
		p.Job, p.JobMs = job, input.AgeMs
	}
}

// Job is nil for a job with no commits.
func (o *Overlay) Job(id string) *Lag { return o.jobs[id] }

// Input is the lag of a CONSUMES edge, or nil.
func (o *Overlay) Input(dataset, job string) *Lag { return o.inputs[[2]string{dataset, job}] }

// Dataset is nil where no consumer group lies upstream.
func (o *Overlay) Dataset(id string) *Staleness {
	p := o.paths[id]
	if !p.measured {
		return nil
	}
	if p.Ms == 0 && p.AtLeast {
		p.Ms = codecs.Unknown
	}
	return &p.Staleness
}
