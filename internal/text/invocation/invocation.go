// Package invocation words commands the way that the user runs unmoor.
//
// Help, advice and errors are all written with "unmoor doctor", and pass through [Program.Spell].
// What is for a node is written with "sudo unmoor", and stays so: a node seldom has kubectl,
// and sudo would not search the user's PATH for a plugin.
package invocation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/text/safetext"
)

// The names that the one binary answers to.
const (
	Name = "unmoor"
	// PluginName is what kubectl runs for "kubectl unmoor".
	PluginName = "kubectl-" + Name
	// CompleterName is what kubectl runs to complete the plugin's arguments.
	CompleterName = "kubectl_complete-" + Name
)

// Program is the words that start unmoor. With none, it is run by its own name.
type Program []string

// Plugin is unmoor behind kubectl.
func Plugin() Program { return Program{"kubectl", Name} }

// IsPlugin reports whether unmoor is run through kubectl.
func (p Program) IsPlugin() bool { return slices.Equal(p, Plugin()) }

// Words returns the words of a command line.
func (p Program) Words(args ...string) []string {
	if len(p) == 0 {
		p = Program{Name}
	}
	return slices.Concat(p, args)
}

// Command returns a command line that is safe to paste.
func (p Program) Command(args ...string) string { return safetext.Command(p.Words(args...)...) }

// OnNode returns a command line to run as root on a node.
func OnNode(args ...string) string { return "sudo " + Program{}.Command(args...) }

// mention matches unmoor before a command that a workstation can run. Its group is the word before, if that settles
// the name.
var mention = regexp.MustCompile("(?:^|[\\s\"'`(])(sudo |kubectl )?unmoor " +
	`(?:explain|doctor|volumes|bundle|fix|rescue|lint|post-render|causes|completion|version|scan --script|device --root)\b`)

// Helm 3 takes the name of an executable.
const helm3 = " --post-renderer-args post-render"

// Spell rewrites the commands in a text. Where unmoor is the subject of a sentence, it stays.
func (p Program) Spell(text string) string {
	if !p.IsPlugin() {
		return text
	}
	text = strings.ReplaceAll(text, " "+Name+helm3, " "+PluginName+helm3)
	return mention.ReplaceAllStringFunc(text, func(match string) string {
		if mention.FindStringSubmatch(match)[1] != "" {
			return match
		}
		return strings.Replace(match, Name, p.Command(), 1)
	})
}
