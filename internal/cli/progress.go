package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/unmoor/unmoor/internal/source/dump"
	"github.com/unmoor/unmoor/internal/sys/interrupt"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

const (
	// longRead is how long a read goes on before it shows that it does.
	longRead    = time.Second
	redrawEvery = 100 * time.Millisecond
)

// statusLine is one line of a terminal that says how far a read has come. It is
// drawn only as data arrives, so it keeps out of the way of a login prompt.
type statusLine struct {
	// terminal is nil if standard error is not one.
	terminal *os.File
	// amount words a count.
	amount func(int64) string

	mu    sync.Mutex
	due   time.Time
	drawn bool
}

func (a *app) statusLine(amount func(int64) string) *statusLine {
	s := &statusLine{amount: amount, due: time.Now().Add(longRead)}
	if file, ok := a.Err.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = file
	}
	return s
}

func (s *statusLine) update(count int64, name string) {
	if s.terminal == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.due) {
		return
	}
	s.due, s.drawn = time.Now().Add(redrawEvery), true
	width, _, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	// A line that wrapped could not be erased. The end of a path says the most.
	line, name := "read "+s.amount(count)+": ", safetext.Line(name)
	if over := ansi.StringWidth(line+name) - (width - 1); over > 0 {
		name = ansi.TruncateLeft(name, over+1, "…")
	}
	fmt.Fprint(s.terminal, "\r", ansi.Truncate(line+name, width-1, ""), ansi.EraseLineRight)
}

func (s *statusLine) erase() {
	if s.drawn {
		fmt.Fprint(s.terminal, "\r", ansi.EraseLineRight)
	}
}

// showProgress shows the session's reads until done is called.
func (a *app) showProgress(s *session) (done func()) {
	status := a.statusLine(func(objects int64) string { return fmt.Sprintf("%d objects", objects) })
	s.Options.Progress = status.update
	return status.erase
}

func (a *app) readInputs(ctx context.Context, reader dump.Reader, paths []string) (dump.Result, error) {
	reader.Stdin = a.In
	if slices.Contains(paths, dump.Stdin) {
		a.askForPaste("the text")
	}
	// A person who is pasting needs the line themselves.
	if !a.interactive() || !slices.Contains(paths, dump.Stdin) {
		status := a.statusLine(func(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) })
		defer status.erase()
		reader.Progress = status.update
	}
	// A read from a terminal or pipe may never return, and an interrupt must not wait for it.
	return interrupt.Run(ctx, func() (dump.Result, error) { return reader.Read(ctx, paths) })
}
