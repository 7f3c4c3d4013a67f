//go:build linux

package soak

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/api/v1alpha1"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/soak/verdict"
)

// openLabel is on an incident for as long as it is open.
const openLabel = "unmoor.io/open-scope"

// An observer keeps what would be gone by the end of the run. It polls, since
// a watch can lag for half a minute after the API server has been away.
type observer struct {
	cluster *lab.Cluster

	mu       sync.Mutex
	open     []v1alpha1.VolumeIncident
	taints   []verdict.Taint
	warnings []verdict.Warning
	// logs are unmoor's, by path. They are held open, since the kubelet deletes them.
	logs map[string]*os.File
}

func (o *observer) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	// The API server's absence is one of the faults.
	if nodes, err := o.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{}); err == nil {
		o.noteTaints(nodes.Items)
	}
	var list v1alpha1.VolumeIncidentList
	if text, err := o.incidents(ctx, openLabel); err == nil {
		if err := json.Unmarshal(text, &list); err != nil {
			return err
		}
		o.noteIncidents(list.Items)
	}
	return o.holdLogs()
}

func (o *observer) incidents(ctx context.Context, selector string) ([]byte, error) {
	return o.cluster.Client.Discovery().RESTClient().Get().
		AbsPath("/apis", v1alpha1.GroupVersion.String(), "volumeincidents").Param("labelSelector", selector).DoRaw(ctx)
}

func outOfService(node corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

func (o *observer) noteTaints(nodes []corev1.Node) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	for _, node := range nodes {
		if !outOfService(node) {
			continue
		}
		if at := slices.IndexFunc(o.taints, func(t verdict.Taint) bool { return t.Node == node.Name && now.Sub(t.Until) < 10*time.Second }); at >= 0 {
			o.taints[at].Until = now
		} else {
			o.taints = append(o.taints, verdict.Taint{Node: node.Name, From: now, Until: now})
		}
	}
}

func (o *observer) noteIncidents(open []v1alpha1.VolumeIncident) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.open = slices.DeleteFunc(open, func(i v1alpha1.VolumeIncident) bool {
		return meta.IsStatusConditionTrue(i.Status.Conditions, v1alpha1.ConditionResolved)
	})
	now := time.Now()
	for _, i := range o.open {
		if i.Status.Warning == "" {
			continue
		}
		if at := slices.IndexFunc(o.warnings, func(w verdict.Warning) bool { return w.Name == i.Name }); at >= 0 {
			o.warnings[at].Until = now
		} else {
			o.warnings = append(o.warnings, verdict.Warning{Incident: summarize(i), Text: i.Status.Warning, From: now, Until: now})
		}
	}
}

func summarize(i v1alpha1.VolumeIncident) verdict.Incident {
	summary := verdict.Incident{Namespace: i.Namespace, Name: i.Name, Cause: i.Spec.Cause, Subject: i.Spec.Subject.Name}
	if healing := meta.FindStatusCondition(i.Status.Conditions, v1alpha1.ConditionHealing); healing != nil {
		summary.Reason, summary.Message = healing.Reason, healing.Message
	}
	return summary
}

func (o *observer) openIncidents() (open []verdict.Incident) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, i := range o.open {
		open = append(open, summarize(i))
	}
	return open
}

// underRepair returns an incident that is being healed.
func (o *observer) underRepair() (v1alpha1.VolumeIncident, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, i := range o.open {
		if meta.IsStatusConditionTrue(i.Status.Conditions, v1alpha1.ConditionHealing) {
			return i, nil
		}
	}
	return v1alpha1.VolumeIncident{}, errors.New("no repair is under way")
}

func (o *observer) holdLogs() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, node := range o.cluster.Nodes {
		paths, err := filepath.Glob(node.DiskPath("/var/log/pods/" + lab.ChartNamespace + "_*/*/*.log"))
		if err != nil {
			return err
		}
		for _, path := range paths {
			if container := filepath.Base(filepath.Dir(path)); o.logs[path] != nil || container != controller && container != agent {
				continue
			}
			if file, err := os.Open(path); err == nil {
				o.logs[path] = file
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
