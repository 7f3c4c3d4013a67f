package multipath

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPathThatReturnsForAMomentCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		waits := func(name string) bool {
			return name == "cut off" || time.Since(began).Round(time.Second) != 5*time.Second
		}
		got := AwaitPaths([]string{"flapping", "cut off"}, waits, began.Add(PathlessFor))
		if took := time.Since(began); !slices.Equal(got, []string{"cut off"}) || took < PathlessFor {
			t.Errorf("got %q after %v", got, took)
		}

		began = time.Now()
		got = AwaitPaths([]string{"flapping"}, waits, began.Add(PathlessFor))
		if took := time.Since(began); len(got) > 0 || took > 6*time.Second {
			t.Errorf("got %q after %v", got, took)
		}
	})
}
