// Package rowjson writes and reads the JSON of lag rows without reflection.
// With 50,000 rows a round, encoding/json takes more CPU than all else together,
// and the faster library of package codecs a third to a half more than this.
package rowjson

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/watershed/watershed/codecs"
)

// cursor appends a row to out or, if reading, takes one from in.
type cursor struct {
	out             []byte
	in              string
	reading, failed bool
}

func (c *cursor) key(cluster, group, topic *string, partition *int32) {
	c.text(`{"cluster":`, cluster)
	c.text(`,"group_id":`, group)
	c.text(`,"topic":`, topic)
	id := int64(*partition)
	if c.number(`,"partition_id":`, &id); c.reading {
		*partition = int32(id)
		c.failed = c.failed || id != int64(*partition)
	}
}

func (c *cursor) row(r *codecs.LagRow) {
	c.key(&r.Cluster, &r.GroupID, &r.Topic, &r.PartitionID)
	c.number(`,"committed_offset":`, &r.CommittedOffset)
	c.number(`,"log_end_offset":`, &r.LogEndOffset)
	c.number(`,"offset_lag":`, &r.OffsetLag)
	c.number(`,"time_lag_ms":`, &r.TimeLagMs)
	c.number(`,"time_lag_error_ms":`, &r.TimeLagErrorMs)
	c.number(`,"age_ms":`, &r.AgeMs)
	c.text(`,"timestamp_type":`, &r.TimestampType)
	c.text(`,"status":`, &r.Status)
	c.number(`,"observed_at":`, &r.ObservedAt)
	c.text(`,"reason":`, &r.Reason)
	c.number(`,"catch_up_ms":`, &r.CatchUpMs)
	c.number(`,"time_to_loss_ms":`, &r.TimeToLossMs)
	c.number(`,"lost_records":`, &r.LostRecords)
	c.text(`,"member_id":`, &r.MemberID)
	c.text(`,"client_id":`, &r.ClientID)
	c.text(`,"client_host":`, &r.ClientHost)
	c.text(`,"group_type":`, &r.GroupType)
	c.number(`,"log_start_offset":`, &r.LogStartOffset)
	c.text(`,"time_basis":`, &r.TimeBasis)
}

func (c *cursor) skip(prefix string) {
	var found bool
	c.in, found = strings.CutPrefix(c.in, prefix)
	c.failed = c.failed || !found
}

func (c *cursor) number(name string, value *int64) {
	if !c.reading {
		c.out = strconv.AppendInt(append(c.out, name...), *value, 10)
		return
	}
	c.skip(name)
	end := max(strings.IndexByte(c.in, ','), 0)
	number, err := strconv.ParseInt(c.in[:end], 10, 64)
	*value, c.in, c.failed = number, c.in[end:], c.failed || err != nil
}

func (c *cursor) text(name string, value *string) {
	switch {
	case c.reading:
		c.skip(name)
		c.skip(`"`)
		*value, c.in, _ = strings.Cut(c.in, `"`)
		c.failed = c.failed || !plain(*value)
	case plain(*value):
		c.out = append(append(append(append(c.out, name...), '"'), *value...), '"')
	default:
		quoted, _ := json.Marshal(*value) // a string always encodes
		c.out = append(append(c.out, name...), quoted...)
	}
}

// plain reports whether encoding/json writes a text as it is.
func plain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return true
}

func appendRow(out []byte, row *codecs.LagRow) []byte {
	c := cursor{out: out}
	c.row(row)
	return append(c.out, '}')
}

// EncodeRow gives the bytes of json.Marshal. It never fails.
func EncodeRow(row codecs.LagRow) ([]byte, error) {
	const rest = 480 // names, numbers and short texts
	size := rest + len(row.Cluster) + len(row.GroupID) + len(row.Topic) + len(row.Reason) + len(row.MemberID) + len(row.ClientID) + len(row.ClientHost)
	return appendRow(make([]byte, 0, size), &row), nil
}

// EncodeKey gives the bytes of json.Marshal. It never fails.
func EncodeKey(key codecs.LagKey) ([]byte, error) {
	c := cursor{out: make([]byte, 0, 64+len(key.Cluster)+len(key.GroupID)+len(key.Topic))}
	c.key(&key.Cluster, &key.GroupID, &key.Topic, &key.PartitionID)
	return append(c.out, '}'), nil
}

// Parse reads what EncodeRow wrote, unless a text in it needed escapes. For all
// else it reports false, and a general decoder must do the work.
func Parse(data []byte) (codecs.LagRow, bool) {
	var row codecs.LagRow
	if len(data) == 0 || data[0] != '{' {
		return row, false
	}
	c := cursor{in: string(data), reading: true}
	c.row(&row)
	return row, !c.failed && c.in == "}"
}

// Write streams rows as a JSON array, one to a line.
func Write(w io.Writer, rows iter.Seq[codecs.LagRow]) error {
	const size, slack = 256 << 10, 4 << 10
	out, before, end := bufio.NewWriterSize(w, size), "[\n", "[]\n"
	for row := range rows {
		if out.Available() < slack {
			_ = out.Flush() // the next Write reports it
		}
		if _, err := out.Write(appendRow(append(out.AvailableBuffer(), before...), &row)); err != nil {
			return err
		}
		before, end = ",\n", "\n]\n"
	}
	_, _ = out.WriteString(end) // Flush reports it
	return out.Flush()
}
