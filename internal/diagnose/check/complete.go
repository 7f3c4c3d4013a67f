package check

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/wait"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Complete makes a finding of a match: the cause supplies what the match left
// empty, and the placeholders are filled in.
func (s *Pass) Complete(cause *Cause, c Match) finding.Finding {
	if s.View != nil {
		s.name(cause, &c)
		s.tailor(cause, &c)
	}
	f := c.Finding
	f.Cause, f.Harming, f.Node = cause.ID, cause.Harming, safetext.Line(c.About.Node)
	f.NeedsNodes = cause.NeedsNodes
	f.Severity = cmp.Or(f.Severity, cause.Severity, finding.Error)
	f.Outlook = cmp.Or(f.Outlook, cause.Outlook, finding.Act)
	f.Link = cmp.Or(f.Link, cause.Link, s.failedStage(cause, c.Message).link())
	c.Link = f.Link
	f.Summary = c.prose(cmp.Or(f.Summary, cause.Title))
	f.Why = c.sentences(s.Program.Spell(cmp.Or(f.Why, cause.Why)))
	f.Avoid = c.sentences(s.Program.Spell(cmp.Or(f.Avoid, cause.Avoid)))
	f.Obstacle = safetext.Line(s.Program.Spell(f.Obstacle))
	f.Advice = s.advise(&c, f.Advice, cause.Advice)
	if cause.InDriverLog && s.View != nil && !f.DataAtRisk {
		s.pointToDriver(cause, c, &f)
	}
	f.Prevent = s.advise(&c, f.Prevent, cause.Prevent)
	for i := range f.Evidence {
		f.Evidence[i].Text = safetext.Line(f.Evidence[i].Text)
	}
	f.Fix, f.Plan = s.CommandLine(c.FixWith.In(c.value("namespace"))), append(finding.Plan{}, f.Plan...)
	if f.DataAtRisk {
		f.Fix = s.command(&c, RescueCommand)
	}
	if f.First != nil {
		f.First = &s.advise(&c, []finding.Advice{*f.First}, nil)[0]
	}
	for i := range f.Plan {
		f.Plan[i].Command = s.CommandLine(f.Plan[i].ByHand.In(c.value("namespace")))
	}
	return f
}

// waitingOf returns the first wait of a finding's pods that time alone will end.
func (s *Pass) waitingOf(f finding.Finding) finding.Waiting {
	for _, ref := range f.Involved() {
		if pod := s.Pods.Get(ref.Namespace, ref.Name); s.Live && ref.Kind == snapshot.KindPod && pod != nil {
			if waiting := wait.OfPod(s.View, pod); waiting.On == finding.OnCloud || waiting.WithinSeconds > 0 {
				waiting.Text = safetext.Line(waiting.Text)
				return waiting
			}
		}
	}
	return finding.Waiting{}
}

// Describe returns what a cause says of any trouble of its kind. Its summary is the cause's title.
func Describe(cause *Cause, program ...string) finding.Finding {
	s := &Pass{Settings: Settings{Program: program}}
	return s.Complete(cause, Match{})
}

// failedStage prefers the stage of the signature that matched, since one cause may span several.
func (s *Pass) failedStage(cause *Cause, m *snapshot.Message) Stage {
	if m != nil {
		if r := s.catalog.byID[m.Signature]; r != nil && r.cause == cause {
			return s.stageOf(m)
		}
	}
	return cause.Stage
}

func (s Stage) link() finding.Link {
	switch s {
	case Schedule:
		return finding.LinkPVC
	case Attach, Detach:
		return finding.LinkAttachment
	case Mount, Unmount:
		return finding.LinkPodMount
	case Start:
		return finding.LinkContainer
	default:
		return finding.LinkUnknown
	}
}

func (s *Pass) advise(c *Match, own, usual []finding.Advice) []finding.Advice {
	if own == nil {
		own = usual
	}
	var filled []finding.Advice
	for _, advice := range c.withScript(own) {
		if !c.suits(advice) {
			continue
		}
		one := finding.Advice{Text: c.sentences(s.Program.Spell(advice.Text)), Manifest: c.fill(advice.Manifest, "a ")}
		for _, command := range advice.Commands {
			one.Commands = append(one.Commands, s.command(c, command))
		}
		if advice.Run.Tool != finding.NoTool {
			one.Commands = append(one.Commands, s.CommandLine(advice.Run.In(c.value("namespace"))))
		}
		filled = append(filled, one)
	}
	return filled
}

var placeholder = regexp.MustCompile(`\{[a-z][A-Za-z]*\}`)

// inProse takes in the noun of "PVC {pvc}", which needs an article if the name is not known.
var inProse = regexp.MustCompile(`(?:PVC )?\{pvc\}|` + placeholder.String())

func (c *Match) value(name string) string {
	return cmp.Or(c.Fields[name], map[string]string{
		"pod":       c.About.Pod.Name,
		"namespace": cmp.Or(c.About.Pod.Namespace, c.About.Object.Namespace),
		"uid":       c.About.PodUID,
		"volume":    c.About.Volume,
		"node":      c.About.Node,
	}[name])
}

// prose fills a summary: "{volume}" reads "volume data", or else "a volume".
func (c *Match) prose(text string) string { return safetext.Line(c.fill(text, "a ")) }

var sentenceOpener = regexp.MustCompile(`(?:^|[.?] )(\{(?:pod|volume|node)\}|PVC \{pvc\})`)

// sentences fills what follows a summary, where an unnamed volume is "the volume".
func (c *Match) sentences(text string) string {
	var b strings.Builder
	done := 0
	for _, at := range sentenceOpener.FindAllStringSubmatchIndex(text, -1) {
		opener := c.fill(text[at[2]:at[3]], "the ")
		b.WriteString(c.fill(text[done:at[2]], "the ") + strings.ToUpper(opener[:1]) + opener[1:])
		done = at[3]
	}
	return safetext.Line(b.String() + c.fill(text[done:], "the "))
}

// fill replaces placeholders. The article goes before a pod or volume whose name is not known.
func (c *Match) fill(text, article string) string {
	return inProse.ReplaceAllStringFunc(text, func(match string) string {
		noun, name, _ := strings.Cut(strings.TrimSuffix(match, "}"), "{")
		value := safetext.Line(c.value(name))
		switch {
		case value == "" && name == "node" && article == "a ":
			return "its node"
		case value == "" && (name == "pod" || name == "volume" || name == "node"):
			return article + name
		case value == "" && name == "pvc":
			return article + "PVC"
		case name == "pvc":
			return noun + safetext.Line(snapshot.Ref{Namespace: c.value("namespace"), Name: value}.String())
		case value == "":
			return strings.ToUpper(name)
		case name == "pod":
			return "pod " + safetext.Line(c.About.Pod.String())
		case name == "volume" || name == "node":
			return name + " " + value
		default:
			return value
		}
	})
}
