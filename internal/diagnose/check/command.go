package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/text/invocation"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// CommandLine returns a command as this user can paste it, or "" for the zero command.
func (s Settings) CommandLine(c finding.Command) string {
	var line string
	switch c.Tool {
	case finding.NoTool:
	case finding.KubectlTool:
		line = safetext.Command(slices.Concat([]string{"kubectl"}, s.Connection, c.Args)...)
	case finding.UnmoorTool:
		line = s.Program.Command(slices.Concat(c.Args, s.Connection)...)
	case finding.UnmoorOnNodeTool:
		line = invocation.OnNode(c.Args...)
	case finding.WriteOnNodeTool:
		line = safetext.Command("echo", c.Args[0]) + " | " + safetext.Command("sudo", "tee", c.Args[1])
	}
	if c.Then != nil {
		line += " && " + s.CommandLine(*c.Then)
	}
	return line
}

// command fills a command line. Values are quoted, and one that is not known
// stands in capitals for the user to replace.
func (s *Pass) command(c *Match, template string) string {
	template = c.withoutQuotedValues(template)
	if rest, ok := strings.CutPrefix(template, "kubectl "); ok {
		// A kubectl that looks up an argument, or is given one, has to reach the same cluster.
		kubectl, done := s.CommandLine(finding.Kubectl())+" ", 0
		var parts []string
		for _, at := range innerKubectl.FindAllStringSubmatchIndex(rest, -1) {
			parts = append(parts, c.words(rest[done:at[3]]))
			done = at[1]
		}
		return kubectl + strings.Join(append(parts, c.words(rest[done:])), kubectl)
	}
	own, shell := cutAtShell(s.Program.Spell(template))
	line := c.words(own)
	if len(s.Connection) > 0 && reachesCluster.MatchString(template) {
		line += " " + safetext.Command(s.Connection...)
	}
	return line + c.words(shell)
}

var innerKubectl = regexp.MustCompile(`(\$\(|\| xargs (?:-\S+ )*)kubectl `)

// reachesCluster matches the commands that take kubectl's connection flags.
// What runs under sudo works on a node, and needs no cluster.
var reachesCluster = regexp.MustCompile(`^unmoor (?:doctor|fix|rescue|bundle)\b`)

// cutAtShell parts a command's arguments from the pipe or redirection after them.
func cutAtShell(template string) (own, shell string) {
	if i := strings.IndexAny(template, "|>"); i > 0 {
		own = strings.TrimRight(template[:i], " ")
		return own, template[len(own):]
	}
	return template, ""
}

func (c *Match) words(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.Trim(match, "{}")
		value := c.value(name)
		// No quoting keeps a program from taking a leading dash for an option.
		if value == "" || value[0] == '-' {
			return strings.ToUpper(name)
		}
		return safetext.Quote(value)
	})
}

var quotedPart = regexp.MustCompile(`\\.|'[^']*'?|"(?:\\.|[^"])*"?`)

// withoutQuotedValues takes out the placeholders that stand within quotes and whose values need quoting.
// There the quoting would not hold, and a log's text would run as a command.
func (c *Match) withoutQuotedValues(template string) string {
	return quotedPart.ReplaceAllStringFunc(template, func(part string) string {
		return placeholder.ReplaceAllStringFunc(part, func(match string) string {
			name := strings.Trim(match, "{}")
			if value := c.value(name); value != "" && safetext.Quote(value) != value {
				return strings.ToUpper(name)
			}
			return match
		})
	})
}
