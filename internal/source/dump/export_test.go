package dump

import "testing"

// LimitMembers lowers the number of files that an input may hold, until the test ends.
func LimitMembers(t *testing.T, most int) {
	usual := maxMembers
	maxMembers = most
	t.Cleanup(func() { maxMembers = usual })
}
