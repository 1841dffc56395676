package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/uid"
)

// Config says what to collect. The zero value is the default.
type Config struct {
	Topics Patterns `yaml:"topics"`
	Groups Patterns `yaml:"groups"`
	ACLs   ACLs     `yaml:"acls"`
}

// Patterns select names. In a pattern "*" is any text; one between slashes is
// a regular expression. Either must fit the whole name.
type Patterns struct {
	// Include, if not empty, leaves out every name that fits none of these.
	Include []string `yaml:"include"`
	// Exclude wins over the other two.
	Exclude []string `yaml:"exclude"`
	// Unhide shows names that are hidden by default.
	Unhide []string `yaml:"unhide"`
}

// ACLs steer the inference of producers from ACLs.
type ACLs struct {
	Enabled *bool `yaml:"enabled"` // true by default
	// Admins are patterns of principals whose rights say nothing of what they do.
	Admins []string `yaml:"admins"`
}

// On reports whether ACLs are read.
func (a ACLs) On() bool { return a.Enabled == nil || *a.Enabled }

// Own names what Watershed itself keeps in the cluster. It is never shown.
type Own struct {
	Topics                  []string
	GroupPrefixes           []string
	TransactionalIDPrefixes []string
}

var (
	hiddenTopics = regexp.MustCompile(`^(__.*|_confluent.*|_schemas|` +
		`_?((docker|kafka|my)[-_.])?connect([-_.].*)?[-_.](configs?|offsets?|status(es)?)|` +
		`mm2-(configs|offsets|status|offset-syncs)\..*\.internal)$`)
	hiddenGroups = regexp.MustCompile(`^((console|perf)-consumer-\d+|console-share-consumer|` +
		`_confluent-controlcenter.*|amazon\.msk\.canary\.group\..*)$`)
	topicGlob = regexp.MustCompile(`^[a-zA-Z0-9._*-]+$`)
)

// Validate checks the patterns.
func (c Config) Validate() error {
	for _, list := range []struct {
		key      string
		patterns []string
	}{
		{"topics.include", c.Topics.Include}, {"topics.exclude", c.Topics.Exclude}, {"topics.unhide", c.Topics.Unhide},
		{"groups.include", c.Groups.Include}, {"groups.exclude", c.Groups.Exclude}, {"groups.unhide", c.Groups.Unhide},
		{"acls.admins", c.ACLs.Admins},
	} {
		for _, pattern := range list.patterns {
			expression, err := parseExpression(pattern)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", list.key, pattern, err)
			}
			if expression == nil && strings.HasPrefix(list.key, "topics") && !topicGlob.MatchString(pattern) {
				return fmt.Errorf(`%s: no topic can fit %q; use "*" for any text, or write a regular expression as /.../`, list.key, pattern)
			}
		}
	}
	return nil
}

// parseExpression returns nil for a pattern that is not between slashes.
func parseExpression(pattern string) (*regexp.Regexp, error) {
	if len(pattern) < 2 || pattern[0] != '/' || pattern[len(pattern)-1] != '/' {
		return nil, nil
	}
	inner := pattern[1 : len(pattern)-1]
	if _, err := regexp.Compile(inner); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + inner + ")$")
}

type matcher []func(name string) bool

func newMatcher(patterns []string) (m matcher) {
	for _, pattern := range patterns {
		if expression, _ := parseExpression(pattern); expression != nil {
			m = append(m, expression.MatchString)
		} else {
			m = append(m, func(name string) bool { return uid.Match(pattern, name) })
		}
	}
	return m
}

func (m matcher) fits(name string) bool {
	return slices.ContainsFunc(m, func(fits func(string) bool) bool { return fits(name) })
}

type selection struct {
	include, exclude, unhide matcher
	hidden                   *regexp.Regexp
}

func newSelection(p Patterns, hidden *regexp.Regexp) selection {
	return selection{newMatcher(p.Include), newMatcher(p.Exclude), newMatcher(p.Unhide), hidden}
}

func (s selection) shows(name string) bool {
	if s.exclude.fits(name) {
		return false
	}
	return s.unhide.fits(name) || (!s.hidden.MatchString(name) && (len(s.include) == 0 || s.include.fits(name)))
}

// Filter decides which topics and groups are collected. It is safe for
// concurrent use.
type Filter struct {
	topics, groups selection
	own            Own
}

// NewFilter takes a config that has passed Validate.
func NewFilter(config Config, own Own) *Filter {
	return &Filter{newSelection(config.Topics, hiddenTopics), newSelection(config.Groups, hiddenGroups), own}
}

// Topic reports whether a topic is collected.
func (f *Filter) Topic(name string) bool {
	return !slices.Contains(f.own.Topics, name) && f.topics.shows(name)
}

// Group reports whether a group is collected.
func (f *Filter) Group(id string) bool {
	return !f.own.hasGroup(id) && f.groups.shows(id)
}

// hasGroup takes an entry that does not end in "-" for a fold's whole name, so
// that a user's lag-state-exporter is not hidden along with our lag-state.
func (o Own) hasGroup(id string) bool {
	return slices.ContainsFunc(o.GroupPrefixes, func(prefix string) bool {
		return id == prefix || (strings.HasSuffix(prefix, "-") && strings.HasPrefix(id, prefix))
	})
}

// TransactionalID reports whether a producer is collected.
func (f *Filter) TransactionalID(id string) bool {
	return !hasAnyPrefix(id, f.own.TransactionalIDPrefixes)
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
