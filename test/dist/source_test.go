//go:build install && linux

package dist

import (
	"debug/buildinfo"
	"path/filepath"
	"strings"
	"testing"
)

func TestBuildFromGitURL(t *testing.T) {
	t.Parallel()
	const tag = "v0.98.7"
	d := developer(t)
	d.run(`git clone -q "$1" unmoor; cd unmoor; make build`, taggedOrigin(t, tag))
	tryOut(t, filepath.Join(d.dir, "unmoor/bin/unmoor"), filepath.Join(d.dir, "unmoor/examples"), tag)
}

func TestLibrariesBringNoKubernetes(t *testing.T) {
	t.Parallel()
	d := developer(t)
	d.run(`cp "$1/test/dist/testdata/importer/main.go" "$1/go.sum" .
		go mod init example.com/importer
		go mod edit -require "$2@v0.0.0" -replace "$2=$1"
		go build -mod=mod -o importer .
		mkdir -p doomed/inside copy/sys/block copy/dev`, checkout(t), module)
	wantIn(t, d.run("./importer doomed copy; test ! -e doomed"), "1 mounts, 0 disks")

	info, err := buildinfo.ReadFile(filepath.Join(d.dir, "importer"))
	must(t, err)
	var modules []string
	for _, dependency := range info.Deps {
		modules = append(modules, dependency.Path)
	}
	if all := strings.Join(modules, " "); !strings.Contains(all, module) || strings.Contains(all, "k8s.io") {
		t.Errorf("the binary holds %s", all)
	}
	t.Log(modules)
}
