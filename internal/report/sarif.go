package report

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	// fingerprintName gets a new version if what goes into a fingerprint changes.
	fingerprintName = "unmoorObject/v1"
)

// The part of SARIF 2.1.0 that lint writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		ColumnKind  string            `json:"columnKind"`
		Results     []sarifResult     `json:"results"`
		Properties  struct {
			Checked snapshot.Checked `json:"checked"`
		} `json:"properties"`
	}
	sarifDriver struct {
		Name  string      `json:"name"`
		Rules []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		Default          struct {
			Level finding.Severity `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text     string `json:"text"`
		Markdown string `json:"markdown,omitempty"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   finding.Severity `json:"level"`
		Message sarifText        `json:"message"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        finding.Severity  `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Related      []sarifLocation   `json:"relatedLocations,omitempty"`
		Fingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		// ID tells related locations apart, since no two may be equal.
		ID       int            `json:"id,omitzero"`
		Physical sarifPhysical  `json:"physicalLocation,omitzero"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
		Message  sarifText      `json:"message,omitzero"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine   int `json:"startLine"`
			StartColumn int `json:"startColumn"`
		} `json:"region"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
)

// sarifMessage keeps a name from being read as a link or a placeholder.
var sarifMessage = strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func (l Lint) sarif() sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: true}}}
	run.Tool.Driver.Name, run.Properties.Checked = "unmoor", l.Checked
	for _, cause := range l.Rules.Causes {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRuleOf(cause))
	}
	dir, alike := workingDir(), map[string]int{}
	for _, f := range l.Findings {
		at := sarifLocationOf(dir, f.Subject, f.Location)
		var related []sarifLocation
		for i, place := range f.Reaches {
			one := sarifLocationOf(dir, place.Object, place.Location)
			one.ID, one.Message.Text = i+1, sarifMessage.Replace(safetext.Line(reached(place)))
			related = append(related, one)
		}
		// No line number goes in, so an edit elsewhere in the file does not make the finding a new one.
		identity := fmt.Sprintf("%q", []string{f.Cause, at.Physical.Artifact.URI, string(f.Subject.Kind), f.Subject.Namespace, f.Subject.Name})
		alike[identity]++
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Cause, RuleIndex: slices.IndexFunc(l.Rules.Causes, func(c causeEntry) bool { return c.ID == f.Cause }),
			Level: f.Severity, Message: sarifText{Text: sarifMessage.Replace(safeLines(account(f)))}, Locations: []sarifLocation{at},
			Related:      related,
			Fingerprints: map[string]string{fingerprintName: fmt.Sprintf("%.16x:%d", sha256.Sum256([]byte(identity)), alike[identity])},
		})
	}
	for _, what := range l.Unseen {
		notification := sarifNotification{finding.Warning, sarifText{Text: sarifMessage.Replace("Not seen: " + what)}}
		run.Invocations[0].Notifications = append(run.Invocations[0].Notifications, notification)
	}
	return sarifLog{sarifSchema, "2.1.0", []sarifRun{run}}
}

// sarifLocationOf names an object that is in no file.
func sarifLocationOf(dir string, object snapshot.Ref, in *snapshot.Location) (at sarifLocation) {
	if in == nil {
		at.Logical = []sarifLogical{{Name: path.Join(object.Namespace, object.Arg()), Kind: "resource"}}
		return at
	}
	at.Physical.Artifact.URI = fileURI(slashPath(dir, in.File))
	at.Physical.Region.StartLine, at.Physical.Region.StartColumn = in.Line, in.Column
	return at
}

func sarifRuleOf(cause causeEntry) sarifRule {
	// A manifest has not shipped yet, so the lasting change is the one to make.
	advice := cause.Prevent
	if len(advice) == 0 {
		advice = cause.Advice
	}
	paragraphs := []string{cause.Why}
	for _, one := range advice {
		paragraphs = append(paragraphs, strings.TrimSpace(one.Text+"\n"+strings.Join(one.Commands, "\n")+"\n"+one.Manifest))
	}
	var markdown strings.Builder
	fmt.Fprintln(&markdown, markdownEscaper.Replace(cause.Why))
	markdownAdvice(&markdown, "What to do", advice)
	fmt.Fprintf(&markdown, "\n**Avoid:** %s\n", markdownEscaper.Replace(cause.Avoid))

	rule := sarifRule{
		ID: cause.ID, ShortDescription: sarifText{Text: capital(cause.Title)}, FullDescription: sarifText{Text: cause.Why},
		Help: sarifText{strings.Join(append(paragraphs, "Avoid: "+cause.Avoid), "\n\n"), markdown.String()},
	}
	rule.Default.Level = cause.Severity
	return rule
}

// fileURI is relative if the path is.
func fileURI(path string) string {
	if filepath.IsAbs(path) {
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()
	}
	return (&url.URL{Path: path}).String()
}
