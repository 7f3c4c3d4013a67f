//go:build linux

package lab

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/unmoor/unmoor/test/lab/internal/machine"
)

const controllerManager = "kube-controller-manager"

// startControlPlane leaves the timers that bear on a stuck volume at their
// defaults: how long Kubernetes takes to act is what the tests are about.
func (c *Cluster) startControlPlane(ctx context.Context) error {
	c.control = c.newMachine("control")
	if err := c.control.Boot(); err != nil {
		return err
	}
	if err := c.createBridge(ctx); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.startEtcdAndAPIServer(ctx); err != nil {
		return err
	}
	if err := c.startController(ctx, "kube-scheduler"); err != nil {
		return err
	}
	return c.startController(ctx, controllerManager,
		"--use-service-account-credentials",
		"--service-account-private-key-file="+c.path("tokens.key"),
		"--root-ca-file="+c.path("ca.crt"),
		"--flex-volume-plugin-dir=/var/lib/flexvolume",
		// A binding that loses a race is tried again only at the next sync.
		"--pvclaimbinder-sync-period="+cmp.Or(c.options.BindingRetry, time.Second).String(),
		"--v=2",
	)
}

func (c *Cluster) connect() (err error) {
	if c.server, err = c.forwardAPIServer(); err != nil {
		return err
	}
	c.Kubeconfig = c.path("kubeconfig")
	if err := c.writeKubeconfig(c.Kubeconfig, c.server, "admin", administrators); err != nil {
		return err
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1 // parallel tests poll through this one client
	c.Client, err = kubernetes.NewForConfig(c.Config)
	return err
}

func (c *Cluster) startEtcdAndAPIServer(ctx context.Context) error {
	const etcdClients, etcdPeers = "http://127.0.0.1:2379", "http://127.0.0.1:2380"
	c.etcd = c.newDaemon(c.control, "etcd", "etcd",
		"--data-dir=/run/etcd",
		"--listen-client-urls="+etcdClients,
		"--advertise-client-urls="+etcdClients,
		"--listen-peer-urls="+etcdPeers,
		"--initial-advertise-peer-urls="+etcdPeers,
		"--initial-cluster=default="+etcdPeers,
	)
	if err := c.etcd.Start(ctx); err != nil {
		return err
	}
	c.apiServer = c.newDaemon(c.control, "kube-apiserver", "kube-apiserver",
		"--etcd-servers="+etcdClients,
		"--advertise-address="+controlIP,
		"--secure-port=443",
		"--service-cluster-ip-range="+serviceRange,
		"--tls-cert-file="+c.path("serving.crt"),
		"--tls-private-key-file="+c.path("serving.key"),
		"--client-ca-file="+c.path("ca.crt"),
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path("tokens.key"),
		"--service-account-signing-key-file="+c.path("tokens.key"),
		"--kubelet-client-certificate="+c.path("kubelet-client.crt"),
		"--kubelet-client-key="+c.path("kubelet-client.key"),
		"--kubelet-preferred-address-types=InternalIP",
	)
	return c.StartAPIServer(ctx)
}

// StopAPIServer kills the API server. etcd runs on.
func (c *Cluster) StopAPIServer(ctx context.Context) error { return c.apiServer.Stop(ctx) }

// StartAPIServer starts the API server, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.apiServer.Start(ctx); err != nil {
		return err
	}
	return waitWhileRunning(ctx, "the API server", func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}, c.etcd, c.apiServer)
}

// RestartControllerManager kills the controller manager and starts it again. It does not wait for its controllers.
func (c *Cluster) RestartControllerManager(ctx context.Context) error {
	daemons := c.allDaemons()
	daemon := daemons[slices.IndexFunc(daemons, func(d machine.Daemon) bool { return d.Name == controllerManager })]
	if err := daemon.Stop(ctx); err != nil {
		return err
	}
	return daemon.Start(ctx)
}

func (c *Cluster) startController(ctx context.Context, name string, flags ...string) error {
	kubeconfig := c.path(name + ".kubeconfig")
	if err := c.writeKubeconfig(kubeconfig, internalServer, "system:"+name); err != nil {
		return err
	}
	argv := append([]string{name, "--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0"}, flags...)
	return c.newDaemon(c.control, name, argv...).Start(ctx)
}
