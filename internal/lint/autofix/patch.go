package autofix

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// Kustomize returns a stream of strategic merge patches, one for each deadlock. They set only
// keys of mappings, which Kustomize merges in custom resources too, with no schema.
func Kustomize(files []*manifest.File, diagnosis check.Diagnosis, strategy Strategy) (patches string, outcomes []Outcome, err error) {
	var documents []string
	// A patch edits no file, so only what a chart has rendered is out of its reach.
	wanted, outcomes := fixesOf(diagnosis, func(fix *finding.SuggestedFix) bool { return fix.At.Via == "" })
	others, seen := layersOf(files), map[string]bool{}
	for _, f := range files {
		if err := plan(f, wanted[f.Name], others, strategy, func(o manifest.Object, j job) {
			outcomes = append(outcomes, *j.Outcome)
			if j.refused() {
				return
			}
			if patch := j.patch(o); !seen[patch] {
				documents, seen[patch] = append(documents, patch), true
			}
		}); err != nil {
			return "", nil, err
		}
	}
	return strings.Join(documents, "---\n"), outcomes, nil
}

// patch names the object as it is written, which Kustomize matches whatever the overlays rename it to.
func (j job) patch(o manifest.Object) string {
	name, written := layerOf(o)
	// A name such as 123 or "no" must stay text.
	quoted := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
	}
	metadata := []change{{key: "name", value: quoted(cmp.Or(name.Name, j.Workload.Name))}}
	if written.namespace != "" {
		metadata = append(metadata, change{key: "namespace", value: quoted(written.namespace)})
	}
	header := []change{{key: "apiVersion", value: scalar(j.APIVersion)}, {key: "kind", value: scalar(string(j.Workload.Kind))}, {key: "metadata", within: metadata}}
	return style{margin: "\n", step: "  ", space: " "}.entries(mergePatch(append(header, j.changes...))) + "\n"
}

func mergePatch(changes []change) *yaml.Node {
	patch := &yaml.Node{Kind: yaml.MappingNode}
	for _, c := range changes {
		value := c.value
		if c.removes() {
			value = null()
		} else if c.within != nil {
			value = mergePatch(c.within)
		}
		patch.Content = append(patch.Content, scalar(c.key), value)
	}
	return patch
}

// Diff returns a unified diff of two versions of a file. patch and git take
// no UTF-16, so such a file is shown as UTF-8, and its diff does not apply.
func Diff(before, after *manifest.File) (diff string, applies bool) {
	name := diffName(before.Name)
	if !bytes.HasSuffix(before.Raw, before.Text) {
		return udiff.Unified(name, name, string(before.Text), string(after.Text)), false
	}
	return udiff.Unified(name, name, string(before.Raw), string(after.Raw)), true
}

// diffName begins with ./, which git apply strips and patch -p0 follows.
func diffName(name string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, name); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	name = filepath.Clean(name)
	if filepath.IsLocal(name) {
		name = "./" + name
	}
	name = filepath.ToSlash(name)
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	} else if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}
