// Package manifest reads Kubernetes objects as people and charts write them, and keeps the place of each.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"
	// StdinName is what findings call it.
	StdinName = "stdin"

	// maxFileSize is far more than any cluster would take. A file is held in memory.
	maxFileSize = 256 << 20
)

const bom = "\ufeff"

// A File is one input.
type File struct {
	Name string
	// Piped is set for standard input. A real file may have the same name.
	Piped bool
	// Walked is set for a file that was found in a directory and not named, which may be anything.
	Walked bool
	// Raw is its bytes, and Text the same as UTF-8 with no byte order mark.
	Raw, Text []byte
}

// NewFile decodes an input: UTF-8, unless a byte order mark says UTF-16.
func NewFile(name string, raw []byte) (*File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &File{Name: name, Raw: raw, Text: text}
	// The decoder silently replaces damage, which would then be written back changed.
	if again, err := f.Encode(text); err != nil || !bytes.Equal(again, raw) {
		return nil, fmt.Errorf("%s: it begins as UTF-16, and is cut short or damaged", name)
	}
	return f, nil
}

// Encode returns text in the file's own encoding, with its byte order mark if it has one.
func (f *File) Encode(text []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(f.Raw, []byte(bom)):
		return append([]byte(bom), text...), nil
	case bytes.HasPrefix(f.Raw, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes(append([]byte(bom), text...))
	case bytes.HasPrefix(f.Raw, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes(append([]byte(bom), text...))
	default:
		return text, nil
	}
}

// Sealed reports whether SOPS has encrypted any document. Its MAC covers the values in the clear too, in all of them.
func (f *File) Sealed() (sealed bool, err error) {
	if !bytes.Contains(f.Text, []byte("sops")) {
		return false, nil
	}
	err = f.Documents(func(root *yaml.Node) error {
		sealed = sealed || has(root, "sops", "mac")
		return nil
	})
	return sealed, err
}

// Open reads files, standard input, and the YAML and JSON files beneath directories. No file is read twice.
func Open(paths []string, stdin io.Reader) ([]*File, error) {
	var files []*File
	seen := map[string]*File{}
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			named := name == path
			// Places are told apart by the name of their file.
			if name == StdinName && slices.Contains(paths, Stdin) {
				name = "./" + name
			}
			id := Identity(name)
			if seen[id] == nil {
				if seen[id], err = open(name, stdin); err != nil {
					return nil, err
				}
				seen[id].Walked = true
				files = append(files, seen[id])
			}
			seen[id].Walked = seen[id].Walked && !named
		}
	}
	return files, nil
}

// Identity returns the absolute path of a file, with no symlinks, or the name itself if there is no such file.
func Identity(name string) string {
	if absolute, err := filepath.Abs(name); err == nil && name != Stdin {
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
			return resolved
		}
	}
	return name
}

func open(name string, stdin io.Reader) (*File, error) {
	in, piped := stdin, name == Stdin
	if piped {
		name = StdinName
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	raw, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(raw) > maxFileSize:
		return nil, fmt.Errorf("%s: it is larger than %d MiB; split it", name, maxFileSize>>20)
	}
	f, err := NewFile(name, raw)
	if err != nil {
		return nil, err
	}
	f.Piped = piped
	return f, nil
}

func expand(path string) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var names []string
	// The separator makes the walk follow a directory that is given by a symlink.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case err != nil:
			return err
		case entry.IsDir() && name != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case extension == ".yaml" || extension == ".yml" || extension == ".json" || entry.Name() == "Kustomization":
			// A pipe would never end, and macOS leaves binary files of this name beside real ones.
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), "._") {
				names = append(names, name)
			}
		}
		return nil
	})
	if err == nil && names == nil {
		err = errors.New(path + ": the directory has no .yaml, .yml or .json file")
	}
	return names, err
}
