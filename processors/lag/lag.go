// Package lag is the fold from lineage.offsets to lag-state-table and lineage.lag.
//
// It is a part of the watershed command. Other programs want package codecs.
package lag

import (
	"github.com/watershed/watershed/codecs"
	"github.com/watershed/watershed/internal/lag/state"
	"github.com/watershed/watershed/internal/stream"
)

// New makes the fold. It emits a row when its offsets or status changed, and
// otherwise every five minutes; and a tombstone when it is gone.
func New(rows stream.Output[codecs.LagKey, codecs.LagRow]) stream.NewFold {
	return func(stream.Reader) (stream.Fold, error) { return state.Fold{Emit: rows.Emit}, nil }
}
