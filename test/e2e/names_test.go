//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab/scenario"
)

func TestSeveralNamesAndAWatch(t *testing.T) {
	t.Parallel()
	a := newDeadlock(t, scenario.Options{Name: "a"})
	watching := a.start("doctor", "-n", a.Namespace, "-w")
	watching.reaches("watching for changes")
	b := newDeadlock(t, scenario.Options{Namespace: a.Namespace, Name: "b"})
	c := newDeadlock(t, scenario.Options{Namespace: a.Namespace, Name: "c"})
	waiters := map[string]string{}
	for _, d := range []deadlock{a, b, c} {
		pod, err := d.BlockedPod(t.Context())
		must(t, err)
		waiters[d.Name] = pod.Name
	}
	line := func(words string) []string {
		return append(strings.Fields(os.Expand(words, func(name string) string { return waiters[name] })), "-n", a.Namespace)
	}
	stuck := func(p *process) (names string) {
		var subjects []string
		for _, f := range p.document().Findings {
			subjects = append(subjects, f.Subject.Name[:1])
		}
		slices.Sort(subjects)
		return strings.Join(subjects, "")
	}
	for names, want := range map[string]string{
		"$a": "a", "pod $a": "a", "$a $b": "ab", "pods $b $c $b": "bc", "deploy a c": "ac",
		"pod/$a pvc/" + b.Volume.Claim: "ab", "deploy/a pv/" + c.Volume.Name: "ac", "absent $b": "b",
	} {
		if got := stuck(a.run(1, line("doctor -o json "+names)...)); got != want {
			t.Errorf("doctor %s: %q are stuck, want %q", names, got, want)
		}
	}
	a.run(2, line("doctor absent lost")...).says("pod/absent was not found", "pod/lost was not found")
	viewer := tenant(t, a.cluster, a.Namespace, "view")
	viewer.run(1, line("doctor pv/"+b.Volume.Name+" pod/$a")...).says("rollout-deadlock", "forbidden")
	if wide := a.run(1, line("doctor -o wide")...).stdout.String(); strings.Count(wide, "\n") != 4 {
		t.Errorf("want a header and three lines:\n%s", wide)
	}
	path := filepath.Join(t.TempDir(), "bundle.tar.gz")
	a.run(2, line("bundle $a absent $c -f "+path)...).says("pod/absent was not found")
	if got := stuck(a.run(1, "explain", path, "-o", "json")); got != "ac" {
		t.Errorf("in the bundle %q are stuck, want a and c", got)
	}
	watching.reaches("new: error[rollout-deadlock]").reaches(waiters["b"]).reaches(waiters["c"])

	scope := "unmoor fix -n " + a.Namespace + " pod/" + waiters["a"] + " deployment/b pod/absent --allow disruptive"
	a.run(3, line("fix pod/$a deploy/b pod/absent")...).says(scope)
	a.run(2, append(strings.Fields(scope)[1:], "--yes")...).says("pod/absent was not found")
	a.serves("v2")
	b.serves("v2")
	if got := stuck(a.run(1, line("doctor -o json")...)); got != "c" {
		t.Errorf("after the repair of a and b, %q are stuck", got)
	}
	a.run(0, line("doctor deploy a b")...)
	a.run(2, line("doctor deploy a absent")...).says("deployment/absent was not found")
	a.run(2, line("fix deploy a absent --yes")...).says("deployment/absent was not found")

	watching.reaches("cleared: rollout-deadlock of pod/" + waiters["a"]).reaches("cleared: rollout-deadlock of pod/" + waiters["b"])
	if text := watching.signal(os.Interrupt).exits(130).text(); strings.Contains(text, "cleared: rollout-deadlock of pod/c") {
		t.Error("the watch cleared what is still stuck")
	}
}
