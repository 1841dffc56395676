package stream

import (
	"bytes"
	"testing"
)

func TestBlobsOfAnySizeWriteOnlyWhatDiffers(t *testing.T) {
	blob, table := Blob{Prefix: "b/"}, Memory{}
	write := func(change func(*Tx)) int {
		batch, err := table.Fold(foldFunc(change), Record{})
		if err != nil {
			t.Fatal(err)
		}
		return len(batch.Updates)
	}
	large := bytes.Repeat([]byte{1}, 4*blobChunkBytes)
	edited := append(bytes.Clone(large[1:]), 2)
	for _, step := range []struct {
		value   []byte
		updates int
	}{{large, 4}, {large, 0}, {edited, 2}, {[]byte("small"), 4}, {large, 4}} {
		updates := write(func(tx *Tx) { blob.Put(tx, "k", step.value) })
		if got, err := blob.Get(table, "k"); updates != step.updates || err != nil || !bytes.Equal(got, step.value) {
			t.Fatalf("%d bytes took %d updates, and came back as %d: %v", len(step.value), updates, len(got), err)
		}
	}
	table[blob.chunkKey("k", 2)] = []byte("other")
	if _, err := blob.Get(table, "k"); err == nil {
		t.Error("a damaged chunk went unnoticed")
	}
	if write(func(tx *Tx) { blob.Delete(tx, "k") }); len(table) != 0 {
		t.Errorf("%d rows are left", len(table))
	}
}

type foldFunc func(*Tx)

func (f foldFunc) Apply(tx *Tx, _ Record) error {
	f(tx)
	return nil
}
