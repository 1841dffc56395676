// Package history is the fold from lineage.lag to lag-history-table.
//
// It is a part of the watershed command. Other programs want package codecs.
package history

import (
	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/lag/history"
	"github.com/watershed/watershed/internal/stream"
)

// New makes the fold. All rows of a group must reach one partition.
func New() stream.NewFold {
	return func(table stream.Reader) (stream.Fold, error) {
		return history.NewFold(table, codecs.DecodeLagKey, codecs.DecodeLagRow)
	}
}
