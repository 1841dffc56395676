// Package scan reads files into snapshots, and links them without Kafka. The
// service's files source and the offline commands both use it.
package scan

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/watershed/watershed/internal/extract"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/graph"
	"github.com/watershed/watershed/internal/textfile"
)

// File is the result of reading one file, or of failing to list a folder.
type File struct {
	// Path is where it lies. Name, which starts its snapshots' things, is
	// relative to the folder that was named, unless another file has that name.
	Path, Name string
	Snapshots  []fact.Snapshot
	// Err tells of what could not be read; Snapshots may still hold the rest.
	Err error
	// Skipped says why a file found in a folder gave nothing.
	Skipped string
	// Unchanged lists the things of a file that a Watcher did not parse again.
	Unchanged []string
}

// ErrFolder is behind the Err of a path that could not be listed.
var ErrFolder = errors.New("cannot be read")

const emptyFile = "it is empty"

// Unsure reports whether the file may hold more than its Snapshots. An empty
// file is often one that is being written.
func (f File) Unsure() bool { return f.Err != nil || f.Skipped == emptyFile }

// Problems lists what Err holds, one fault each.
func (f File) Problems() (problems []fact.Problem) {
	if f.Err != nil {
		for line := range strings.Lines(f.Err.Error()) {
			problems = append(problems, fact.Problem{Place: f.Path, Message: strings.TrimSpace(line), Fatal: true})
		}
	}
	return problems
}

// Read reads files and whole folders. One that fails never hides the others.
func Read(paths []string, scope fact.Scope) []File {
	return new(Watcher).Read(paths, scope)
}

// Watcher parses only the files whose text differs from its last reading. It
// keeps digests, not snapshots, which could be as large as the graph.
type Watcher struct{ last map[string]parsed }

type parsed struct {
	digest [sha256.Size]byte
	things []string
}

// Read is like the function of that name.
func (w *Watcher) Read(paths []string, scope fact.Scope) []File {
	r := &reading{scope: scope, names: map[string]bool{}, visited: map[string]bool{}, before: w.last, now: map[string]parsed{}}
	for _, path := range paths {
		r.visit(path, "", true)
	}
	w.last = r.now
	return r.files
}

func (r *reading) parseIfChanged(file *File, text string) {
	result := parsed{digest: sha256.Sum256([]byte(text))}
	if before := r.before[file.Name]; before.digest == result.digest {
		file.Unchanged, r.now[file.Name] = before.things, before
		return
	}
	file.parse(fact.File{Path: file.Name, Text: text, Scope: r.scope})
	for _, snapshot := range file.Snapshots {
		result.things = append(result.things, snapshot.Thing)
	}
	if file.Err == nil && result.things != nil {
		r.now[file.Name] = result
	}
}

type reading struct {
	scope   fact.Scope
	files   []File
	names   map[string]bool
	visited map[string]bool // real paths, since links can form cycles

	before, now map[string]parsed // by name
}

func (r *reading) visit(path, name string, named bool) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() && !r.first(path, "") {
		return
	}
	var entries []fs.DirEntry
	if err == nil && info.IsDir() {
		entries, err = os.ReadDir(path)
	}
	switch {
	case err != nil && (named || info != nil || readable(path)):
		r.files = append(r.files, File{Path: path, Name: name, Err: fmt.Errorf("%w: %w", ErrFolder, errors.Unwrap(err))})
	case err != nil:
	case info.IsDir():
		for _, entry := range entries {
			// Hidden entries are editors' and tools' files, and a ConfigMap's other copies.
			if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
				r.visit(filepath.Join(path, entry.Name()), strings.TrimPrefix(name+"/"+entry.Name(), "/"), false)
			}
		}
	case named:
		r.file(path, filepath.Base(path), true)
	case info.Mode().IsRegular() && readable(path):
		r.file(path, name, false)
	}
}

// first goes by a folder's real path and a file's own name: two links to one
// schema file stand for two subjects.
func (r *reading) first(folder, file string) bool {
	if absolute, err := filepath.Abs(folder); err == nil {
		folder = absolute
	}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	path := filepath.Join(folder, file)
	defer func() { r.visited[path] = true }()
	return !r.visited[path]
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func readable(path string) bool { return slices.Contains(extract.Extensions(), extension(path)) }

func (r *reading) file(path, name string, named bool) {
	if !r.first(filepath.Dir(path), filepath.Base(path)) {
		return
	}
	name = strings.ToValidUTF8(name, "?") // a snapshot is JSON
	if r.names[name] {
		name = strings.ToValidUTF8(filepath.ToSlash(path), "?")
	}
	for r.names[name] {
		name = "./" + name
	}
	r.names[name] = true
	file := File{Path: path, Name: name}
	text, err := textfile.Read(path)
	switch {
	case err != nil && !named && extension(path) == ".txt":
		file.Skipped = err.Error()
	case err != nil:
		file.Err = err
	case strings.TrimSpace(text) == "":
		file.Skipped = emptyFile
	default:
		r.parseIfChanged(&file, text)
	}
	if named && file.Skipped != "" {
		file.Err = errors.New(file.Skipped)
	}
	r.files = append(r.files, file)
}

func (f *File) parse(file fact.File) {
	defer func() {
		if cause := recover(); cause != nil {
			f.Err = fmt.Errorf("internal error, please report it: %v", cause)
		}
	}()
	for _, read := range extract.Readers() {
		var mine bool
		if f.Snapshots, mine, f.Err = read(file); mine {
			for i := range f.Snapshots {
				f.Snapshots[i].Source = graph.FilesSource
			}
			return
		}
	}
	if f.Snapshots, f.Err = nil, nil; extension(f.Path) == ".json" {
		f.Err = textfile.DecodeJSON(file.Text, new(json.RawMessage)) // too broken to tell whose it is
	}
	if f.Err == nil {
		f.Skipped = "it is in none of the formats that Watershed reads"
	}
}

// Snapshots are those of all files.
func Snapshots(files []File) (snapshots []fact.Snapshot) {
	for _, file := range files {
		snapshots = append(snapshots, file.Snapshots...)
	}
	return snapshots
}
