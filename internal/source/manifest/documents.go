package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/yamljson"
)

// An Object is one Kubernetes object of a file.
type Object struct {
	// Node is its mapping, and Document the root of the document that it is in: a List, or Node itself.
	Node, Document *yaml.Node
	Kind           snapshot.Kind
	APIVersion     string
	// At is where Node begins.
	At snapshot.Location
	// Origin is set for an object that a tool has built, and returns the place in the sources of one of its fields.
	Origin func(Path) snapshot.Location
}

// locate returns the place of the deepest key on the path that exists.
func (o Object) locate(n *yaml.Node, path ...string) snapshot.Location {
	if o.Origin != nil {
		return o.Origin(append(pathTo(o.Node, n), Keys(path...)...))
	}
	at := o.At
	at.Line, at.Column = n.Line, n.Column
	for _, name := range path {
		var key *yaml.Node
		key, n = Find(n, name)
		if key == nil {
			break
		}
		at.Line, at.Column = key.Line, key.Column
	}
	return at
}

// Objects calls visit with each object in turn. A document that is no Kubernetes object is passed over.
func (f *File) Objects(visit func(Object) error) error {
	templates := templatesOf(f.Text)
	return f.Documents(func(root *yaml.Node) error {
		return f.unpack(Object{Node: root, Document: root}, templates, visit)
	})
}

// Documents calls visit with the root of each document, of whatever it is.
func (f *File) Documents(visit func(root *yaml.Node) error) error {
	return f.documents(func(root *yaml.Node) error {
		if err := f.vet(root); err != nil {
			return err
		}
		return visit(root)
	})
}

func (f *File) unpack(o Object, templates []template, visit func(Object) error) error {
	o.Node = Resolve(o.Node)
	o.Kind, o.APIVersion = cmp.Or(snapshot.Kind(text(o.Node, "kind")),
		o.Kind), cmp.Or(text(o.Node, "apiVersion"), o.APIVersion)
	members, implied := items(o.Node), Object{Document: o.Document}
	switch kind, isList := strings.CutSuffix(string(o.Kind), "List"); {
	case isList && has(o.Node, "items"):
		members, implied.Kind, implied.APIVersion = items(o.Node, "items"), snapshot.Kind(kind), o.APIVersion
	case o.Kind == "Template" && has(o.Node, "objects"):
		members = items(o.Node, "objects") // OpenShift's
	case !has(o.Node, "metadata") && has(o.Node, "items"):
		members = items(o.Node, "items") // a List whose own kind is misspelt, or was cut off
	case o.Kind != "" && o.Node.Kind == yaml.MappingNode && has(o.Node, "metadata"):
		o.At = snapshot.Location{File: f.Name, Line: o.Node.Line, Column: o.Node.Column, Template: templateAt(templates, o.Node.Line)}
		return visit(o)
	}
	for _, implied.Node = range members {
		if err := f.unpack(implied, templates, visit); err != nil {
			return err
		}
	}
	return nil
}

// Decode fills v from the file's documents.
func (f *File) Decode(v any) error {
	return f.documents(func(root *yaml.Node) error { return root.Decode(v) })
}

func (f *File) documents(visit func(root *yaml.Node) error) error {
	// The parser would take it for part of a key, and the object would go unread.
	if at := bytes.Index(f.Text, []byte("\n"+bom)); at >= 0 {
		line, column := position(f.Text, at+1)
		return f.errorAt(line, column, "this line begins with a byte order mark, as where files were joined: "+
			"remove it, or lint the files themselves")
	}
	if yamljson.IsJSON(f.Text) {
		return yamljson.Documents(f.Text, visit)
	}
	var aliases yamljson.Aliases
	text := withoutHelmStatus(f.Text)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return f.broken(text, err)
		}
		for _, root := range document.Content {
			if at, err := aliases.Vet(root); err != nil {
				return f.errorAt(at.Line, at.Column, "%v", err)
			}
			if err := visit(root); err != nil {
				return err
			}
		}
	}
}

// template is the chart's file that the lines from this one on came from. The start of a document has none.
type template struct {
	line int
	name string
}

func templatesOf(text []byte) (found []template) {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; bytes.HasPrefix(line, []byte("---")) && len(found) > 0 {
			found = append(found, template{number, ""})
		} else if name, ok := bytes.CutPrefix(line, []byte("# Source: ")); ok {
			found = append(found, template{number, string(bytes.TrimSpace(name))})
		}
	}
	return found
}

func templateAt(templates []template, line int) string {
	after, _ := slices.BinarySearchFunc(templates, line+1, func(t template, line int) int {
		return cmp.Compare(t.line, line)
	})
	if after == 0 {
		return ""
	}
	return templates[after-1].name
}
