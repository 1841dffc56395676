// Package connect finds lineage in the configs of Kafka Connect connectors.
//
// A connector is run on paper: a source yields one model record per table, a
// sink gets one per topic, the transforms rearrange its fields, and what is
// left is written out as column edges. Each connector and each transform is a
// row in a table (connectors.go, transforms.go) and a function.
package connect

import (
	"maps"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/fact"
)

// Kind is the kind of a snapshot whose body is a Definition.
const Kind fact.Kind = "connect"

// Definition is one connector.
type Definition struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`

	// What a worker adds: "source" or "sink", the states of the connector and
	// of its tasks, and the topics that it has used.
	Type         string   `json:"type,omitempty"`
	State        string   `json:"state,omitempty"`
	Tasks        []string `json:"tasks,omitempty"`
	ActiveTopics []string `json:"activeTopics,omitempty"`

	// What a file adds: its path, and the line of each setting.
	File  string         `json:"file,omitempty"`
	Lines map[string]int `json:"lines,omitempty"`
}

// Snapshot keeps only the settings that lineage needs, and so no secret.
func (d Definition) Snapshot(thing string, scope fact.Scope) fact.Snapshot {
	d.Config = withoutSecrets(d.Config)
	d.Lines = maps.Clone(d.Lines)
	maps.DeleteFunc(d.Lines, func(key string, _ int) bool {
		_, kept := d.Config[key]
		return !kept
	})
	d.ActiveTopics = slices.Sorted(slices.Values(d.ActiveTopics))
	return fact.NewSnapshot(Kind, thing, scope, d)
}

// settings are the part of a config below a prefix. Like Connect, they trim
// values; an empty one counts as absent.
type settings struct {
	config map[string]string
	prefix string
}

func (s settings) below(prefix string) settings { return settings{s.config, s.prefix + prefix} }

// key is the first of the keys that has a value, or else the first.
func (s settings) key(keys ...string) string {
	for _, key := range keys {
		if strings.TrimSpace(s.config[s.prefix+key]) != "" {
			return key
		}
	}
	return keys[0]
}

// get takes a key, and then its older names.
func (s settings) get(keys ...string) string {
	return strings.TrimSpace(s.config[s.prefix+s.key(keys...)])
}

// or is for a setting that may be set to nothing.
func (s settings) or(key, fallback string) string {
	if value, set := s.config[s.prefix+key]; set {
		return strings.TrimSpace(value)
	}
	return fallback
}

func (s settings) is(keys ...string) bool { return strings.EqualFold(s.get(keys...), "true") }

func (s settings) lower(keys ...string) string { return strings.ToLower(s.get(keys...)) }

func (s settings) list(keys ...string) []string { return splitList(s.get(keys...)) }

// pairs reads "a:b,c:d".
func (s settings) pairs(keys ...string) map[string]string {
	pairs := map[string]string{}
	for _, item := range s.list(keys...) {
		if left, right, ok := strings.Cut(item, ":"); ok {
			pairs[strings.TrimSpace(left)] = strings.TrimSpace(right)
		}
	}
	return pairs
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
