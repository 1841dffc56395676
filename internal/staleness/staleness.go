// Package staleness lays lag over the graph: on each job and each of its
// inputs, and summed along the slowest path into each dataset.
package staleness

import (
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
	stale  map[string]*Staleness
}

// Compute takes time in the number of datasets, jobs and rollups. The rollups
// are by group and topic.
func Compute(g *graph.Graph, rollups []lag.Rollup) *Overlay {
	o := &Overlay{jobs: map[string]*Lag{}, inputs: map[[2]string]*Lag{}, stale: map[string]*Staleness{}}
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
	for _, id := range entities {
		o.measure(g, id)
	}
	return o
}

// measure is nil where no lag is measured upstream. A node that is being
// measured counts as nil too, so a path goes round a cycle at most once.
func (o *Overlay) measure(g *graph.Graph, id string) *Staleness {
	if known, visited := o.stale[id]; visited {
		return known
	}
	o.stale[id] = nil
	var slowest *Staleness
	unsure := false
	for _, before := range g.Neighbours(id, graph.Upstream) {
		path := extend(o.measure(g, before), o.inputs[[2]string{before, id}], id)
		if path != nil {
			if unsure = unsure || path.AtLeast; slowest == nil || path.Ms > slowest.Ms {
				slowest = path
			}
		}
	}
	if slowest != nil {
		slowest.AtLeast = unsure
	}
	o.stale[id] = slowest
	return slowest
}

// extend copies a path, with the age of a job's input added.
func extend(path *Staleness, input *Lag, job string) *Staleness {
	if path == nil && input == nil {
		return nil
	}
	var longer Staleness
	if path != nil {
		longer = *path
	}
	if input != nil {
		longer.Ms += max(input.AgeMs, 0)
		longer.AtLeast = longer.AtLeast || input.AgeMs < 0 || input.UnknownPartitions > 0
		if input.AgeMs > longer.JobMs {
			longer.Job, longer.JobMs = job, input.AgeMs
		}
	}
	return &longer
}

// Job is nil for a job with no commits.
func (o *Overlay) Job(id string) *Lag { return o.jobs[id] }

// Input is the lag of a CONSUMES edge, or nil.
func (o *Overlay) Input(dataset, job string) *Lag { return o.inputs[[2]string{dataset, job}] }

// Dataset is nil where no consumer group lies upstream.
func (o *Overlay) Dataset(id string) *Staleness {
	s := o.stale[id]
	if s != nil && s.Ms == 0 && s.AtLeast {
		return &Staleness{Ms: codecs.Unknown, AtLeast: true}
	}
	return s
}
