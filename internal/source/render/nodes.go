package render

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

func text(n *yaml.Node, path ...string) string {
	if _, value := manifest.Find(n, path...); value != nil && value.ShortTag() != "!!null" {
		return value.Value
	}
	return ""
}

// set puts text at a path in a mapping that has no aliases.
func set(n *yaml.Node, text string, path ...string) {
	for _, key := range path {
		if n.Kind != yaml.MappingNode {
			*n = yaml.Node{Kind: yaml.MappingNode}
		}
		_, value := manifest.Find(n, key)
		if value == nil {
			value = &yaml.Node{}
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
		}
		n = value
	}
	*n = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// eachScalar visits those of a tree that has no aliases.
func eachScalar(n *yaml.Node, visit func(*yaml.Node)) {
	if n.Kind == yaml.ScalarNode {
		visit(n)
	}
	for _, child := range n.Content {
		eachScalar(child, visit)
	}
}

// decode fills a struct with JSON tags, by Kubernetes' reading of YAML.
func decode(n *yaml.Node, into any) error {
	raw, err := yaml.Marshal(manifest.Flat(n))
	if err != nil {
		return err
	}
	return kubeyaml.Unmarshal(raw, into)
}

// placeOf returns where a field of an object is written, or else the nearest one above it.
func placeOf(o manifest.Object, path manifest.Path) snapshot.Location {
	if o.Origin != nil {
		return o.Origin(path)
	}
	n, _ := path.Follow(o.Node)
	at := o.At
	at.Line, at.Column = n.Line, n.Column
	return at
}

// intoNamespace gives a namespace to the objects that name none.
func intoNamespace(namespace string, objects []Object) {
	for _, o := range objects {
		r := o.Kind.Resource()
		if namespace != "" && (r.Namespaced || r.Kind == "") && text(o.Node, "metadata", "namespace") == "" {
			set(o.Node, namespace, "metadata", "namespace")
		}
	}
}

// oneLine shortens a tool's error, which may quote a whole object.
func oneLine(message string) string {
	const most = 500
	if message = strings.Join(strings.Fields(message), " "); utf8.RuneCountInString(message) > most {
		runes := []rune(message)
		return string(runes[:most/2]) + " … " + string(runes[len(runes)-most/2:])
	}
	return message
}

// documentsOf returns those that are not empty.
func documentsOf(f *manifest.File) (documents []*yaml.Node, err error) {
	err = f.Documents(func(root *yaml.Node) error {
		if root.ShortTag() != "!!null" {
			documents = append(documents, root)
		}
		return nil
	})
	return documents, err
}
