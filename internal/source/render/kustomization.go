package render

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// A kustomization is the file of that name, with its deprecated fields in their new forms.
type kustomization struct {
	types.Kustomization
	dir string
	// written is the file's document.
	written manifest.Object
	// inlineAt has the place of each patch that is written inside another file.
	inlineAt map[string]snapshot.Location
	// late are its patchesJson6902, which Kustomize applies after the namespace and the prefix.
	late []types.Patch
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// kustomizationFile returns the path of a directory's kustomization, or nothing.
func kustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

func (k *kustomization) isComponent() bool { return k.Kind == types.ComponentKind }

func (r *repository) kustomizationIn(dir string) (*kustomization, error) {
	f, err := r.open(kustomizationFile(dir))
	if err != nil {
		return nil, err
	}
	k := &kustomization{dir: dir, inlineAt: map[string]snapshot.Location{}}
	documents, err := documentsOf(f)
	if err != nil {
		return nil, err
	} else if documents == nil {
		return nil, fmt.Errorf("%s is empty", f.Name)
	} else if err := k.Unmarshal(f.Text); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	k.written = manifest.Object{Node: documents[0], At: snapshot.Location{File: f.Name}}
	k.FixKustomization()
	k.modernize()
	return k, nil
}

// modernize spares the user Kustomize's warnings, which name no file.
//
//nolint:staticcheck // The deprecated fields are its subject.
func (k *kustomization) modernize() {
	var merges []types.Patch
	for i, written := range k.PatchesStrategicMerge {
		patch := types.Patch{Path: string(written)}
		if isInline(patch.Path) {
			patch = types.Patch{Patch: string(written)}
			k.inlineAt[patch.Patch] = placeOf(k.written, manifest.Keys("patchesStrategicMerge", strconv.Itoa(i)))
		}
		merges = append(merges, patch)
	}
	k.place(k.Patches, k.written, "patches")
	k.place(k.PatchesJson6902, k.written, "patchesJson6902")
	k.Patches, k.late = append(merges, k.Patches...), k.PatchesJson6902
	if k.CommonLabels != nil {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	// Vars have no new form. Unless it is configured to, Kustomize fills in none in a field that lint judges.
	k.PatchesStrategicMerge, k.PatchesJson6902, k.CommonLabels, k.Vars = nil, nil, nil, nil
}

// place records where the inline ones are of the patches that an object lists.
func (k *kustomization) place(patches []types.Patch, in manifest.Object, list ...string) {
	for i, patch := range patches {
		k.inlineAt[patch.Patch] = placeOf(in, manifest.Keys(append(slices.Clip(list), strconv.Itoa(i), "patch")...))
	}
}

func (k *kustomization) path(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	return manifest.Identity(filepath.Join(k.dir, entry))
}

// fileOf returns the real path of a file, or of a directory's kustomization.
func fileOf(path string) string {
	if isDir(path) {
		path = kustomizationFile(path)
	}
	return manifest.Identity(path)
}

// includesOf returns the kustomizations and the files that a directory's kustomization lists.
func (r *repository) includesOf(dir string) (paths []string) {
	k, err := r.kustomizationIn(dir)
	if err != nil {
		return nil
	}
	for _, entry := range slices.Concat(k.Resources, k.Components, k.Transformers, k.Generators) {
		paths = append(paths, fileOf(k.path(entry)))
	}
	for _, patch := range slices.Concat(k.Patches, k.late) {
		paths = append(paths, k.path(patch.Path))
	}
	return paths
}

// remote matches all that Kustomize would fetch or clone, by itself or as the KEY=PATH of a generator.
var remote = regexp.MustCompile(`(?is)^([^=\n]*=)?(git::|https?:|(ssh|file)://|[a-z][a-z0-9-]*@.*[:/]|github\.com[:/])`)

// files returns every path that the kustomization names, except those of resources, generators and plugins.
func (k *kustomization) files() []string {
	paths := slices.Concat(k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.late) {
		paths = append(paths, patch.Path)
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	return paths
}

// generatorFiles returns the lists of files from which ConfigMaps and Secrets are made.
func (k *kustomization) generatorFiles() (lists []*[]string) {
	for i := range k.ConfigMapGenerator {
		lists = append(lists, &k.ConfigMapGenerator[i].FileSources, &k.ConfigMapGenerator[i].EnvSources)
	}
	for i := range k.SecretGenerator {
		lists = append(lists, &k.SecretGenerator[i].FileSources, &k.SecretGenerator[i].EnvSources)
	}
	return lists
}

// offline takes out of a kustomization whatever needs the network or another program. What would only add objects is
// left out and named. What could change the others fails the build.
func (b *build) offline(k *kustomization) error {
	file := k.written.At.File
	for _, path := range k.files() {
		if remote.MatchString(path) {
			return fmt.Errorf("it needs %s, which is remote", path)
		}
	}
	k.Resources = slices.DeleteFunc(k.Resources, func(entry string) bool {
		if remote.MatchString(entry) {
			b.omit("%s in %s, which is remote", safetext.Redact(entry), file)
		}
		return remote.MatchString(entry)
	})
	for _, list := range k.generatorFiles() {
		// A file of secrets is often kept out of Git.
		*list = slices.DeleteFunc(*list, func(entry string) bool {
			absent := remote.MatchString(entry) || !exists(k.path(entry[strings.IndexByte(entry, '=')+1:]))
			if absent {
				b.miss("%s in %s, which is not in the repository", safetext.Redact(entry), file)
			}
			return absent
		})
	}
	for _, chart := range k.HelmCharts {
		b.omit("chart %s in the helmCharts of %s, for which Kustomize would run Helm", chart.Name, file)
	}
	k.HelmCharts, k.HelmGlobals, k.Validators = nil, nil, nil
	var generators []string
	for _, entry := range k.Generators {
		if config, err := b.builtinPlugin(k, entry); err != nil {
			b.omit("the objects of a generator in %s: %v", file, err)
		} else {
			generators = append(generators, config)
		}
	}
	k.Generators = generators
	for i, entry := range k.Transformers {
		var err error
		if k.Transformers[i], err = b.builtinPlugin(k, entry); err != nil {
			return fmt.Errorf("a transformer in %s: %w", file, err)
		}
	}
	return nil
}

// loadsFiles matches the kinds of the built-in plugins that take paths.
var loadsFiles = regexp.MustCompile(`^(Patch|Replacement|ValueAdd)|Generator$`)

// builtinPlugin returns the configuration that an entry holds or names, if its plugins are built into Kustomize and
// stay in the repository.
func (b *build) builtinPlugin(k *kustomization, entry string) (string, error) {
	f, err := manifest.NewFile(k.written.At.File, []byte(entry))
	if remote.MatchString(entry) {
		return "", fmt.Errorf("%s is remote", entry)
	} else if !isInline(entry) {
		// A directory is refused, since its kustomization could make any configuration at all.
		f, err = b.take(k.path(entry))
	}
	if err != nil {
		return "", err
	}
	var configs []*yaml.Node
	if err := f.Objects(func(o manifest.Object) (err error) {
		if o.APIVersion != konfig.BuiltinPluginApiVersion || strings.HasPrefix(string(o.Kind), "Helm") {
			return fmt.Errorf("%s is a plugin that runs a program", o.Kind)
		}
		configs = append(configs, manifest.Flat(o.Node))
		eachScalar(configs[len(configs)-1], func(n *yaml.Node) {
			if loadsFiles.MatchString(string(o.Kind)) && (remote.MatchString(n.Value) || n.ShortTag() == "!!binary") {
				err = fmt.Errorf("%s is remote", n.Value)
			}
		})
		return err
	}); err != nil {
		return "", err
	}
	config, err := encode(configs)
	// Kustomize takes what it cannot parse for a path, and no remote one begins like this.
	return "---\n" + string(config), err
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}
