//go:build guest && linux

package guest_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/test/guest"
)

// A fixingGuest has fixnode, which runs fix's plans with a list of pods in place of an API server.
type fixingGuest struct {
	*guest.Guest
	t *testing.T
}

func startFixing(t *testing.T, programs ...string) fixingGuest {
	t.Helper()
	const program = "../../bin/guest/fixnode" // which go build links again only if it is out of date
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./fixnode")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=amd64")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	g := guest.Start(t, guest.Options{Programs: append(programs, program)})
	g.FakeKubelet()
	return fixingGuest{g, t}
}

type foundOnNode struct {
	Cause, Obstacle, Fix string
	Plan                 []struct{ Command string }
}

type nodeFix struct {
	Findings []foundOnNode
	Repairs  []repair.Outcome
}

// beginFix returns once the node has been given its first step. Every pod but those that are running is deleted.
func (g fixingGuest) beginFix(running ...*guest.Pod) *guest.Process {
	g.t.Helper()
	fix := g.Spawn(fixnodeCommand(running))
	g.Until(time.Minute, "the first step", func() bool {
		result, ended := fix.Wait(0)
		if ended {
			g.t.Fatalf("no step began: %s", result)
		}
		return strings.Contains(result.Stderr, "making sure")
	})
	return fix
}

func (g fixingGuest) endOf(fix *guest.Process) nodeFix {
	g.t.Helper()
	result, ended := fix.Wait(3 * time.Minute)
	if !ended {
		g.t.Fatalf("the repair has not ended: %s", result)
	}
	var done nodeFix
	result.Decode(g.t, &done)
	g.t.Logf("after %v: %+v\n%s", result.Took, done, result.Stderr)
	return done
}

func (g fixingGuest) fix(running ...*guest.Pod) nodeFix {
	g.t.Helper()
	return g.endOf(g.Spawn(fixnodeCommand(running)))
}

func fixnodeCommand(running []*guest.Pod) string {
	command := []string{"exec fixnode"}
	for _, pod := range running {
		command = append(command, pod.UID)
	}
	return strings.Join(command, " ")
}

// wantRepairs expects so many plans to have ended so, each for a reason that has the words.
func (g fixingGuest) wantRepairs(done nodeFix, count int, result repair.Result, words string) {
	g.t.Helper()
	if len(done.Repairs) != count {
		g.t.Fatalf("%d plans ran, want %d", len(done.Repairs), count)
	}
	for _, outcome := range done.Repairs {
		if outcome.Result != result || !strings.Contains(outcome.Reason, words) {
			g.t.Fatalf("got %+v, want the result %s and the words %q", outcome, result, words)
		}
	}
}

// A tenant is a pod with one container.
type tenant struct {
	*guest.Pod
	mount     string
	container *guest.Process
}

// write starts a container that has written, and has not synced.
func (g fixingGuest) write(pod *guest.Pod, mount string) tenant {
	g.t.Helper()
	started := g.run(pod, mount, "echo ready; "+guest.DirtyWriter)
	g.Until(time.Minute, "the write", func() bool {
		return g.ReadFile(fmt.Sprintf("/proc/%d/comm", started.container.PID)) == "sleep\n"
	})
	return started
}

func (g fixingGuest) idle(pod *guest.Pod, mount string) tenant {
	g.t.Helper()
	return g.run(pod, mount, "echo ready; exec sleep 9999")
}

func (g fixingGuest) run(pod *guest.Pod, mount, script string) tenant {
	g.t.Helper()
	container := pod.Container(mount, script)
	g.Until(time.Minute, "the container", func() bool { return strings.Contains(container.Output().Stdout, "ready") })
	return tenant{pod, mount, container}
}

// kill deletes pods whose processes cannot end.
func (g fixingGuest) kill(tenants ...tenant) {
	g.t.Helper()
	for _, pod := range tenants {
		pod.Kill()
	}
	g.Sleep(time.Second)
	g.wantUntouched(tenants...)
}

func (g fixingGuest) wantUntouched(tenants ...tenant) {
	g.t.Helper()
	for _, pod := range tenants {
		if pod.Empty() || !g.Mounted(pod.mount) {
			g.t.Fatalf("pod %s has lost its processes or its mount", pod.Name)
		}
	}
}

func (g fixingGuest) wantFreed(tenants ...tenant) {
	g.t.Helper()
	for _, pod := range tenants {
		if empty, mounted := pod.Empty(), g.Mounted(pod.mount); !empty || mounted {
			g.t.Errorf("pod %s: its processes have ended: %v; it is mounted: %v", pod.Name, empty, mounted)
		}
	}
}
