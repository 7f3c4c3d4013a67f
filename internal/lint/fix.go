package lint

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/unmoor/unmoor/internal/lint/autofix"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// Autofix says what to do about the findings that an edit would end. Kustomize wins over Diff, and Diff over InPlace.
type Autofix struct {
	InPlace, Diff, Kustomize bool
	Strategy                 autofix.Strategy
}

func (l *Linter) autofix(files []*manifest.File, lint autofix.Lint) (Result, error) {
	switch {
	case l.Autofix.Kustomize:
		return l.printPatches(files, lint)
	case l.Autofix.Diff:
		return l.printDiffs(files, lint)
	case l.Autofix.InPlace:
		return l.fixInPlace(files, lint)
	default:
		diagnosis, err := lint(files)
		return Result{Diagnosis: diagnosis}, err
	}
}

// fixInPlace rewrites each file. Standard input goes to Stdout, whether or not it was changed.
func (l *Linter) fixInPlace(files []*manifest.File, lint autofix.Lint) (Result, error) {
	fixed, err := autofix.Files(files, lint, l.Autofix.Strategy)
	if err != nil {
		return Result{}, err
	}
	result := Result{Diagnosis: fixed.After}
	var failures []error
	for i, before := range files {
		var err error
		switch after := fixed.Files[i]; {
		case before.Piped:
			result.UsedStdout = true
			_, err = l.Stdout.Write(after.Raw)
		case after != before:
			err = autofix.Write(before.Name, before.Raw, after.Raw)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s was not fixed: %w", before.Name, err))
			fixed.Outcomes = slices.DeleteFunc(fixed.Outcomes, func(o autofix.Outcome) bool {
				return o.At.File == before.Name
			})
		}
	}
	l.noteOutcomes("fixed", fixed.Outcomes)
	return result, errors.Join(failures...)
}

func (l *Linter) printPatches(files []*manifest.File, lint autofix.Lint) (Result, error) {
	diagnosis, err := lint(files)
	if err != nil {
		return Result{}, err
	}
	patches, outcomes, err := autofix.Kustomize(slices.Concat(files, l.others), diagnosis, l.Autofix.Strategy)
	if err != nil {
		return Result{}, err
	}
	_, err = io.WriteString(l.Stdout, patches)
	l.noteOutcomes("wrote a patch for", outcomes)
	return Result{Diagnosis: diagnosis, UsedStdout: true}, err
}

func (l *Linter) printDiffs(files []*manifest.File, lint autofix.Lint) (Result, error) {
	fixed, err := autofix.Files(files, lint, l.Autofix.Strategy)
	if err != nil {
		return Result{}, err
	}
	for i, before := range files {
		if fixed.Files[i] == before {
			continue
		}
		diff, applies := autofix.Diff(before, fixed.Files[i])
		if _, err := io.WriteString(l.Stdout, diff); err != nil {
			return Result{}, err
		}
		if !applies {
			l.notef("%s is UTF-16, so its diff is only for reading; --fix can edit it", before.Name)
		}
	}
	l.noteOutcomes("would fix", fixed.Outcomes)
	return Result{Diagnosis: fixed.Before, UsedStdout: true}, nil
}
