// Package files is the source that watches files and folders.
package files

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/scan"
)

// DefaultInterval is short, since people wait to see an edit.
const DefaultInterval = 10 * time.Second

// NewSource reads the paths anew at each poll, as scan does. That also works
// where file events do not, as on network mounts and ConfigMaps.
func NewSource(paths []string, scope fact.Scope, interval time.Duration) collect.Source {
	var watcher scan.Watcher
	return collect.Source{
		Name: graph.FilesSource, Interval: interval, Reset: func() { watcher = scan.Watcher{} },
		Poll: func(context.Context) (collect.Listing, error) { return list(watcher.Read(paths, scope)) },
	}
}

func list(files []scan.File) (collect.Listing, error) {
	listing := collect.Listing{Snapshots: scan.Snapshots(files)}
	var unsure []string
	var unlisted error
	unchanged := map[string]bool{}
	for _, file := range files {
		for _, thing := range file.Unchanged {
			unchanged[thing] = true
		}
		for _, problem := range file.Problems() {
			listing.Warnings = append(listing.Warnings, problem.String())
		}
		// Without a name, it is a configured path, and anything may have come from it.
		if errors.Is(file.Err, scan.ErrFolder) && file.Name == "" {
			unlisted = fmt.Errorf("%s %w", file.Path, file.Err)
		}
		if file.Unsure() {
			unsure = append(unsure, file.Name, filepath.ToSlash(file.Path))
		}
	}
	if unlisted != nil && len(listing.Snapshots)+len(unchanged) == 0 {
		return collect.Listing{}, unlisted
	}
	if unlisted == nil {
		listing.Gone = func(thing string) bool {
			return !unchanged[thing] && !slices.ContainsFunc(unsure, func(name string) bool { return strings.HasPrefix(thing, name) })
		}
	}
	return listing, nil
}
