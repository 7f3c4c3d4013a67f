package driver

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// What the name of a driver with no profile suggests. That shapes a finding, and never permits a detach.
var (
	soundsUnattached = anyCase(`nfs|efs|smb|cifs|cephfs|gluster|file|fuse|blob|s3|juice|hostpath|local`)
	soundsLocal      = anyCase(`local-path|hostpath|topolvm`)
	soundsLikeANode  = anyCase(`(?:node|host)(?:[-_]?(?:name|id))?$`)
)

func anyCase(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) })
}

// Attaches reports whether the driver's volumes usually get VolumeAttachments. Without those, Kubernetes lets any
// number of nodes use a volume, whatever its access mode says. The cluster's own CSIDriver knows better.
func (p *Profile) Attaches() bool {
	if p.Known() {
		return !p.SkipsAttach
	}
	return !soundsUnattached().MatchString(p.Name) && !p.Local()
}

// Local reports whether the driver's volumes are on one node's own storage.
func (p *Profile) Local() bool {
	return p.Kind == NodeLocal || !p.Known() && soundsLocal().MatchString(p.Name)
}

// Uncontended returns a regular expression, for the admission policy. It matches the names of the drivers that are
// local or do not attach, so that no pod waits for another node to give up their volumes.
func Uncontended() string {
	patterns := []string{soundsUnattached().String(), soundsLocal().String()}
	sounds := regexp.MustCompile(strings.Join(patterns, "|"))
	for _, p := range All() {
		for _, name := range p.Names.All() {
			if (p.Local() || !p.Attaches()) && !sounds.MatchString(name) {
				patterns = append(patterns, "^"+regexp.QuoteMeta(name)+"$")
			}
		}
	}
	return strings.Join(patterns, "|")
}

// Diskless reports whether its volumes are known to put no block device on a node.
func (p *Profile) Diskless() bool { return p.Kind == Share || p.Kind == FUSE }

// Pinned reports whether a PV's node affinity admits one node only. node is one that has the volume, if any is known.
// A zone or a rack does not count, even if it is called as that node is.
func Pinned(pv *snapshot.PV, node string) bool {
	for key, value := range pv.Needs {
		if key == "kubernetes.io/hostname" || key == snapshot.NodeNameField ||
			slices.Contains(Of(pv).NodeLabels, key) || node != "" && value == node && soundsLikeANode().MatchString(key) {
			return true
		}
	}
	return false
}
