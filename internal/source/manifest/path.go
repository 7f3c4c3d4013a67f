package manifest

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"
)

// A Path leads from an object to one of its fields.
type Path []Step

// A Step is a mapping's key, or a list's index.
type Step struct {
	Key string
	// Name is that of a list's item, if it has one. Patches move items, and leave their names.
	Name string
}

// Keys returns a path through mappings.
func Keys(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// Follow goes from n as far along the path as it can. It returns the last key or item, and how many steps led there.
func (p Path) Follow(n *yaml.Node) (last *yaml.Node, steps int) {
	last = n
	for i, step := range p {
		key, value := Find(n, step.Key)
		for index, item := range items(n) {
			if step.Name == text(item, "name") && (step.Name != "" || step.Key == strconv.Itoa(index)) {
				key, value = item, item
				break
			}
		}
		if key == nil {
			return last, i
		}
		last, n = key, value
	}
	return last, len(p)
}

// pathTo returns the way to a node of a tree that has no aliases, or nil if it is not in it.
func pathTo(from, to *yaml.Node) Path {
	if from == to {
		return Path{}
	}
	for i, child := range from.Content {
		rest := pathTo(child, to)
		switch {
		case rest == nil:
		case from.Kind == yaml.MappingNode:
			return slices.Insert(rest, 0, Step{Key: from.Content[i&^1].Value})
		default:
			return slices.Insert(rest, 0, Step{Key: strconv.Itoa(i), Name: text(child, "name")})
		}
	}
	return nil
}
