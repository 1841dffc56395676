package schema

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/watershed/watershed/internal/textfile"
)

type jsonKind int

const (
	jsonNull jsonKind = iota
	jsonBool
	jsonNumber
	jsonString
	jsonArray
	jsonObject
)

// node is a JSON value that keeps the order of members and its place in the
// text. A nil node is an absent member, and its accessors may be called.
type node struct {
	kind    jsonKind
	text    string
	items   []*node
	keys    []string
	members map[string]*node
	offset  int
}

func (n *node) is(kind jsonKind) bool { return n != nil && n.kind == kind }

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.members[key]
}

// value is the text of a scalar.
func (n *node) value() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) elements() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// strings reads one string or a list of them.
func (n *node) strings() []string {
	if n.is(jsonString) {
		return []string{n.text}
	}
	var values []string
	for _, item := range n.elements() {
		if item.is(jsonString) {
			values = append(values, item.text)
		}
	}
	return values
}

// errorAt names the line of a node in the text that it was parsed from.
func errorAt(text string, n *node, format string, args ...any) error {
	line, _ := textfile.Position(text, n.offset)
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

func parseJSON(text string) (*node, error) {
	text = blankComments(text)
	// This pass gives the errors, and bounds the nesting for readNode.
	if err := textfile.DecodeJSON(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return readNode(decoder)
}

func readNode(decoder *json.Decoder) (*node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	n := &node{offset: int(decoder.InputOffset()) - 1}
	switch token := token.(type) {
	case string:
		n.kind, n.text = jsonString, token
	case json.Number:
		n.kind, n.text = jsonNumber, token.String()
	case bool:
		n.kind, n.text = jsonBool, fmt.Sprint(token)
	case json.Delim:
		n.kind = jsonArray
		if token == '{' {
			n.kind, n.members = jsonObject, map[string]*node{}
		}
		return n, readChildren(decoder, n)
	}
	return n, nil
}

func readChildren(decoder *json.Decoder, parent *node) error {
	for decoder.More() {
		child, err := readNode(decoder)
		if err != nil {
			return err
		}
		if parent.kind == jsonArray {
			parent.items = append(parent.items, child)
			continue
		}
		if parent.members[child.text] == nil {
			parent.keys = append(parent.keys, child.text)
		}
		if parent.members[child.text], err = readNode(decoder); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// blankComments overwrites comments, which Avro for Java allows, with spaces,
// so that offsets stay true.
func blankComments(text string) string {
	data := []byte(text)
	inString := false
	for i := 0; i < len(text); i++ {
		closer := ""
		switch {
		case inString && text[i] == '\\':
			i++
		case text[i] == '"':
			inString = !inString
		case !inString && strings.HasPrefix(text[i:], "//"):
			closer = "\n"
		case !inString && strings.HasPrefix(text[i:], "/*"):
			closer = "*/"
		}
		if closer == "" {
			continue
		}
		end := len(text)
		if length := strings.Index(text[i+2:], closer); length >= 0 {
			end = i + 2 + length + len(closer)
		}
		for ; i < end; i++ {
			if data[i] != '\n' {
				data[i] = ' '
			}
		}
		i--
	}
	return string(data)
}
