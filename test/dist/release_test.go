//go:build install && dist && linux

package dist

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"sigs.k8s.io/yaml"
)

var platforms = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64", "windows/amd64"}

// release is what make dist wrote.
type release struct {
	t *testing.T
	// number is the version without its v.
	number, image string
}

func theRelease(t *testing.T) release {
	t.Helper()
	found, err := filepath.Glob(checkout(t, "dist", "unmoor_*_image.tar"))
	if err != nil || len(found) != 1 {
		t.Fatalf("found the images %q: run make dist", found)
	}
	number := strings.Split(filepath.Base(found[0]), "_")[1]
	return release{t, number, cmp.Or(os.Getenv("IMAGE_REPOSITORY"), "localhost/unmoor") + ":v" + number}
}

// file takes a name with * for the version.
func (r release) file(name string) string {
	return checkout(r.t, "dist", strings.Replace(name, "*", r.number, 1))
}

// unpack returns the directory and the program of a platform's archive.
func (r release) unpack(platform string) (dir, binary string) {
	r.t.Helper()
	u, name := user(r.t), "unmoor_*_"+strings.Replace(platform, "/", "_", 1)
	if strings.HasPrefix(platform, "windows/") {
		archive, err := zip.OpenReader(r.file(name + ".zip"))
		must(r.t, err)
		defer archive.Close()
		must(r.t, os.CopyFS(u.dir, archive))
		return u.dir, filepath.Join(u.dir, "unmoor.exe")
	}
	u.run(`tar -xzf "$1"`, r.file(name+".tar.gz"))
	return u.dir, filepath.Join(u.dir, "unmoor")
}

func TestChecksumsCoverEveryFile(t *testing.T) {
	r := theRelease(t)
	checked := user(t).run(`cd "$1"; sha256sum --strict --check checksums.txt`, r.file(""))
	files, err := os.ReadDir(r.file(""))
	must(t, err)
	for _, file := range files {
		if file.Name() != "checksums.txt" {
			wantIn(t, checked, file.Name()+": OK")
		}
	}
}

func TestUnpackedArchive(t *testing.T) {
	r := theRelease(t)
	dir, binary := r.unpack("linux/" + runtime.GOARCH)
	tryOut(t, binary, filepath.Join(dir, "examples"), "v"+r.number)
}

func TestEachArchiveIsForItsPlatform(t *testing.T) {
	r := theRelease(t)
	for _, platform := range platforms {
		dir, binary := r.unpack(platform)
		info, err := buildinfo.ReadFile(binary)
		must(t, err)
		system, architecture, _ := strings.Cut(platform, "/")
		wantIn(t, info.String(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0", module+"\tv"+r.number+"\t")
		if read(t, filepath.Join(dir, "LICENSE")) != read(t, checkout(t, "LICENSE")) {
			t.Errorf("%s lacks the licence", platform)
		}
		if plugin := "deploy/k9s/unmoor.yaml"; read(t, filepath.Join(dir, plugin)) != read(t, checkout(t, plugin)) {
			t.Errorf("%s lacks the k9s plugin", platform)
		}
	}
}

func TestImageHoldsTheArchivesBinaries(t *testing.T) {
	r, u := theRelease(t), user(t)
	wantIn(t, u.run(`tar -xf "$1"; cat index.json`, r.file("unmoor_*_image.tar")), `"`+r.image+`"`)
	top, err := layout.ImageIndexFromPath(u.dir)
	must(t, err)
	must(t, validate.Index(top))
	named, err := top.IndexManifest()
	must(t, err)
	index, err := top.ImageIndex(named.Manifests[0].Digest)
	must(t, err)
	manifest, err := index.IndexManifest()
	must(t, err)
	var found []string
	for _, entry := range manifest.Manifests {
		found = append(found, entry.Platform.String())
		image, err := index.Image(entry.Digest)
		must(t, err)
		files := tar.NewReader(mutate.Extract(image))
		_, err = files.Next()
		must(t, err)
		program, err := io.ReadAll(files)
		must(t, err)
		if _, binary := r.unpack(entry.Platform.String()); string(program) != read(t, binary) {
			t.Errorf("the image and the archive for %s differ", entry.Platform)
		}
	}
	if !slices.Equal(found, []string{"linux/amd64", "linux/arm64"}) {
		t.Errorf("the image is for %q", found)
	}
}

func TestChartRunsTheReleasesImage(t *testing.T) {
	r, u := theRelease(t), user(t)
	for _, helm := range []string{"helm3", "helm4"} {
		chart := r.file("unmoor-*.tgz")
		u.run(helm+` lint --strict --kube-version 1.34.0 "$1"`, chart)
		wantIn(t, u.run(helm+` show chart "$1"`, chart), "\nversion: "+r.number+"\n", "appVersion: v"+r.number+"\n")
		manifests := u.run(helm+` template unmoor "$1" --kube-version 1.34.0 --include-crds`, chart)
		wantIn(t, manifests, "kind: CustomResourceDefinition", "--image="+r.image+"\n")
		if all, own := strings.Count(manifests, " image: "), strings.Count(manifests, ` image: "`+r.image+`"`); own == 0 || own != all {
			t.Errorf("%s: %d of %d containers run %s", helm, own, all, r.image)
		}
	}
}

func TestHelmPluginMendsAChart(t *testing.T) {
	r, u := theRelease(t), user(t)
	_, binary := r.unpack("linux/" + runtime.GOARCH)
	u.run(`cp "$1" bin; helm4 plugin install --verify=false "$2"`, binary, r.file("unmoor-helm-plugin-*.tgz"))
	wantIn(t, u.run("helm4 plugin list"), r.number)
	wantIn(t, u.run(`helm4 template "$1" --post-renderer unmoor`, checkout(t, "test/dist/testdata/chart")), "maxSurge: 0")
}

func TestKrewInstallsIt(t *testing.T) {
	r, u := theRelease(t), user(t)
	developer(t, "GOBIN="+filepath.Join(u.dir, "bin")).run("go install sigs.k8s.io/krew/cmd/krew@v0.4.3")
	u.run(`KREW_NO_UPGRADE_CHECK=1 krew install --manifest "$1" --archive "$2"`, r.file("unmoor.yaml"), r.file("unmoor_*_linux_"+runtime.GOARCH+".tar.gz"))
	wantIn(t, u.run(`PATH=$PATH:~/.krew/bin kubectl unmoor version`), "v"+r.number)
}

func TestKrewManifestNamesTheArchives(t *testing.T) {
	r := theRelease(t)
	var plugin struct {
		Metadata struct{ Name string }
		Spec     struct {
			Version   string
			Platforms []struct {
				URI, SHA256, Bin string
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, r.file("unmoor.yaml"))), &plugin))
	if plugin.Metadata.Name != "unmoor" || plugin.Spec.Version != "v"+r.number {
		t.Errorf("the manifest is of %s %s", plugin.Metadata.Name, plugin.Spec.Version)
	}
	var found []string
	for _, p := range plugin.Spec.Platforms {
		system, architecture := p.Selector.MatchLabels.OS, p.Selector.MatchLabels.Arch
		found = append(found, system+"/"+architecture)
		wantIn(t, p.URI, "https://"+module+"/releases/download/v"+r.number+"/unmoor_"+r.number+"_"+system+"_"+architecture+".")
		if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, r.file(path.Base(p.URI)))))); sum != p.SHA256 {
			t.Errorf("%s has the checksum %s, not %s", p.URI, sum, p.SHA256)
		}
		if _, binary := r.unpack(system + "/" + architecture); filepath.Base(binary) != p.Bin {
			t.Errorf("%s holds no %s", p.URI, p.Bin)
		}
	}
	if slices.Sort(found); !slices.Equal(found, platforms) {
		t.Errorf("the manifest is for %q", found)
	}
}

// Git is told where the module's address leads, and the other modules come from this machine's cache.
func TestGoInstall(t *testing.T) {
	const tag = "v0.98.7"
	d := developer(t, "GOPRIVATE="+module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url."+taggedOrigin(t, tag)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	d.run(`export GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOSUMDB=off
		GOMODCACHE=$PWD/modules GOBIN=$PWD go install -modcacherw -trimpath "$1/cmd/unmoor@latest"`, module)
	tryOut(t, filepath.Join(d.dir, "unmoor"), filepath.Join(d.dir, "modules", module+"@"+tag, "examples"), tag)
}

func TestAnotherCloneGivesTheSameBytes(t *testing.T) {
	r, d := theRelease(t), developer(t, "TZ=Asia/Kolkata")
	d.run(`umask 077; git clone -q "file://$1" elsewhere; make -C elsewhere dist`, checkout(t))
	if got, want := read(t, filepath.Join(d.dir, "elsewhere/dist/checksums.txt")), read(t, r.file("checksums.txt")); got != want {
		t.Errorf("a second build gave\n%s\nand the first\n%s", got, want)
	}
}
