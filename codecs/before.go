package codecs

import "encoding/json"

// Before is a node or an edge as it was before a change.
type Before struct {
	Node *Node
	Edge *Edge
}

// MarshalJSON writes the bare node or edge.
func (b Before) MarshalJSON() ([]byte, error) {
	if b.Node != nil {
		return json.Marshal(b.Node)
	}
	return json.Marshal(b.Edge)
}

// UnmarshalJSON tells a node from an edge by its id, which edges lack.
func (b *Before) UnmarshalJSON(data []byte) error {
	var node Node
	if err := json.Unmarshal(data, &node); err != nil {
		return err
	}
	if node.ID != "" {
		*b = Before{Node: &node}
		return nil
	}
	*b = Before{Edge: new(Edge)}
	return json.Unmarshal(data, b.Edge)
}
