// Package autofix edits manifests so that a workload's old pods stop before its new ones start.
// It splices the original text, and proves of the result that only those strategies differ.
package autofix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// Lint diagnoses a set of files.
type Lint func([]*manifest.File) (check.Diagnosis, error)

// An Outcome is what became of one deadlock.
type Outcome struct {
	*finding.SuggestedFix
	Strategy Strategy
	// Refusal says why it was left as it is, or is nil.
	Refusal error
}

// Result is a set of files after fixing.
type Result struct {
	// Files are in the order given. One that needs no edit is the same pointer.
	Files    []*manifest.File
	Outcomes []Outcome
	// Before and After are the diagnoses of the given files and of these.
	Before, After check.Diagnosis
}

// Files fixes every deadlock that it can, in memory.
func Files(files []*manifest.File, lint Lint, strategy Strategy) (Result, error) {
	before, err := lint(files)
	if err != nil {
		return Result{}, err
	}
	r := Result{Files: slices.Clone(files), Before: before, After: before}
	// An object that gets its own copy of a strategy may free the anchor for the next round.
	for {
		var fixed, refused []Outcome
		var others layers
		wanted, hindered := fixesOf(r.After, inPlace)
		if len(wanted) > 0 {
			others = layersOf(r.Files)
		}
		for i, f := range r.Files {
			var outcomes []Outcome
			if r.Files[i], outcomes, err = file(f, wanted[f.Name], others, strategy); err != nil {
				return Result{}, err
			}
			for _, o := range outcomes {
				if o.Refusal == nil {
					fixed = append(fixed, o)
				} else {
					refused = append(refused, o)
				}
			}
		}
		if fixed == nil {
			r.Outcomes = slices.Concat(r.Outcomes, refused, hindered)
			return r, nil
		}
		if r.After, err = lint(r.Files); err != nil {
			return Result{}, err
		}
		if left, _ := fixesOf(r.After, inPlace); count(left) > count(wanted)-len(fixed) {
			return Result{}, errors.New("the fixed manifests would still deadlock, so nothing was changed")
		}
		r.Outcomes = append(r.Outcomes, fixed...)
	}
}

// fixes are those of one file, by where their objects begin.
type fixes map[string]*finding.SuggestedFix

func inPlace(fix *finding.SuggestedFix) bool { return fix.Obstacle == "" }

// fixesOf returns the possible fixes by file, and a refusal for each of the others.
func fixesOf(d check.Diagnosis, possible func(*finding.SuggestedFix) bool) (map[string]fixes, []Outcome) {
	byFile := map[string]fixes{}
	var hindered []Outcome
	for _, f := range d.Findings {
		for _, m := range f.SuggestedFixes() {
			if !possible(m) {
				hindered = append(hindered, Outcome{SuggestedFix: m, Refusal: errors.New(m.Obstacle)})
				continue
			}
			if byFile[m.At.File] == nil {
				byFile[m.At.File] = fixes{}
			}
			byFile[m.At.File][m.At.String()] = m
		}
	}
	return byFile, hindered
}

func count(byFile map[string]fixes) (total int) {
	for _, inFile := range byFile {
		total += len(inFile)
	}
	return total
}

// A job is the fixing of one object.
type job struct {
	*Outcome
	// object is its number in the file.
	object  int
	changes []change
	edits   []edit
}

// plan calls visit with a job for each object that is to be fixed.
func plan(f *manifest.File, wanted fixes, others layers, strategy Strategy, visit func(manifest.Object, job)) error {
	if len(wanted) == 0 {
		return nil
	}
	number, patch := -1, listedAsPatch(f)
	return f.Objects(func(o manifest.Object) error {
		if number++; wanted[o.At.String()] != nil {
			j := job{Outcome: &Outcome{SuggestedFix: wanted[o.At.String()], Strategy: strategy.of(o.Kind)}, object: number}
			j.changes, j.Refusal = strategy.changes(o, j.SuggestedFix)
			j.Refusal = cmp.Or(patch, others.objection(o, j.Strategy), j.Refusal)
			visit(o, j)
		}
		return nil
	})
}

var errSealed = errors.New("SOPS has encrypted its file, which would no longer decrypt; make the change with sops edit")

func file(f *manifest.File, wanted fixes, others layers, strategy Strategy) (*manifest.File, []Outcome, error) {
	if len(wanted) == 0 {
		return f, nil, nil
	}
	sealed, err := f.Sealed()
	if err != nil {
		return nil, nil, err
	}
	var (
		jobs     []job
		document *yaml.Node
		s        = splicer{text: newText(f.Text)}
	)
	if err := plan(f, wanted, others, strategy, func(o manifest.Object, j job) {
		// A stream is many files, and SOPS marks each document of those that it has encrypted.
		if own, _ := manifest.Find(o.Document, "sops", "mac"); sealed && (!f.Piped || own != nil) {
			j.Refusal = errSealed
		}
		if o.Document != document {
			document, s.shared = o.Document, sharedNodes(o.Document)
		}
		s.edits = nil
		j.Refusal = cmp.Or(j.Refusal, s.mapping(nil, o.Node, j.changes))
		j.edits = s.edits
		jobs = append(jobs, j)
	}); err != nil {
		return nil, nil, err
	}
	after := proven(f, slices.DeleteFunc(slices.Clone(jobs), job.refused))
	outcomes := make([]Outcome, len(jobs))
	for i, j := range jobs {
		outcomes[i] = *j.Outcome
	}
	return after, outcomes, nil
}

func (j job) refused() bool { return j.Refusal != nil }

// proven returns f with the jobs done. It halves them to find any that fail the proof, and refuses those.
func proven(f *manifest.File, jobs []job) *manifest.File {
	if len(jobs) == 0 {
		return f
	}
	after, err := prove(f, jobs)
	if err == nil {
		return after
	}
	if half := len(jobs) / 2; half > 0 {
		proven(f, jobs[:half])
		proven(f, jobs[half:])
		if slices.ContainsFunc(jobs, job.refused) {
			return proven(f, slices.DeleteFunc(slices.Clone(jobs), job.refused))
		}
	}
	for _, j := range jobs {
		j.Refusal = fmt.Errorf("it is laid out in a way that cannot be edited safely: %w", err)
	}
	return f
}
