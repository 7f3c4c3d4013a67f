package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// A recipe says what Kustomize is to build.
type recipe struct {
	dir string
	// via names it in the places of its objects, and subject in what was not seen.
	via, subject string
	// resources, if set, take the place of the directory's kustomization.
	resources []string
	// objects, if set, take the place of all that is in the directory.
	objects []Object
	// edit, if set, changes the directory's kustomization as Flux or Argo CD would.
	edit func(*kustomization)
}

// objectsFile is the name under which Kustomize reads a recipe's objects.
const objectsFile = "unmoor-objects.yaml"

// A build is one run of Kustomize, and the filesystem that it sees.
type build struct {
	filesys.FileSystem
	*tree
	recipe
	marks
	// listed has the real paths of the resources. Other files are given to Kustomize as they are.
	listed map[string]bool
	read   map[string]bool
	// invented are the files that only Kustomize sees.
	invented map[string]func() ([]byte, error)
	// trueNames has the name of each invented patch, and then that of the file which holds it.
	trueNames []string
	// failure is why a file was withheld, which Kustomize would bury in its own words or not report.
	failure error
	// partial is set once objects have been left out. A lenient build skips the patches that were for those.
	partial, lenient bool
}

// kustomize returns what a recipe builds, or records why it cannot be built.
func (t *tree) kustomize(r recipe) []Object {
	b := t.newBuild(r)
	objects, err := b.run()
	if err != nil && b.failure == nil && b.partial {
		b = t.newBuild(r)
		b.lenient = true
		objects, err = b.run()
	}
	if err != nil {
		t.miss("%s, which cannot be built: %v", r.subject, b.shorten(cmp.Or(b.failure, err)))
		// A chart's output has no files to fall back on.
		if r.objects == nil {
			t.giveUp(r)
		}
		return nil
	}
	maps.Copy(t.used, b.read)
	return objects
}

func (t *tree) newBuild(r recipe) *build {
	b := &build{
		FileSystem: filesys.MakeFsOnDisk(), tree: t, recipe: r,
		listed: map[string]bool{}, read: map[string]bool{}, invented: map[string]func() ([]byte, error){},
	}
	if r.objects != nil {
		b.resources = []string{objectsFile}
		b.invented[filepath.Join(r.dir, objectsFile)] = func() ([]byte, error) { return b.markObjects(r.objects) }
	}
	if b.resources != nil {
		b.invented[filepath.Join(r.dir, konfig.DefaultKustomizationFileName())] = func() ([]byte, error) {
			k := &kustomization{dir: r.dir, inlineAt: map[string]snapshot.Location{}}
			k.Resources = slices.Clone(b.resources)
			return b.prepare(k)
		}
	}
	return b
}

var (
	// wayDown matches what Kustomize says of each directory on the way to the one that fails.
	wayDown = regexp.MustCompile(`(?s)^.*recursed accumulation of path '([^']*)'`)
	anyMark = regexp.MustCompile(` ?` + regexp.QuoteMeta(markPrefix) + `\d+:`)
)

func (b *build) shorten(err error) error {
	reason := anyMark.ReplaceAllString(wayDown.ReplaceAllString(err.Error(), "in $1"), "")
	// What follows quotes literals and env files, which hold secrets.
	if before, _, found := strings.Cut(reason, "loading KV pairs"); found {
		reason = before + "the literals or files of a generator are invalid"
	}
	reason = strings.NewReplacer(b.trueNames...).Replace(reason)
	if b.here != "" {
		reason = strings.ReplaceAll(reason, b.here+string(filepath.Separator), "")
	}
	return errors.New(reason)
}

// omit records what the build goes without.
func (b *build) omit(format string, args ...any) {
	b.partial = true
	b.miss(format, args...)
}

// giveUp leaves a kustomization's resources to be linted without it. Its patches mean nothing by themselves.
func (t *tree) giveUp(r recipe) {
	dir := r.dir
	own := []string{kustomizationFile(dir)}
	if k, err := t.kustomizationIn(dir); err == nil {
		for _, patch := range slices.Concat(k.Patches, k.late) {
			own = append(own, k.path(patch.Path))
		}
	}
	for _, path := range own {
		// One that is not YAML is left too, and gets the error that any such file does.
		if f, err := t.open(path); err == nil {
			if _, err := documentsOf(f); err == nil {
				t.used[manifest.Identity(path)] = true
			}
		}
	}
	paths := t.includesOf(dir)
	for _, entry := range r.resources {
		paths = append(paths, fileOf(filepath.Join(dir, entry)))
	}
	for ; len(paths) > 0; paths = paths[1:] {
		if name := t.name(paths[0]); t.unbuilt[name] == "" {
			if t.unbuilt[name] = r.via; isKustomization(paths[0]) {
				paths = append(paths, t.includesOf(filepath.Dir(paths[0]))...)
			}
		}
	}
}

func (b *build) run() (objects []Object, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it makes Kustomize fail with: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	// Flux lifts this restriction too. ReadFile keeps to the repository.
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(b, b.dir)
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		if resource.GetKind() == "CustomResourceDefinition" {
			continue
		}
		written, err := resource.RNode.String()
		if err != nil {
			return nil, err
		}
		f := &manifest.File{Name: b.name(b.dir), Text: []byte(written)}
		if err := f.Objects(func(o manifest.Object) error {
			objects = append(objects, b.trace(o, b.via))
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// ReadFile is Kustomize's only way to a file, and so to any instruction.
func (b *build) ReadFile(path string) ([]byte, error) {
	var content []byte
	var err error
	switch replaced := b.resources != nil && filepath.Dir(path) == b.dir && isKustomization(path); {
	case b.invented[path] != nil:
		content, err = b.invented[path]()
	case replaced, isDir(path), !exists(path):
		return nil, fs.ErrNotExist
	case isKustomization(path):
		content, err = b.readKustomization(path)
	default:
		content, err = b.readOther(path)
	}
	b.failure = cmp.Or(b.failure, err)
	return content, err
}

func (b *build) readKustomization(path string) ([]byte, error) {
	if path != kustomizationFile(filepath.Dir(path)) {
		return nil, errors.New(b.name(filepath.Dir(path)) + " has more than one kustomization")
	}
	k, err := b.kustomizationIn(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	b.read[manifest.Identity(path)] = true
	return b.prepare(k)
}

func (b *build) readOther(path string) ([]byte, error) {
	f, err := b.open(path)
	if err != nil {
		return nil, err
	}
	path = manifest.Identity(path)
	if b.read[path] = true; !b.listed[path] {
		return f.Raw, nil
	}
	documents, err := documentsOf(f)
	if err != nil {
		return nil, err
	}
	return b.mark(f.Name, unmoved, documents)
}

// prepare returns a kustomization as Kustomize is to see it.
func (b *build) prepare(k *kustomization) ([]byte, error) {
	if k.dir == b.dir && b.edit != nil {
		b.edit(k)
	}
	if err := b.offline(k); err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		path := k.path(entry)
		if b.listed[path] = true; !exists(path) && b.invented[path] == nil {
			return nil, errors.New(b.name(path) + " is not there")
		}
	}
	var err error
	if k.Patches, err = b.preparePatches(k, k.Patches); err != nil {
		return nil, err
	}
	if k.late, err = b.preparePatches(k, k.late); err != nil {
		return nil, err
	}
	b.noteReplicas(k)
	for _, patch := range slices.Backward(k.late) {
		// The names of plugins must differ.
		name := fmt.Sprint("patch-", len(k.Transformers))
		config, err := json.Marshal(map[string]any{
			"apiVersion": konfig.BuiltinPluginApiVersion, "kind": "PatchJson6902Transformer",
			"metadata": types.ObjectMeta{Name: name}, "target": patch.Target, "path": patch.Path,
		})
		if err != nil {
			return nil, err
		}
		k.Transformers = slices.Insert(k.Transformers, 0, string(config))
	}
	// Kustomize rejects a kustomization that has been left empty.
	k.MetaData = cmp.Or(k.MetaData, &types.ObjectMeta{Name: "lint"})
	return json.Marshal(k.Kustomization)
}

// preparePatches makes each patch a file of the build's own, which is marked when Kustomize comes to it.
func (b *build) preparePatches(k *kustomization, patches []types.Patch) (prepared []types.Patch, err error) {
	add := func(patch types.Patch, f *manifest.File, moved mover, documents ...*yaml.Node) {
		patch.Patch, patch.Path = "", fmt.Sprintf("unmoor-patch-%d.yaml", len(b.invented))
		b.invented[filepath.Join(k.dir, patch.Path)] = func() ([]byte, error) { return b.mark(f.Name, moved, documents) }
		prepared, b.trueNames = append(prepared, patch), append(b.trueNames, patch.Path, f.Name)
	}
	for _, patch := range patches {
		key := k.inlineAt[patch.Patch]
		f, moved := &manifest.File{Name: key.File, Text: []byte(patch.Patch)}, inline(patch.Patch, key)
		if patch.Patch == "" {
			if f, err = b.open(k.path(patch.Path)); err != nil {
				return nil, err
			}
			b.read[k.path(patch.Path)], moved = true, unmoved
		}
		documents, err := documentsOf(f)
		if err != nil {
			return nil, err
		} else if !b.lenient || patch.Target != nil {
			add(patch, f, moved, documents...)
			continue
		}
		// A patch with a target may match nothing.
		for _, document := range documents {
			patch.Target = &types.Selector{ResId: resid.NewResIdWithNamespace(resid.Gvk{Kind: text(document, "kind")},
				regexp.QuoteMeta(text(document, "metadata", "name")), text(document, "metadata", "namespace"))}
			add(patch, f, moved, document)
		}
	}
	return prepared, nil
}
