package stream

import (
	"encoding/json"
	"fmt"
)

// Table is a typed range of keys in a processor's table, stored as JSON.
// Prefixes that start with "_" are the runtime's.
type Table[V any] struct{ Prefix string }

// Get reports false for an absent key.
func (t Table[V]) Get(table Reader, key string) (V, bool, error) {
	var value V
	data := table.Get(t.Prefix + key)
	if data == nil {
		return value, false, nil
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, false, fmt.Errorf("decode table row %q: %w", t.Prefix+key, err)
	}
	return value, true, nil
}

// Put stores a value.
func (t Table[V]) Put(tx *Tx, key string, value V) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode table row %q: %w", t.Prefix+key, err)
	}
	tx.Put(t.Prefix+key, data)
	return nil
}

// Delete removes a value.
func (t Table[V]) Delete(tx *Tx, key string) { tx.Delete(t.Prefix + key) }

// Each visits the rows whose keys start with prefix, in order.
func (t Table[V]) Each(table Reader, prefix string, visit func(key string, value V)) (err error) {
	table.Scan(t.Prefix+prefix, func(key string, data []byte) bool {
		var value V
		if err = json.Unmarshal(data, &value); err != nil {
			err = fmt.Errorf("decode table row %q: %w", key, err)
			return false
		}
		visit(key[len(t.Prefix):], value)
		return true
	})
	return err
}

// Output is a typed topic that a fold emits to.
type Output[K, V any] struct {
	Topic       string
	EncodeKey   func(K) ([]byte, error)
	EncodeValue func(V) ([]byte, error)
	// PartitionKey, if set, keeps related keys on one partition.
	PartitionKey func(K) string
}

// Emit publishes a value with the batch, or a tombstone for nil.
func (o Output[K, V]) Emit(tx *Tx, key K, value *V) error {
	encoded, err := o.EncodeKey(key)
	if err != nil {
		return fmt.Errorf("encode key for %s: %w", o.Topic, err)
	}
	record := Record{Topic: o.Topic, Key: string(encoded)}
	if o.PartitionKey != nil {
		record.PartitionKey = o.PartitionKey(key)
	}
	if value != nil {
		if record.Value, err = o.EncodeValue(*value); err != nil {
			return fmt.Errorf("encode value for %s: %w", o.Topic, err)
		}
	}
	tx.Emit(record)
	return nil
}

// Text encodes a string key of an Output.
func Text(key string) ([]byte, error) { return []byte(key), nil }
