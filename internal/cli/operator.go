package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/unmoor/unmoor/internal/check"
	"github.com/unmoor/unmoor/internal/fence"
	"github.com/unmoor/unmoor/internal/helper"
	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/operator"
	"github.com/unmoor/unmoor/internal/source/host"
	"github.com/unmoor/unmoor/teardown"
)

// operatorFlags belong to the controller and the agent.
type operatorFlags struct {
	operator.Options
	allow    allowFlag
	selector string
}

func (o *operatorFlags) bind(flags *pflag.FlagSet) {
	flags.StringVarP(&o.Namespace, "namespace", "n", "unmoor", "unmoor's own `NAMESPACE`, which takes the incidents that are about no other")
	flags.Var(&o.allow, "allow", "carry out plans of this risk unasked: safe, disruptive or lossy; without it, only observe")
	flags.StringVar(&o.selector, "namespace-selector", "", "heal only in the namespaces with these `LABELS`")
	flags.DurationVar(&o.StuckAfter, "stuck-after", check.DefaultStuckAfter, "how long a state must last to count as stuck")
	flags.DurationVar(&o.Timeout, "timeout", defaultTimeout, "how long to wait for a workload to come back")
	flags.StringVar(&o.MetricsAddress, "metrics-address", ":8080", "where to serve /metrics")
	flags.StringVar(&o.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz")
}

// accountFolder is where a pod has the token of its service account.
const accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount"

func inAPod(*cobra.Command, []string) error {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return errors.New("this runs in a pod, and is installed with the chart in deploy/chart")
	}
	return nil
}

// operatorOptions is given the path at which the pod's accountFolder can be read.
func (a *app) operatorOptions(flags operatorFlags, account string) (o operator.Options, err error) {
	o = flags.Options
	if o.Policy.Namespaces, err = labels.Parse(flags.selector); err != nil {
		return o, fmt.Errorf("cannot use --namespace-selector: %w", err)
	}
	o.Config = &rest.Config{
		Host:            "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")),
		BearerTokenFile: account + "/token", TLSClientConfig: rest.TLSClientConfig{CAFile: account + "/ca.crt"},
		QPS: 50, Burst: 100,
	}
	o.Policy.Allow, o.Log = flags.allow, logr.FromSlogHandler(slog.NewJSONHandler(a.Err, nil))
	klog.SetLogger(o.Log)
	runtimelog.SetLogger(o.Log)
	return o, nil
}

// stopped makes a clean end of SIGTERM, which is how a pod is asked to go.
func stopped(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return err
}

func (a *app) controllerCommand() *cobra.Command {
	var flags operatorFlags
	var keep time.Duration
	var fenceURL, fenceCA, fenceToken string
	cmd := &cobra.Command{
		Use:     "controller",
		Short:   "Watch the cluster from inside it, record incidents, and heal what is allowed",
		Args:    cobra.NoArgs,
		PreRunE: inAPod,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.operatorOptions(flags, accountFolder)
			if err != nil {
				return err
			}
			if fenceURL != "" {
				service, err := fence.NewService(fenceURL, fenceCA, fenceToken)
				if err != nil {
					return fmt.Errorf("cannot use the fence check: %w", err)
				}
				options.Fence = service.Off
			}
			return stopped(cmd.Context(), operator.RunController(cmd.Context(), options, keep))
		},
	}
	flags.bind(cmd.Flags())
	cmd.Flags().DurationVar(&keep, "keep-incidents", 24*time.Hour, "how long a resolved incident stays")
	cmd.Flags().StringVar(&fenceURL, "fence-url", "", "the https `URL` that says whether a machine is off")
	cmd.Flags().StringVar(&fenceCA, "fence-ca", "", "a `FILE` with the certificates that vouch for it")
	cmd.Flags().StringVar(&fenceToken, "fence-token", "", "a `FILE` with a bearer token to send to it")
	return cmd
}

func (a *app) agentCommand() *cobra.Command {
	var flags operatorFlags
	var name string
	local := node.Local{Memory: new(host.Memory)}
	cmd := &cobra.Command{
		Use:     "agent",
		Short:   "Watch one node from a pod on it, record incidents, and heal what is allowed",
		Args:    cobra.NoArgs,
		PreRunE: inAPod,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if name == "" {
				return errors.New("--node must name the node that this runs on")
			}
			account, err := helper.EnterNode("unmoor-agent", accountFolder)
			if err != nil {
				return err
			}
			options, err := a.operatorOptions(flags, account)
			if err != nil {
				return err
			}
			defer helper.DisownWorkers()
			return stopped(cmd.Context(), operator.RunAgent(cmd.Context(), options, name, local))
		},
	}
	flags.bind(cmd.Flags())
	cmd.Flags().StringVar(&name, "node", os.Getenv("NODE_NAME"), "the `NAME` of this node")
	cmd.Flags().StringVar(&local.Quarantine, "quarantine", teardown.DefaultQuarantine, "the `FOLDER` on the node that takes stray files")
	return cmd
}
