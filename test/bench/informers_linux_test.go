package bench

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

// informersVariable names a kubeconfig, in the copy of the benchmarks that is the controller's rival.
const informersVariable = "UNMOOR_BENCH_INFORMERS"

// runInformers holds the kinds that the controller watches, as client-go does unless it is
// told otherwise, and does nothing with them. It prints a line when it has them all.
func runInformers(kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	typed, typedErr := kubernetes.NewForConfig(config)
	partial, partialErr := metadata.NewForConfig(config)
	if err := errors.Join(typedErr, partialErr); err != nil {
		return err
	}
	ctx, everywhere := context.Background(), informers.NewSharedInformerFactory(typed, 0)
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{
		everywhere.Core().V1().Pods().Informer(),
		everywhere.Core().V1().PersistentVolumeClaims().Informer(),
		everywhere.Core().V1().PersistentVolumes().Informer(),
		everywhere.Core().V1().Nodes().Informer(),
		everywhere.Storage().V1().VolumeAttachments().Informer(),
		informers.NewSharedInformerFactoryWithOptions(typed, 0, informers.WithNamespace(corev1.NamespaceNodeLease)).Coordination().V1().Leases().Informer(),
		metadatainformer.NewSharedInformerFactory(partial, 0).ForResource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Informer(),
	} {
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	cache.WaitForCacheSync(ctx.Done(), synced...)
	fmt.Println(informersReady)
	select {}
}

const informersReady = "all informers have synced"
