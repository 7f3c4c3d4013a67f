package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/report"
)

const targetHelp = `TYPE is pod, pvc, pv, volumeattachment, node, namespace, deployment, replicaset,
statefulset, daemonset, job, cronjob or replicationcontroller. As in kubectl,
TYPE NAME... does too, and a NAME with no TYPE is a pod. Without a name or -l it
takes the whole namespace.`

func (a *app) doctorCommand() *cobra.Command {
	flags := clusterFlags{bare: snapshot.KindPod}
	var nodes nodeFlags
	var drain drainFlags
	var inspect, preflight, watching bool
	cmd := &cobra.Command{
		Use:   "doctor [TYPE/NAME]...",
		Short: "Diagnose a live cluster; changes nothing",
		Long: `Diagnose a live cluster from the state of its objects. It only reads, and never
reads a Secret.

--inspect-nodes adds each node's mounts, directories and disks. For that it
starts a short-lived privileged pod, of --image or --carrier-image, on the nodes
of the chain, or with no TYPE/NAME on every live node.

--watch prints findings as they appear, change and clear, until Ctrl-C. It looks
every 5s, less often in a large cluster, and every 5m with an image.

--preflight diagnoses nothing. It says which repairs you could run in an
incident and what is missing, and exits 1 if anything is.

` + drainHelp + "\n\n" + targetHelp + "\n\n" + exitCodeHelp,
		Example: `  unmoor doctor -n shop
  unmoor doctor -n shop deployment/db
  unmoor doctor -n shop db-0 db-1
  unmoor doctor node/worker-3
  unmoor doctor node/worker-3 --before-drain
  unmoor doctor -A -l app=db
  unmoor doctor -A -o json
  unmoor doctor -A -o wide -w
  unmoor doctor -n shop pod/db-0 --inspect-nodes --carrier-image busybox
  unmoor doctor -A --preflight --carrier-image busybox`,
		ValidArgsFunction: flags.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case watching && flags.format == report.HTML:
				return errors.New("-o html is one page, and does not go with --watch")
			case preflight && flags.format == report.Wide:
				return errors.New("-o wide lists findings, and does not go with --preflight")
			}
			s, err := flags.open(a.program, args)
			if err != nil {
				return err
			}
			dismiss, err := a.reachNodes(s, nodes)
			if err != nil {
				return err
			}
			defer dismiss()
			s.wantsNodes, s.Options.Thorough = inspect, true
			if drain.given(cmd) {
				return a.checkDrain(cmd, s, drain, flags.format)
			}
			if preflight {
				return a.preflight(cmd.Context(), s, flags.format)
			}
			if watching {
				return (&doctorWatch{app: a, session: s, format: flags.format}).run(cmd.Context())
			}
			done := a.showProgress(s)
			seen, err := s.lookAtScope(cmd.Context())
			done()
			if err != nil {
				return err
			}
			err = a.show(flags.format, a.document(s.diagnosisOf(seen)))
			// Finding nothing in what was not seen is no clean bill.
			if err == nil && (len(seen.Unreached)+len(seen.Focus.Missing) > 0 || inspect && !nodes.given()) {
				return errCannotRun
			}
			return err
		},
	}
	flags.offer(report.YAML, report.HTML, report.Wide)
	flags.bind(cmd.Flags())
	flags.bindSelector(cmd.Flags())
	nodes.bind(cmd.Flags())
	drain.bind(cmd)
	cmd.Flags().BoolVar(&inspect, "inspect-nodes", false, "also look at the nodes' mounts and disks; an image implies it")
	cmd.Flags().BoolVar(&preflight, "preflight", false, "say which repairs could be run, and what is missing")
	bindWatch(cmd.Flags(), &watching)
	cmd.MarkFlagsMutuallyExclusive("watch", "preflight")
	flags.completeConnection(cmd)
	return cmd
}
