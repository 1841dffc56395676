package connect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/javaregex"
	"github.com/watershed/watershed/internal/uid"
)

// Extract is the fact.Extractor of Kind.
func Extract(snapshot fact.Snapshot, catalog fact.Catalog) (fact.Facts, error) {
	return fact.Typed(extract)(snapshot, catalog)
}

// job gathers the facts of one connector.
type job struct {
	settings
	definition Definition
	scope      fact.Scope
	catalog    fact.Catalog
	uid        string
	// cluster is where a source writes, and a sink reads.
	cluster string
	// bookkeeping are the topics that the connector keeps for itself.
	bookkeeping []string
	// unsure says that it may write more than we can tell.
	unsure bool

	compiled map[[2]string]*javaregex.Regexp
	reads    map[string]*fact.Read
	writes   map[string]codecs.Confidence
	mappings map[[2]fact.Ref]bool
	flows    map[[2]string]bool
	facts    fact.Facts
}

func newJob(definition Definition, scope fact.Scope, catalog fact.Catalog) *job {
	return &job{
		settings: settings{config: definition.Config}, definition: definition, scope: scope, catalog: catalog,
		uid: uid.New("connect", cmp.Or(scope.Name, scope.Cluster), definition.Name), cluster: scope.Cluster,
		compiled: map[[2]string]*javaregex.Regexp{}, reads: map[string]*fact.Read{}, writes: map[string]codecs.Confidence{},
		mappings: map[[2]fact.Ref]bool{}, flows: map[[2]string]bool{},
	}
}

func extract(definition Definition, scope fact.Scope, catalog fact.Catalog) fact.Facts {
	j := newJob(definition, scope, catalog)
	connector := findConnector(j.settings)
	if connector.name == "" {
		connector = j.unknownConnector()
	}
	direction := "source"
	if connector.sink != nil {
		direction = "sink"
		j.runSink(connector.sink)
	} else {
		j.runSource(connector.source)
	}
	return j.finish(direction)
}

func (j *job) runSource(source func(*job) []record) {
	j.useCluster("producer.override.bootstrap.servers")
	var records []record
	for _, r := range source(j) {
		if !r.spare {
			j.read(r.inputs...)
		}
		records = append(records, j.transform(r)...)
	}
	j.produce(records)
}

func (j *job) runSink(sink func(*job, record)) {
	j.useCluster("consumer.override.bootstrap.servers")
	j.claimGroup(cmp.Or(j.get("consumer.override.group.id"), "connect-"+j.definition.Name))
	deadLetters := j.name("errors.deadletterqueue.topic.name")
	for _, topic := range j.subscriptions(deadLetters) {
		j.read(topic)
		for _, r := range j.transform(j.topicRecord(topic)) {
			sink(j, r)
		}
		if deadLetters != "" {
			j.deadLetter(topic, deadLetters)
		}
	}
}

// deadLetter notes that what fails of an input goes to a topic.
func (j *job) deadLetter(input, topic string) {
	j.flow(input, uid.Topic(j.cluster, topic))
	j.writes[uid.Topic(j.cluster, topic)] = codecs.Declared
}

// useCluster follows a client that is pointed away from the worker's cluster.
func (j *job) useCluster(key string) {
	if cluster := j.observedCluster(key); cluster != "" {
		j.cluster = cluster
	} else if j.get(key) != "" {
		j.warn(key, "%s names no known brokers; its topics are taken to be in %s", key, j.cluster)
	}
}

func (j *job) claimGroup(group string) {
	if !providerReference.MatchString(group) {
		j.facts.Claims = append(j.facts.Claims, fact.Claim{Member: uid.Group(j.cluster, group), Job: j.uid})
	}
}

// subscriptions are the topics that a sink reads. The config decides: active
// topics are empty while it is idle, and keep what it read long ago.
func (j *job) subscriptions(deadLetters string) (topics []string) {
	key := j.key("topics", "topics.regex")
	var names []string
	switch {
	case j.get(key) == "":
		j.fail("connector.class", "a sink needs topics or topics.regex")
	case j.get("topics") != "" && j.get("topics.regex") != "":
		j.fail("topics.regex", "a sink takes topics or topics.regex, not both")
	case providerReference.MatchString(j.get(key)):
		j.warn(key, "%s comes from a config provider; only topics that a worker reports are known", key)
		names = append(slices.DeleteFunc(j.list("topics"), providerReference.MatchString), j.definition.ActiveTopics...)
	case key == "topics":
		names = j.list(key)
	default:
		p := j.compile(javaregex.Compile, key, j.get(key))
		known := append(j.known(uid.Topic(j.cluster, "")), j.definition.ActiveTopics...)
		known = slices.DeleteFunc(known, func(name string) bool { return name == deadLetters || name == "__consumer_offsets" })
		names = j.selectTopics(key, p, known)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if notInTopic.MatchString(name) {
			j.warn(key, "%q is no legal name of a topic; is it a placeholder?", name)
		}
		topics = append(topics, uid.Topic(j.cluster, name))
	}
	return topics
}

// selectTopics falls back on what the pattern spells out.
func (j *job) selectTopics(key string, p pattern, known []string) []string {
	if p.re == nil {
		return nil
	}
	names := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !p.matches(name) })
	if len(names) == 0 {
		if names = p.spellings(); slices.ContainsFunc(names, isPattern) {
			j.warn(key, "%s: no known topic matches %s", key, p.text)
		}
	}
	return names
}

// known are the names of the datasets whose uid has that prefix.
func (j *job) known(prefix string) (names []string) {
	for _, dataset := range j.catalog.Datasets(prefix) {
		_, _, name, _ := uid.Split(dataset)
		names = append(names, name)
	}
	return names
}

// name reads a setting that is part of a dataset's name.
func (j *job) name(keys ...string) string {
	value := j.get(keys...)
	if providerReference.MatchString(value) {
		j.warn(j.key(keys...), "%s comes from a config provider; that part of the name is unknown", j.key(keys...))
	}
	return providerReference.ReplaceAllString(value, anyText)
}

// needed is name for a setting without a default.
func (j *job) needed(keys ...string) string {
	if j.get(keys...) == "" {
		j.warn(keys[0], "%s is not set; that part of the name is unknown", keys[0])
		return anyText
	}
	return j.name(keys...)
}

func (j *job) warn(key, format string, args ...any) {
	j.report(key, false, fmt.Sprintf(format, args...))
}

// fail reports a config that Connect would refuse, or that would stop its tasks.
func (j *job) fail(key, format string, args ...any) {
	j.unsure = true
	j.report(key, true, fmt.Sprintf(format, args...))
}

const maxWarnings = 50

func (j *job) report(key string, fatal bool, message string) {
	lines := j.definition.Lines
	problem := fact.Problem{
		Place: j.definition.File, Line: cmp.Or(lines[key], lines["connector.class"]), Fatal: fatal,
		Message: fmt.Sprintf("connector %q: %s", j.definition.Name, message),
	}
	if (fatal || len(j.facts.Problems) < maxWarnings) && !slices.Contains(j.facts.Problems, problem) {
		j.facts.Problems = append(j.facts.Problems, problem)
	}
}

func (j *job) finish(direction string) fact.Facts {
	for _, id := range slices.SortedFunc(maps.Keys(j.compiled), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		if re := j.compiled[id]; re != nil && re.Err() != nil {
			j.fail(id[0], "%s: %v", id[0], re.Err())
		}
	}
	self := fact.Job{UID: j.uid, OutputsKnown: !j.unsure, Attributes: j.attributes(direction)}
	for _, dataset := range slices.Sorted(maps.Keys(j.reads)) {
		read := *j.reads[dataset]
		slices.SortFunc(read.Fields, func(a, b fact.Use) int { return strings.Compare(a.Path, b.Path) })
		slices.Sort(read.Indirect)
		read.Fields, read.Indirect = slices.Compact(read.Fields), slices.Compact(read.Indirect)
		self.Reads = append(self.Reads, read)
	}
	for _, dataset := range slices.Sorted(maps.Keys(j.writes)) {
		self.Writes = append(self.Writes, fact.Write{Dataset: dataset, Confidence: j.writes[dataset]})
	}
	j.facts.Jobs = []fact.Job{self}
	return j.facts
}

func (j *job) attributes(direction string) map[string]string {
	counts := map[string]int{}
	for _, state := range j.definition.Tasks {
		counts[state]++
	}
	var tasks []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		tasks = append(tasks, fmt.Sprintf("%d %s", counts[state], state))
	}
	attributes := map[string]string{
		"class": j.get("connector.class"), "direction": direction, "transforms": strings.Join(j.list("transforms"), ", "),
		"file": j.definition.File, "state": j.definition.State, "tasks": strings.Join(tasks, ", "),
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return attributes
}
