package filesystems

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/cause/trace"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
	"github.com/unmoor/unmoor/mount"
)

// scratchFullLine is a row of df which shows that the write went to memory, or to the node's own disk.
const scratchFullLine = "scratch space full"

var volumeFull = &check.Cause{
	ID: "volume-full",
	Signatures: []check.Signature{
		{
			Pattern:    `{{noRoom}}`,
			With:       `{{volumeMountPath}}|{{storeWords}}`,
			Without:    `{{notAVolume}}`,
			Summary:    "a write failed for lack of space, most likely because {volume} is full",
			Confidence: finding.Possible,
			Refine:     trace.NotBeside(scratchFullLine),
		},
		besideAStore(`{{noRoom}}`, "a database's write failed for lack of space, most likely because {volume} is full"),
		{ContextOnly: storeLine, Pattern: `{{storeWords}}`},
		{ContextOnly: scratchFullLine, Pattern: `\b(?:tmpfs|overlay)(?: [\d.,]+[KMGT]?i?){3} 100% /`},
	},
	Mount: hasNoRoom,
	PVC:   measuredFull,
}

// hasNoRoom looks at a pod's mount, since a staging mount is writable even if its pods only read.
func hasNoRoom(s *check.Pass, m *snapshot.Mount) check.Result {
	if m.Space == nil || !m.Space.Full() || m.Role != kubelet.PodMount || m.Ephemeral() {
		return check.Result{}
	}
	summary, state := describeFull(*m.Space)
	found := trace.AboutMount(s, m, state)
	found.Summary = summary
	if pvc := trace.ChainOfPV(s, m.Volume).PVC; pvc != nil {
		found.Fields["pvc"] = pvc.Name
	}
	return check.Found(found)
}

// measuredFull goes by the kubelet's statistics, which may be two minutes old.
func measuredFull(s *check.Pass, pvc *snapshot.PVC) check.Result {
	stats, chain := s.Stats.Get(pvc.Namespace, pvc.Name), trace.ChainOfPVC(s, pvc)
	writes := func(pod *snapshot.Pod) bool { return !pod.OnlyReads(pvc) }
	if stats == nil || len(chain.Users) > 0 && !slices.ContainsFunc(chain.Users, writes) {
		return check.Result{}
	}
	space := stats.Space
	if _, name := chain.ModesAndDriver(); driver.Named(name).UnlimitedInodes {
		space.Inodes = 0
	}
	if !space.Full() {
		return check.Result{}
	}
	found := trace.PVCMatch(pvc)
	found.About.Node, found.Subject, found.Confidence = stats.Node, pvc.Ref, finding.Certain
	for _, pod := range chain.Users {
		if pod.Mounted && !pod.Finished() {
			found.Related = append(found.Related, pod.Ref)
			if pod.Node == stats.Node {
				found.About.Pod = pod.Ref
			}
		}
	}
	summary, state := describeFull(space)
	found.Summary = summary
	found.Evidence = []finding.Evidence{
		trace.StateAt(stats.Source, stats.At, "the kubelet of %s reports that PVC %s %s", stats.Node, pvc.Ref, state),
	}
	return check.Found(found)
}

func describeFull(space mount.Space) (summary, state string) {
	const full = "{volume} is full: it has no "
	if space.OutOfBytes() {
		return full + "space left", fmt.Sprintf("has %d of %d bytes free", space.FreeBytes, space.Bytes)
	}
	return full + "inodes left", fmt.Sprintf("has none of its %d inodes free", space.Inodes)
}
