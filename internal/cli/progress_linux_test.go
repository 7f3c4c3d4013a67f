package cli_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/unmoor/unmoor/internal/cli"
)

// late holds its text back for longer than a short read takes.
type late struct{ io.Reader }

func (l late) Read(p []byte) (int, error) {
	time.Sleep(1100 * time.Millisecond)
	n, _ := l.Reader.Read(p)
	return n, io.EOF
}

func TestProgressIsForTerminals(t *testing.T) {
	t.Setenv("TERM", "xterm")
	explain := func(stderr io.Writer) {
		cli.Run(t.Context(), []string{"explain"}, cli.Streams{In: late{strings.NewReader("All is well.\n")}, Out: io.Discard, Err: stderr})
	}
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	explain(terminal)
	terminal.Close()
	// The read ends in an error once the other side is closed.
	if shown, _ := io.ReadAll(screen); string(shown) != "\rread 0.0 MiB: stdin\x1b[K\r\x1b[K" {
		t.Errorf("the terminal got %q, want a line that is then erased", shown)
	}
	var piped strings.Builder
	if explain(&piped); piped.Len() > 0 {
		t.Errorf("a pipe got %q", piped.String())
	}
}

func TestPasteIsAskedFor(t *testing.T) {
	for _, args := range [][]string{{"lint", "--fix", "-"}, {"explain", "-"}} {
		keyboard, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer keyboard.Close()
		defer terminal.Close()
		// Each Ctrl-D ends one read.
		if _, err := keyboard.WriteString("a: b\n" + strings.Repeat("\x04", 10)); err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		cli.Run(t.Context(), args, cli.Streams{In: terminal, Out: io.Discard, Err: &said})
		if !strings.Contains(said.String(), "press Ctrl-D") {
			t.Errorf("%v said %q to a terminal", args, said.String())
		}
		if piped := unmoor(t, "a: b\n", args...); strings.Contains(piped.stderr, "Ctrl-D") {
			t.Errorf("%v said %q to a pipe", args, piped.stderr)
		}
	}
}
