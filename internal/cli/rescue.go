package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/repair"
)

type rescueFlags struct {
	clusterFlags
	changeFlags
	all     bool
	to      string
	allow   allowFlag
	timeout time.Duration
}

func (a *app) rescueCommand() *cobra.Command {
	var flags rescueFlags
	cmd := &cobra.Command{
		Use:   "rescue (pvc/NAME | pv/NAME [--to NAMESPACE/NAME] | --all)",
		Short: "Save the data of a PVC or PV that was deleted by mistake",
		Long: `Keep the disk of a deleted PVC or PV, and bind it again.

First the PV is set to Retain. That touches no pod, and makes the data safe. The
rest is a second plan, which needs --allow disruptive if pods have to be replaced.
A run that was killed can simply be run again.

Until the PV is retained, do not stop a pod of a Terminating PVC, and do not remove
a finalizer: either lets Kubernetes delete the disk.

` + exitCodeHelp,
		Example: `  unmoor rescue -n shop pvc/data --yes
  unmoor rescue -n shop pvc/data --allow disruptive
  unmoor rescue pv/pvc-0a1b --to shop/data-old
  unmoor rescue -n shop --all`,
		ValidArgsFunction: flags.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.validate(args); err != nil {
				return err
			}
			s, err := flags.open(a.program, args)
			if err != nil {
				return err
			}
			run := &rescueRun{app: a, session: s, flags: &flags, rescuer: repair.NewRescuer(&s.Examiner)}
			if run.target, run.to, err = flags.targets(s); err != nil {
				return err
			}
			run.rescuer.Timeout, run.rescuer.Patient = flags.timeout, !cmd.Flags().Changed("timeout")
			return run.run(cmd.Context())
		},
	}
	set := cmd.Flags()
	flags.clusterFlags.bind(set)
	flags.changeFlags.bind(set)
	set.BoolVar(&flags.all, "all", false,
		"every deleted PVC and PV of the namespace; if the namespace is being deleted, protect all its PVs")
	set.StringVar(&flags.to, "to", "", "with pv/NAME, bind it to a PVC of this `NAMESPACE/NAME`, and not of its old name")
	set.Var(&flags.allow, "allow", "accept steps of this risk: disruptive (stops a running pod)")
	set.DurationVar(&flags.timeout, "timeout", defaultTimeout, "how long to wait for the workload to come back")
	for _, unused := range []string{"all-namespaces", "stuck-after", "rules"} {
		set.Lookup(unused).Hidden = true
	}
	flags.completeConnection(cmd)
	return cmd
}

func (f *rescueFlags) validate(args []string) error {
	switch named := len(args) > 0; {
	case f.allNamespaces:
		return errors.New("rescue takes one namespace at a time: give -n")
	case named == f.all:
		return errors.New("say what to rescue: one of pvc/NAME, pv/NAME, or --all for the namespace")
	case f.timeout <= 0:
		return errors.New("--timeout must be more than zero")
	}
	return nil
}

// targets returns what was named, and the PVC of --to.
func (f *rescueFlags) targets(s *session) (target, to snapshot.Ref, _ error) {
	switch {
	case f.all:
		target = snapshot.Ref{Kind: snapshot.KindNamespace, Name: s.scope.Namespace}
	case len(s.scope.Targets) > 1:
		return target, to, errors.New("rescue takes one pvc/NAME or pv/NAME at a time, or --all for the namespace")
	case !s.scope.Only(snapshot.KindPVC) && !s.scope.Only(snapshot.KindPV):
		return target, to, errors.New("rescue takes a pvc/NAME or a pv/NAME. For a namespace, give -n NAME --all")
	default:
		target = s.scope.Targets[0]
	}
	if f.to == "" {
		return target, to, nil
	}
	namespace, name, _ := strings.Cut(f.to, "/")
	switch {
	case target.Kind != snapshot.KindPV:
		return target, to, errors.New("--to goes with pv/NAME")
	case len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0:
		return target, to, fmt.Errorf("--to %q is not the NAMESPACE/NAME of a PVC", f.to)
	}
	return target, snapshot.Ref{Kind: snapshot.KindPVC, Namespace: namespace, Name: name}, nil
}
