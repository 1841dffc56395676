package lag

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"strconv"

	"github.com/watershed/watershed/codecs"
)

// WriteRows streams rows as a JSON array, one to a line.
func WriteRows(w io.Writer, rows iter.Seq[codecs.LagRow]) error {
	out := bufio.NewWriterSize(w, 256<<10)
	line, empty := []byte("[\n"), true
	for row := range rows {
		line = AppendRow(line, &row)
		if _, err := out.Write(line); err != nil {
			return err
		}
		line, empty = append(line[:0], ",\n"...), false
	}
	end := "\n]\n"
	if empty {
		end = "[]\n"
	}
	_, _ = out.WriteString(end) // Flush reports it
	return out.Flush()
}

// AppendRow gives the bytes of json.Marshal, several times faster: with 50,000
// rows a round, encoding them is most of the work.
func AppendRow(b []byte, r *codecs.LagRow) []byte {
	b = appendText(b, `{"cluster":`, r.Cluster)
	b = appendText(b, `,"group_id":`, r.GroupID)
	b = appendText(b, `,"topic":`, r.Topic)
	b = appendNumber(b, `,"partition_id":`, int64(r.PartitionID))
	b = appendNumber(b, `,"committed_offset":`, r.CommittedOffset)
	b = appendNumber(b, `,"log_end_offset":`, r.LogEndOffset)
	b = appendNumber(b, `,"offset_lag":`, r.OffsetLag)
	b = appendNumber(b, `,"time_lag_ms":`, r.TimeLagMs)
	b = appendNumber(b, `,"time_lag_error_ms":`, r.TimeLagErrorMs)
	b = appendNumber(b, `,"age_ms":`, r.AgeMs)
	b = appendText(b, `,"timestamp_type":`, r.TimestampType)
	b = appendText(b, `,"status":`, r.Status)
	b = appendNumber(b, `,"observed_at":`, r.ObservedAt)
	b = appendText(b, `,"reason":`, r.Reason)
	b = appendNumber(b, `,"catch_up_ms":`, r.CatchUpMs)
	b = appendNumber(b, `,"time_to_loss_ms":`, r.TimeToLossMs)
	b = appendNumber(b, `,"lost_records":`, r.LostRecords)
	b = appendText(b, `,"member_id":`, r.MemberID)
	b = appendText(b, `,"client_id":`, r.ClientID)
	b = appendText(b, `,"client_host":`, r.ClientHost)
	b = appendText(b, `,"group_type":`, r.GroupType)
	b = appendNumber(b, `,"log_start_offset":`, r.LogStartOffset)
	b = appendText(b, `,"time_basis":`, r.TimeBasis)
	return append(b, '}')
}

func appendNumber(b []byte, name string, value int64) []byte {
	return strconv.AppendInt(append(b, name...), value, 10)
}

func appendText(b []byte, name, value string) []byte {
	b = append(b, name...)
	for i := range len(value) {
		if c := value[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(value) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), value...), '"')
}
