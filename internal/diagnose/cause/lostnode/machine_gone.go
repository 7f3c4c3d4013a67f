package lostnode

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/unmoor/unmoor/internal/diagnose/cause/wording"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// noSuchInstances matches the answers of drivers that ask about many machines at once,
// and give every caller the one error.
var noSuchInstances = sync.OnceValue(func() *regexp.Regexp {
	batched := driver.Wordings(func(e driver.Errors) []string { return e.Batched })
	return regexp.MustCompile("(?i)" + wording.AnyOf(batched...))
})

// missingInstances returns the IDs that the error says do not exist, and whether it is such an error at all.
func missingInstances(answer string) (ids []string, found bool) {
	for _, match := range noSuchInstances().FindAllStringSubmatch(answer, -1) {
		listed := strings.Join(match[1:], " ")
		ids, found = append(ids, strings.FieldsFunc(listed, func(r rune) bool { return r == ',' || r == ' ' })...), true
	}
	return ids, found
}

// BlamesOtherMachines reports whether the detach fails because machines other than the VolumeAttachment's do not exist.
func BlamesOtherMachines(a *snapshot.VolumeAttachment) bool {
	ids, _ := missingInstances(a.DetachError.Message)
	return a.NodeID != "" && len(ids) > 0 && !slices.Contains(ids, a.NodeID)
}

// saysMachineGone reports whether the driver itself answers that this very machine does not exist. A Secret,
// a Node, a disk or another machine that is not found says nothing of where the disk is attached.
func saysMachineGone(a *snapshot.VolumeAttachment) bool {
	_, answer, fromDriver := strings.Cut(a.DetachError.Message, "rpc error:")
	if !fromDriver || a.NodeID == "" {
		return false
	}
	if ids, found := missingInstances(answer); found {
		return slices.Contains(ids, a.NodeID)
	}
	id, kinds := path.Base(a.NodeID), `instances?|server|vm|virtual ?machines?|droplet`
	// Under the Node's own name, it may be only that object which is missing.
	if !strings.EqualFold(id, a.Node) {
		kinds += `|node`
	}
	const (
		quote = `\\?["']?`
		// A machine that follows "on" or "from" is only the place of what is missing.
		opening = `(?:[:=] |^ ?)(?:the )?(?:resource )?` + quote
		missing = `(?: under resource group \S+)? (?:(?:was |is )?not found|(?:could not be|wasn't) found|does(?: not|n't) exist|no longer exists)`
		seeking = `(?:no such|(?:could not|couldn't|cannot|can't) find(?: the)?) `
	)
	machine := `(?:` + kinds + `)(?: id)?[ /]` + quote + `(?:` + regexp.QuoteMeta(a.NodeID) + `|` + regexp.QuoteMeta(id) + `)` + quote
	resource := `(?:[\w.-]*/)*` + machine
	// An ID that has a path must match whole: a machine in another zone or project can have the same name.
	if id != a.NodeID {
		resource = `(?:` + machine + `|` + regexp.QuoteMeta(a.NodeID) + quote + `)`
	}
	// The ID is the cluster's text, and need not be valid UTF-8.
	gone, err := regexp.Compile(`(?i)` + opening + resource + missing + `|` + seeking + machine + `\.?$`)
	return err == nil && gone.MatchString(answer)
}
