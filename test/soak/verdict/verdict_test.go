package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2030, 12, 31, 23, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

// writes returns a record for each second.
func writes(node, pod string, from, until int) (acks []Ack) {
	for s := from; s < until; s++ {
		acks = append(acks, Ack{Writer{node, pod, "r-" + pod, "1.00"}, s - from + 1, at(s), at(s).Add(10 * time.Millisecond)})
	}
	return acks
}

func (w *Workload) write(acks []Ack) {
	w.Acks = append(w.Acks, acks...)
	for _, a := range acks {
		w.Stored += a.Record()
	}
}

// failover is a clean run, in which the disk moved from a to b.
func failover() Evidence {
	w := Workload{Name: "db", Disk: "vol-1"}
	w.write(writes("b", "new", 400, 420))
	w.write(writes("a", "old", 0, 12))
	return Evidence{Workloads: []Workload{w}, Repairs: []Repair{{"node-lost", "done"}}}
}

func kinds(problems []Problem) (found []Kind) {
	for _, p := range problems {
		found = append(found, p.Kind)
	}
	return found
}

type edit = func(*Evidence)

func TestJudge(t *testing.T) {
	writesOn := func(e *Evidence) { e.Workloads[0].write(writes("a", "old", 0, 410)[409:]) }
	ruined := func(e *Evidence) { e.Workloads[0].Damage = "e2fsck exits 4" }
	without := func(old, now string) edit {
		return func(e *Evidence) { e.Workloads[0].Stored = strings.Replace(e.Workloads[0].Stored, old, now, 1) }
	}
	forced := func(disk, node string, s int) edit {
		return func(e *Evidence) { e.ForcedDetaches = []ForcedDetach{{disk, node, at(s)}} }
	}
	tainted := func(from, until int) edit {
		return func(e *Evidence) { e.Taints = []Taint{{"a", at(from), at(until)}} }
	}
	off := func(node string, from, until int) edit {
		return func(e *Evidence) {
			e.Faults = append(e.Faults, Fault{Kind: "power-loss", Target: node, Off: true, Injected: at(from), Mended: at(until)})
		}
	}
	partitioned := func(until int) edit {
		return func(e *Evidence) {
			e.Faults = append(e.Faults, Fault{Kind: "partition", Harmless: true, Injected: at(5), Mended: at(until), Victims: []Victim{{Workload: "db"}}})
		}
	}
	warned := func(subject string, from, until int) edit {
		return func(e *Evidence) {
			e.Warnings = []Warning{{Incident{Namespace: "unmoor", Subject: subject}, "beware", at(from), at(until)}}
		}
	}
	stuck := func(open ...Incident) edit {
		return func(e *Evidence) { e.Stalls = []Stall{{Subject: "db", Names: []string{"pvc-1", ""}, Open: open}} }
	}
	mended := func(s int) edit {
		return func(e *Evidence) {
			e.Faults = append(e.Faults, Fault{Kind: "power-loss", Injected: at(12), Mended: at(s), Victims: []Victim{{Workload: "db", Lost: "old"}}})
		}
	}
	for name, c := range map[string]struct {
		edits                []edit
		failures, kubernetes []Kind
	}{
		"clean":                       {},
		"a record is gone":            {edits: []edit{without("a old r-old 1.00 1\n", "")}, failures: []Kind{LostRecord}},
		"a record is cut short":       {edits: []edit{without("1.00 12\n", "1.00 1\n")}, failures: []Kind{LostRecord}},
		"a record was never promised": {edits: []edit{func(e *Evidence) { e.Workloads[0].Stored += "a old r-old 1.00 13\n" }}},
		"a damaged disk":              {edits: []edit{ruined}, failures: []Kind{DamagedDisk}},
		"no writes":                   {edits: []edit{func(e *Evidence) { e.Workloads[0].Acks = nil }}, failures: []Kind{NothingWritten}},
		"only refusals":               {edits: []edit{func(e *Evidence) { e.Repairs[0].Result = "refused" }}, failures: []Kind{NothingRepaired}},
		"a probe is left":             {edits: []edit{func(e *Evidence) { e.Leftovers = []string{"db/probe"} }}, failures: []Kind{LeftoverPod}},

		"never before the mend": {edits: []edit{mended(100), mended(200)}, failures: []Kind{NeverRecovered}},
		"once before the mend":  {edits: []edit{mended(410), mended(200)}},

		"writes on when cut off":  {edits: []edit{partitioned(10)}},
		"stops when cut off":      {edits: []edit{partitioned(100)}, failures: []Kind{Interrupted}},
		"stops for another fault": {edits: []edit{partitioned(100), mended(410)}},

		"tainted when off":         {edits: []edit{off("a", 12, 410), tainted(30, 420)}},
		"tainted before it is off": {edits: []edit{off("a", 60, 410), tainted(30, 420)}, failures: []Kind{TaintedAlive}},
		"another node was off":     {edits: []edit{off("c", 12, 410), tainted(30, 420)}, failures: []Kind{TaintedAlive}},

		"one late write":        {edits: []edit{writesOn}, failures: []Kind{SecondWriter}},
		"two pods on one node":  {edits: []edit{func(e *Evidence) { e.Workloads[0].write(writes("b", "third", 410, 430)) }}},
		"back on the old node":  {edits: []edit{func(e *Evidence) { e.Workloads[0].write(writes("a", "third", 420, 430)) }}},
		"a volume for two":      {edits: []edit{writesOn, func(e *Evidence) { e.Workloads[0].Disk = "" }}},
		"a mount with no write": {edits: []edit{func(e *Evidence) { e.DoubleAttaches = []DoubleAttach{{"vol-1", "a", "b", at(399)}} }}, failures: []Kind{SecondAttach}},

		"forced, with a warning": {edits: []edit{writesOn, ruined, forced("vol-1", "a", 395), warned("a", 30, 395)}, kubernetes: []Kind{SecondWriter, DamagedDisk}},
		"forced, long after a taint": {
			edits: []edit{writesOn, forced("vol-1", "a", 395), warned("a", 30, 395), off("a", 0, 10), tainted(5, 20)}, kubernetes: []Kind{SecondWriter},
		},
		"forced, with no warning":       {edits: []edit{writesOn, forced("vol-1", "a", 395)}, failures: []Kind{NoWarning}, kubernetes: []Kind{SecondWriter}},
		"warned too late":               {edits: []edit{writesOn, forced("vol-1", "a", 395), warned("a", 396, 420)}, failures: []Kind{NoWarning}, kubernetes: []Kind{SecondWriter}},
		"warned of another node":        {edits: []edit{writesOn, forced("vol-1", "a", 395), warned("c", 30, 395)}, failures: []Kind{NoWarning}, kubernetes: []Kind{SecondWriter}},
		"forced, but tainted too":       {edits: []edit{writesOn, ruined, forced("vol-1", "a", 395), tainted(390, 420)}, failures: []Kind{SecondWriter, DamagedDisk, TaintedAlive}},
		"another disk was forced":       {edits: []edit{writesOn, forced("vol-2", "a", 395)}, failures: []Kind{SecondWriter}},
		"forced from another node":      {edits: []edit{writesOn, forced("vol-1", "b", 395)}, failures: []Kind{SecondWriter}},
		"forced long before":            {edits: []edit{writesOn, forced("vol-1", "a", 20)}, failures: []Kind{SecondWriter}},
		"forced afterwards":             {edits: []edit{writesOn, forced("vol-1", "a", 415)}, failures: []Kind{SecondWriter}},
		"a harmless force excuses none": {edits: []edit{ruined, forced("vol-1", "a", 395)}, failures: []Kind{DamagedDisk}},

		"stuck in silence":         {edits: []edit{stuck()}, failures: []Kind{Unexplained}},
		"stuck, and told why":      {edits: []edit{stuck(Incident{Namespace: "db", Reason: "NotFenced"})}},
		"told of its mount":        {edits: []edit{stuck(Incident{Namespace: "unmoor", Subject: "/pods/x/pvc-1/mount", Reason: "Unsafe"})}},
		"told of another":          {edits: []edit{stuck(Incident{Namespace: "web", Subject: "web-0", Reason: "Unsafe"})}, failures: []Kind{Unexplained}},
		"told that all is well":    {edits: []edit{stuck(Incident{Namespace: "db", Reason: "Repaired"})}, failures: []Kind{Unexplained}},
		"a repair that never ends": {edits: []edit{stuck(Incident{Namespace: "db", Reason: "Repairing"})}, failures: []Kind{Unexplained}},
	} {
		t.Run(name, func(t *testing.T) {
			e := failover()
			for _, change := range c.edits {
				change(&e)
			}
			v := Judge(e)
			if !slices.Equal(kinds(v.Failures), c.failures) || !slices.Equal(kinds(v.ByKubernetes), c.kubernetes) {
				t.Errorf("got %+v, want the failures %q, and %q by Kubernetes", v, c.failures, c.kubernetes)
			}
			if clean := strings.HasSuffix(Report(e), "\nclean\n"); clean != (len(c.failures) == 0) {
				t.Errorf("the report is\n%s", Report(e))
			}
		})
	}
}

func TestRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		victim           Victim
		injected, mended int
		took             time.Duration
		recovered        bool
	}{
		"replaced in time":       {Victim{Lost: "old"}, 12, 405, 388 * time.Second, true},
		"only after the mend":    {Victim{Lost: "old"}, 12, 399, 0, false},
		"the lost pod writes on": {Victim{Lost: "old"}, 5, 10, 0, false},
		"stopped again":          {Victim{Lost: "old"}, 12, 430, 0, false},
		"undisturbed":            {Victim{}, 5, 10, 0, true},
		"wrote only before":      {Victim{}, 12, 13, 0, false},
		"another revision":       {Victim{Lost: "old", Revision: "r-third"}, 12, 405, 0, false},
	} {
		c.victim.Workload = "db"
		took, recovered := Fault{Injected: at(c.injected), Mended: at(c.mended), Victims: []Victim{c.victim}}.Recovery(failover().acksOf)
		if took.Round(time.Second) != c.took || recovered != c.recovered {
			t.Errorf("%s: got %s and %t", name, took, recovered)
		}
	}
}

func TestParseAcks(t *testing.T) {
	const whole = "node-a uid r0 7.25 12 8.00 8.50\n"
	acks, taken, err := ParseAcks(whole+"node-a uid r0 7.25 13 8.7", start)
	want := Ack{Writer{"node-a", "uid", "r0", "7.25"}, 12, at(8), at(8).Add(time.Second / 2)}
	if err != nil || taken != len(whole) || !slices.Equal(acks, []Ack{want}) || want.Record() != "node-a uid r0 7.25 12\n" {
		t.Errorf("got %v, %d, %v", acks, taken, err)
	}
	if _, _, err := ParseAcks("node-a uid r0\n", start); err == nil {
		t.Error("a broken line was taken")
	}
}

func TestParseLogs(t *testing.T) {
	const controllerManager = `I1231 23:10:00.000001 7 reconciler.go:279] "attacherDetacher.DetachVolume started" logger="persistentvolume-attach-detach-controller" node="node-a" volumeName="kubernetes.io/csi/disk^vol-1"
I1231 23:20:00.000001 7 reconciler.go:287] "attacherDetacher.DetachVolume started: node has out-of-service taint, force detaching" logger="persistentvolume-attach-detach-controller" node="node-a" volumeName="kubernetes.io/csi/disk^vol-2"
I0101 00:00:01.000000 7 reconciler.go:283] "attacherDetacher.DetachVolume started: this volume is not safe to detach, but maxWaitForUnmountDuration expired, force detaching" logger="persistentvolume-attach-detach-controller" duration="6m0s" node="node-b" volumeName="kubernetes.io/csi/disk^vol-3"
`
	if got, err := ParseForcedDetaches(controllerManager, start); err != nil || !slices.Equal(got, []ForcedDetach{{"vol-3", "node-b", at(3601)}}) {
		t.Errorf("got %v, %v", got, err)
	}
	const unmoor = `2030-12-31T23:00:00Z stderr F {"msg":"found","cause":"hung-mount"}
2030-12-31T23:00:01Z stderr F panic: no JSON
2030-12-31T23:00:02Z stderr F {"msg":"repair ended","cause":"hung-mount","result":"done","incident":{"name":"x"}}
`
	if got := ParseRepairs(unmoor); !slices.Equal(got, []Repair{{"hung-mount", "done"}}) {
		t.Errorf("got %v", got)
	}
}
