package lint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/source/object"
	"github.com/unmoor/unmoor/internal/sys/interrupt"
)

// Live is a cluster to lint.
type Live struct {
	Cluster *cluster.Cluster
	// Namespace is empty for all of them.
	Namespace string
	// Settings make a suggested command reach the same cluster.
	Settings check.Settings
}

// RunLive lints the objects of a cluster as if each were a file. It changes nothing.
func (l *Linter) RunLive(ctx context.Context, live Live) (Result, error) {
	applied, err := live.Cluster.Applied(ctx, live.Namespace, isLinted)
	if err != nil {
		return Result{}, err
	}
	return interrupt.Run(ctx, func() (Result, error) {
		in, err := readLive(applied.Objects)
		if err != nil {
			return Result{}, err
		}
		if live.Namespace != "" {
			in.confineToPVCs()
		}
		d := l.diagnose(in.Snapshot)
		d.Origin = live.Cluster.Origin()
		in.explainUnseen(&d, applied.Hidden)
		slices.SortStableFunc(d.Findings, func(a, b finding.Finding) int {
			return cmp.Or(cmp.Compare(a.Severity, b.Severity), a.Subject.Compare(b.Subject))
		})
		in.advise(d.Findings, l.Autofix.Strategy, live.Settings)
		for i := range d.Findings {
			in.dropLines(&d.Findings[i])
		}
		result := Result{Diagnosis: d}
		if slices.Contains(applied.Hidden, snapshot.KindPVC) {
			result.Blind = errors.New("--live needs permission to list PVCs")
		}
		return result, nil
	})
}

// isLinted leaves out what a workload has made, and what is on its way out. A Terminating PVC still has its pods.
func isLinted(o object.Applied) bool {
	return !manifest.IsWorkload(o.Kind) || !o.Finished && !o.Deleting() && !manifest.IsWorkload(o.Owner.Kind)
}

// liveInput is the objects of a cluster, and the facts that they give as manifests.
type liveInput struct {
	*snapshot.View
	objects map[snapshot.Ref]liveObject
	byFile  map[string]snapshot.Ref
}

type liveObject struct {
	object.Applied
	file *manifest.File
}

func readLive(objects []object.Applied) (*liveInput, error) {
	in := &liveInput{objects: map[snapshot.Ref]liveObject{}, byFile: map[string]snapshot.Ref{}}
	var files []*manifest.File
	for _, o := range objects {
		file, err := manifest.NewFile(path.Join(o.Namespace, o.Arg()), o.Manifest)
		if err != nil {
			return nil, err
		}
		files, in.objects[o.Ref], in.byFile[file.Name] = append(files, file), liveObject{o, file}, o.Ref
	}
	facts, err := readWellFormed(files)
	if err != nil {
		return nil, err
	}
	facts.Input.Files = 0
	// A CSIDriver knows better than a profile whether its volumes attach.
	for _, o := range objects {
		if o.Kind == snapshot.KindCSIDriver {
			if err := object.NewDecoder(facts, nil).Object(o.Manifest, o.Kind, ""); err != nil {
				return nil, err
			}
		}
	}
	in.View = facts.Index()
	return in, nil
}

// readWellFormed lists as unseen what cannot be read. The API server may not validate a custom resource, and one
// tenant's must not stop the run.
func readWellFormed(files []*manifest.File) (*snapshot.Snapshot, error) {
	if facts, err := manifest.Read(files, ""); err == nil {
		return facts, nil
	}
	var unseen []string
	facts, err := manifest.Read(slices.DeleteFunc(files, func(f *manifest.File) bool {
		_, err := manifest.Read([]*manifest.File{f}, "")
		if err != nil {
			_, why, _ := strings.Cut(err.Error(), ": ")
			unseen = append(unseen, f.Name+", since "+why)
		}
		return err != nil
	}), "")
	if err != nil {
		return nil, err
	}
	for _, what := range unseen {
		facts.AddUnseen(what)
	}
	return facts, nil
}

// confineToPVCs leaves out the StorageClasses that are no concern of the namespace.
func (in *liveInput) confineToPVCs() {
	used := map[string]bool{}
	for _, pvc := range in.Manifests.PVCs {
		used[pvc.Class] = true
	}
	in.Manifests.Classes = slices.DeleteFunc(in.Manifests.Classes, func(c *snapshot.DeclaredClass) bool {
		return !used[c.Name]
	})
}

func (in *liveInput) explainUnseen(d *check.Diagnosis, hidden []snapshot.Kind) {
	why, nothing := "does not exist", "No workload or PVC was found, so nothing was examined."
	if slices.Contains(hidden, snapshot.KindPVC) {
		why, nothing = "you may not list", "You may not list PVCs, so no workload's use of a PVC was examined."
	}
	missing := missingPVCs{}
	for _, pvc := range in.MissingPVCs() {
		missing[pvc.String()] = why
	}
	missing.explain(d.Unseen)
	for _, kind := range hidden {
		d.Unseen = append(d.Unseen, fmt.Sprintf("%s, which you may not list", kind.Resource().Plural))
	}
	empty := len(in.Manifests.Workloads)+len(in.Manifests.PVCs) == 0
	if d.NothingExamined = nil; len(d.Findings) == 0 && (empty || slices.Contains(hidden, snapshot.KindPVC)) {
		d.NothingExamined = &finding.Advice{Text: nothing}
	}
}

// dropLines names objects in the place of lines, which mean nothing in a cluster.
func (in *liveInput) dropLines(f *finding.Finding) {
	f.Location = nil
	for i := range f.Reaches {
		f.Reaches[i].Location = nil
	}
	for i, evidence := range f.Evidence {
		if file, _, _ := strings.Cut(evidence.Source, ":"); in.byFile[file].Name != "" {
			f.Evidence[i].Source = in.byFile[file].Arg()
		}
	}
}
