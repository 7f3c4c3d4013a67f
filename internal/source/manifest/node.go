package manifest

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// Resolve follows an alias.
func Resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsMerge reports whether a mapping's key is <<.
func IsMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// entries yields a mapping's keys and values, strongest first. A key may come more than once.
// To kubectl the last always wins, even if it is a merge that follows the mapping's own key.
func entries(mapping *yaml.Node, yield func(key, value *yaml.Node) bool) bool {
	mapping = Resolve(mapping)
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return true
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key, value := Resolve(mapping.Content[i]), mapping.Content[i+1]
		if !IsMerge(key) {
			if !yield(key, value) {
				return false
			}
			continue
		}
		sources := []*yaml.Node{value}
		if Resolve(value).Kind == yaml.SequenceNode {
			sources = Resolve(value).Content
		}
		for _, source := range sources {
			if !entries(source, yield) {
				return false
			}
		}
	}
	return true
}

// Find returns the key and the value at a path, through aliases and merges. Both are nil if there is none.
func Find(n *yaml.Node, path ...string) (key, value *yaml.Node) {
	value = Resolve(n)
	for _, name := range path {
		parent := value
		key, value = nil, nil
		entries(parent, func(k, v *yaml.Node) bool {
			if k.Value == name {
				key, value = k, Resolve(v)
			}
			return key == nil
		})
	}
	return key, value
}

func isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

func text(n *yaml.Node, path ...string) string {
	if _, value := Find(n, path...); !isNull(value) {
		return value.Value
	}
	return ""
}

func items(n *yaml.Node, path ...string) []*yaml.Node {
	if _, value := Find(n, path...); value != nil && value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return nil
}

func texts(n *yaml.Node, path ...string) []string {
	var all []string
	for _, item := range items(n, path...) {
		all = append(all, text(item))
	}
	return all
}

func textMap(n *yaml.Node, path ...string) map[string]string {
	all := map[string]string{}
	_, mapping := Find(n, path...)
	entries(mapping, func(key, value *yaml.Node) bool {
		if _, seen := all[key.Value]; !seen {
			all[key.Value] = text(value)
		}
		return true
	})
	return all
}

func has(n *yaml.Node, path ...string) bool {
	_, value := Find(n, path...)
	return !isNull(value)
}

// isTrue goes by YAML 1.1, as Kubernetes does.
func isTrue(n *yaml.Node, path ...string) bool {
	switch text(n, path...) {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "y", "Y":
		return true
	}
	return false
}

// appendJSON writes a node with its aliases and merges undone. Only readOnly is taken for a boolean,
// and all else for text, which is what the fields that are read this way hold.
func appendJSON(out []byte, n *yaml.Node) []byte {
	switch n = Resolve(n); {
	case isNull(n):
		return append(out, "null"...)
	case n.Kind == yaml.ScalarNode:
		out, _ = jsontext.AppendQuote(out, n.Value) // invalid UTF-8 is replaced
		return out
	case n.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	}
	out = append(out, '{')
	seen := map[string]bool{}
	entries(n, func(key, value *yaml.Node) bool {
		if seen[key.Value] {
			return true
		}
		if len(seen) > 0 {
			out = append(out, ',')
		}
		seen[key.Value] = true
		out, _ = jsontext.AppendQuote(out, key.Value)
		out = append(out, ':')
		if key.Value == "readOnly" {
			out = strconv.AppendBool(out, isTrue(value))
		} else {
			out = appendJSON(out, value)
		}
		return true
	})
	return append(out, '}')
}

// Flat returns a copy of a node with its aliases and merges undone, and no comments.
func Flat(n *yaml.Node) *yaml.Node {
	if n = Resolve(n); n == nil {
		return nil
	}
	flat := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Style: n.Style, Value: n.Value, Line: n.Line, Column: n.Column}
	for _, item := range items(n) {
		flat.Content = append(flat.Content, Flat(item))
	}
	seen := map[string]bool{}
	entries(n, func(key, value *yaml.Node) bool {
		if !seen[key.Value] {
			seen[key.Value], flat.Content = true, append(flat.Content, Flat(value), Flat(key))
		}
		return true
	})
	if n.Kind == yaml.MappingNode {
		slices.Reverse(flat.Content)
	}
	return flat
}
