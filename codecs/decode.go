package codecs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// DecodeChange reads a value of lineage.changes. Like the other decoders, it
// detects the encoding, needs no registry, and reads what earlier versions
// wrote. It ignores the fields that a later version adds to JSON, and refuses
// a later revision of an Avro schema.
func DecodeChange(data []byte) (Change, error) {
	return decode(data, "change", func(c *Change) bool { return c.Op != "" && (c.Node == nil) != (c.Edge == nil) })
}

// DecodeImpact reads a value of lineage.impact.
func DecodeImpact(data []byte) (Impact, error) {
	return decode(data, "impact", func(i *Impact) bool { return i.Dataset != "" })
}

// DecodeLagRow reads a value of lineage.lag. A tombstone is an error, so test
// for a nil value first.
func DecodeLagRow(data []byte) (LagRow, error) {
	return decode(data, "lag row", func(r *LagRow) bool { return r.Topic != "" })
}

// DecodeLagKey reads a key of lineage.lag.
func DecodeLagKey(data []byte) (LagKey, error) {
	return decode(data, "lag key", func(k *LagKey) bool { return k.Topic != "" })
}

func decode[T Record](data []byte, name string, complete func(*T) bool) (T, error) {
	var record T
	var err error
	switch {
	case len(data) == 0:
		err = errors.New("the record is empty")
	case data[0] == avroMagic:
		err = decodeAvro(data, &record)
	case bytes.HasPrefix(data, []byte(connectPrefix)):
		err = decodeConnect(data, &record)
	default:
		err = json.Unmarshal(data, &record)
	}
	if err == nil && !complete(&record) {
		err = errors.New("the record lacks the fields of one")
	}
	if err != nil {
		return *new(T), fmt.Errorf("decode %s: %w", name, err)
	}
	return record, nil
}
