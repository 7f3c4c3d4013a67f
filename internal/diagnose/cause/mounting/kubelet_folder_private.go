package mounting

import (
	"fmt"
	"path"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/sys/fspath"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

const kubeletDirID = "kubelet-folder-private"

var kubeletDirPrivate = &check.Cause{
	ID:       kubeletDirID,
	Workload: pinsTheKubeletsMounts,
}

// holdsVolumeMounts reports whether a host's directory has pods' or staging mounts beneath it.
func holdsVolumeMounts(directory string) bool {
	return slices.ContainsFunc(kubelet.UsualRoots, func(root string) bool {
		// Other directories above an unusual root are mounted for other reasons.
		near := root == kubelet.UsualRoots[0] || fspath.Within(directory, root)
		return near && (fspath.Within(kubelet.PodsDir(root), directory) || fspath.Within(kubelet.CSIDir(root), directory))
	})
}

func pinsTheKubeletsMounts(_ *check.Pass, w *snapshot.Workload) check.Result {
	// What runs to its end lets go by itself.
	if w.Ignores(kubeletDirID) || w.Kind == snapshot.KindJob || w.Kind == snapshot.KindCronJob {
		return check.Result{}
	}
	var result check.Result
	for _, volume := range w.Volumes {
		mounts, by := trace.MountsIn(w, volume.Name)
		for i, m := range mounts {
			directory := path.Join(volume.HostPath, m.SubPath)
			if volume.HostPath == "" || by[i].Init || m.Propagation != "" && m.Propagation != "None" || !holdsVolumeMounts(directory) {
				continue
			}
			found := trace.AboutDeclared(&w.Declared, m.At)
			found.Fields["container"], found.Fields["directory"], found.Confidence = by[i].Name, directory, finding.Likely
			found.Summary = "in {object}, container {container} mounts {directory} without propagation, and will pin other pods' volumes"
			found.Evidence = []finding.Evidence{{Source: m.At.String(), Text: fmt.Sprintf("volume %s is the host's %s, and has no mountPropagation", volume.Name, directory)}}
			found.Patch = propagate(w, by[i], m)
			result.Matches = append(result.Matches, found)
		}
	}
	return result
}

func propagate(w *snapshot.Workload, c snapshot.Container, m snapshot.ContainerMount) *finding.Patch {
	// Init containers come first, and have a list of their own in the pod.
	before := slices.IndexFunc(w.Containers, func(other snapshot.Container) bool { return !other.Init })
	at := slices.IndexFunc(w.Containers, func(other snapshot.Container) bool { return other.Name == c.Name })
	mount := fmt.Sprintf("/containers/%d/volumeMounts/%d", at-before, slices.Index(c.Mounts, m))
	return trace.PatchPods(w, trace.Test(mount+"/name", m.Volume),
		trace.Add(mount+"/mountPropagation", "HostToContainer"))
}
