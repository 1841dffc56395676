package graph

import (
	"sort"
	"strings"
)

// around visits those of some sorted paths that are path, or lie below or above it.
func around(run span, pathAt func(uint32) string, path string, visit func(uint32)) {
	seek := func(path string, end uint32) uint32 {
		return run[0] + uint32(sort.Search(int(end-run[0]), func(i int) bool { return pathAt(run[0]+uint32(i)) >= path }))
	}
	first := seek(path, run[1])
	for i := first; i < run[1]; i++ {
		rest, starts := strings.CutPrefix(pathAt(i), path)
		if !starts || (rest != "" && rest[0] > '/') {
			break
		}
		if rest == "" || rest[0] == '/' {
			visit(i)
		}
	}
	for end := strings.LastIndexByte(path, '/'); end >= 0; end = strings.LastIndexByte(path[:end], '/') {
		if end == 0 {
			first = min(first, run[0]+1) // only the first can be ""
		}
		if i := seek(path[:end], first); i < first && pathAt(i) == path[:end] {
			visit(i)
		}
	}
}
