package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/diagnose/examine"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/node/helper"
	"github.com/unmoor/unmoor/internal/source/cluster"
	"github.com/unmoor/unmoor/internal/text/invocation"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// clusterFlags are kubectl's connection flags, and the choice of what to look at.
type clusterFlags struct {
	diagnosisFlags
	config        *genericclioptions.ConfigFlags
	connection    *pflag.FlagSet
	allNamespaces bool
	selector      string
	// bare is the kind of a NAME that comes with no TYPE. If it is empty, such a name is refused.
	bare snapshot.Kind
}

func (c *clusterFlags) bind(flags *pflag.FlagSet) {
	c.diagnosisFlags.bind(flags)
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "every namespace")
	c.config = genericclioptions.NewConfigFlags(true)
	c.config.CacheDir = nil // unmoor keeps no discovery cache
	c.connection = pflag.NewFlagSet("connection", pflag.ContinueOnError)
	c.config.AddFlags(c.connection)
	c.connection.Lookup("namespace").Usage = "the `NAMESPACE`, if not that of the context"
	c.connection.Lookup("context").Usage = "the `NAME` of the kubeconfig's context, if not the current one"
	c.connection.Lookup("kubeconfig").Usage = "the kubeconfig `FILE`, if not the usual one"
	foldConnectionFlags(c.connection)
	flags.AddFlagSet(c.connection)
}

// bindSelector adds -l, for the commands that only read.
func (c *clusterFlags) bindSelector(flags *pflag.FlagSet) {
	flags.StringVarP(&c.selector, "selector", "l", "", "only the pods and PVCs with these `LABELS`, such as app=db")
}

// repeat returns the connection flags that were given, for suggested commands.
// Those name their own namespace, and a token is never printed.
func (c *clusterFlags) repeat() []string {
	var given []string
	c.connection.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || flag.Name == "namespace" {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if flag.Name == "token" {
			values = []string{"TOKEN"}
		}
		if flag.Name == "server" || flag.Name == "proxy-url" {
			values = []string{safetext.RedactIdentifier(flag.Value.String())}
		}
		for _, value := range values {
			if flag.NoOptDefVal != "" {
				given = append(given, "--"+flag.Name+"="+value)
			} else {
				given = append(given, "--"+flag.Name, value)
			}
		}
	})
	return given
}

// session is a cluster, and the part of it that the user asked about.
type session struct {
	examine.Examiner
	scope cluster.Scope
	// context is the name of the kubectl context, or else the server's address.
	context string
	config  *rest.Config
	// helpers is nil unless nodes are reached.
	helpers *helper.Pods
	// wantsNodes is true if the user asked for them.
	wantsNodes bool
}

// open takes the command's arguments: none, or those of [cluster.Scope.Aim].
func (c *clusterFlags) open(program invocation.Program, args []string) (*session, error) {
	// A mistake in them comes before any in the kubeconfig.
	if _, err := (cluster.Scope{}).Aim(c.bare, args...); err != nil {
		return nil, err
	}
	if len(args) > 0 && c.allNamespaces {
		return nil, errors.New("a TYPE/NAME does not go with -A: give -n if it is in a namespace")
	}
	loader := c.config.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	s := &session{context: cmp.Or(*c.config.Context, raw.CurrentContext)}
	if s.Catalog, err = c.rules.catalog(); err != nil {
		return nil, err
	}
	s.Options.Matcher, s.Settings = s.Catalog, c.settings(program, c.repeat()...)
	// With nothing to go by, client-go would try localhost:8080.
	if _, err := rest.InClusterConfig(); err != nil && *c.config.APIServer == "" && cmp.Or(s.context, *c.config.ClusterName) == "" {
		if len(raw.Contexts) > 0 {
			return nil, errors.New("the kubeconfig has no current context: choose one with --context")
		}
		return nil, errors.New("no kubeconfig was found: set KUBECONFIG or give --kubeconfig (to diagnose a file, use unmoor explain)")
	}
	config, err := c.config.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	if !c.allNamespaces {
		s.scope.Namespace, _, err = loader.Namespace()
		if err != nil {
			return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
		}
	}
	if s.scope, err = s.scope.Aim(c.bare, args...); err != nil {
		return nil, err
	}
	s.scope.Selector = c.selector
	if c.selector != "" && s.scope.Named() {
		return nil, errNameAndSelector
	}
	s.config = config
	if s.Cluster, err = cluster.Connect(config); err != nil {
		return nil, err
	}
	if *c.config.APIServer == "" {
		s.Cluster.Name.Context = safetext.RedactIdentifier(s.context)
	}
	s.context = s.Cluster.Name.String()
	return s, nil
}

var errNameAndSelector = errors.New("give a TYPE/NAME or -l, not both")

var errNoLiveNode = errors.New("no node is answering")

// lookAtScope looks at what the user asked about.
func (s *session) lookAtScope(ctx context.Context) (examine.Result, error) {
	seen, err := s.Inspect(ctx, s.scope)
	return seen, adviseNamespace(err, s.scope.Namespace == "" && !s.scope.Named())
}

// adviseNamespace says what to do about a refusal to read every namespace.
func adviseNamespace(err error, everyNamespace bool) error {
	if apierrors.IsForbidden(err) && everyNamespace {
		return fmt.Errorf("%w. In place of -A, give -n and a namespace that you may read", err)
	}
	return err
}

// arguments returns a command's arguments for the same part of the cluster.
func (s *session) arguments(command string, flags ...string) []string {
	args := append([]string{command}, s.scope.Args()...)
	if command == "fix" && s.scope.Namespace != "" && !s.scope.Named() {
		args = append(args, "--all")
	}
	args = append(args, flags...)
	if s.Settings.StuckAfter != check.DefaultStuckAfter {
		args = append(args, "--stuck-after", s.Settings.StuckAfter.String())
	}
	return args
}
