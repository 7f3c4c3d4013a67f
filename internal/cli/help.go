package cli

import (
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth = 100
	// foldedFlag is the annotation of a flag that kubectl's users know, and seldom need.
	foldedFlag = "folded"
)

var addHelpFunctions = sync.OnceFunc(func() { cobra.AddTemplateFunc("flagHelp", flagHelp) })

// shortenHelp keeps a command's own flags from drowning among kubectl's.
func shortenHelp(root *cobra.Command) {
	addHelpFunctions()
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "Flags.FlagUsages", "Flags | flagHelp"))
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func foldConnectionFlags(connection *pflag.FlagSet) {
	connection.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"namespace", "context", "kubeconfig"}, flag.Name) {
			flag.Annotations = map[string][]string{foldedFlag: nil}
		}
	})
}

func flagHelp(all *pflag.FlagSet) string {
	shown, rest := pflag.NewFlagSet("", pflag.ContinueOnError), ""
	all.VisitAll(func(flag *pflag.Flag) {
		if _, folded := flag.Annotations[foldedFlag]; folded {
			rest = "\nkubectl's other connection flags, such as --as and --server, work too.\n"
			return
		}
		if flag.Value.Type() == "bool" {
			plain := *flag
			plain.Value, flag = bareSwitch{flag.Value}, &plain
		}
		shown.AddFlag(flag)
	})
	return shown.FlagUsagesWrapped(helpWidth) + rest
}

// bareSwitch hides the method for which pflag writes [=true|false] after every switch.
type bareSwitch struct{ pflag.Value }
