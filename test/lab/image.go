//go:build linux

package lab

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/test/lab/internal/machine"
)

// Two busybox images are on each of [Cluster.Nodes]. They differ only in $VERSION, which is
// "v1" or "v2". There is no registry to pull any other from.
const (
	ImageV1 = "localhost/app:v1"
	ImageV2 = "localhost/app:v2"

	pauseImage = "localhost/pause:lab"
)

// ImportImage loads an image archive, in Docker or OCI form, on each of [Cluster.Nodes].
func (c *Cluster) ImportImage(ctx context.Context, archive string) error {
	for _, node := range c.Nodes {
		if err := node.ImportImage(ctx, archive); err != nil {
			return err
		}
	}
	return nil
}

// ImportImage loads an image archive on this node.
func (n *Node) ImportImage(ctx context.Context, archive string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	cmd := n.Command(ctx, "ctr", "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = file
	_, err = machine.Output(cmd, "import "+archive+" on "+n.Name)
	return err
}

// writeImages writes the built-in images as one archive, and returns its path.
// Each of entrypoints gives one more busybox image, by name.
func (c *Cluster) writeImages(ctx context.Context, entrypoints map[string][]string) (string, error) {
	layer, err := busyboxLayer(ctx, c.tools.find("busybox"))
	if err != nil {
		return "", err
	}
	type entry struct {
		Config           string
		RepoTags, Layers []string
	}
	const config = `{"os": "linux", "architecture": %q,
		"config": {"Env": ["PATH=/bin", "VERSION=%s"], "Entrypoint": %s, "Cmd": ["sleep", "2147483647"]},
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`
	var manifest []entry
	members := []member{regular("layer.tar", layer)}
	for i, image := range slices.AppendSeq([]string{ImageV1, ImageV2, pauseImage}, maps.Keys(entrypoints)) {
		entrypoint, err := json.Marshal(entrypoints[image])
		if err != nil {
			return "", err
		}
		_, tag, _ := strings.Cut(image, ":")
		name := fmt.Sprint(i, ".json")
		manifest = append(manifest, entry{Config: name, RepoTags: []string{image}, Layers: []string{"layer.tar"}})
		content := fmt.Appendf(nil, config, runtime.GOARCH, tag, entrypoint, sha256.Sum256(layer))
		members = append(members, regular(name, content))
	}
	encoded, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	archive, err := pack(append(members, regular("manifest.json", encoded)))
	if err != nil {
		return "", err
	}
	path := c.path("images.tar")
	return path, os.WriteFile(path, archive, 0o644)
}

func busyboxLayer(ctx context.Context, busybox string) ([]byte, error) {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	applets, err := machine.Output(exec.CommandContext(ctx, busybox, "--list"), "busybox --list")
	if err != nil {
		return nil, err
	}
	members := []member{
		{Header: tar.Header{Typeflag: tar.TypeDir, Name: "bin/", Mode: 0o755}},
		{Header: tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}},
		regular("bin/busybox", program),
	}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			members = append(members, member{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}})
		}
	}
	return pack(members)
}

type member struct {
	tar.Header
	content []byte
}

func regular(name string, content []byte) member {
	return member{tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}, content}
}

func pack(members []member) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, m := range members {
		if err := writer.WriteHeader(&m.Header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}
