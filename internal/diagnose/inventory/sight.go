package inventory

import "github.com/unmoor/unmoor/internal/model/snapshot"

// sight says of which kinds "none was seen" means "there is none". A cluster says what it refused. A dump does not,
// so it is taken to have a kind if it has any object of that kind.
type sight struct {
	live bool
	// allPods is true for a dump with the pods of several namespaces. Otherwise it has only those of podsIn.
	allPods          bool
	podsIn           map[string]bool
	pvs, attachments bool
	// released is false for a bundle of a part of a cluster, which has only the PVs that its chains lead to.
	released bool
	// causes is true if the checks had every kind that a common cause shows in.
	causes bool
}

func sightOf(v *snapshot.View) sight {
	has := func(kind snapshot.Kind, count int) bool { return v.Listed[kind] || !v.Live && count > 0 }
	s := sight{
		live: v.Live, podsIn: map[string]bool{},
		pvs:         has(snapshot.KindPV, v.PVs.Len()),
		attachments: has(snapshot.KindVolumeAttachment, v.Attachments.Len()),
	}
	if !v.Live {
		for _, pod := range v.Pods.All() {
			s.podsIn[pod.Namespace] = true
		}
	}
	// kubectl cluster-info dump takes kube-system and one other namespace.
	namespaces := len(s.podsIn)
	if s.podsIn["kube-system"] {
		namespaces--
	}
	s.allPods = has(snapshot.KindPod, namespaces-1)
	s.released = s.pvs && (!v.Live || v.Input.Files == 0 || v.Focus.Whole())
	s.causes = s.pvs && has(snapshot.KindEvent, v.Input.Events)
	return s
}

func (s sight) pods(namespace string) bool { return s.allPods || s.podsIn[namespace] }
