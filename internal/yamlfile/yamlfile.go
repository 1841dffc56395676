// Package yamlfile decodes the YAML that people write for Watershed. Keys may
// be in any letter case, and an unknown one is an error that names its line.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Documents parses a text, and returns the root of each document that has one.
func Documents(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, plain(err)
		}
		if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			roots = append(roots, document.Content[0])
		}
	}
}

// Decode fills a struct from a node, leaving the fields that it does not name.
func Decode[T any](node *yaml.Node, into *T) error {
	if err := check(node, reflect.TypeFor[T](), ""); err != nil {
		return err
	}
	return plain(node.Decode(into))
}

// quotedValue is how the library shows a value, which may be a secret.
var quotedValue = regexp.MustCompile(" `.*`")

func plain(err error) error {
	if err == nil {
		return nil
	}
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = quotedValue.ReplaceAllString(mismatch.Errors[0], "")
	}
	return errors.New(text)
}

func check(node *yaml.Node, want reflect.Type, path string) error {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if node.Kind == yaml.AliasNode || node.Tag == "!!null" || want == reflect.TypeFor[yaml.Node]() ||
		reflect.PointerTo(want).Implements(reflect.TypeFor[yaml.Unmarshaler]()) {
		return nil
	}
	switch kind := want.Kind(); {
	case kind == reflect.Slice:
		if node.Kind == yaml.ScalarNode { // one item needs no brackets
			*node = yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{new(*node)}}
		}
		if node.Kind != yaml.SequenceNode {
			return mismatch(node, path, "a list")
		}
		for _, item := range node.Content {
			if err := check(item, want.Elem(), path); err != nil {
				return err
			}
		}
	case kind == reflect.Struct || kind == reflect.Map:
		if node.Kind != yaml.MappingNode {
			return mismatch(node, path, "keys with values")
		}
		return checkKeys(node, want, path)
	case node.Decode(reflect.New(want).Interface()) != nil:
		return mismatch(node, path, describe(want))
	}
	return nil
}

func describe(want reflect.Type) string {
	switch {
	case want == reflect.TypeFor[time.Duration]():
		return "a duration with its unit, such as 30s or 5m"
	case want.Kind() == reflect.Bool:
		return "true or false"
	case want.Kind() == reflect.String:
		return "text"
	}
	return "a number"
}

func mismatch(node *yaml.Node, path, want string) error {
	if path == "" {
		return fmt.Errorf("line %d: expected %s", node.Line, want)
	}
	return fmt.Errorf("line %d: %s takes %s", node.Line, path, want)
}

func checkKeys(node *yaml.Node, want reflect.Type, path string) error {
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		var field reflect.Type
		switch {
		case key.Tag == "!!merge":
			continue
		case want.Kind() == reflect.Map:
			field = want.Elem()
		default:
			fields := fieldsOf(want)
			name := strings.ReplaceAll(strings.ToLower(key.Value), "-", "_")
			if field = fields[name]; field == nil {
				return fmt.Errorf("line %d: unknown key %.60q; known here: %s", key.Line, strings.TrimPrefix(path+"."+key.Value, "."), strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
			}
			key.Value = name
		}
		if err := check(value, field, strings.TrimPrefix(path+"."+key.Value, ".")); err != nil {
			return err
		}
	}
	return nil
}

func fieldsOf(want reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range want.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case option == "inline":
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

// Find is the value of a mapping's key, in any letter case, or nil.
func Find(mapping *yaml.Node, key string) *yaml.Node {
	if mapping != nil && mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if strings.EqualFold(pair[0].Value, key) {
				return pair[1]
			}
		}
	}
	return nil
}
