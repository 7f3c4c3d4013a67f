package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/sys/interrupt"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// completionDeadline is how long a press of Tab may hold up the shell.
const completionDeadline = 2 * time.Second

// fixedWords is a flag's value that knows all that it accepts.
type fixedWords interface{ words() []string }

// offerCompletions completes what follows from a command's declaration.
func offerCompletions(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && cmd.Runnable() && cmd.Use == cmd.Name() {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	offer := func(flag *pflag.Flag) {
		if value, ok := flag.Value.(fixedWords); ok {
			completeFlags(cmd, completeFrom(func(context.Context) []string { return value.words() }), flag.Name)
		}
	}
	cmd.Flags().VisitAll(offer)
	cmd.PersistentFlags().VisitAll(offer)
}

// completeFlags panics at a mistake in the command's declaration, as pflag does.
func completeFlags(cmd *cobra.Command, complete cobra.CompletionFunc, names ...string) {
	for _, name := range names {
		if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
			panic(err)
		}
	}
}

// completeFrom completes a word, or the last of a list with commas.
func completeFrom(words func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return matching(typed, typed[:strings.LastIndex(typed, ",")+1], words(cmd.Context())), cobra.ShellCompDirectiveNoFileComp
	}
}

// matching puts lead before each word, and keeps those that continue what was typed.
func matching(typed, lead string, words []string) []cobra.Completion {
	var matches []cobra.Completion
	for _, word := range words {
		// Names come from outside, and go to a terminal.
		if strings.HasPrefix(lead+word, typed) && safetext.Line(word) == word {
			matches = append(matches, lead+word)
		}
	}
	return matches
}

// completeConnection completes kubectl's flags, once they are bound.
func (c *clusterFlags) completeConnection(cmd *cobra.Command) {
	completeFlags(cmd, c.completeNames(snapshot.KindNamespace), "namespace")
	if cmd.Flag("helper-namespace") != nil {
		completeFlags(cmd, c.completeNames(snapshot.KindNamespace), "helper-namespace")
	}
	for name, entries := range map[string]func(clientcmdapi.Config) []string{
		"context": func(k clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(k.Contexts)) },
		"cluster": func(k clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(k.Clusters)) },
		"user":    func(k clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(k.AuthInfos)) },
	} {
		// lint has a --cluster of its own.
		if cmd.Flag(name) != c.connection.Lookup(name) {
			continue
		}
		completeFlags(cmd, completeFrom(func(context.Context) []string {
			kubeconfig, err := c.config.ToRawKubeConfigLoader().RawConfig()
			if err != nil {
				return nil
			}
			return entries(kubeconfig)
		}), name)
	}
}

func (c *clusterFlags) completeNames(kind snapshot.Kind) cobra.CompletionFunc {
	return completeFrom(func(ctx context.Context) []string { return c.liveNames(ctx, string(kind)) })
}

// completeTarget completes the arguments of [cluster.Scope.Aim], and offers none twice.
func (c *clusterFlags) completeTarget(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := func(lead, kind string) []cobra.Completion {
		return slices.DeleteFunc(matching(typed, lead, c.liveNames(cmd.Context(), kind)), func(word string) bool {
			return slices.Contains(args, word)
		})
	}
	implied, _ := cluster.SplitType(c.bare, args)
	kind, _, hasSlash := strings.Cut(typed, "/")
	types := cluster.Types(typed)
	switch {
	case c.allNamespaces:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case len(args) > 0 && !strings.Contains(args[0], "/"), len(args) == 0 && !hasSlash && len(types) == 0:
		return names("", implied), cobra.ShellCompDirectiveNoFileComp
	case hasSlash:
		return names(kind+"/", kind), cobra.ShellCompDirectiveNoFileComp
	}
	for i := range types {
		types[i] += "/"
	}
	if len(args) == 0 && typed != "" {
		types = append(types, names("", implied)...)
	}
	return types, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// liveNames returns nothing if the cluster refuses or is slow: the command itself will say why.
func (c *clusterFlags) liveNames(ctx context.Context, kind string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionDeadline)
	defer cancel()
	// A credential plugin must not take the keyboard from the shell. It does not heed the context.
	c.config.WrapConfigFn = func(config *rest.Config) *rest.Config {
		if config.ExecProvider != nil {
			config.ExecProvider.StdinUnavailable = true
		}
		return config
	}
	names, _ := interrupt.Run(ctx, func() ([]string, error) {
		s, err := c.open(nil, nil)
		if err != nil {
			return nil, err
		}
		return s.Cluster.Names(ctx, kind, s.scope.Namespace)
	})
	return names
}
