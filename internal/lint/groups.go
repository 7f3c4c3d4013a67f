package lint

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/source/render"
)

// A group is what may be deployed to one cluster together, and is diagnosed together.
type group struct {
	facts *snapshot.Snapshot
	// lenders are the groups whose PVCs, PVs and StorageClasses count where it has none of that name.
	lenders []*group
}

// groupsOf puts together the plain files and the units of no known cluster, and then the units of each cluster.
// A unit that is another version of something, as staging is of prod, is a group by itself.
func groupsOf(deployed *render.Result, namespace string) ([]*group, error) {
	plain, err := manifest.Read(deployed.Plain, namespace)
	if err != nil || len(deployed.Units) == 0 {
		return []*group{{facts: plain}}, err
	}
	all := deployers{}
	all.add(&render.Unit{}, plain)
	alone := map[*render.Unit]*snapshot.Snapshot{}
	for _, unit := range deployed.Units {
		if alone[unit], err = readUnit(deployed, unit, namespace); err != nil {
			return nil, err
		}
		all.add(unit, alone[unit])
	}
	versions := all.versions()

	clusters, built := []string{""}, map[string][]manifest.Object{}
	var apart []*render.Unit
	for _, unit := range deployed.Units {
		if !slices.Contains(clusters, unit.Cluster) {
			clusters = append(clusters, unit.Cluster)
		}
		if unit.Sample || versions[unit] {
			apart = append(apart, unit)
		} else {
			built[unit.Cluster] = append(built[unit.Cluster], objectsOf(unit)...)
		}
	}
	var groups []*group
	for _, cluster := range clusters {
		g, files := &group{}, deployed.Plain
		if cluster != "" {
			g.lenders, files = groups[:1], nil
		}
		if g.facts, err = manifest.Read(files, namespace, built[cluster]...); err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	for _, unit := range apart {
		groups = append(groups, &group{alone[unit], []*group{groups[slices.Index(clusters, unit.Cluster)], groups[0]}})
	}
	return groups, nil
}

func objectsOf(unit *render.Unit) (objects []manifest.Object) {
	for _, o := range unit.Objects {
		objects = append(objects, o.Object)
	}
	return objects
}

// readUnit drops each invalid object that a chart has made. One that is written in a file is an error.
func readUnit(deployed *render.Result, unit *render.Unit, namespace string) (*snapshot.Snapshot, error) {
	facts, err := manifest.Read(nil, namespace, objectsOf(unit)...)
	if err == nil {
		return facts, nil
	}
	unit.Objects = slices.DeleteFunc(unit.Objects, func(o render.Object) bool {
		_, err := manifest.Read(nil, namespace, o.Object)
		if err != nil && o.Written == nil {
			deployed.Unseen = append(deployed.Unseen, fmt.Sprintf("a %s of %s: %v", o.Kind, o.At.Via, err))
		}
		return err != nil && o.Written == nil
	})
	return manifest.Read(nil, namespace, objectsOf(unit)...)
}

// An identity is a workload or a PVC, by its name or by where it is written.
type identity struct {
	name   snapshot.Ref
	source string
}

// deployers has the units that deploy each.
type deployers map[identity][]*render.Unit

func (c deployers) add(unit *render.Unit, facts *snapshot.Snapshot) {
	add := func(d snapshot.Declared) {
		d.Namespace = facts.Manifests.NamespaceOf(d.Ref)
		for _, key := range []identity{{name: d.Ref}, {source: d.At.String()}} {
			if units := c[key]; !unit.Sample && (len(units) == 0 || units[len(units)-1] != unit) {
				c[key] = append(units, unit)
			}
		}
	}
	for _, w := range facts.Manifests.Workloads {
		add(w.Declared)
	}
	for _, pvc := range facts.Manifests.PVCs {
		add(pvc.Declared)
	}
}

// versions returns the units that have a name or a source in common with another. Within a known cluster, a source
// in common is only reuse.
func (c deployers) versions() map[*render.Unit]bool {
	found := map[*render.Unit]bool{}
	for key, units := range c {
		inCluster := map[string]int{}
		for _, unit := range units {
			inCluster[unit.Cluster]++
		}
		for _, unit := range units {
			if unit.Cluster == "" && len(units) > 1 || key.source == "" && inCluster[unit.Cluster] > 1 {
				found[unit] = true
			}
		}
	}
	return found
}

// borrow adds the storage that the group names and its lenders declare, and counts it.
func (g *group) borrow() (borrowed snapshot.Checked) {
	own := &g.facts.Manifests
	for _, lender := range g.lenders {
		theirs, missing := &lender.facts.Manifests, g.facts.Index().MissingPVCs()
		for _, pvc := range theirs.PVCs {
			name := snapshot.Ref{Kind: snapshot.KindPVC, Namespace: theirs.NamespaceOf(pvc.Ref), Name: pvc.Name}
			if slices.Contains(missing, name) {
				own.PVCs = append(own.PVCs, pvc)
				borrowed.PVCs++
			}
		}
		for _, class := range theirs.Classes {
			if !slices.ContainsFunc(own.Classes, func(c *snapshot.DeclaredClass) bool { return c.Name == class.Name }) {
				own.Classes = append(own.Classes, class)
				borrowed.Classes++
			}
		}
		for _, pv := range lender.facts.PVs.All() {
			if g.facts.PVs.Get("", pv.Name) == nil {
				g.facts.PVs.Put(pv)
				borrowed.PVs++
			}
		}
	}
	return borrowed
}
