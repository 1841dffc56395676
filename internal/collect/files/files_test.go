package files

import (
	"os"
	"testing"

	"github.com/watershed/watershed/internal/collect"
	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/stream/streamtest"
)

func TestOnlyWhatIsSurelyGoneIsRemoved(t *testing.T) {
	const file = "lineage/sub/watershed.yaml"
	write := func(text string) func() error { return func() error { return os.WriteFile(file, []byte(text), 0o600) } }
	dangle := func(path string) error {
		_ = os.Remove(file) // the link's creation tells
		return os.Symlink("absent", path)
	}
	for name, c := range map[string]struct {
		edit         func() error
		gone, warned bool
	}{
		"entry removed":       {write("datasets: []"), true, false},
		"file removed":        {func() error { return os.Remove(file) }, true, false},
		"beside a dead link":  {func() error { return dangle("lineage/dead.sql") }, true, true},
		"half written":        {write("datasets: [{uid"), false, true},
		"entry mistyped":      {write("datasets: [{uid: a}]"), false, true},
		"empty":               {write(""), false, false},
		"turned to dead link": {func() error { return dangle(file) }, false, true},
		"folder unmounted":    {func() error { return os.RemoveAll("lineage") }, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			streamtest.Must(t, os.MkdirAll("lineage/sub", 0o700))
			streamtest.Must(t, write("datasets: [{uid: 'k://c/a'}]")())
			streamtest.Must(t, os.WriteFile("watershed.yaml", []byte("datasets: [{uid: 'k://c/b'}]"), 0o600))
			source := NewSource([]string{"lineage", "watershed.yaml"}, fact.Scope{}, DefaultInterval)
			poll := func() collect.Listing {
				listing, err := source.Poll(t.Context())
				streamtest.Must(t, err)
				return listing
			}
			first := poll().Snapshots
			thing, untouched := first[0].Thing, first[1].Thing
			streamtest.Must(t, c.edit())
			after := poll()
			if gone := after.Gone != nil && after.Gone(thing); gone != c.gone || (len(after.Warnings) > 0) != c.warned {
				t.Errorf("gone %t, in %+v", gone, after)
			}
			if len(after.Snapshots) != 0 || (after.Gone != nil && after.Gone(untouched)) {
				t.Errorf("the untouched file is parsed again, or gone: %+v", after)
			}
			if source.Reset(); len(poll().Snapshots) != 1 {
				t.Error("after a reset, the untouched file is not listed again")
			}
		})
	}
}

func TestAPollThatReadsNothingFails(t *testing.T) {
	if _, err := NewSource([]string{t.TempDir() + "/absent"}, fact.Scope{}, DefaultInterval).Poll(t.Context()); err == nil {
		t.Error("it passes")
	}
}
