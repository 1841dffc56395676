package codecs

import (
	"fmt"

	fastjson "github.com/segmentio/encoding/json"
)

// Encoding is the form of a topic's records.
type Encoding string

// The encodings. The keys of lineage.changes and lineage.impact are plain text
// in all three.
const (
	JSON    Encoding = "json"
	Avro    Encoding = "avro"    // the Confluent wire format
	Connect Encoding = "connect" // Kafka Connect's JSON with a schema in each record
)

// Record is a value or a structured key on an output topic.
type Record interface {
	Change | Impact | LagRow | LagKey
}

// NewEncoder returns a function that encodes records, and is safe for
// concurrent use. Only Avro uses schemaID: the registry's id of AvroSchema.
func NewEncoder[T Record](encoding Encoding, schemaID int) (func(T) ([]byte, error), error) {
	switch encoding {
	case JSON:
		return func(record T) ([]byte, error) { return fastjson.Marshal(&record) }, nil
	case Avro:
		return newAvroEncoder[T](schemaID)
	case Connect:
		return newConnectEncoder[T]()
	}
	return nil, fmt.Errorf("unknown encoding %q: use json, avro or connect", encoding)
}

// typedChange is a Change for the encodings with schemas. Connect has no
// unions, so there "before" holds a node and an edge, one of them null.
type typedChange struct {
	Seq    int64        `json:"seq"`
	Op     Op           `json:"op"`
	At     int64        `json:"at"`
	Node   *Node        `json:"node"`
	Edge   *Edge        `json:"edge"`
	Before *typedBefore `json:"before"`
}

type typedBefore struct {
	Node *Node `json:"node"`
	Edge *Edge `json:"edge"`
}

// typed points to the record in the shape that its schemas describe.
func typed[T Record](record *T) any {
	if c, ok := any(record).(*Change); ok {
		return &typedChange{c.Seq, c.Op, c.At, c.Node, c.Edge, (*typedBefore)(c.Before)}
	}
	return record
}

// decodeTyped has decode fill the record through that shape.
func decodeTyped[T Record](record *T, decode func(target any) error) error {
	target := typed(record)
	err := decode(target)
	if c, ok := target.(*typedChange); ok {
		*any(record).(*Change) = Change{c.Seq, c.Op, c.At, c.Node, c.Edge, (*Before)(c.Before)}
	}
	return err
}
