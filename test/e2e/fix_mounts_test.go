//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/internal/node/helper"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

// mountRepair is a stuck state that breaks no node, and what frees it.
type mountRepair struct {
	name   string
	play   scenario.Func
	target string
	cause  string
	// allow is empty for a safe repair.
	allow, event string
	carrier      bool
}

var mountRepairs = []mountRepair{
	{name: "hung", play: scenario.MutedStatefulSet, target: "pod/FIRST", cause: "hung-mount", allow: "lossy", event: "ConnectionAborted on StatefulSet"},
	{name: "blocked", play: scenario.BlockedDeployment, target: "deployment/app", cause: "hung-mount", allow: "lossy", event: "ConnectionAborted on Deployment"},
	{name: "dead", play: scenario.DeadStatefulSet, target: "pvc/app", cause: "dead-mount", event: "MountReleased on PersistentVolumeClaim", carrier: true},
	{name: "dead under a Deployment", play: scenario.DeadUnderDeployment, target: "--all", cause: "dead-mount", allow: "disruptive", event: "PodEvicted on Deployment"},
	{name: "dead under a StatefulSet", play: scenario.DeadUnderStatefulSet, target: "statefulset/app", cause: "dead-mount", allow: "disruptive", event: "MountReleased on StatefulSet"},
	{name: "record lost", play: scenario.RecordLostStatefulSet, target: "pod/FIRST", cause: "volume-metadata-lost", event: "RecordRebuilt on StatefulSet"},
	{name: "raw block record lost", play: scenario.BlockRecordLostStatefulSet, target: "pod/FIRST", cause: "volume-metadata-lost", event: "RecordRebuilt on StatefulSet"},
}

func TestFixFreesMounts(t *testing.T) {
	t.Parallel()
	for _, row := range mountRepairs {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			m := stageMount(t, row.play, scenario.Options{}, row.target)
			if row.carrier {
				m.reach = []string{"--carrier-image", lab.ImageV1}
			}
			m.awaitOverdue()
			m.wantFirst(row.cause)
			if row.allow == "" {
				m.refuses().says("--yes")
				m.fix(0, "--yes")
			} else {
				m.refuses("--yes").says("needs --allow " + row.allow)
				m.fix(0, "--yes", "--allow", row.allow)
			}
			m.wantBack(row.event)
			m.wantTidy()
		})
	}
}

func TestKilledMountFixCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for name, event := range map[string]string{"before the abort": "", "after the abort": "ConnectionAborted on StatefulSet", "after the unmount": "MountReleased on StatefulSet"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// This driver does not unmount what has been aborted, so every step has work to do.
			m := stageMount(t, scenario.MutedStatefulSet, scenario.Options{}, "statefulset/app")
			m.awaitOverdue()
			first := m.start(m.command("fix", anyRisk...)...).reaches("… making sure")
			must(t, m.Wait(t.Context(), "the step", func(context.Context) error {
				if changes := m.changes(); event != "" && !slices.Contains(changes, event) {
					return fmt.Errorf("the Events are %q", changes)
				}
				return nil
			}))
			first.signal(os.Kill).exits(killed)
			must(t, m.Wait(t.Context(), "its helper to end", func(context.Context) error {
				if running := m.kubectl("get", "pods", "-l", helper.Selector, "--field-selector=status.phase=Running", "-o", "name"); running != "" {
					return errors.New(running)
				}
				return nil
			}))
			m.fix(0, anyRisk...)
			m.wantBack("MountReleased on StatefulSet")
			m.wantNoHelper()
		})
	}
}

func TestFixDoesNotWaitOutTheKubeletsBackOff(t *testing.T) {
	t.Parallel()
	m := stageMount(t, scenario.DeadStatefulSet, scenario.Options{}, "statefulset/app")
	m.awaitBackOff()
	m.fix(0, "--yes")
	m.wantBack("PodRemoved on StatefulSet")
	m.wantTidy()
}
