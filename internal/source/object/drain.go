package object

import (
	"fmt"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// drainWires has the kinds that only the checks of a drain need.
var drainWires = map[snapshot.Kind]func() wire{
	snapshot.KindBudget:      func() wire { return &budget{} },
	snapshot.KindStatefulSet: func() wire { return &statefulSet{} },
}

// ParseForDrain is [Parse] for an API server's answer, and also decodes what the checks of a drain need. That
// includes every label, so it is no part of [Parsed.JSON], which bundles keep.
func ParseForDrain(raw []byte, kind snapshot.Kind) (parsed Parsed, err error) {
	if fresh := drainWires[kind]; fresh != nil {
		parsed = Parsed{kind: kind, wire: fresh()}
		err = json.Unmarshal(raw, parsed.wire, lenient)
	} else if parsed, err = ParseAs(raw, kind); err != nil {
		return Parsed{}, err
	}
	parsed.placement = &placement{}
	if err == nil {
		err = json.Unmarshal(raw, parsed.placement, lenient)
	}
	if err != nil {
		return Parsed{}, fmt.Errorf("this %s is malformed: %w", kind, plainly(err))
	}
	return parsed, nil
}

type placement struct {
	Metadata struct {
		Labels     map[string]string       `json:"labels"`
		Generation int64                   `json:"generation"`
		Owners     []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		NodeSelector map[string]string   `json:"nodeSelector"`
		Tolerations  []corev1.Toleration `json:"tolerations"`
		Affinity     struct {
			Node *corev1.NodeAffinity `json:"nodeAffinity"`
		} `json:"affinity"`
		Volumes []struct {
			Name      string    `json:"name"`
			EmptyDir  *struct{} `json:"emptyDir"`
			Ephemeral *struct{} `json:"ephemeral"`
			CSI       *struct{} `json:"csi"`
		} `json:"volumes"`
		Taints       []corev1.Taint            `json:"taints"`
		NodeAffinity corev1.VolumeNodeAffinity `json:"nodeAffinity"`
		Replicas     *int32                    `json:"replicas"`
	} `json:"spec"`
}

func (p *placement) addTo(d *Decoder, meta *snapshot.Meta) {
	if d.into.Drain == nil {
		return
	}
	fact := &snapshot.Placement{
		Labels: p.Metadata.Labels, NodeSelector: p.Spec.NodeSelector, Tolerations: p.Spec.Tolerations,
		Affinity: &corev1.Affinity{NodeAffinity: p.Spec.Affinity.Node}, Ephemeral: map[string]snapshot.EphemeralType{},
		Taints: p.Spec.Taints, NodeAffinity: p.Spec.NodeAffinity.Required, Generation: p.Metadata.Generation,
	}
	if owners := p.Metadata.Owners; len(owners) == 1 && owners[0].Kind == string(snapshot.KindPod) {
		fact.OwnerPod = owners[0].Name
	}
	if owner := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: p.Metadata.Owners}); owner != nil {
		fact.OfDaemonSet = owner.Kind == string(snapshot.KindDaemonSet) &&
			owner.APIVersion == appsv1.SchemeGroupVersion.String()
	}
	for _, volume := range p.Spec.Volumes {
		switch {
		case volume.EmptyDir != nil:
			fact.Ephemeral[volume.Name] = snapshot.EmptyDir
		case volume.Ephemeral != nil:
			fact.Ephemeral[volume.Name] = snapshot.GenericEphemeral
		case volume.CSI != nil:
			fact.Ephemeral[volume.Name] = snapshot.InlineCSI
		}
	}
	if p.Spec.Replicas != nil {
		d.into.Drain.Replicas[meta.Ref] = *p.Spec.Replicas
	}
	meta.Placement = fact
}

type budget struct {
	header
	Spec   policyv1.PodDisruptionBudgetSpec   `json:"spec"`
	Status policyv1.PodDisruptionBudgetStatus `json:"status"`
}

func (b *budget) addTo(d *Decoder, meta snapshot.Meta) {
	if d.into.Drain != nil {
		d.into.Drain.Budgets.Put(&snapshot.Budget{Meta: meta, Spec: b.Spec, Status: b.Status})
	}
}

// statefulSet leaves no fact but its replicas, which are in its placement.
type statefulSet struct{ header }

func (*statefulSet) addTo(*Decoder, snapshot.Meta) {}
