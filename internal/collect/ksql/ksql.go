// Package ksql polls the REST API of a ksqlDB cluster.
package ksql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/extract/sqljob"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/restclient"
	"github.com/watershed/watershed/internal/sql/ksql"
	"github.com/watershed/watershed/internal/sql/token"
)

// DefaultInterval is the time between two polls.
const DefaultInterval = 2 * time.Minute

// Config is one ksqlDB cluster.
type Config struct {
	collect.Common    `yaml:",inline"`
	restclient.Config `yaml:",inline"`
}

// Validate connects to nothing.
func (c Config) Validate() error {
	_, err := NewSource(c)
	return err
}

// NewSource makes the source "ksql/<name>".
func NewSource(config Config) (collect.Source, error) {
	client, err := restclient.New(config.Config)
	if err == nil && config.Interval < 0 {
		err = errors.New("interval must be positive")
	}
	if err != nil {
		return collect.Source{}, err
	}
	config.Name = cmp.Or(config.Name, config.Cluster)
	return collect.Source{
		Name: "ksql/" + config.Name, Interval: cmp.Or(config.Interval, DefaultInterval), Close: client.HTTP.CloseIdleConnections,
		Poll: func(ctx context.Context) (collect.Listing, error) { return poll(ctx, client, config.Scope()) },
	}, nil
}

// entity is one answer of POST /ksql.
type entity struct {
	Queries *[]query  `json:"queryDescriptions"`
	Sources *[]source `json:"sourceDescriptions"`
}

type query struct {
	ID             string
	StatementText  string
	QueryType      string
	State          string
	Group          string `json:"consumerGroupId"`
	Sources, Sinks []string
}

// list runs a statement whose reply must hold the list that pick finds.
func list[T any](ctx context.Context, client *restclient.Client, statement string, pick func(entity) *[]T) ([]T, error) {
	entities, err := restclient.Post[[]entity](ctx, client, "/ksql", map[string]string{"ksql": statement + ";"})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", statement, err)
	}
	if len(entities) == 0 || pick(entities[0]) == nil {
		return nil, fmt.Errorf("%s: the reply has no list; is the url that of ksqlDB's REST API?", statement)
	}
	return *pick(entities[0]), nil
}

func poll(ctx context.Context, client *restclient.Client, scope fact.Scope) (collect.Listing, error) {
	var listing collect.Listing
	queries, err := list(ctx, client, "SHOW QUERIES EXTENDED", func(e entity) *[]query { return e.Queries })
	if err != nil {
		return listing, err
	}
	declarations := map[string]string{}
	for _, statement := range []string{"LIST STREAMS EXTENDED", "LIST TABLES EXTENDED"} {
		sources, err := list(ctx, client, statement, func(e entity) *[]source { return e.Sources })
		if err != nil {
			return listing, err
		}
		for _, source := range sources {
			declarations[source.Name] = source.declaration()
		}
	}
	listed := map[string]bool{}
	for _, query := range queries {
		if query.QueryType != "" && query.QueryType != "PERSISTENT" {
			continue
		}
		listed[query.ID] = true
		if script, err := query.script(declarations); err != nil {
			listing.Warnings = append(listing.Warnings, err.Error())
		} else {
			listing.Snapshots = append(listing.Snapshots, fact.NewSnapshot(sqljob.Kind, query.ID, scope, script))
		}
	}
	listing.Gone = func(thing string) bool { return !listed[thing] }
	return listing, nil
}

// script declares the query's streams as the server has them, then repeats its statement.
func (q query) script(declarations map[string]string) (sqljob.Script, error) {
	var text strings.Builder
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(q.Sources, q.Sinks)))) {
		if declarations[name] == "" {
			return sqljob.Script{}, fmt.Errorf("query %s uses %s, which the server does not list; it is kept as it was", q.ID, name)
		}
		text.WriteString(declarations[name])
	}
	text.WriteString(q.StatementText)
	return sqljob.Script{
		Dialect: token.KSQL, Text: sqljob.Redact(token.KSQL, text.String()),
		Query: &ksql.Query{ID: q.ID, Group: q.Group, State: q.State},
	}, nil
}
