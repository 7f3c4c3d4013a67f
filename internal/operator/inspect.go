package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/node/helper"
	"github.com/unmoor/unmoor/internal/repair"
)

const (
	// mostNodes is how many helper pods one look may start with nobody asked.
	mostNodes = 30
	// runLabel is on each pod that the controller starts, with a value that is new for each process.
	runLabel = "unmoor.io/controller-run"
)

func newRunLabel() map[string]string { return map[string]string{runLabel: rand.Text()} }

func (c *controller) mayInspect() bool {
	return c.HelperPods && (slices.Contains(c.Policy.Allow, finding.Safe) ||
		slices.Contains(c.Policy.Allow, finding.Disruptive))
}

// optedInNodes starts no helper pod on a node that has opted out.
type optedInNodes struct {
	node.Access
	api client.Reader
}

func (w optedInNodes) Inspect(ctx context.Context, name string, volumes []device.Volume) (node.State, error) {
	object := repair.MetadataOf(snapshot.Ref{Kind: snapshot.KindNode, Name: name})
	if err := w.api.Get(ctx, client.ObjectKey{Name: name}, object); client.IgnoreNotFound(err) != nil {
		return node.State{}, err
	}
	if repair.OptedOut(object) {
		return node.State{}, fmt.Errorf("it has the annotation %s", repair.HealAnnotation)
	}
	return w.Access.Inspect(ctx, name, volumes)
}

// diagnose reads the scope's chain. It starts helper pods only for a finding whose plan rests on them, or
// that an agent has passed on.
func (c *controller) diagnose(
	ctx context.Context, scope snapshot.Ref, open []v1alpha1.VolumeIncident, busy jobs,
) (diagnosis, error) {
	examiner := c.examiner
	if c.cache != nil {
		examiner.Options.Attachments = func(of snapshot.Ref) []string { return attachmentsOf(ctx, c.cache, of) }
		examiner.Options.PVs = func(pvc snapshot.Ref) []string { return formerPVsOf(ctx, c.cache, pvc) }
	}
	s, err := c.diagnoseWith(ctx, &examiner, scope)
	if err != nil {
		return s, err
	}
	s.keep(func(f finding.Finding) bool { return c.recordsHere(scope, f) && !c.agentKnowsMore(ctx, f, open) })
	hints := slices.DeleteFunc(slices.Clone(open), func(i v1alpha1.VolumeIncident) bool {
		return !passedOn(&i) || busy.workOn(&i)
	})
	needy := slices.DeleteFunc(slices.Clone(s.findings), func(f finding.Finding) bool {
		return !f.NeedsNodes || len(f.Plan) > 0 || busy.cover(f)
	})
	key := scopeHash(scope)
	if s.pass == nil || len(hints)+len(needy) == 0 || !c.mayInspect() {
		c.inspections.forget(key)
		return s, nil
	}
	for _, f := range needy {
		if why, err := c.Policy.CheckOptOuts(ctx, c.api, s.pass, f); why != nil || err != nil {
			s.unknown = passedOn
			return s, err
		}
	}
	if left, _ := c.inspections.left(key); left > 0 || c.breaker.open() != nil {
		// What the last inspection showed stands until the next.
		s.unknown = func(i *v1alpha1.VolumeIncident) bool {
			return passedOn(i) || len(needy) > 0 && i.Spec.Cause == needy[0].Cause
		}
		s.keep(func(f finding.Finding) bool {
			return !f.NeedsNodes || !slices.ContainsFunc(open, func(i v1alpha1.VolumeIncident) bool {
				return i.Spec.Cause == f.Cause
			})
		})
		s.requeueWithin(max(left, fastRequeue))
		return s, nil
	}
	c.inspections.begin(key, repair.Denial{})
	fuller, err := c.inspectNodes(ctx, scope, hints)
	if errors.Is(err, examine.ErrTooManyNodes) {
		s.pass.AddUnseen(fmt.Sprintf("the nodes' disks: the controller inspects at most %d nodes at once. Run unmoor fix, which has no limit", mostNodes))
		s.unknown = passedOn
		return s, nil
	}
	left, _ := c.inspections.left(key)
	fuller.requeueWithin(max(left, fastRequeue))
	return fuller, err
}

// agentKnowsMore keeps a symptom, such as a pod that does not end, from getting an incident beside that of its cause.
func (c *controller) agentKnowsMore(ctx context.Context, f finding.Finding, open []v1alpha1.VolumeIncident) bool {
	if c.cache == nil || len(f.Plan) > 0 || f.NeedsNodes || f.Subject.Kind != snapshot.KindPod ||
		slices.ContainsFunc(open, func(i v1alpha1.VolumeIncident) bool { return isAbout(&i, f) }) {
		return false
	}
	var agents v1alpha1.VolumeIncidentList
	err := c.cache.List(ctx, &agents, client.InNamespace(f.Subject.Namespace), client.HasLabels{scopeLabel},
		client.MatchingLabels{reporterLabel: byAgent})
	return err == nil && slices.ContainsFunc(agents.Items, func(i v1alpha1.VolumeIncident) bool {
		return i.Spec.Subject == reference(f.Subject)
	})
}

// inspectNodes is a diagnosis with the nodes' state. Of what only they show, it keeps what was hinted at: the rest
// is the agents'.
func (c *controller) inspectNodes(
	ctx context.Context, scope snapshot.Ref, hints []v1alpha1.VolumeIncident,
) (diagnosis, error) {
	examiner, release, err := c.withHelpers()
	if err != nil {
		return diagnosis{}, err
	}
	defer release()
	s, err := c.diagnoseWith(ctx, examiner, scope)
	if err != nil || s.pass == nil {
		return s, err
	}
	s.keep(func(f finding.Finding) bool {
		if f.OnHost {
			return slices.ContainsFunc(hints, func(i v1alpha1.VolumeIncident) bool { return isAbout(&i, f) })
		}
		// Another scope would see it without the nodes, and refer it back.
		return f.NeedsNodes && scope.Kind != snapshot.KindNode || c.recordsHere(scope, f)
	})
	if s.pass.HostOf(scope.Name) == nil {
		s.unknown = func(i *v1alpha1.VolumeIncident) bool {
			return passedOn(i) && s.pass.MetaOf(refOf(i.Spec.Subject)) != nil
		}
		for i := range hints {
			err = errors.Join(err, c.incidents.write(ctx, &hints[i], func(status *v1alpha1.IncidentStatus) {
				status.Unseen = firstLines(s.pass.Unseen)
			}))
		}
	}
	return s, err
}

func (c *controller) examinerFor(f finding.Finding) (*examine.Examiner, func(), error) {
	if c.mayInspect() && (f.OnHost || f.NeedsNodes) {
		return c.withHelpers()
	}
	return &c.examiner, func() {}, nil
}

func (c *controller) withHelpers() (*examine.Examiner, func(), error) {
	pods, err := helper.New(c.Config, helper.Options{
		Image: c.Image, Namespace: c.Namespace, Quarantine: c.Quarantine, Labels: c.podLabels, Progress: func(words string) {
			c.Log.Info(words)
		},
	})
	if err != nil {
		return nil, nil, err
	}
	examiner := c.examiner
	examiner.Nodes, examiner.MostNodes, examiner.Settings.Helper = optedInNodes{pods, c.api}, mostNodes, c.helperFlags()
	return &examiner, pods.Close, nil
}

// sweep removes the probe and helper pods of every earlier controller.
func (c *controller) sweep(ctx context.Context) error {
	if !c.mayInspect() && !slices.Contains(c.Policy.Allow, finding.Disruptive) {
		return nil
	}
	var pods corev1.PodList
	if err := c.api.List(ctx, &pods, client.HasLabels{runLabel}); err != nil {
		return err
	}
	var failures []error
	for _, pod := range pods.Items {
		if pod.Labels[runLabel] != c.podLabels[runLabel] && strings.HasPrefix(pod.Name, "unmoor-") {
			failures = append(failures, client.IgnoreNotFound(c.api.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID})))
		}
	}
	return errors.Join(failures...)
}
