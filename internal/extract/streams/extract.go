package streams

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/javaregex"
	"github.com/watershed/watershed/internal/uid"
)

var (
	internalName = regexp.MustCompile(`(?i)-repartition$|-subscription-(registration|response)(-\d+)?-topic$`)
	// A description lists a processor's stores without saying which it writes.
	// Generated names tell: a table's store is written by the step that makes it.
	tableMaker = regexp.MustCompile(`^K(TABLE|STREAM)-(SOURCE|TOTABLE|AGGREGATE|REDUCE)-\d+$`)
	// A join by a table looks into the table's store, and puts nothing there.
	tableJoin = regexp.MustCompile(`^KSTREAM-(LEFT)?JOIN-\d+$|^KTABLE-JOIN(THIS|OTHER)-\d+$`)
)

// Extract is the fact.Extractor for Kind.
func Extract(snapshot fact.Snapshot, catalog fact.Catalog) (fact.Facts, error) {
	return fact.Typed(extract)(snapshot, catalog)
}

func extract(t topology, scope fact.Scope, catalog fact.Catalog) (facts fact.Facts) {
	job := fact.Job{UID: uid.New("streams", scope.Cluster, t.Application), OutputsKnown: true, Attributes: map[string]string{"file": t.File}}
	wiring := wire(t.Nodes)
	outputs := map[string]bool{}
	for _, n := range t.Nodes {
		if n.Sink != "" && !wiring.internal[n.Sink] {
			outputs[n.Sink] = true
		} else if n.Extractor != "" {
			job.OutputsKnown = false
			facts.Warnf("sink %s chooses its topics at run time (%s); name them in the manifest", n.Name, n.Extractor)
		}
	}
	reaches := map[string][]string{}
	for _, n := range t.Nodes {
		for _, topic := range slices.Concat(n.Topics, t.matching(n.Pattern, scope.Cluster, catalog, &facts)) {
			switch {
			case wiring.internal[topic]:
			case n.Global: // the description does not say who looks into a global store
				reaches[topic] = slices.Collect(maps.Keys(outputs))
			default:
				reaches[topic] = append(reaches[topic], wiring.sinksAfter(n.Name)...)
			}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(reaches)) {
		from := uid.Topic(scope.Cluster, topic)
		job.Reads = append(job.Reads, fact.Read{Dataset: from, Confidence: codecs.Parsed})
		slices.Sort(reaches[topic])
		for _, sink := range slices.Compact(reaches[topic]) {
			if sink != topic {
				facts.Flows = append(facts.Flows, fact.Flow{From: from, To: uid.Topic(scope.Cluster, sink), Job: job.UID, Confidence: codecs.Opaque})
			}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(outputs)) {
		job.Writes = append(job.Writes, fact.Write{Dataset: uid.Topic(scope.Cluster, topic), Confidence: codecs.Parsed})
	}
	// An app without sinks has its effect somewhere that we cannot see.
	job.OutputsKnown = job.OutputsKnown && len(job.Writes) > 0
	facts.Jobs = []fact.Job{job}
	facts.Claims = []fact.Claim{{Member: uid.Group(scope.Cluster, t.Application), Job: job.UID, Confidence: codecs.Parsed}}
	return facts
}

// matching lists the known topics that a pattern subscribes to.
func (t topology) matching(pattern, cluster string, catalog fact.Catalog, facts *fact.Facts) (topics []string) {
	if pattern == "" {
		return nil
	}
	expression, err := javaregex.Compile(pattern)
	if err == nil {
		for _, id := range catalog.Datasets(uid.Topic(cluster, "")) {
			_, _, topic, _ := uid.Split(id)
			own := strings.HasPrefix(topic, t.Application+"-") && (internalName.MatchString(topic) || strings.HasSuffix(topic, "-changelog"))
			if !own && expression.Matches(topic) {
				topics = append(topics, topic)
			}
		}
		err = expression.Err()
	}
	if err != nil {
		facts.Warnf("topic pattern %q: %v", pattern, err)
	} else if len(topics) == 0 {
		facts.Warnf("no known topic fits the pattern %q", pattern)
	}
	return topics
}

// wiring is where records can go: on to children, and through stores and internal topics.
type wiring struct {
	next     map[place][]place
	sinks    map[place]string
	internal map[string]bool
}

type place struct{ kind, name string }

func wire(nodes []node) wiring {
	w := wiring{next: map[place][]place{}, sinks: map[place]string{}, internal: map[string]bool{}}
	link := func(from, to place) { w.next[from] = append(w.next[from], to) }
	made := map[string]bool{}
	for _, n := range nodes {
		for _, store := range n.Stores {
			made[store] = made[store] || tableMaker.MatchString(n.Name)
		}
	}
	for _, n := range nodes {
		self := place{"node", n.Name}
		for _, child := range n.Next {
			link(self, place{"node", child})
		}
		for _, topic := range n.Topics {
			link(place{"topic", topic}, self)
		}
		for _, store := range n.Stores {
			link(place{"store", store}, self)
			if tableMaker.MatchString(n.Name) || !made[store] && !tableJoin.MatchString(n.Name) {
				link(self, place{"store", store})
			}
		}
	}
	for _, n := range nodes {
		// A topic of the user's may have such a name too, but is not read back.
		if topic := (place{"topic", n.Sink}); internalName.MatchString(n.Sink) && len(w.next[topic]) > 0 {
			w.internal[n.Sink] = true
			link(place{"node", n.Name}, topic)
		} else if n.Sink != "" {
			w.sinks[place{"node", n.Name}] = n.Sink
		}
	}
	return w
}

func (w wiring) sinksAfter(source string) (topics []string) {
	queue, seen := []place{{"node", source}}, map[place]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if at := queue[0]; !seen[at] {
			seen[at], queue = true, append(queue, w.next[at]...)
			if topic, ok := w.sinks[at]; ok {
				topics = append(topics, topic)
			}
		}
	}
	return topics
}
