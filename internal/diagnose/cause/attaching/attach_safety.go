package attaching

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/diagnose/cause/holding"
	"github.com/unmoor/unmoor/internal/diagnose/cause/planning"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

// takesDisk says why an attach of the volume may take its disk from another machine, or nothing if it cannot.
func takesDisk(pv *snapshot.PV) string {
	switch {
	case pv.ForceAttach:
		return fmt.Sprintf("PV %s has force-attach, so an attach takes its disk from whichever machine has it.", pv.Name)
	case !driver.Of(pv).Habits.LeavesHeldDisks:
		return fmt.Sprintf("To attach a disk, driver %s may first detach it from whichever machine has it.", pv.Driver)
	}
	return ""
}

var askTheProvider = finding.Advice{
	Text: "Ask the provider which machine has the disk, and see on that one what uses it:", Commands: []string{holding.ListDisks},
}

const nobodyUsesIt = "going by --released, which says that no machine uses it"

// mayAttach reports whether the driver may be asked to attach a disk that no node was seen to have. If not, the match says why.
// A look at the nodes cannot clear a driver that takes disks, since the machine that has the disk need not be a node.
func mayAttach(s *check.Pass, pv *snapshot.PV, node string, c *check.Match) bool {
	why := takesDisk(pv)
	if why != "" && !slices.Contains(s.Released, node) {
		c.Obstacle = why + " That may be a machine outside the cluster, such as a rescue VM. " +
			"Ask the provider, and if no machine uses the disk, give --released."
		c.Advice, c.FixWith = []finding.Advice{askTheProvider}, fixWithReleased(s, pv, node)
		return false
	}
	return sawOtherNodes(s, pv, node, c)
}

// sawOtherNodes reports whether each node that should have been looked at was, or was given with --released. If not, the match says why.
func sawOtherNodes(s *check.Pass, pv *snapshot.PV, node string, c *check.Match) bool {
	unseen := slices.DeleteFunc(slices.Clone(s.Uninspected), func(name string) bool {
		return name == node || slices.Contains(s.Released, name) || slices.Contains(s.Fenced, name)
	})
	switch {
	case s.NodesUnlisted:
		c.Obstacle = "The Nodes could not be listed, and another node may be writing to the disk."
	case len(unseen) > 0:
		c.Obstacle = fmt.Sprintf("Node %s could not be looked at, and may be writing to the disk.", unseen[0])
		if len(unseen) > 1 {
			c.Obstacle += fmt.Sprintf(" The same goes for %d more.", len(unseen)-1)
		}
		c.Obstacle += " Ask the provider, and if nothing there uses the disk, give --released."
		c.FixWith = fixWithReleased(s, pv, unseen...)
	default:
		return true
	}
	c.Advice = []finding.Advice{askTheProvider}
	return false
}

// fixWithReleased returns the command that adds the nodes to those already given with --released.
func fixWithReleased(s *check.Pass, pv *snapshot.PV, nodes ...string) finding.Command {
	return planning.FixOf(pv.Ref, slices.Concat(releasedFlag(s, nodes...), s.Helper)...)
}

func releasedFlag(s *check.Pass, more ...string) []string {
	nodes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Released, more))))
	if len(nodes) == 0 {
		return nil
	}
	return []string{"--released", strings.Join(nodes, ",")}
}

// markOverridden marks a step that [mayAttach] has let through, if that took --released.
func markOverridden(step finding.Step, pv *snapshot.PV) finding.Step {
	if takesDisk(pv) != "" {
		step.Overridden, step.TakesDisk = true, true
		step.Summary += " The driver may take the disk from another machine, " + nobodyUsesIt + "."
	}
	return step
}
