package mount

import (
	"testing"

	"github.com/unmoor/unmoor/internal/sys/procfs"
)

func TestOnlyAnAnswerCountsAsProgress(t *testing.T) {
	thread := func(state, sleeps, pending string) procfs.Status {
		return procfs.Status("\nState:" + state + "\nSigPnd:" + pending + "\nvoluntary_ctxt_switches:" + sleeps)
	}
	waiting := caller{before: thread("S", "5", "0")}
	for name, c := range map[string]struct {
		now  procfs.Status
		want bool
	}{
		"nothing happened":                  {waiting.before, false},
		"it asks again":                     {thread("S", "6", "0"), true},
		"it has ended":                      {"", true},
		"it was killed":                     {thread("D", "7", "100"), false},
		"a signal that another thread took": {thread("D", "6", "0"), false},
	} {
		if got := waiting.wasAnswered(c.now); got != c.want {
			t.Errorf("%s: answered is %v, want %v", name, got, c.want)
		}
	}
}
