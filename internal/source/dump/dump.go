// Package dump reads what the user has at hand: files, directories, archives and
// standard input, holding text, objects or a mixture.
package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/bundle"
	"github.com/unmoor/unmoor/internal/source/kubeyaml"
	"github.com/unmoor/unmoor/internal/source/message"
	"github.com/unmoor/unmoor/internal/source/object"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Result is one picture made of every input.
type Result struct {
	Snapshot *snapshot.Snapshot
	// Damage is set if so much could not be read that the absence of findings
	// proves nothing. Findings from the rest still stand.
	Damage error
	// Bundle is the manifest of the last of unmoor's own bundles among the inputs.
	Bundle *bundle.Manifest
}

// Reader reads inputs.
type Reader struct {
	Stdin   io.Reader
	Matcher message.Matcher
	// Progress, if set, is told how many bytes have been read, and from which file.
	Progress func(bytes int64, name string)
	// Selector, if set, fills [snapshot.Input.Selected].
	Selector labels.Selector
}

type loader struct {
	Result
	Reader
	messages *message.Collector
	objects  *object.Decoder
	yaml     kubeyaml.Converter

	// bytes and files count what has been read of all inputs.
	bytes int64
	files int
	// current is the name of the innermost file that is open.
	current string
	// inString is true while a string of a record is read, whose own strings are not looked into.
	inString bool
	// budget and contents are those of the input in hand.
	budget   *budget
	contents *contents
}

// Read is [Reader.Read] without progress.
func Read(ctx context.Context, paths []string, stdin io.Reader, matcher message.Matcher) (Result, error) {
	return Reader{Stdin: stdin, Matcher: matcher}.Read(ctx, paths)
}

// Read reads every path. A file that was named must be readable. Within a
// directory or archive, one that is not goes under Unseen and the rest is still read.
func (r Reader) Read(ctx context.Context, paths []string) (Result, error) {
	into := snapshot.New()
	messages := message.NewCollector(into, r.Matcher)
	l := &loader{Result: Result{Snapshot: into}, Reader: r, messages: messages, objects: object.NewDecoder(into, messages)}
	l.objects.Select(r.Selector)
	for _, path := range paths {
		if err := l.input(ctx, path); err != nil {
			return Result{}, err
		}
	}
	into.Input.Files = l.files
	if l.Bundle != nil {
		l.restoreBundle()
	}
	if !into.Live && into.Pods.Len() == 0 && into.Deployments.Len()+into.PVCs.Len() > 0 {
		into.AddUnseen("pods: add the output of kubectl get pods -o yaml")
	}
	return l.Result, nil
}

func (l *loader) input(ctx context.Context, path string) error {
	l.budget, l.contents = &budget{}, nil
	defer func() { l.bytes += max(l.budget.stored, l.budget.expanded) }()
	var err error
	if path == Stdin {
		path = "stdin"
		err = l.source(ctx, place{name: path}, l.Stdin)
	} else if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		err = l.directory(ctx, path)
	} else {
		err = l.file(ctx, place{name: path}, path)
	}
	switch {
	case l.budget.exceeded != nil:
		return fmt.Errorf("%s is refused: %w", path, l.budget.exceeded)
	case l.contents == nil || stopsAll(ctx, err):
		return err
	default:
		return l.closeContents(path, err)
	}
}

func (l *loader) file(ctx context.Context, at place, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return cannotRead(at.name, err)
	}
	defer file.Close()
	return l.source(ctx, at, file)
}

// readManifest takes in the manifest of one of unmoor's own bundles.
func (l *loader) readManifest(name string, r io.Reader) error {
	manifest, err := bundle.ReadManifest(r)
	if err != nil {
		return cannotRead(name, err)
	}
	l.Bundle = manifest
	l.Snapshot.AdvanceClock(manifest.Now)
	for _, what := range manifest.Unseen {
		l.Snapshot.AddUnseen(what)
	}
	return nil
}

// restoreBundle lets a bundle say what does not exist only if it is whole and
// alone. Beside other inputs it is one more dump.
func (l *loader) restoreBundle() {
	const bundleFiles = 2
	switch count := l.objects.Count(); {
	case count < l.Bundle.Objects:
		err := fmt.Errorf("the bundle is incomplete: %d of its %d objects could be read", count, l.Bundle.Objects)
		l.Snapshot.AddUnseen(err.Error())
		l.damaged(err)
	case count == l.Bundle.Objects && l.files == bundleFiles && l.Damage == nil:
		l.Bundle.Restore(l.Snapshot)
	}
}

func (l *loader) damaged(err error) {
	if l.Damage == nil {
		l.Damage = err
	}
}

// stopsAll reports whether an error from one file ends the whole read.
func stopsAll(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, bundle.ErrLaterFormat))
}

func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
