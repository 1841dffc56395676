package ksql

import (
	"strings"

	"github.com/watershed/watershed/internal/fact"
)

// primitiveKey is no path; it marks a topic whose key has no fields.
const primitiveKey = "primitive key"

// speller matches ksqlDB's column names to a topic's real fields. As in its
// deserializers, an exact name wins, and else a field whose upper case fits.
type speller struct {
	catalog fact.Catalog
	// topics map a real path, plus one name as ksqlDB may write it, to the real path.
	topics map[string]map[string]string
}

func newSpeller(catalog fact.Catalog) speller {
	return speller{catalog, map[string]map[string]string{}}
}

func (s speller) paths(dataset string) map[string]string {
	if s.topics[dataset] != nil {
		return s.topics[dataset]
	}
	paths := map[string]string{}
	for _, column := range s.catalog.Columns(dataset) {
		if column.Path == "key" {
			paths[primitiveKey] = column.Path
		}
		for path := column.Path; ; {
			paths[path] = path
			cut := strings.LastIndexByte(path, '/')
			if cut < 0 {
				break
			}
			if upper := path[:cut] + strings.ToUpper(path[cut:]); paths[upper] == "" {
				paths[upper] = path
			}
			path = path[:cut]
		}
	}
	s.topics[dataset] = paths
	return paths
}

func (s speller) spell(ref fact.Ref) fact.Ref {
	paths := s.paths(ref.Dataset)
	if len(paths) == 0 {
		return ref
	}
	names := strings.Split(ref.Path, "/")
	follow := func(names []string, root string) (path string, found bool) {
		path, found = root, paths[root] == root
		for _, name := range names {
			if path += "/" + name; paths[path] == "" {
				found = false
			} else {
				path = paths[path]
			}
		}
		return path, found
	}
	path, found := follow(names[1:], names[0])
	if !found && names[0] == "key" && len(names) > 1 {
		// A single key column is stored without its name.
		if bare, found := follow(names[2:], "key"); found && (bare != "key" || paths[primitiveKey] != "") {
			path = bare
		}
	}
	ref.Path = path
	return ref
}
