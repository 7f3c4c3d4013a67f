//go:build e2e && linux

package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/scenario"
)

var (
	benchRows    = flag.String("rows", "", "BenchmarkRepair runs the rows that match this, such as dangling/slow")
	benchAge     = flag.Duration("age", 5*time.Minute, "how old an incident is when its repair begins")
	benchSamples = flag.Int("samples", 3, "how many incidents each figure is the median of")
	benchSpacing = flag.Duration("spacing", 15*time.Second, "the time between two incidents of one cluster")
	benchCap     = flag.Duration("cap", 5*time.Minute, "how long a workload may take to come back")
)

// A duel is an incident, and the ways in which an expert would end it.
type duel struct {
	incident
	byHand []method
	// apart is true if it silences a node or hangs a mount, which would slow any repair that inspects every node.
	apart bool
	// within is its own target on the instant cloud, if it has one.
	within time.Duration
	// halves is true if, on the instant cloud, fix is to take less than half as long as the expert.
	halves bool
}

type method struct {
	name string
	run  commands
}

func oneWay(all ...commands) []method { return []method{{"by hand", inTurn(all...)}} }

// The slowest come first, so that the run does not end with a wait for one of them.
var duels = []duel{
	{incident: danglingIncident, within: 25 * time.Second, halves: true, byHand: []method{
		{"annotating", inTurn(detachByHand, annotateByHand)},
		{"scaling to 0", inTurn(detachByHand, rescaleByHand((*scenario.App).Home))},
	}},
	{incident: absentIncident, byHand: []method{
		{"deleting the VolumeAttachment", deleteAttachmentByHand((*scenario.App).Away)},
		{"scaling to 0", rescaleByHand((*scenario.App).Away)},
	}},
	{incident: rolloutIncident, byHand: oneWay(retireByHand)},
	{incident: deletedIncident, apart: true, byHand: oneWay(deleteAttachmentByHand((*scenario.App).Home))},
	{
		incident: goneIncident, apart: true,
		byHand: oneWay(deleteAttachmentByHand((*scenario.App).Home), removeFinalizerByHand),
	},
	{incident: failoverIncident, apart: true, byHand: oneWay(failOverByHand)},
	{incident: incident{name: "orphan", play: orphans, inspects: true}, apart: true, byHand: oneWay(moveStrayByHand)},
	{
		incident: incident{name: "hung-fuse", play: onNodeB(scenario.HungStatefulSet), allow: "lossy", inspects: true},
		apart:    true, within: 18 * time.Second, byHand: oneWay(abortByHand, forceByHand),
	},
	{
		incident: incident{
			name: "hung-fuse-blocked", play: onNodeB(scenario.BlockedDeployment), allow: "lossy", inspects: true,
		},
		apart: true, within: 18 * time.Second, byHand: oneWay(abortByHand, forceByHand),
	},
	{
		incident: incident{name: "dead-fuse", play: playing(scenario.DeadStatefulSet), inspects: true},
		byHand:   oneWay(unmountByHand, forceByHand),
	},
	{
		incident: incident{
			name: "dead-fuse-running", play: playing(scenario.DeadUnderDeployment), allow: "disruptive", inspects: true,
		},
		byHand: oneWay(deleteByHand),
	},
	{
		incident: incident{name: "record-lost", play: playing(scenario.RecordLostStatefulSet), inspects: true},
		byHand:   oneWay(writeRecordByHand),
	},
}

// onNodeB keeps hung mounts away from node-a, where the pods of added nodes are replaced.
func onNodeB(play scenario.Func) stager { return playing(scenario.Pinned(play, lab.NodeB)) }

func orphans(t testing.TB, cluster *lab.Cluster, volume lab.VolumeOptions) *scenario.App {
	s, err := scenario.Named("orphan")
	must(t, err)
	node, err := cluster.AddNode(t.Context())
	must(t, err)
	archive, err := buildImage()
	must(t, err)
	must(t, node.ImportImage(t.Context(), archive))
	return playing(s.On(node))(t, cluster, volume)
}

// A benchRow is a duel on one cloud.
type benchRow struct {
	duel
	cloud      string
	habits     lab.Habits
	fix, stock *side
	rivals     []*side
}

// A side is one way to end a row's incidents, and how long that took.
type side struct {
	method
	row *benchRow

	mu    sync.Mutex
	times []time.Duration
}

func (r *benchRow) String() string { return r.name + "/" + r.cloud }

// stamped puts the time before each progress message, so that the log shows where a repair's time went.
type stamped struct {
	to    io.Writer
	since time.Time
}

func (s stamped) Write(p []byte) (int, error) {
	_, err := fmt.Fprintf(s.to, "%5.1f %s", time.Since(s.since).Seconds(), p)
	return len(p), err
}

func fixWithinTheCap(m *stuckMount) {
	p := m.prepare(m.command("fix")...)
	p.cmd.Stderr = stamped{&p.stderr, time.Now()}
	must(m.t, p.cmd.Start())
	defer time.AfterFunc(*benchCap, func() { _ = p.cmd.Process.Kill() }).Stop() // it may just have ended
	p.exits(0)
}

func newRow(d duel, cloud string, habits lab.Habits) *benchRow {
	r := &benchRow{duel: d, cloud: cloud, habits: habits}
	r.fix = &side{row: r, method: method{"fix", fixWithinTheCap}}
	r.stock = &side{row: r, method: method{"stock Kubernetes", func(*stuckMount) {}}}
	for _, byHand := range d.byHand {
		r.rivals = append(r.rivals, &side{row: r, method: byHand})
	}
	return r
}

func chosenRows(b *testing.B) (rows []*benchRow) {
	chosen, err := regexp.Compile(*benchRows)
	must(b, err)
	for _, d := range duels {
		if d.operations > 0 {
			rows = append(rows, newRow(d, "slow", slowCloud))
		}
		rows = append(rows, newRow(d, "instant", lab.Habits{}))
	}
	if rows = slices.DeleteFunc(rows, func(r *benchRow) bool { return !chosen.MatchString(r.String()) }); len(rows) == 0 {
		b.Fatalf("no row matches %q", chosen)
	}
	return rows
}

// schedule returns a side for each incident. Stock Kubernetes gets one for each row, and goes first as it takes longest.
// A side's samples are a round apart, so that a passing event such as the attacher's resync meets only one.
func schedule(rows []*benchRow) (order []*side) {
	for _, r := range rows {
		order = append(order, r.stock)
	}
	for round := range *benchSamples {
		for _, r := range rows {
			sides := append([]*side{r.fix}, r.rivals...)
			for i := range sides {
				order = append(order, sides[(i+round)%len(sides)])
			}
		}
	}
	return order
}

// BenchmarkRepair lets many incidents age side by side, and ends each at the same age. Run it with -benchtime 1x.
func BenchmarkRepair(b *testing.B) {
	rows := chosenRows(b)
	var group sync.WaitGroup
	for _, apart := range []bool{false, true} {
		own := slices.DeleteFunc(slices.Clone(rows), func(r *benchRow) bool { return r.apart != apart })
		if len(own) == 0 {
			continue
		}
		cluster := privateCluster(b)
		unmoorImage(b, cluster)
		for turn, s := range schedule(own) {
			group.Go(func() {
				time.Sleep(time.Duration(turn) * *benchSpacing)
				s.sample(b, cluster)
			})
		}
	}
	group.Wait()
	b.ReportMetric(0, "ns/op")
	fmt.Print("\n", table(rows))
}

func (s *side) sample(b *testing.B, cluster *lab.Cluster) {
	m := s.row.stage(b, cluster, anEBSDisk, s.row.habits)
	time.Sleep(*benchAge)
	if pod, err := m.ReadyPod(b.Context()); err == nil && pod.UID != m.First.UID {
		b.Fatalf("%s cleared before its repair", s.row)
	}
	took := downtime(m, func() { s.run(m) })
	fmt.Printf("sample: %s, %s: %s (namespace %s)\n", s.row, s.name, seconds(took), m.Namespace)
	s.mu.Lock()
	s.times = append(s.times, took)
	s.mu.Unlock()

	// What has been measured must not load the rest.
	m.kubectl("delete", "deployments,statefulsets", "--all", "--wait=false")
	if home := m.Home(); !slices.Contains(cluster.Nodes, home) && home.On() {
		must(b, home.PowerOff(b.Context()))
	}
}

// downtime runs the repair, and returns the time from its start until a new pod is Ready, or the cap if none is by then.
func downtime(m *stuckMount, repair func()) time.Duration {
	ctx, cancel := context.WithTimeout(m.t.Context(), *benchCap)
	defer cancel()
	began := time.Now()
	var repairing sync.WaitGroup
	repairing.Go(repair)
	pods := cache.NewListWatchFromClient(m.cluster.Client.CoreV1().RESTClient(), "pods", m.Namespace, fields.Everything())
	_, err := watchtools.UntilWithSync(ctx, pods, &corev1.Pod{}, nil, func(event watch.Event) (bool, error) {
		return m.IsSuccessor(event.Object.(*corev1.Pod)), nil
	})
	took := time.Since(began)
	if repairing.Wait(); err != nil {
		return *benchCap
	}
	must(m.t, m.CheckMarker(m.t.Context()))
	return took
}
