package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Diagnosis is the result of running every cause.
type Diagnosis struct {
	Origin snapshot.Origin
	// Findings has the one most worth acting on first.
	Findings []finding.Finding
	Unseen   []string
	Checked  snapshot.Checked
	// NothingExamined is set if the lack of findings says nothing of any volume.
	NothingExamined *finding.Advice
	// Recheck is the earliest time at which waiting alone could change the result.
	Recheck time.Time
	// NodesToInspect names the nodes that checks would like to see.
	NodesToInspect []string
}

// Diagnose runs every check on every subject.
func (s *Pass) Diagnose() Diagnosis {
	d := Diagnosis{Origin: s.Origin(), Unseen: slices.Concat(s.Unseen, s.unknownIncidents()), Checked: s.Checked()}
	pods, deployments, nodes := s.Pods.All(), s.Deployments.All(), s.Nodes.All()
	claims, volumes, attachments := s.PVCs.All(), s.PVs.All(), s.Attachments.All()
	var groups []*findingGroup
	for _, cause := range s.causes() {
		// State comes first: where both show a trouble, it has the plan.
		results := slices.Concat(
			run(s, cause.Pod, pods),
			run(s, cause.Deployment, deployments),
			run(s, cause.PVC, claims),
			run(s, cause.PV, volumes),
			run(s, cause.Attachment, attachments),
			run(s, cause.Node, nodes),
			run(s, cause.CSINode, s.CSINodes.All()),
			run(s, cause.Longhorn, s.LonghornVolumes.All()),
			run(s, s.drainCheck(cause), []*snapshot.Drain{s.Drain}),
			s.onHosts(cause),
			s.readIncidents(cause),
			run(s, cause.PodRow, s.PodRows),
			run(s, cause.Workload, s.Manifests.Workloads),
			run(s, cause.DeclaredClass, s.Manifests.Classes),
			s.readMessages(cause),
		)
		var cases []*Match
		for _, result := range results {
			for i := range result.Matches {
				cases = append(cases, &result.Matches[i])
			}
			d.note(result)
		}
		groups = append(groups, join(cause, cases)...)
	}
	if len(groups) == 0 {
		groups = s.lastResorts(&d)
	}
	for _, t := range groups {
		pod := s.Pods.Get(t.About.Pod.Namespace, t.About.Pod.Name)
		t.exact, t.leaving = pod != nil, pod != nil && pod.Deleting()
	}
	reach, warnings := s.Reach(), s.warningsOf(groups)
	groups = slices.DeleteFunc(absorb(groups), func(t *findingGroup) bool { return !reach.Covers(t.Involved()) })
	if s.Summarize {
		groups = s.summarize(groups)
	}
	for _, t := range groups {
		f := s.Complete(t.cause, t.Match)
		if t.troubles > 1 {
			f.Summary += fmt.Sprintf(" (one of at least %d like it)", t.troubles)
		}
		if s.Drain != nil && t.cause.StopsDrain {
			f.Severity = finding.Error
		}
		f.Waiting, f.First = s.waitingOf(f), cmp.Or(warnings.about(&f), f.First)
		d.Findings = append(d.Findings, f)
	}
	slices.SortStableFunc(d.Findings, finding.Compare)
	if len(d.Findings) == 0 {
		d.NothingExamined = s.nothingExamined(d.Checked)
	}
	if len(d.Findings) == 0 && !d.Recheck.IsZero() && !s.Live {
		d.Unseen = append(d.Unseen, fmt.Sprintf(
			"what happened after %s, the newest time in the input: some pods had waited less than %s by then. "+
				"For a better clock, add kubectl get leases -n kube-node-lease -o yaml",
			s.Now.UTC().Format(time.RFC3339), s.StuckAfter))
	}
	return d
}

// onHosts runs a cause's checks of node state, on each machine in turn.
func (s *Pass) onHosts(cause *Cause) []Result {
	var results []Result
	for _, host := range s.Hosts {
		there := *s
		there.Host = host
		found := slices.Concat(
			run(&there, cause.Host, []*snapshot.Host{host}),
			run(&there, cause.Kubelet, host.Kubelets),
			run(&there, cause.Mount, host.Mounts),
			run(&there, cause.PodDir, host.PodDirs),
		)
		for _, result := range found {
			for i := range result.Matches {
				result.Matches[i].OnHost = true
				// Paths and device numbers repeat from one machine to the next.
				if c := &result.Matches[i]; c.Key != "" {
					c.Key = host.Name + " " + c.Key
				}
			}
		}
		results = append(results, found...)
	}
	return results
}

func run[T any](s *Pass, check func(*Pass, T) Result, subjects []T) []Result {
	if check == nil {
		return nil
	}
	var results []Result
	for _, subject := range subjects {
		if v := check(s, subject); len(v.Matches)+len(v.Unseen) > 0 || !v.Recheck.IsZero() {
			results = append(results, v)
		}
	}
	return results
}

// maxUnseen leaves the checks as much room as the sources have.
const maxUnseen = 400

func (d *Diagnosis) note(v Result) {
	d.NodesToInspect = append(d.NodesToInspect, v.NodesToInspect...)
	for _, unseen := range v.Unseen {
		if len(d.Unseen) < maxUnseen && !slices.Contains(d.Unseen, unseen) {
			d.Unseen = append(d.Unseen, unseen)
		}
	}
	if !v.Recheck.IsZero() && (d.Recheck.IsZero() || v.Recheck.Before(d.Recheck)) {
		d.Recheck = v.Recheck
	}
}

func (s *Pass) readMessages(cause *Cause) []Result {
	var results []Result
	for _, r := range s.catalog.rules {
		if r.cause == cause && r.ContextOnly == "" && !r.LastResort {
			results = append(results, run(s, r.read, s.byRule[r])...)
		}
	}
	return results
}

// read is the check that every signature has.
func (r *compiled) read(s *Pass, m *snapshot.Message) Result {
	if result, stands := s.stands(m); !stands {
		return result
	}
	c := Match{About: m.About, Fields: maps.Clone(m.Fields), Message: m, rank: r.Rank}
	c.Summary, c.Why, c.Advice, c.Avoid = r.Summary, r.Why, slices.Clone(r.Advice), r.Avoid
	c.Prevent, c.Outlook = slices.Clone(r.Prevent), r.Outlook
	c.Confidence, c.Evidence = cmp.Or(r.Confidence, finding.Likely), CiteMessage(m)
	if r.Rank != General {
		c.Fields = merged(c.Fields, map[string]string{"driver": r.Driver})
		for _, other := range s.sameEntry(m) {
			c.Fields = merged(c.Fields, other.Fields)
		}
	}
	if r.Refine != nil && !r.Refine(s, &c) {
		return Result{}
	}
	// No rule hides a danger or a repair.
	if !r.cause.Harming && !c.Harming && !c.DataAtRisk && len(c.Plan) == 0 && s.outranked(m, r.Rank) {
		return Result{}
	}
	return Found(c)
}

// CiteMessage turns a message into evidence.
func CiteMessage(m *snapshot.Message) []finding.Evidence {
	evidence := Cite(m.Quotes...)
	if len(evidence) > 0 {
		evidence[0].When = m.Last
		if m.Count > 1 {
			evidence[0].Count = m.Count
		}
	}
	return evidence
}
