package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/watershed/watershed/internal/redact"
	"github.com/watershed/watershed/internal/textfile"
	"github.com/watershed/watershed/internal/uid"
	"github.com/watershed/watershed/internal/yamlfile"
)

const shortestInterval = 10 * time.Millisecond

// origin lets an error name the line that it is about.
type origin struct {
	path string
	root *yaml.Node
}

// Load reads a config file, or gives the empty config for "". Apply flags to
// the result, then call Finish.
func Load(path string) (*Config, error) {
	c := &Config{}
	if path == "" {
		return c, nil
	}
	text, err := textfile.Read(path)
	if err == nil {
		err = c.parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.origin.path = path
	folder(filepath.Dir(path)).anchor(reflect.ValueOf(c), "")
	return c, nil
}

func (c *Config) parse(text string) error {
	roots, err := yamlfile.Documents(text)
	switch {
	case err != nil || len(roots) == 0:
		return err
	case len(roots) > 1:
		return fmt.Errorf("line %d: a config is one YAML document", roots[1].Line)
	case yamlfile.Find(roots[0], "datasets") != nil || yamlfile.Find(roots[0], "jobs") != nil:
		return errors.New("this is a manifest, not a config; list its path under files in the config")
	}
	c.origin.root = roots[0]
	return yamlfile.Decode(roots[0], c)
}

// blame puts a key, and the line of an entry of it, in front of an error. An
// index of -1 means the key itself.
func (o origin) blame(key string, index int, err error) error {
	node := yamlfile.Find(o.root, key)
	if err == nil || node == nil {
		return err // it comes from a flag
	}
	if index >= 0 && index < len(node.Content) {
		node = node.Content[index]
	}
	return fmt.Errorf("%s: line %d: %s: %w", o.path, node.Line, key, err)
}

// Finish fills in the defaults and checks everything. It connects to nothing.
func (c *Config) Finish() error {
	if len(c.Clusters) == 0 {
		return errors.New("no cluster to observe; pass --brokers HOST:PORT, or list clusters in the config")
	}
	c.fillDefaults()
	var first error
	check := func(key string, index int, err error) {
		if first == nil {
			first = c.origin.blame(key, index, err)
		}
	}
	names := map[[2]string]bool{}
	named := func(list string, index int, name string) {
		if names[[2]string{list, name}] {
			check(list, index, fmt.Errorf("two entries are called %q; give each a name of its own", name))
		}
		if names[[2]string{list, name}] = true; strings.ContainsAny(name, "/#*") {
			check(list, index, fmt.Errorf("the name %q is part of uids, so it cannot hold /, # or *", name))
		}
	}
	check("interval", -1, checkInterval(c.Interval))
	for i, cluster := range c.Clusters {
		named("clusters", i, cluster.Name)
		for _, err := range []error{cluster.Connection.Validate(), cluster.Collect.Validate(), checkInterval(cluster.Interval), cluster.Lag.Validate(), cluster.Sample.Validate()} {
			check("clusters", i, err)
		}
	}
	for _, s := range c.systems() {
		named(s.list, s.index, s.common.Name)
		check(s.list, s.index, checkInterval(s.common.Interval))
		check(s.list, s.index, s.validate())
	}
	for i, expectation := range c.Expect {
		check("expect", i, expectation.Validate())
	}
	check("state", -1, c.State.Validate())
	check("server", -1, c.Server.Validate())
	check("aliases", -1, c.normalizeAliases())
	check("outputs", -1, c.Outputs.Validate())
	check("mirrors", -1, c.Mirrors.validate())
	check("notify", -1, c.Notify.Validate())
	return first
}

func checkInterval(interval time.Duration) error {
	if interval != 0 && interval < shortestInterval {
		return fmt.Errorf("the interval %s is shorter than %s", interval, shortestInterval)
	}
	return nil
}

var topicPrefix = regexp.MustCompile(`^[A-Za-z0-9._-]{0,100}$`)

// Validate checks the settings of the state.
func (s State) Validate() error {
	switch {
	case s.Ephemeral && s.Apart():
		return errors.New("--ephemeral keeps the state in memory, so it cannot go with --state-brokers; choose one")
	case !topicPrefix.MatchString(s.Prefix):
		return errors.New("prefix may hold up to 100 letters, digits, dots, hyphens and underscores")
	case s.Partitions < 0 || s.Partitions > 256 || s.Replication < 0:
		return errors.New("partitions is from 1 to 256, and replication at least 1")
	case s.Apart():
		return s.Connection.Validate()
	case s.Connection.SASL.Mechanism != "":
		return errors.New("a login of its own needs brokers too, even if they are the observed ones")
	}
	return nil
}

func (m Mirrors) validate() error {
	if m.Postgres != nil {
		if err := m.Postgres.Validate(); err != nil {
			return fmt.Errorf("postgres: %w", err)
		}
	}
	if m.Neo4j != nil {
		if err := m.Neo4j.Validate(); err != nil {
			return fmt.Errorf("neo4j: %w", err)
		}
	}
	return nil
}

// normalizeAliases writes out default ports, as uids have them.
func (c *Config) normalizeAliases() error {
	normal := map[string]string{}
	for from, to := range c.Aliases {
		pair := [2]string{from, to}
		for i, system := range pair {
			scheme, authority, name, ok := uid.Split(system)
			if scheme = strings.ToLower(scheme); scheme == "postgresql" {
				scheme = "postgres"
			}
			if !ok || name != "" || authority == "" {
				return fmt.Errorf("%q is not a system, such as kafka://prod or postgres://db.example:5432", redact.Text(system))
			}
			if host := uid.Host(scheme, authority); strings.Contains(host, ":") {
				authority = host
			}
			pair[i] = uid.System(uid.New(scheme, authority, ""))
		}
		if other, ok := normal[pair[0]]; ok && other != pair[1] {
			return fmt.Errorf("%s is given two names", pair[0])
		}
		normal[pair[0]] = pair[1]
	}
	c.Aliases = normal
	return nil
}
