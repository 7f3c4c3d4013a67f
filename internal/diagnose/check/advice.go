package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/rule"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
	"github.com/unmoor/unmoor/internal/source/message"
)

// AdviceRule rewords the findings that have certain words, drivers or kinds of volume.
type AdviceRule struct {
	rule.Advice
	rank  Rank
	words *compiled
}

// NewAdviceRule takes a rule whose patterns are known to be sound.
func NewAdviceRule(r rule.Advice, rank Rank) *AdviceRule {
	return &AdviceRule{r, rank, &compiled{Signature: Signature{Pattern: cmp.Or(r.When.Text, "^"), With: r.With.Text, Without: r.Without.Text}}}
}

// fits returns the fields that the rule finds in the words, if it is for them and for the driver.
func (r *AdviceRule) fits(words string, profile *driver.Profile) (map[string]string, bool) {
	if len(r.Drivers) > 0 && !slices.ContainsFunc(r.Drivers, profile.Is) ||
		len(r.Kinds) > 0 && !slices.Contains(r.Kinds, string(profile.Kind)) {
		return nil, false
	}
	hit, ok := r.words.match(words + " " + profile.Name)
	return hit.Fields, ok
}

// addsTo reports whether the rule knows more than a match does. One that has advice of its own knows a lot.
func (r *AdviceRule) addsTo(c *Match) bool {
	return c.Advice == nil || r.rank == Site || r.When.Text != "" && c.rank == General
}

// tailor fits a match's texts to its driver and to the words of its error.
func (s *Pass) tailor(cause *Cause, c *Match) {
	words := wordsOf(c.Message, c.Evidence)
	profile := s.profileOf(c, words)
	c.Fields, c.Kind = merged(c.Fields, map[string]string{"driver": profile.Name}), profile.Kind
	if pv := s.PVs.Get("", c.About.Volume); pv != nil {
		c.Fields = merged(c.Fields, merged(map[string]string{"handle": pv.Handle}, profile.NamesIn(pv.Handle)))
	}
	c.Fields = merged(c.Fields, profile.NamesIn(words))

	var chosen *AdviceRule
	var fields map[string]string
	for _, r := range cause.AdviceRules {
		if (chosen == nil || r.rank > chosen.rank) && r.addsTo(c) {
			if found, ok := r.fits(words, profile); ok {
				chosen, fields = r, found
			}
		}
	}
	if chosen == nil || c.DataAtRisk && chosen.rank != Site {
		return
	}
	c.Fields = merged(fields, c.Fields)
	danger := chosen.rank == Site && (cause.Harming || c.Harming || c.DataAtRisk)
	if danger && c.Advice == nil {
		c.Advice = cause.Advice
	}
	// What a check has worked out is never lost, and a plan or a danger keeps the words that explain it.
	c.Advice, c.Prevent = slices.Concat(chosen.Wording.Advice, c.Advice), slices.Concat(chosen.Prevent, c.Prevent)
	if len(c.Plan) == 0 && !danger && chosen.rank >= c.rank {
		c.Summary, c.Why = cmp.Or(chosen.Summary, c.Summary), cmp.Or(chosen.Why, c.Why)
		c.Avoid, c.Outlook = cmp.Or(chosen.Avoid, c.Avoid), cmp.Or(chosen.Outlook, c.Outlook)
	}
}

// merged returns the fields of first, and those of second that first lacks.
func merged(first, second map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, second)
	for name, value := range first {
		all[name] = cmp.Or(value, all[name])
	}
	return all
}

// wordsOf returns the whole of a message, which may be nil, and the evidence, as signatures see text.
func wordsOf(m *snapshot.Message, evidence []finding.Evidence) string {
	var lines []string
	if m != nil && m.Entry != "" {
		lines = append(lines, m.Entry)
	}
	for _, e := range evidence {
		lines = append(lines, message.Normalize(e.Text))
	}
	return strings.Join(lines, " ")
}

// neighbours is how many of a pod's other messages are searched for its driver.
const neighbours = 8

// profileOf returns the profile of the match's driver, as far as anything shows it. Objects are surer than words.
func (s *Pass) profileOf(c *Match, words string) *driver.Profile {
	pv, pvc := s.PVs.Get("", c.Fields["pv"]), s.PVCs.Get(c.Fields["namespace"], c.Fields["pvc"])
	profile := driver.Named(c.Fields["driver"])
	switch {
	case pv != nil && pv.Driver != "" && (profile.Name == "" || profile.Is(pv.Driver)):
		profile = driver.Of(pv)
	case profile.Name != "":
	case pvc != nil && pvc.Provisioner != "":
		profile = driver.Named(pvc.Provisioner)
	default:
		profile = driver.In(words)
		others := s.failures.ofVolume(c.About.Volume)
		for _, m := range others[:min(len(others), neighbours)] {
			if profile.Name == "" && m != c.Message && (isPersistent(m.Volume) || m.SamePod(c.About)) {
				profile = driver.In(wordsOf(m, Cite(m.Quotes...)))
			}
		}
	}
	// One driver may serve disks and shares, and the mount helper in an error shows which this is.
	profile.Kind = cmp.Or(c.Kind, driver.KindIn(words), profile.Kind)
	return profile
}

// suits reports whether a step of advice is for the match's link and kind of volume, or those are not known.
func (c *Match) suits(step finding.Advice) bool {
	if step.OnNode && c.Link.InControlPlane() {
		return false
	}
	return c.Kind == "" || len(step.Kinds) == 0 || slices.Contains(step.Kinds, string(c.Kind))
}

// ScanCommand finds a node's broken mounts.
const ScanCommand = "sudo unmoor scan"

// withScript says, after the advice to scan a node, how to do that where unmoor is not installed.
func (c *Match) withScript(advice []finding.Advice) []finding.Advice {
	at := slices.IndexFunc(advice, func(step finding.Advice) bool {
		return slices.ContainsFunc(step.Commands, func(command string) bool { return strings.HasPrefix(command, ScanCommand) })
	})
	if at < 0 || c.OnHost || !c.suits(advice[at]) {
		return advice
	}
	return slices.Insert(slices.Clone(advice), at+1, finding.Advice{
		Text:     "If unmoor is not on the node, this read-only script collects the evidence. Give node.txt to unmoor explain:",
		Commands: []string{"unmoor scan --script | ssh {node} sudo sh > node.txt"},
	})
}
