//go:build linux

package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
)

const (
	nodeIDAnnotation = "csi.alpha.kubernetes.io/node-id"
	devicePathKey    = "devicePath"

	// ForceAttach is the attribute of a volume that an attach takes from whichever machine has it.
	ForceAttach = "force-attach"
)

// The external-attacher's defaults.
const (
	defaultDeadline = 15 * time.Second
	resync          = 10 * time.Minute
	firstRetry      = time.Second
	longestRetry    = 5 * time.Minute
)

// workers is as many as EBS's manifests ask for. With the default of ten, one test's slow disks would hold up another's.
const workers = 100

func finalizerOf(driver string) string {
	return "external-attacher/" + strings.ReplaceAll(driver, ".", "-")
}

// An Attacher carries out VolumeAttachments in a cloud. It stands in for the external-attacher sidecar.
type Attacher struct {
	Client kubernetes.Interface
	Cloud  *Cloud
	Log    *log.Logger
	// Nodes returns the names of the machines that the cloud has.
	Nodes func() []string

	attachments cache.Store
}

// Run works until ctx ends.
func (a Attacher) Run(ctx context.Context) {
	attachments, volumes := newQueue(ctx), newQueue(ctx)
	var attachmentInformer cache.Controller
	a.attachments, attachmentInformer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: watchAll(a.Client.StorageV1().RESTClient(), "volumeattachments"),
		ObjectType:    &storagev1.VolumeAttachment{},
		ResyncPeriod:  resync,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(added any) { attachments.Add(added.(*storagev1.VolumeAttachment).Name) },
			UpdateFunc: func(old, updated any) {
				before, after := old.(*storagev1.VolumeAttachment), updated.(*storagev1.VolumeAttachment)
				if !onlyErrorsChanged(before, after) {
					attachments.Add(after.Name)
				}
			},
			DeleteFunc: func(deleted any) {
				if missed, ok := deleted.(cache.DeletedFinalStateUnknown); ok {
					deleted = missed.Obj
				}
				if name := volumeOf(deleted.(*storagev1.VolumeAttachment)); name != "" {
					volumes.Add(name)
				}
			},
		},
	})
	_, volumeInformer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: watchAll(a.Client.CoreV1().RESTClient(), "persistentvolumes"),
		ObjectType:    &corev1.PersistentVolume{},
		Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, updated any) {
			if volume := updated.(*corev1.PersistentVolume); volume.DeletionTimestamp != nil {
				volumes.Add(volume.Name)
			}
		}},
	})
	go attachmentInformer.RunWithContext(ctx)
	go volumeInformer.RunWithContext(ctx)

	var group sync.WaitGroup
	for range workers {
		group.Go(func() { work(ctx, a.Log, attachments, a.sync) })
	}
	work(ctx, a.Log, volumes, a.releaseVolume)
	group.Wait()
}

type queue = workqueue.TypedRateLimitingInterface[string]

func newQueue(ctx context.Context) queue {
	q := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, longestRetry))
	context.AfterFunc(ctx, q.ShutDown)
	return q
}

func watchAll(client cache.Getter, resource string) cache.ListerWatcher {
	return cache.NewListWatchFromClient(client, resource, "", fields.Everything())
}

// work resets an object's back-off only on success. So a change buys one try, and its failure doubles the wait.
func work(ctx context.Context, failures *log.Logger, q queue, sync func(context.Context, string) error) {
	for {
		name, closed := q.Get()
		if closed {
			return
		}
		if err := sync(ctx, name); err != nil {
			failures.Printf("%s: %v", name, err)
			q.AddRateLimited(name)
		} else {
			q.Forget(name)
		}
		q.Done(name)
	}
}

// onlyErrorsChanged is true of the attacher's own record of a failure, which must not cut its back-off short.
// It is false of a resync, in which nothing changes.
func onlyErrorsChanged(before, after *storagev1.VolumeAttachment) bool {
	rest := func(attachment storagev1.VolumeAttachment) storagev1.VolumeAttachment {
		attachment.ResourceVersion, attachment.ManagedFields = "", nil
		attachment.Status.AttachError, attachment.Status.DetachError = nil, nil
		return attachment
	}
	return before.ResourceVersion != after.ResourceVersion && equality.Semantic.DeepEqual(rest(*before), rest(*after))
}

func (a Attacher) sync(ctx context.Context, name string) error {
	attachment, err := a.Client.StorageV1().VolumeAttachments().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case !Attaches(attachment.Spec.Attacher):
		return nil
	case attachment.DeletionTimestamp != nil:
		return a.noteFailure(ctx, name, "detachError", a.detach(ctx, attachment))
	case attachment.Status.Attached:
		return nil
	default:
		return a.noteFailure(ctx, name, "attachError", a.attach(ctx, attachment))
	}
}

func (a Attacher) noteFailure(ctx context.Context, name, field string, failure error) error {
	if failure == nil {
		return nil
	}
	noted := storagev1.VolumeError{Time: metav1.Now(), Message: failure.Error()}
	return errors.Join(failure, a.patchStatus(ctx, name, map[string]any{field: noted}))
}

// patchStatus is no update, since the object may have changed during a long call.
func (a Attacher) patchStatus(ctx context.Context, name string, status map[string]any) error {
	patch, err := json.Marshal(map[string]any{"status": status})
	if err == nil {
		_, err = a.Client.StorageV1().VolumeAttachments().
			Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}

func (a Attacher) edit(ctx context.Context, name string, change func(*metav1.ObjectMeta)) error {
	attachments := a.Client.StorageV1().VolumeAttachments()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		attachment, err := attachments.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			change(&attachment.ObjectMeta)
			_, err = attachments.Update(ctx, attachment, metav1.UpdateOptions{})
		}
		return err
	})
}

func (a Attacher) attach(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	// Until the finalizer is there, the driver is not called, and deleting the object detaches nothing.
	if err := a.holdVolume(ctx, attachment); err != nil {
		return err
	}
	id, err := a.registeredID(ctx, attachment)
	if err != nil {
		return err
	}
	r, err := a.requestFor(ctx, attachment, id)
	if err != nil {
		return err
	}
	finalizer := finalizerOf(r.driver)
	if !slices.Contains(attachment.Finalizers, finalizer) || attachment.Annotations[nodeIDAnnotation] != id {
		if err := a.edit(ctx, attachment.Name, func(meta *metav1.ObjectMeta) {
			meta.Finalizers = append(without(meta.Finalizers, finalizer), finalizer)
			metav1.SetMetaDataAnnotation(meta, nodeIDAnnotation, id)
		}); err != nil {
			return fmt.Errorf("could not save VolumeAttachment: %w", err)
		}
	}
	call, cancel := a.withDeadline(ctx, r.disk)
	defer cancel()
	device, err := a.Cloud.publish(call, r)
	if err != nil {
		return err
	}
	a.Log.Printf("attached %s to %s as %s", r.disk, r.node, device)
	published := map[string]string{devicePathKey: device}
	if r.driver == AzureDriver {
		published = map[string]string{"LUN": strconv.Itoa(a.Cloud.lun(r.disk))}
	}
	return a.patchStatus(ctx, attachment.Name, map[string]any{
		"attached": true, "attachmentMetadata": published, "attachError": nil,
	})
}

func (a Attacher) detach(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	finalizer := finalizerOf(attachment.Spec.Attacher)
	if !slices.Contains(attachment.Finalizers, finalizer) {
		return nil
	}
	id, err := a.registeredID(ctx, attachment)
	if id = cmp.Or(id, attachment.Annotations[nodeIDAnnotation]); id == "" {
		return err
	}
	r, err := a.requestFor(ctx, attachment, id)
	if err != nil {
		return err
	}
	call, cancel := a.withDeadline(ctx, r.disk)
	defer cancel()
	if err := a.Cloud.unpublish(call, r); err != nil {
		return err
	}
	a.Log.Printf("detached %s from %s", r.disk, r.node)
	err = a.edit(ctx, attachment.Name, func(meta *metav1.ObjectMeta) {
		meta.Finalizers = without(meta.Finalizers, finalizer)
	})
	// Another finalizer may keep the object.
	if err == nil && len(attachment.Finalizers) > 1 {
		err = a.patchStatus(ctx, attachment.Name, map[string]any{
			"attached": false, "attachmentMetadata": nil, "detachError": nil,
		})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func without(finalizers []string, finalizer string) []string {
	return slices.DeleteFunc(finalizers, func(f string) bool { return f == finalizer })
}

func (a Attacher) withDeadline(ctx context.Context, disk string) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(a.Cloud.Habits(disk).Deadline, defaultDeadline))
}

// registeredID returns the driver's name for the node, from its CSINode.
func (a Attacher) registeredID(ctx context.Context, attachment *storagev1.VolumeAttachment) (string, error) {
	node, err := a.Client.StorageV1().CSINodes().Get(ctx, attachment.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	for _, driver := range node.Spec.Drivers {
		if driver.Name == attachment.Spec.Attacher {
			return driver.NodeID, nil
		}
	}
	return "", fmt.Errorf("CSINode %s does not contain driver %s", node.Name, attachment.Spec.Attacher)
}

// requestFor goes by the node's ID, which is all that a driver is told. An unknown one is a machine with no disk.
func (a Attacher) requestFor(ctx context.Context, attachment *storagev1.VolumeAttachment, id string) (request, error) {
	spec, volume := attachment.Spec.Source.InlineVolumeSpec, volumeOf(attachment)
	if volume != "" {
		pv, err := a.Client.CoreV1().PersistentVolumes().Get(ctx, volume, metav1.GetOptions{})
		if err != nil {
			return request{}, err
		}
		spec = &pv.Spec
	}
	if spec == nil || spec.CSI == nil {
		return request{}, errors.New("the attachment has no CSI volume")
	}
	r := request{
		slot:     slot{spec.CSI.VolumeHandle, id},
		driver:   attachment.Spec.Attacher,
		force:    spec.CSI.VolumeAttributes[ForceAttach] == "true",
		recorded: func(node string) bool { return slices.Contains(a.nodesOf(volume), node) },
	}
	for _, node := range a.Nodes() {
		if dialectOf(r.driver).nodeID(node) == id {
			r.node = node
		}
	}
	return r, nil
}
