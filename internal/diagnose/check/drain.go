package check

import (
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// causes returns those to run. A question about a drain is not answered with troubles that have no bearing on it.
func (s *Pass) causes() []*Cause {
	if s.Drain == nil {
		return s.catalog.causes
	}
	return slices.DeleteFunc(slices.Clone(s.catalog.causes), func(c *Cause) bool {
		return s.drainCheck(c) == nil && (!c.StopsDrain || s.Drain.Phase != snapshot.BeforeDrain)
	})
}

// drainCheck returns the cause's check for the snapshot's drain, or nil.
func (s *Pass) drainCheck(c *Cause) func(*Pass, *snapshot.Drain) Result {
	switch {
	case s.Drain == nil:
		return nil
	case s.Drain.Phase == snapshot.BeforeDrain:
		return c.BeforeDrain
	default:
		return c.AfterDrain
	}
}
