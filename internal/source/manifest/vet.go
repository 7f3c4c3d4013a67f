package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

var (
	sourceComment = regexp.MustCompile(`(?m)^# Source: `)
	noBreakSpace  = []byte("\u00a0")
)

func (f *File) errorAt(line, column int, format string, args ...any) error {
	return fmt.Errorf("%s: %s", snapshot.Location{File: f.Name, Line: line, Column: column}, fmt.Sprintf(format, args...))
}

func (f *File) unrendered(line, column int) error {
	at := snapshot.Location{File: f.Name, Line: line, Column: column}
	return fmt.Errorf("%s: this is %w. Pipe it in: helm template CHART | unmoor lint", at, errUnrendered)
}

var errUnrendered = errors.New("a template that has not been rendered")

var kindKey = regexp.MustCompile(`(?m)(?:^[\s-]*|[{,]\s*)"?kind"?:[\s\x{a0}]*["']?([A-Z]\w*)`)

// apparentKinds returns those of the Kubernetes objects that a file seems to hold, though it cannot be parsed.
func (f *File) apparentKinds() (kinds []snapshot.Kind) {
	// UTF-16 with no byte order mark has these.
	text := bytes.ReplaceAll(f.Text, []byte{0}, nil)
	if !bytes.Contains(text, []byte("metadata")) {
		return nil
	}
	for _, match := range kindKey.FindAllSubmatch(text, -1) {
		kinds = append(kinds, snapshot.Kind(match[1]))
	}
	return kinds
}

// templateAction is one that stands where YAML expects a key or a value, and so not in the middle of some text.
var templateAction = regexp.MustCompile(`(?m)^[ \t]*(?:- )?(?:[\w./-]+:[ \t]+[\w./:-]*)?(\{\{(?:-|[ \t]*(?:\.Values|\.Release|\.Chart|\$\.|\$\w+ :=|/\*|` +
	`(?:include|template|if|with|range|define|end|toYaml|tpl|default|required)\b)))`)

var otherAction = regexp.MustCompile(`\{\{.*\}\}|\{%.*%\}|\{#.*#\}|<%.*%>|%\{.*\}`)

func (f *File) broken(text []byte, err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	// What Helm has rendered may quote another program's templates.
	if at := templateAction.FindSubmatchIndex(text); at != nil && !sourceComment.Match(text) {
		return f.unrendered(position(text, at[2]))
	}
	line, column := load.Mark.Line, load.Mark.Column
	if line == 0 {
		line, column = position(text, min(load.Mark.Index, len(text)))
	}
	// Jinja and others have actions of their own, which count where the parser stops.
	if lines := bytes.SplitN(text, []byte("\n"), line+1); line <= len(lines) && !sourceComment.Match(text) {
		if at := otherAction.FindIndex(lines[line-1]); at != nil {
			_, column = position(lines[line-1], at[0])
			return f.unrendered(line, column)
		}
	}
	if slip := slipOn(text, line); slip != "" {
		return f.errorAt(line, column, "not valid YAML: %s", slip)
	}
	if load.ContextMsg != "" && load.ContextMark.Line != 0 && load.ContextMark.Line != line {
		return f.errorAt(line, column, "not valid YAML: %s, %s that begins on line %d", load.Message,
			load.ContextMsg, load.ContextMark.Line)
	}
	return f.errorAt(line, column, "not valid YAML: %s", load.Message)
}

// slipOn names what a paste has left on a broken line, or on the one before. The parser's words do not.
func slipOn(text []byte, line int) string {
	lines := bytes.SplitN(text, []byte("\n"), line+1)
	if line > len(lines) {
		return ""
	}
	switch own, before := lines[line-1], lines[max(line-2, 0)]; {
	case bytes.HasPrefix(own, []byte("```")):
		return "this is a Markdown fence: remove it"
	case bytes.Contains(own, noBreakSpace):
		return "this line has a no-break space (U+00A0): make it a plain one"
	case bytes.Contains(before, noBreakSpace):
		return "the line before has a no-break space (U+00A0): make it a plain one"
	case bytes.HasPrefix(bytes.TrimLeft(own, " "), []byte("\t")) && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return "this line is indented with a tab: use spaces"
	case !utf8.Valid(own):
		return "this line is not UTF-8: save the file as that"
	}
	return ""
}

func position(text []byte, offset int) (line, column int) {
	before := text[:offset]
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
}

// vet finds what parses and is still no manifest.
func (f *File) vet(root *yaml.Node) error {
	if n := braces(root); n != nil {
		return f.unrendered(n.Line, n.Column)
	}
	if _, name := Find(root, "metadata", "name"); name != nil && has(root, "kind") &&
		strings.Contains(name.Value, "{{") && !strings.Contains(name.Value, "${{") {
		return f.unrendered(name.Line, name.Column)
	}
	// The later keys would win, and the earlier object go unread.
	if kind := secondKey(root, "kind"); kind != nil && secondKey(root, "metadata") != nil {
		return f.errorAt(kind.Line, kind.Column, "this is the kind of a second object in one document: put a line of --- before that object")
	}
	return nil
}

// braces returns the first {{ x }}, which is a valid mapping.
func braces(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) > 0 &&
		n.Content[0].Kind == yaml.MappingNode {
		return n
	}
	for _, child := range n.Content {
		if found := braces(child); found != nil {
			return found
		}
	}
	return nil
}

func secondKey(mapping *yaml.Node, name string) *yaml.Node {
	seen := false
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if key := mapping.Content[i]; key.Value == name && seen {
			return key
		} else if key.Value == name {
			seen = true
		}
	}
	return nil
}
