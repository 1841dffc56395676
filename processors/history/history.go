// Package history is the fold from lineage.lag to lag-history-table.
package history

import (
	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/lag/history"
	"github.com/watershed/watershed/internal/stream"
)

// New makes the fold. All rows of a group must reach one partition.
func New(decodeKey func([]byte) (codecs.LagKey, error), decodeRow func([]byte) (codecs.LagRow, error)) stream.NewFold {
	return func(table stream.Reader) (stream.Fold, error) { return history.NewFold(table, decodeKey, decodeRow) }
}
