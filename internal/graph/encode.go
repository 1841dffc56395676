package graph

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"weak"
)

// encode writes the header as JSON, the strings, and the arrays in little-endian
// order, each after its length. The layout of those structs is thus stored.
func (p *Part) encode() []byte {
	head, _ := json.Marshal(p.header) // strings and integers only
	data := appendArray(appendArray(nil, head), []byte(p.text))
	data = appendArray(appendArray(data, p.offsets), p.columns)
	return appendArray(appendArray(appendArray(data, p.defs), p.uses), p.mappings)
}

func appendArray[T any](data []byte, array []T) []byte {
	data, _ = binary.Append(binary.AppendUvarint(data, uint64(len(array))), binary.LittleEndian, array) // fixed-size types
	return data
}

var errCutShort = errors.New("it is cut short")

type decoder struct {
	data []byte
	err  error
}

func readArray[T any](d *decoder) []T {
	length, n := binary.Uvarint(d.data)
	if d.err != nil || n <= 0 || length > uint64(len(d.data)) {
		d.err = errCutShort
		return nil
	}
	array := make([]T, length)
	used, err := binary.Decode(d.data[n:], binary.LittleEndian, array)
	d.data, d.err = d.data[n+used:], err
	return array
}

func decodePart(id string, data []byte) (*Part, error) {
	d := &decoder{data: data}
	head := readArray[byte](d)
	p := &Part{
		id: id, text: string(readArray[byte](d)), offsets: readArray[uint32](d), columns: readArray[column](d),
		defs: readArray[definition](d), uses: readArray[use](d), mappings: readArray[mapping](d),
	}
	if d.err == nil {
		d.err = json.Unmarshal(head, &p.header)
	}
	if d.err != nil {
		return nil, fmt.Errorf("decode the graph's part %s: %w", id, d.err)
	}
	p.index()
	return p, nil
}

// Pool lets the fold and the view of one process hold a part once between
// them. The zero Pool is ready for use.
type Pool struct{ parts sync.Map } // poolKey to weak.Pointer[Part]

type poolKey struct {
	id  string
	sum [sha256.Size]byte
}

func (pool *Pool) share(key poolKey, part *Part) {
	pointer := weak.Make(part)
	pool.parts.Store(key, pointer)
	runtime.AddCleanup(part, func(key poolKey) { pool.parts.CompareAndDelete(key, pointer) }, key)
}

func (pool *Pool) encode(part *Part) []byte {
	data := part.encode()
	pool.share(poolKey{part.id, sha256.Sum256(data)}, part)
	return data
}

func (pool *Pool) decode(id string, data []byte) (*Part, error) {
	key := poolKey{id, sha256.Sum256(data)}
	if held, ok := pool.parts.Load(key); ok {
		if part := held.(weak.Pointer[Part]).Value(); part != nil {
			return part, nil
		}
	}
	part, err := decodePart(id, data)
	if err == nil {
		pool.share(key, part)
	}
	return part, err
}
