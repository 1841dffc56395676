package flink

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/sql/script"
	"github.com/watershed/watershed/internal/sql/syntax"
	"github.com/watershed/watershed/internal/sql/token"
	"github.com/watershed/watershed/internal/uid"
)

type pendingInsert struct {
	sink      syntax.Name
	insertion script.Insertion
}

// Profile is what Flink's REST API shows of a job, for one that a file holds.
type Profile struct {
	UID string `json:"uid"`
	// Sources are catalog.database.table. Sinks are bare names, since the plan
	// shows no more of most. Both are sorted.
	Sources []string `json:"sources"`
	Sinks   []string `json:"sinks"`
}

// JobUID names a job of the Flink source of that name.
func JobUID(source, job string) string { return uid.New("flink", source, "job/"+job) }

func nameKey(cluster, name string) string { return "sql/flink-job/" + cluster + "/" + name }
func sinkKey(cluster, sink string) string { return "sql/flink-sink/" + cluster + "/" + sink }

// JobsNamed returns the files' jobs of that name.
func JobsNamed(catalog fact.Catalog, cluster, name string) []Profile {
	return script.Imports[Profile](catalog, nameKey(cluster, name))
}

// JobsWriting returns the files' jobs whose first sink table is that one.
func JobsWriting(catalog fact.Catalog, cluster, sink string) []Profile {
	return script.Imports[Profile](catalog, sinkKey(cluster, sink))
}

// Run extracts a script.
func Run(s *script.Script) {
	session := NewSession(s)
	for statement := range syntax.Statements(token.Flink, s.Text) {
		session.inSet = (session.inSet || statement.Begins) && !statement.Ends
		session.execute(statement)
		if !session.inSet {
			session.submit()
		}
	}
	session.Close()
}

func (s *Session) execute(statement syntax.Statement) {
	offset := statement.Offset()
	if broken := statement.Broken; broken != nil {
		s.script.Fail(broken.Err.Offset, broken.Err.Message)
	}
	switch {
	case defines(statement):
		s.define(statement)
	case statement.Insert != nil:
		table := s.find(statement.Insert.Table, s.current, offset)
		if result := s.query(statement.Insert.Query, s.current); len(result.Reads.Below) > 0 {
			s.Insert(table, s.Write(table, statement.Insert, result, offset))
		}
	case statement.Broken != nil && statement.Broken.Object == "" && statement.Broken.Target != nil:
		s.insertBroken(s.find(statement.Broken.Target, s.current, offset), statement.Broken, offset)
	case statement.Create != nil && statement.Create.Object == "CATALOG":
		name := statement.Create.Name.Last()
		s.catalogs[name] = statement.Create.Options
		s.script.Offer(script.Definition{Path: s.script.Path, Name: syntax.Name{catalogMark + name}, Statements: []string{script.Source(statement.Span)}})
	case statement.Alter != nil:
		if before := s.find(statement.Alter.Name, s.current, offset); !before.undefined {
			after := s.altered(before, statement, s.current)
			after.definition.Path = s.script.Path
			s.store(before.Name, nil)
			s.store(after.Name, after)
		}
	case statement.Drop != nil:
		s.drop(s.current.qualify(statement.Drop.Name))
	case statement.Use != nil:
		s.use(statement.Use, offset)
	case statement.Set != nil && (statement.Set.Key == "pipeline.name" || statement.Set.Reset && statement.Set.Key == ""):
		s.jobName = statement.Set.Value
	}
}

func (s *Session) use(use *syntax.Use, offset int) {
	if use.Catalog != "" {
		options := s.catalog(use.Catalog, offset)
		s.current.catalog, s.current.database = use.Catalog, options["default-database"]
		if s.current.database == "" && options != nil {
			s.current.database = "default"
		}
	}
	s.current.database = cmp.Or(use.Database, s.current.database, defaultDatabase)
}

func (s *Session) define(statement syntax.Statement) {
	if create := statement.Create; create != nil && create.IfNotExists {
		if earlier := s.tables[key(s.current.qualify(create.Name))]; earlier != nil && earlier.Temporary == create.Temporary {
			return
		}
	}
	table, result := s.build(statement, s.current)
	switch {
	case table.Object == "VIEW":
	case result.Row != nil:
		insert := &syntax.Insert{Columns: []string{}}
		for _, field := range result.Row.Fields {
			insert.Columns = append(insert.Columns, field.Name)
		}
		s.Insert(table, s.Write(table, insert, result, statement.Offset()))
	case table.broken != nil && table.broken.Selects:
		s.insertBroken(table, table.broken, statement.Offset())
	}
	s.create(table)
}

func (s *Session) insertBroken(table *Table, broken *syntax.Broken, offset int) {
	insertion := script.Insertion{Offset: offset, Broken: true, Reads: s.salvage(broken, s.current, offset).Reads}
	if !table.undefined {
		insertion.Outputs = s.storage(table, broken.Options, offset).datasets
	}
	if len(insertion.Outputs)+len(insertion.Reads.Below) > 0 {
		s.Insert(table, insertion)
	}
}

// Insert adds an insertion to the job that is being put together.
func (s *Session) Insert(table *Table, insertion script.Insertion) {
	s.pending = append(s.pending, pendingInsert{table.Name, insertion})
}

// submit makes one job of the pending insertions.
func (s *Session) submit() {
	if len(s.pending) == 0 {
		return
	}
	var profile Profile
	var sinks []string
	for _, insert := range s.pending {
		sinks, profile.Sinks = append(sinks, insert.sink.String()), append(profile.Sinks, insert.sink.Last())
	}
	name, cluster := cmp.Or(s.jobName, defaultJobName(sinks)), s.script.Scope.Cluster
	job := s.script.Job(JobUID(s.script.Scope.Name, name), name)
	before := job.Outputs()
	for _, insert := range s.pending {
		profile.Sources = append(profile.Sources, job.Add(insert.insertion)...)
	}
	if before > 0 && job.Outputs() > before {
		s.script.Warnf(s.pending[0].insertion.Offset, "an earlier job is also named %q, and they are shown as one; give each its own pipeline.name", name)
	}
	s.pending = nil
	slices.Sort(profile.Sources)
	slices.Sort(profile.Sinks)
	profile.UID, profile.Sources, profile.Sinks = job.UID, slices.Compact(profile.Sources), slices.Compact(profile.Sinks)
	for _, key := range []string{nameKey(cluster, name), sinkKey(cluster, profile.Sinks[0])} {
		s.profiles[key] = append(s.profiles[key], profile)
	}
}

// Close submits what is pending, and offers the jobs to the Flink collector.
func (s *Session) Close() {
	s.submit()
	for key, profiles := range s.profiles {
		script.Export(s.script, key, profiles)
	}
}

// defaultJobName is Flink's name for a job without pipeline.name. A sink that
// occurs more than once is numbered.
func defaultJobName(sinks []string) string {
	total, seen := map[string]int{}, map[string]int{}
	for _, sink := range sinks {
		total[sink]++
	}
	names := slices.Clone(sinks)
	for i, sink := range sinks {
		if seen[sink]++; total[sink] > 1 {
			names[i] += "_" + strconv.Itoa(seen[sink])
		}
	}
	return "insert-into_" + strings.Join(names, ",")
}
