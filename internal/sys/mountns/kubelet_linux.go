package mountns

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/internal/sys/procfs"
	"github.com/unmoor/unmoor/mount"
)

// A KubeletNamespace is a mount namespace, other than ours, in which this machine's kubelet mounts its volumes.
type KubeletNamespace struct {
	// Path leads to it.
	Path string
	// Hidden are the points of its volume mounts that our namespace lacks.
	Hidden []string
}

// Hides reports whether dir holds one of the hidden mounts, or is inside one.
func (k *KubeletNamespace) Hides(dir string) bool {
	return slices.ContainsFunc(k.Hidden, func(p string) bool { return fspath.Within(p, dir) || fspath.Within(dir, p) })
}

// KubeletMayBeElsewhere is false if [FindKubelet] would find nothing. It reads no mount table, which can be long.
func KubeletMayBeElsewhere() bool {
	if pids := kubelet.OwnPIDs(); len(pids) > 0 {
		return !IsOurs(procfs.Path(pids[0], "ns/mnt"))
	}
	return slices.ContainsFunc(kubelet.NamespacePins, func(pin string) bool {
		_, err := os.Lstat(pin)
		return !errors.Is(err, os.ErrNotExist)
	})
}

// FindKubelet returns nil if the kubelet mounts in our own namespace. With an error it
// returns a namespace that is pinned and could not be read, which takes root.
func FindKubelet(ctx context.Context, own mount.Table) (*KubeletNamespace, error) {
	for _, pid := range kubelet.OwnPIDs() {
		path := procfs.Path(pid, "ns/mnt")
		if IsOurs(path) {
			return nil, nil
		}
		// It may have ended.
		if theirs, err := mount.ReadProcess(ctx, pid); err == nil {
			if hidden := hiddenVolumes(own, theirs); hidden != nil {
				return &KubeletNamespace{Path: path, Hidden: hidden}, nil
			}
		}
	}
	// OpenShift keeps the namespace alive with a bind mount, and so its mounts outlast the kubelet.
	for _, m := range own {
		if m.Type == "nsfs" && slices.Contains(kubelet.NamespacePins, m.Point) && !IsOurs(m.Point) {
			theirs, err := readPinned(m.Point)
			return &KubeletNamespace{Path: m.Point, Hidden: hiddenVolumes(own, theirs)}, err
		}
	}
	return nil, nil
}

// IsOurs reports whether path leads to this process's mount namespace.
func IsOurs(path string) bool {
	own, ownErr := os.Stat("/proc/self/ns/mnt")
	other, err := os.Stat(path)
	return errors.Join(ownErr, err) == nil && os.SameFile(own, other)
}

func hiddenVolumes(own, theirs mount.Table) []string {
	type key struct {
		device mount.Device
		point  string
	}
	ours := map[key]bool{}
	for _, m := range own {
		ours[key{m.Device, m.Point}] = true
	}
	var hidden []string
	for _, m := range theirs {
		if _, isVolume := kubelet.Locate(m.Point); isVolume && !ours[key{m.Device, m.Point}] {
			hidden = append(hidden, m.Point)
		}
	}
	return hidden
}

func readPinned(path string) (mount.Table, error) {
	namespace, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	var text []byte
	err = procfs.InMountNamespace(int(namespace.Fd()), func() (err error) {
		text, err = procfs.ReadAll(unix.AT_FDCWD, "/proc/thread-self/mountinfo", nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the kubelet's mount namespace at %s: %w", path, err)
	}
	return mount.Parse(bytes.NewReader(text))
}
