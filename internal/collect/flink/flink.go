// Package flink polls the REST API of a Flink cluster.
package flink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/extract/flinkjob"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/redact"
	"github.com/watershed/watershed/internal/restclient"
)

// DefaultInterval is the time between two polls.
const DefaultInterval = 2 * time.Minute

const (
	parallelRequests = 8
	// Flink starts to fetch metrics when it is asked for them, and answers at
	// once with what it has.
	metricsPause = time.Second
)

// Config is one Flink cluster.
type Config struct {
	collect.Common    `yaml:",inline"`
	restclient.Config `yaml:",inline"`
}

// Validate connects to nothing.
func (c Config) Validate() error {
	if _, err := restclient.New(c.Config); err != nil || c.Interval >= 0 {
		return err
	}
	return errors.New("interval must be positive")
}

// NewSource makes the source "flink/<name>".
func NewSource(config Config) (collect.Source, error) {
	config.Name = cmp.Or(config.Name, config.Cluster)
	source := collect.Source{Name: "flink/" + config.Name, Interval: cmp.Or(config.Interval, DefaultInterval)}
	client, err := restclient.New(config.Config)
	if err != nil {
		return source, fmt.Errorf("flink %q: %w", config.Name, err)
	}
	source.Poll, source.Close = (&poller{client: client, scope: config.Scope()}).poll, client.HTTP.CloseIdleConnections
	return source, nil
}

type poller struct {
	client *restclient.Client
	scope  fact.Scope
	// plans holds what never changes for a job id.
	plans map[string]*plan
	// topics are the last seen for a job name. A job that restarts has no metrics for a while.
	topics map[string][]flinkjob.Topic
}

// run is one execution of a job.
type run struct {
	ID    string `json:"jid"`
	Name  string `json:"name"`
	State string `json:"state"`
	Start int64  `json:"start-time"`

	plan   *plan
	topics []flinkjob.Topic
	err    error
}

func (r *run) ended() bool {
	return r.State == "FINISHED" || r.State == "CANCELED" || r.State == "FAILED"
}

func (p *poller) poll(ctx context.Context) (collect.Listing, error) {
	overview, err := restclient.Get[struct{ Jobs *[]run }](ctx, p.client, "/jobs/overview")
	if err != nil {
		return collect.Listing{}, err
	}
	if overview.Jobs == nil {
		return collect.Listing{}, errors.New("GET /jobs/overview: the reply has no list of jobs; is the url that of Flink's REST API?")
	}
	byName := current(*overview.Jobs)
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, runs := range byName {
		for _, r := range runs {
			group.Go(func() error {
				r.err = p.inspect(ctx, r)
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return collect.Listing{}, err
	}
	return p.listing(byName), nil
}

// current groups runs by name, newest first: those that have not ended, or else the last one.
func current(runs []run) map[string][]*run {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Or(cmp.Compare(b.Start, a.Start), cmp.Compare(a.ID, b.ID)) })
	byName := map[string][]*run{}
	for _, ended := range []bool{false, true} {
		for i := range runs {
			if r := &runs[i]; r.ended() == ended && (!ended || byName[r.Name] == nil) {
				byName[r.Name] = append(byName[r.Name], r)
			}
		}
	}
	return byName
}

func (p *poller) inspect(ctx context.Context, r *run) (err error) {
	path := "/jobs/" + url.PathEscape(r.ID)
	if r.plan = p.plans[r.ID]; r.plan == nil {
		if r.plan, err = readPlan(ctx, p.client, path); err != nil {
			return err
		}
	}
	if r.State != "RUNNING" || r.plan.interactive {
		return nil
	}
	for _, vertex := range r.plan.sourceVertices {
		metrics, err := p.metrics(ctx, path+"/vertices/"+url.PathEscape(vertex)+"/metrics")
		if err != nil && restclient.Status(err)/100 != 4 { // a proxy may hide metrics, which only a job without a file needs
			return err
		}
		for _, metric := range metrics {
			// <subtask>.<operator>.KafkaSourceReader.topic.<topic>.partition.<n>.currentOffset
			parts := strings.Split(metric.ID, ".")
			if at := slices.Index(parts, "topic"); at > 1 && at+2 < len(parts) && parts[at+2] == "partition" {
				r.topics = append(r.topics, flinkjob.Topic{Operator: parts[1], Name: parts[at+1]})
			}
		}
	}
	return nil
}

type metric struct{ ID string }

func (p *poller) metrics(ctx context.Context, path string) ([]metric, error) {
	if metrics, err := restclient.Get[[]metric](ctx, p.client, path); err != nil || len(metrics) > 0 {
		return metrics, err
	}
	select {
	case <-ctx.Done():
	case <-time.After(metricsPause):
	}
	return restclient.Get[[]metric](ctx, p.client, path)
}

// listing leaves a job that could not be read as it was last seen.
func (p *poller) listing(byName map[string][]*run) collect.Listing {
	var listing collect.Listing
	listed, plans, topics := map[string]bool{}, map[string]*plan{}, map[string][]flinkjob.Topic{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		runs := byName[name]
		job := flinkjob.Job{Name: redact.Text(name), ID: runs[0].ID, State: runs[0].State}
		listed[job.Name], topics[name] = true, p.topics[name]
		if i := slices.IndexFunc(runs, func(r *run) bool { return r.err != nil }); i >= 0 {
			if !errors.Is(runs[i].err, errNoPlan) {
				listing.Warnings = append(listing.Warnings, fmt.Sprintf("job %q: %v", job.Name, runs[i].err))
			}
			continue
		}
		for _, r := range runs {
			plans[r.ID], job.Topics = r.plan, append(job.Topics, r.topics...)
			r.plan.addTo(&job)
		}
		slices.SortFunc(job.Topics, func(a, b flinkjob.Topic) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Operator, b.Operator))
		})
		if job.Topics != nil {
			topics[name] = slices.Compact(job.Topics)
		}
		if job.Topics = topics[name]; !runs[0].plan.interactive {
			listing.Snapshots = append(listing.Snapshots, fact.NewSnapshot(flinkjob.Kind, job.Name, p.scope, job))
		}
	}
	p.plans, p.topics = plans, topics
	listing.Gone = func(thing string) bool { return !listed[thing] }
	return listing
}
