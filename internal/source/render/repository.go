package render

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/source/manifest"
)

// A repository reads files by their real paths. An input is read from memory, where lint --fix may have edited it.
type repository struct {
	// root is the Git work tree. Without one it is empty, and nothing is out of bounds.
	root string
	// here is the working directory, or empty if the inputs have absolute names.
	here string
	// common is the nearest directory that holds all inputs.
	common string
	files  map[string]*manifest.File
	inputs map[*manifest.File]string
}

func newRepository(files []*manifest.File) *repository {
	r := &repository{files: map[string]*manifest.File{}, inputs: map[*manifest.File]string{}}
	for _, f := range files {
		path := manifest.Identity(f.Name)
		if f.Piped {
			path = filepath.Join(manifest.Identity("."), manifest.Stdin)
		}
		r.files[path], r.inputs[f] = f, path
		for _, dir := range above(path) {
			if r.common == "" || within(dir, r.common) {
				r.common = dir
				break
			}
		}
		if !filepath.IsAbs(f.Name) {
			r.here = manifest.Identity(".")
		}
	}
	return r
}

// at returns the repository that a file is in.
func (r *repository) at(path string) *repository {
	own := *r
	for _, dir := range above(path) {
		if exists(filepath.Join(dir, ".git")) {
			own.root = dir
			break
		}
	}
	return &own
}

// above returns the directories that hold a path, the nearest first.
func above(path string) (dirs []string) {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// name returns what findings call a file or a directory.
func (r *repository) name(path string) string {
	if f := r.files[path]; f != nil {
		return f.Name
	}
	if relative, err := filepath.Rel(r.here, path); err == nil {
		return relative
	}
	return path
}

// confine returns the real path, unless that is outside the repository.
func (r *repository) confine(path string) (string, error) {
	if path = manifest.Identity(path); r.root != "" && !within(r.root, path) {
		return "", fmt.Errorf("%s is outside the repository", r.name(path))
	}
	return path, nil
}

func (r *repository) open(path string) (*manifest.File, error) {
	path, err := r.confine(path)
	if f := r.files[path]; f != nil || err != nil {
		return f, err
	}
	// A pipe or a device would never end.
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s is not there", r.name(path))
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", r.name(path))
	}
	files, err := manifest.Open([]string{path}, nil)
	if err != nil {
		return nil, err
	}
	files[0].Name = r.name(path)
	r.files[path] = files[0]
	return files[0], nil
}

// take opens a file that the tree's units then stand for.
func (t *tree) take(path string) (*manifest.File, error) {
	f, err := t.open(path)
	if err == nil {
		t.used[manifest.Identity(path)] = true
	}
	return f, err
}

// top returns the directory from which Flux and Argo CD count a path, if the path is there. Where Git does not say,
// that is the nearest one that has it, from the start up to the inputs' own or the working directory. source is the
// name or the URL of the repository that is meant.
func (t *tree) top(source, path string) (string, bool) {
	dirs := slices.DeleteFunc(above(t.start), func(dir string) bool {
		return !within(t.common, dir) && !within(t.here, dir)
	})
	if t.root != "" {
		dirs = []string{t.root}
	}
	name := strings.TrimSuffix(filepath.Base(source), ".git")
	for _, dir := range dirs {
		// Every repository has a top directory, so only its name says that this one is meant.
		ours := name == filepath.Base(dir) || name == "flux-system" && dir == t.root
		target := filepath.Join(dir, path)
		if exists(target) && within(dir, manifest.Identity(target)) && (target != dir || ours) {
			return dir, true
		}
	}
	return "", false
}
