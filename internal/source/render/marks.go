package render

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// markPrefix begins an annotation that ends with a number. Kustomize keeps those of this domain through any patch.
const markPrefix = "internal.config.kubernetes.io/unmoor-"

// A layer returns the place where a patch sets or removes a field, if it does.
type layer func(manifest.Path) (snapshot.Location, bool)

// marks give each resource and patch an annotation on its way into Kustomize. Those that an object has on its way out
// say what it was made of, with no need to repeat how Kustomize matches patches.
type marks struct {
	sources []source
	// counts are the entries in the kustomizations' replicas, the outermost first.
	counts []count
}

// A source is a resource or a patch.
type source struct {
	Object
	patch layer
}

type count struct {
	name, replicas string
	at             snapshot.Location
}

func (m *marks) add(s source) string {
	m.sources = append(m.sources, s)
	return markPrefix + strconv.Itoa(len(m.sources)-1)
}

// A mover turns a place in some text into the place in the file that holds the text.
type mover func(snapshot.Location) snapshot.Location

func unmoved(at snapshot.Location) snapshot.Location { return at }

// inline returns the mover of a patch that is written inside another file, whose key is at the given place.
func inline(patch string, key snapshot.Location) mover {
	isBlock := key.Template == "" && (strings.Contains(patch, "\n") || strings.HasPrefix(patch, "- "))
	return func(inner snapshot.Location) snapshot.Location {
		at := key
		// A block begins on the line after its key. Nothing says how far it is indented.
		if isBlock {
			at.Line += inner.Line
		}
		return at
	}
}

// mark returns a file's resources or patches with their annotations.
func (m *marks) mark(file string, moved mover, documents []*yaml.Node) ([]byte, error) {
	marked := make([]*yaml.Node, len(documents))
	for i, document := range documents {
		marked[i] = m.markOne(document, file, moved)
	}
	return encode(marked)
}

func (m *marks) markOne(written *yaml.Node, file string, moved mover) *yaml.Node {
	inFile := manifest.Object{Node: written, Kind: snapshot.Kind(text(written, "kind")), At: snapshot.Location{File: file}}
	o := inFile
	o.Origin = func(path manifest.Path) snapshot.Location { return moved(placeOf(inFile, path)) }
	o.At = o.Origin(nil)
	flat := manifest.Flat(written)
	// Kustomize would take flow style for JSON.
	flat.Style = 0
	switch _, items := manifest.Find(flat, "items"); {
	case flat.Kind == yaml.SequenceNode && len(flat.Content) > 0 && text(flat.Content[0], "op") != "":
		operation, name := &yaml.Node{}, m.add(source{patch: jsonPatch(o)})
		set(operation, "add", "op")
		set(operation, "/metadata/annotations/"+strings.ReplaceAll(name, "/", "~1"), "path")
		set(operation, "", "value")
		for _, later := range flat.Content {
			if _, all := manifest.Find(later, "value"); all != nil && text(later, "path") == "/metadata/annotations" {
				set(all, "", name)
			}
		}
		flat.Content = slices.Insert(flat.Content, 0, operation)
	case items != nil && strings.HasSuffix(string(o.Kind), "List"):
		for i, item := range items.Content {
			items.Content[i] = m.markOne(item, file, moved)
		}
	case o.Kind != "":
		set(flat, "", "metadata", "annotations", m.add(source{Object{Object: o, Written: &o}, mergePatch(o)}))
	}
	return flat
}

// markObjects returns objects that have been built already as a file of resources.
func (m *marks) markObjects(objects []Object) ([]byte, error) {
	var documents []*yaml.Node
	for _, o := range objects {
		flat := manifest.Flat(o.Node)
		set(flat, "", "metadata", "annotations", m.add(source{Object: o}))
		documents = append(documents, flat)
	}
	return encode(documents)
}

func encode(documents []*yaml.Node) ([]byte, error) {
	var all [][]byte
	for _, document := range documents {
		raw, err := yaml.Marshal(document)
		if err != nil {
			return nil, err
		}
		all = append(all, raw)
	}
	return bytes.Join(all, []byte("---\n")), nil
}

func (m *marks) noteReplicas(k *kustomization) {
	for i, r := range k.Replicas {
		if k.written.Node != nil {
			at := placeOf(k.written, manifest.Path{{Key: "replicas"}, {Key: strconv.Itoa(i), Name: r.Name}, {Key: "count"}})
			m.counts = append(m.counts, count{r.Name, strconv.FormatInt(r.Count, 10), at})
		}
	}
}

// trace takes the marks off an object that Kustomize has built, and gives it the places in its sources.
func (m *marks) trace(built manifest.Object, via string) Object {
	built.Node = manifest.Flat(built.Node)
	var o Object
	base := manifest.Object{Node: &yaml.Node{Line: 1, Column: 1}, At: built.At}
	// Kustomize reads a resource before its patches, and those as it applies them.
	for _, s := range m.takeFrom(built.Node) {
		if o.Node == nil && s.Node != nil {
			o, base = s.Object, s.Object.Object
		} else if s.patch != nil {
			o.patches = append(slices.Clip(o.patches), s.patch)
		}
	}
	for _, c := range slices.Backward(m.counts) {
		named := c.name == text(built.Node, "metadata", "name") || c.name == text(base.Node, "metadata", "name")
		if named && c.replicas == text(built.Node, "spec", "replicas") {
			o.patches = append(slices.Clip(o.patches), func(path manifest.Path) (snapshot.Location, bool) {
				return c.at, slices.Equal(path, manifest.Keys("spec", "replicas"))
			})
		}
	}
	built.Origin = func(path manifest.Path) snapshot.Location {
		at, patched := o.PatchedAt(path)
		// A patch names an item only to change something in it.
		if _, steps := path.Follow(base.Node); !patched || len(path) == 0 || steps == len(path) && path[steps-1].Name != "" {
			at = placeOf(base, path)
		}
		at.Via = via
		return at
	}
	built.At, built.Document = built.Origin(nil), built.Node
	o.Object = built
	return o
}

func (m *marks) takeFrom(n *yaml.Node) (sources []source) {
	_, annotations := manifest.Find(n, "metadata", "annotations")
	if annotations == nil || annotations.Kind != yaml.MappingNode {
		return nil
	}
	var numbers []int
	var kept []*yaml.Node
	for pair := range slices.Chunk(annotations.Content, 2) {
		suffix, marked := strings.CutPrefix(pair[0].Value, markPrefix)
		if number, err := strconv.Atoi(suffix); marked && err == nil && number >= 0 && number < len(m.sources) {
			numbers = append(numbers, number)
		} else {
			kept = append(kept, pair...)
		}
	}
	annotations.Content = kept
	slices.Sort(numbers)
	for _, number := range numbers {
		sources = append(sources, m.sources[number])
	}
	return sources
}

func mergePatch(patch manifest.Object) layer {
	return func(path manifest.Path) (snapshot.Location, bool) {
		_, steps := path.Follow(patch.Node)
		return patch.Origin(path), steps == len(path)
	}
}

func jsonPatch(patch manifest.Object) layer {
	return func(path manifest.Path) (snapshot.Location, bool) {
		for i, operation := range slices.Backward(patch.Node.Content) {
			if text(operation, "op") != "test" && overlaps(operation, path) {
				return patch.Origin(manifest.Keys(strconv.Itoa(i))), true
			}
		}
		return snapshot.Location{}, false
	}
}

// overlaps reports whether an operation writes a field, something in it, or something that holds it.
func overlaps(operation *yaml.Node, path manifest.Path) bool {
	keys := strings.Split(text(operation, "path"), "/")[1:]
	for i, step := range path[:min(len(path), len(keys))] {
		added := i == len(keys)-1 && step.Name != "" && step.Name == text(operation, "value", "name")
		if keys[i] != step.Key && !added {
			return false
		}
	}
	return true
}
