package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/snapshot"
)

// maxAliased is how many nodes a document's aliases may stand for, all together.
const maxAliased = 1_000_000

// An Object is one Kubernetes object of a file.
type Object struct {
	// Node is its mapping, and Document the root of the document that it is in: a List, or Node itself.
	Node, Document *yaml.Node
	Kind           snapshot.Kind
	APIVersion     string
	// At is where Node begins.
	At snapshot.Location
}

// locate returns the place of the deepest key on the path that exists.
func (o Object) locate(n *yaml.Node, path ...string) snapshot.Location {
	at := o.At
	at.Line, at.Column = n.Line, n.Column
	for _, name := range path {
		var key *yaml.Node
		if key, n = Find(n, name); key == nil {
			break
		}
		at.Line, at.Column = key.Line, key.Column
	}
	return at
}

// Objects calls visit with each object in turn. A document that is no Kubernetes object is passed over.
func (f *File) Objects(visit func(Object) error) error {
	templates := templatesOf(f.Text)
	return f.documents(func(root *yaml.Node) error {
		if err := f.vet(root); err != nil {
			return err
		}
		return f.unpack(Object{Node: root, Document: root}, templates, visit)
	})
}

func (f *File) unpack(o Object, templates []template, visit func(Object) error) error {
	o.Node = Resolve(o.Node)
	o.Kind, o.APIVersion = cmp.Or(snapshot.Kind(text(o.Node, "kind")), o.Kind), cmp.Or(text(o.Node, "apiVersion"), o.APIVersion)
	members, implied := items(o.Node), Object{Document: o.Document}
	if kind, isList := strings.CutSuffix(string(o.Kind), "List"); isList && has(o.Node, "items") {
		members, implied.Kind, implied.APIVersion = items(o.Node, "items"), snapshot.Kind(kind), o.APIVersion
	} else if o.Kind != "" && o.Node.Kind == yaml.MappingNode && has(o.Node, "metadata") {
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

func (f *File) documents(visit func(root *yaml.Node) error) error {
	if values := jsonValues(f.Text); len(values) > 1 {
		return f.jsonStream(values, visit)
	}
	return f.yamlStream(f.Text, visit)
}

func (f *File) yamlStream(text []byte, visit func(root *yaml.Node) error) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return f.broken(err)
		}
		for _, root := range document.Content {
			if err := visit(root); err != nil {
				return err
			}
		}
	}
}

// jsonValues returns where each value ends, if text is nothing but JSON. kubectl and jq print several with nothing between.
func jsonValues(text []byte) (ends []int) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true)); ; {
		if err := decoder.SkipValue(); errors.Is(err, io.EOF) {
			return ends
		} else if err != nil {
			return nil
		}
		ends = append(ends, int(decoder.InputOffset()))
	}
}

func (f *File) jsonStream(ends []int, visit func(root *yaml.Node) error) error {
	start, lines, columns := 0, 0, 0
	for _, end := range ends {
		value := f.Text[start:end]
		if err := f.yamlStream(value, func(root *yaml.Node) error {
			shift(root, lines, columns)
			return visit(root)
		}); err != nil {
			return err
		}
		if last := bytes.LastIndexByte(value, '\n'); last >= 0 {
			lines, columns, value = lines+bytes.Count(value, []byte("\n")), 0, value[last+1:]
		}
		start, columns = end, columns+utf8.RuneCount(value)
	}
	return nil
}

func shift(n *yaml.Node, lines, columns int) {
	if n.Line == 1 {
		n.Column += columns
	}
	n.Line += lines
	for _, child := range n.Content {
		shift(child, lines, columns)
	}
}

func (f *File) errorAt(line, column int, format string, args ...any) error {
	return fmt.Errorf("%s: %s", snapshot.Location{File: f.Name, Line: line, Column: column}, fmt.Sprintf(format, args...))
}

func (f *File) unrendered(line, column int) error {
	return f.errorAt(line, column, "this is a template that has not been rendered. Pipe it in: helm template CHART | unmoor lint")
}

// templateAction is one that stands where YAML expects a key or a value, and so not in the middle of some text.
var templateAction = regexp.MustCompile(`(?m)^[ \t]*(?:- )?(?:[\w./-]+:[ \t]+[\w./:-]*)?(\{\{(?:-|[ \t]*(?:\.Values|\.Release|\.Chart|\$\.|/\*|` +
	`(?:include|template|if|with|range|define|end|toYaml|tpl|default|required)\b)))`)

func (f *File) broken(err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	// What Helm has rendered may quote another program's templates.
	if at := templateAction.FindSubmatchIndex(f.Text); at != nil && !sourceComment.Match(f.Text) {
		return f.unrendered(f.position(at[2]))
	}
	line, column := load.Mark.Line, load.Mark.Column
	if line == 0 {
		line, column = f.position(min(load.Mark.Index, len(f.Text)))
	}
	if load.ContextMsg != "" && load.ContextMark.Line != 0 && load.ContextMark.Line != line {
		return f.errorAt(line, column, "not valid YAML: %s, %s that begins on line %d", load.Message, load.ContextMsg, load.ContextMark.Line)
	}
	return f.errorAt(line, column, "not valid YAML: %s", load.Message)
}

func (f *File) position(offset int) (line, column int) {
	before := f.Text[:offset]
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
}

// vet finds what parses and is still no manifest: {{ x }} is a valid mapping, and aliases can stand for any amount.
func (f *File) vet(root *yaml.Node) error {
	sizes, aliased := map[*yaml.Node]int{}, 0
	var measure func(n *yaml.Node) (int, error)
	measure = func(n *yaml.Node) (int, error) {
		if n.Kind == yaml.AliasNode {
			size, complete := sizes[n.Alias]
			if !complete {
				return 0, f.errorAt(n.Line, n.Column, "alias *%s is inside its own anchor, or in another document", n.Value)
			} else if aliased += size; aliased > maxAliased {
				return 0, f.errorAt(n.Line, n.Column, "the aliases of this document expand to more than %d nodes", maxAliased)
			}
			return size, nil
		}
		if n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode {
			return 0, f.unrendered(n.Line, n.Column)
		}
		total := 1
		for _, child := range n.Content {
			size, err := measure(child)
			if err != nil {
				return 0, err
			}
			total += size
		}
		if n.Anchor != "" {
			sizes[n] = total
		}
		return total, nil
	}
	if _, err := measure(root); err != nil {
		return err
	}
	if _, name := Find(root, "metadata", "name"); name != nil && strings.Contains(name.Value, "{{") {
		return f.unrendered(name.Line, name.Column)
	}
	return nil
}

// template is the chart's file that the lines from this one on came from. The start of a document has none.
type template struct {
	line int
	name string
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: `)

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
	after, _ := slices.BinarySearchFunc(templates, line+1, func(t template, line int) int { return cmp.Compare(t.line, line) })
	if after == 0 {
		return ""
	}
	return templates[after-1].name
}
