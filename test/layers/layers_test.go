// Package layers checks the shape that docs/development/architecture.md describes.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/unmoor/unmoor/"

// layers are from the top down. A package imports only from those below its own, and from its own directory.
var layers = [][]string{
	{"cmd", "tools"},
	{"internal/cli"},
	{"internal/operator"},
	{"internal/report"},
	{"internal/lint"},
	{"internal/repair"},
	{"internal/diagnose"},
	// Causes plan steps, and a step's postcondition reads what a check does.
	{"internal/repair/step"},
	{"internal/diagnose/check"},
	{"internal/diagnose/wait"},
	{"internal/node"},
	{"internal/source"},
	{"internal/provider"},
	{"internal/model"},
	{"teardown", "device", "api"},
	{"internal/sys/nfsforce", "internal/sys/multipath"},
	{"internal/sys/mountns"},
	// These name a device by the public type, and so cannot be used by mount itself.
	{"internal/sys/blockdev", "internal/sys/cgroups"},
	{"mount"},
	{"internal/sys"},
	{"internal/text"},
}

// placeOf returns a package's layer, or -1, and the directory by which it is listed: the nearest above it.
func placeOf(directory string) (int, string) {
	for ; directory != "."; directory = path.Dir(directory) {
		if depth := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, directory) }); depth >= 0 {
			return depth, directory
		}
	}
	return -1, ""
}

// eachImport covers the files of every operating system, and leaves tests out.
func eachImport(t *testing.T, check func(file, imported string)) {
	root, count := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (file == "test" || file == "dist" || entry.Name() == "testdata" || entry.Name() == ".git") {
			return fs.SkipDir
		} else if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), "../../"+file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			check(file, imported)
			count++
		}
		return nil
	})
	if err != nil || count == 0 {
		t.Fatalf("%d imports were read: %v", count, err)
	}
}

func TestImportsRunOneWay(t *testing.T) {
	eachImport(t, func(file, imported string) {
		own, isOwn := strings.CutPrefix(imported, module)
		from, fromDir := placeOf(path.Dir(file))
		switch to, toDir := placeOf(own); {
		case from < 0:
			t.Errorf("%s is in no layer", file)
		case isOwn && to <= from && toDir != fromDir:
			t.Errorf("%s imports %s, which is not below it", file, own)
		}
	})
}

func TestLibrariesImportNothingOfKubernetes(t *testing.T) {
	libraries, _ := placeOf("teardown")
	eachImport(t, func(file, imported string) {
		if depth, listed := placeOf(path.Dir(file)); depth >= libraries && listed != "api" && strings.Contains(imported, "k8s.io/") {
			t.Errorf("%s imports %s", file, imported)
		}
	})
}

func TestChecksDoNoIO(t *testing.T) {
	eachImport(t, func(file, imported string) {
		doesIO := slices.Contains([]string{"os", "os/exec", "io", "net/http", "context"}, imported) || strings.HasPrefix(imported, "k8s.io/client-go")
		if doesIO && (strings.HasPrefix(file, "internal/diagnose/cause/") || strings.HasPrefix(file, "internal/diagnose/check/")) {
			t.Errorf("%s imports %s", file, imported)
		}
	})
}
