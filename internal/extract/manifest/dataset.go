package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/watershed/watershed/internal/fact"
	"github.com/watershed/watershed/internal/redact"
	"github.com/watershed/watershed/internal/uid"
	"github.com/watershed/watershed/internal/yamlfile"
)

type datasetEntry struct {
	UID         entityName `yaml:"uid"`
	Kind        string     `yaml:"kind"`
	Label       string     `yaml:"label"`
	Owner       string     `yaml:"owner"`
	Description string     `yaml:"description"`
	Fields      fieldList  `yaml:"fields"`
	Version     string     `yaml:"schema_version"`
	// DerivedFrom are the datasets that feed this one with no job between.
	DerivedFrom []entityName `yaml:"derived_from"`
	Passthrough bool         `yaml:"passthrough"`
}

func readDataset(node *yaml.Node) (e entry, name string, err error) {
	var d datasetEntry
	if err := yamlfile.Decode(node, &d); err != nil {
		return e, "", err
	}
	id := string(d.UID)
	if id == "" {
		return e, "", fmt.Errorf("line %d: a dataset needs a uid, such as kafka://prod/orders", node.Line)
	}
	if d.Passthrough && len(d.DerivedFrom) == 0 {
		return e, "", fmt.Errorf("line %d: passthrough on a dataset needs derived_from", node.Line)
	}
	e.Facts.Datasets = []fact.Dataset{{UID: id, Kind: d.Kind, Label: d.Label, Owner: d.Owner, Attributes: describe(d.Description)}}
	if len(d.Fields) > 0 {
		e.Facts.Schemas = []fact.Schema{{Dataset: id, Origin: fact.FromFile, Version: d.Version, Columns: d.Fields}}
	}
	for _, from := range d.DerivedFrom {
		if d.Passthrough {
			e.Passthrough = append(e.Passthrough, passthrough{From: string(from), To: id})
		} else {
			e.Facts.Flows = append(e.Facts.Flows, fact.Flow{From: string(from), To: id})
		}
	}
	return e, id, nil
}

func describe(description string) map[string]string {
	if description == "" {
		return nil
	}
	return map[string]string{"description": description}
}

// fieldList is {path: type, ...} or [path, ...], in the order written.
type fieldList []fact.Column

func (f *fieldList) UnmarshalYAML(node *yaml.Node) error {
	step, items := 1, slices.Clone(node.Content)
	switch node.Kind {
	case yaml.MappingNode:
		step = 2
	case yaml.ScalarNode:
		if strings.ContainsAny(node.Value, ",:") {
			return fmt.Errorf("line %d: fields takes {/path: type, ...} or [/path, ...]", node.Line)
		}
		items = []*yaml.Node{node}
	}
	for i, item := range items {
		items[i] = cmp.Or(item.Alias, item)
	}
	*f = fieldList{}
	lines := map[string]int{}
	for pair := range slices.Chunk(items, step) {
		if pair[0].Kind != yaml.ScalarNode || pair[step-1].Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: write a nested field as one path, such as /payload/temp: double", pair[0].Line)
		}
		column := fact.Column{Path: FieldPath(pair[0].Value)}
		if line, ok := lines[column.Path]; ok {
			return fmt.Errorf("line %d: the field %s is already on line %d", pair[0].Line, column.Path, line)
		}
		if lines[column.Path] = pair[0].Line; step == 2 {
			column.Type, column.Nullable = fieldType(pair[1].Value)
		}
		// Within braces, YAML cuts decimal(10,2) at the comma.
		if strings.Count(column.Type, "(") != strings.Count(column.Type, ")") {
			return fmt.Errorf(`line %d: put the type of %s in quotes, as in "decimal(10,2)"`, pair[0].Line, column.Path)
		}
		*f = append(*f, column)
	}
	return nil
}

// FieldPath reads a path as people write it: a bare name is a field of the value.
func FieldPath(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "#")
	if side := uid.Side(text); side == "" || side == "key" || ((side == "header" || side == "meta") && side != text) {
		return text
	}
	return "/" + text
}

// fieldType knows SQL's usual names. A final "?" marks a nullable field.
func fieldType(text string) (name string, nullable bool) {
	name, nullable = strings.CutSuffix(strings.ToLower(strings.ReplaceAll(text, " ", "")), "?")
	synonyms := map[string]string{
		"integer": "int", "int32": "int", "bigint": "long", "int64": "long", "float32": "float", "float64": "double",
		"bool": "boolean", "text": "string", "varchar": "string", "timestamp": "timestamp(ms)",
	}
	return cmp.Or(synonyms[name], name), nullable
}

// entityName is the uid of a dataset or job, with its defaults written out.
type entityName string

func (n *entityName) UnmarshalYAML(node *yaml.Node) error {
	id, err := normalize(node.Value)
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	*n = entityName(id)
	return nil
}

func normalize(text string) (string, error) {
	if _, authority, _, _ := uid.Split(text); strings.Contains(authority, ":") || strings.Contains(text, "?") {
		text = redact.Text(text) // it may be a pasted connection string
	}
	scheme, authority, name, ok := uid.Split(strings.TrimSpace(text))
	scheme = strings.ToLower(scheme)
	switch {
	case !ok || authority+name == "" || (scheme == "kafka" && (authority == "" || name == "")):
		return "", fmt.Errorf("%.80q is not a uid; write scheme://system/name, such as kafka://prod/orders", text[strings.LastIndexByte(text, '@')+1:])
	case strings.Contains(text, "#") && scheme != "mqtt":
		return "", fmt.Errorf("a # names a column, and this place takes a dataset or a job; in a name, write %%23")
	}
	switch scheme {
	case "postgresql":
		scheme = "postgres"
		fallthrough
	case "postgres", "sqlserver":
		if database, table, ok := strings.Cut(name, "."); ok && !strings.Contains(table, ".") {
			return uid.Database{Scheme: scheme, Host: authority, Name: database}.Table(table), nil
		}
		fallthrough
	case "mysql", "oracle", "mongodb", "elasticsearch", "mqtt":
		authority = uid.Host(scheme, authority)
	default:
		if at := strings.LastIndexByte(authority, '@'); at >= 0 && strings.Contains(authority[:at], ":") {
			authority = authority[at+1:] // a password
		}
	}
	if name == "" {
		return strings.TrimSuffix(uid.New(scheme, authority, ""), "/"), nil
	}
	return uid.New(scheme, authority, name), nil
}
