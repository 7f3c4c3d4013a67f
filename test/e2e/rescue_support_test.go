//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/test/lab"
)

// A site is a namespace in which something gets deleted by mistake. It has a StorageClass of the same name.
type site struct {
	user
	cluster   *lab.Cluster
	namespace string
	policy    corev1.PersistentVolumeReclaimPolicy
}

// A disk is a provisioned volume that holds its own handle as data.
type disk struct {
	// claim is the PVC as it was before the mistake.
	claim      *corev1.PersistentVolumeClaim
	pv, handle string
}

// A class is what varies between the sites' StorageClasses. The zero value deletes disks, and binds at once.
type class struct{ retains, waits bool }

func newSite(t testing.TB, cluster *lab.Cluster, c class) *site {
	s := &site{admin(t, cluster), cluster, namespace(t, cluster), corev1.PersistentVolumeReclaimDelete}
	mode := storagev1.VolumeBindingImmediate
	if c.waits {
		mode = storagev1.VolumeBindingWaitForFirstConsumer
	}
	if c.retains {
		s.policy = corev1.PersistentVolumeReclaimRetain
	}
	_, err := cluster.Client.StorageV1().StorageClasses().Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: s.namespace},
		Provisioner: lab.DiskDriver, ReclaimPolicy: &s.policy, VolumeBindingMode: &mode,
	}, metav1.CreateOptions{})
	must(t, err)
	return s
}

func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	return kubectl(s.t, s.cluster, append([]string{"-n", s.namespace}, args...)...)
}

func (s *site) create(objects ...string) {
	s.t.Helper()
	s.kubectl("create", "--validate=false", "-f", manifest(s.t, strings.Join(objects, "\n---\n")))
}

// remove deletes objects, and waits for no finalizer.
func (s *site) remove(objects ...string) {
	s.t.Helper()
	s.kubectl(append([]string{"delete", "--wait=false"}, objects...)...)
}

func (s *site) await(what string, reached func() bool) {
	s.t.Helper()
	must(s.t, lab.Wait(s.t.Context(), what, func(context.Context) error {
		if !reached() {
			return errors.New("it has not happened")
		}
		return nil
	}))
}

// rescue returns the arguments of a rescue in this namespace.
func (s *site) rescue(target string, flags ...string) []string {
	return append([]string{"rescue", "-n", s.namespace, target, "--timeout", "2m"}, flags...)
}

func (s *site) claimSpec() string {
	return `{accessModes: [ReadWriteOnce], resources: {requests: {storage: 64Mi}}, storageClassName: ` + s.namespace + `}`
}

// claim returns a PVC's manifest. Its metadata may have more fields.
func (s *site) claim(name string, metadata ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, %s}, spec: %s}`,
		name, strings.Join(metadata, ", "), s.claimSpec())
}

// podMounting returns the spec of a pod that mounts each volume under its name.
func podMounting(volumes []string, sources ...string) string {
	var mounts []string
	for _, name := range volumes {
		mounts = append(mounts, fmt.Sprintf(`{name: %s, mountPath: /%[1]s}`, name))
	}
	return fmt.Sprintf(`{dnsPolicy: Default, volumes: [%s], containers: [{name: app, image: %q, volumeMounts: [%s],
  command: [sh, -c, "trap 'exit 0' TERM; sleep 3600 & wait"]}]}`,
		strings.Join(sources, ", "), lab.ImageV1, strings.Join(mounts, ", "))
}

func podUsing(claims ...string) string {
	var sources []string
	for _, name := range claims {
		sources = append(sources, fmt.Sprintf(`{name: %s, persistentVolumeClaim: {claimName: %[1]s}}`, name))
	}
	return podMounting(claims, sources...)
}

func podOn(name string, claims ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: %s}`, name, podUsing(claims...))
}

func deploymentOn(claims ...string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: ` + podUsing(claims...) + `}}}`
}

// deployment starts deployment/app on pvc/data, and returns its disk.
func (s *site) deployment() disk {
	s.t.Helper()
	s.create(s.claim("data"), deploymentOn("data"))
	return s.fill("data")
}

// statefulSet starts statefulset/app, and returns the disks of its replicas.
func (s *site) statefulSet(replicas int, whenScaled string) (disks []disk) {
	s.t.Helper()
	s.create(fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: app}, spec: {replicas: %d,
  persistentVolumeClaimRetentionPolicy: {whenScaled: %s}, selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: %s}, volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]}}`,
		replicas, whenScaled, podMounting([]string{"data"}), s.claimSpec()))
	for ordinal := range replicas {
		disks = append(disks, s.fill(fmt.Sprint("data-app-", ordinal)))
	}
	return disks
}

// released returns a disk whose PVC and pod have gone. The site's class must retain it.
func (s *site) released() disk {
	s.t.Helper()
	const claim = "data"
	s.create(s.claim(claim), podOn("writer", claim))
	d := s.fill(claim)
	s.remove("pod/writer", "pvc/"+claim)
	s.awaitReleased(d)
	s.await("the pod to go", func() bool { return len(s.pods()) == 0 })
	return d
}

func (s *site) awaitReleased(d disk) {
	s.t.Helper()
	s.await(d.pv+" to be Released", func() bool { return s.volume(d).Status.Phase == corev1.VolumeReleased })
}

func (s *site) volume(d disk) *corev1.PersistentVolume {
	s.t.Helper()
	pv, err := s.cluster.Client.CoreV1().PersistentVolumes().Get(s.t.Context(), d.pv, metav1.GetOptions{})
	must(s.t, err)
	return pv
}

func (s *site) setPolicy(d disk, policy string) {
	s.t.Helper()
	s.kubectl("patch", "pv", d.pv, "-p", `{"spec": {"persistentVolumeReclaimPolicy": "`+policy+`"}}`)
}

func (s *site) pvc(name string) *corev1.PersistentVolumeClaim {
	s.t.Helper()
	pvc, err := s.cluster.Client.CoreV1().PersistentVolumeClaims(s.namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	must(s.t, err)
	return pvc
}

func (s *site) pods() []corev1.Pod {
	s.t.Helper()
	list, err := s.cluster.Client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{})
	must(s.t, err)
	return list.Items
}

func serving(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && isReady(pod) }

// servedBy returns a Ready pod of the PVC, or nil, and the path of the data in it.
func (s *site) servedBy(claim string) (*corev1.Pod, string) {
	for _, pod := range s.pods() {
		for _, volume := range pod.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil && source.ClaimName == claim && serving(&pod) {
				return &pod, "/" + volume.Name + "/marker"
			}
		}
	}
	return nil, ""
}

func (s *site) awaitPod(claim string) (pod *corev1.Pod, marker string) {
	s.t.Helper()
	s.await("a Ready pod on pvc/"+claim, func() bool {
		pod, marker = s.servedBy(claim)
		return pod != nil
	})
	return pod, marker
}

// fill waits for a pod of the PVC, and has it store the data.
func (s *site) fill(claim string) disk {
	s.t.Helper()
	pod, marker := s.awaitPod(claim)
	d := disk{claim: s.pvc(claim)}
	d.pv = d.claim.Spec.VolumeName
	d.handle = s.volume(d).Spec.CSI.VolumeHandle
	_, err := s.cluster.Exec(s.t.Context(), s.namespace, pod.Name,
		"sh", "-c", `printf %s "$1" | dd of="$0" conv=fsync`, marker, d.handle)
	must(s.t, err)
	return d
}

// addRival makes a PVC in another namespace that fits the site's PVs. Its selector matches them all, and keeps the
// provisioner from giving it a disk of its own.
func (s *site) addRival() *corev1.PersistentVolumeClaim {
	s.t.Helper()
	claims := s.cluster.Client.CoreV1().PersistentVolumeClaims(metav1.NamespacePublic)
	rival := s.plainClaim("rival-of-" + s.namespace)
	rival.Spec.Selector = &metav1.LabelSelector{}
	rival, err := claims.Create(s.t.Context(), rival, metav1.CreateOptions{})
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, claims.Delete(context.Background(), rival.Name, metav1.DeleteOptions{})) })
	return rival
}

// plainClaim is claim, for the client.
func (s *site) plainClaim(name string) *corev1.PersistentVolumeClaim {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("64Mi")}
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: size},
			StorageClassName: &s.namespace,
		},
	}
}

// guard fails the test if, in any version from now on, a PV of the site is open to other PVCs or bound to the rival.
func (s *site) guard() {
	rival := s.addRival()
	check := func(object any) {
		pv := object.(*corev1.PersistentVolume)
		if ref := pv.Spec.ClaimRef; pv.Spec.StorageClassName == s.namespace && (ref == nil || ref.Name == rival.Name) {
			s.t.Errorf("pv/%s is open to other PVCs: its claimRef is %v", pv.Name, ref)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(
			s.cluster.Client.CoreV1().RESTClient(), "persistentvolumes", "", fields.Everything()),
		ObjectType: &corev1.PersistentVolume{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: check, UpdateFunc: func(_, updated any) { check(updated) }},
	})
	var watching sync.WaitGroup
	watching.Go(func() { informer.RunWithContext(s.t.Context()) })
	s.t.Cleanup(watching.Wait)
}

// wantSafe checks that the disk would outlast its PVC.
func (s *site) wantSafe(d disk) {
	s.t.Helper()
	if policy := s.volume(d).Spec.PersistentVolumeReclaimPolicy; policy != corev1.PersistentVolumeReclaimRetain {
		s.t.Fatalf("the policy of pv/%s is %s", d.pv, policy)
	}
}

// wantBound checks, without waiting, that the PVC has the disk, and that the rescue has left nothing of its own.
func (s *site) wantBound(d disk, claim string) {
	s.t.Helper()
	pv, pvc := s.volume(d), s.pvc(claim)
	marked := strings.Contains(fmt.Sprint(pv.Annotations, pvc.Annotations), snapshot.RescueAnnotation)
	for fault, found := range map[string]bool{
		"the disk is gone":         !s.cluster.Cloud.Exists(d.handle),
		"the PVC is being deleted": pvc.DeletionTimestamp != nil,
		"the PV is being deleted":  pv.DeletionTimestamp != nil,
		"the PVC is not bound":     pvc.Status.Phase != corev1.ClaimBound || pvc.Spec.VolumeName != pv.Name,
		"the PV is not bound":      pv.Spec.ClaimRef.UID != pvc.UID,
		"the policy is not back":   pv.Spec.PersistentVolumeReclaimPolicy != s.policy,
		"an annotation is left":    marked,
		"a pod is still held": slices.ContainsFunc(s.pods(), func(pod corev1.Pod) bool {
			return slices.Contains(pod.Finalizers, snapshot.RescueFinalizer)
		}),
	} {
		if found {
			s.t.Errorf("pvc/%s and pv/%s: %s", claim, d.pv, fault)
		}
	}
}

func (s *site) wantData(d disk, claim string) {
	s.t.Helper()
	pod, marker := s.awaitPod(claim)
	data, err := s.cluster.Exec(s.t.Context(), s.namespace, pod.Name, "cat", marker)
	if err != nil || data != d.handle {
		s.t.Errorf("pvc/%s holds %q, want %q: %v", claim, data, d.handle, err)
	}
}

// wantRescued checks, without waiting, that each disk is back in its workload, and that the site has no other PV.
func (s *site) wantRescued(disks ...disk) {
	s.t.Helper()
	for _, d := range disks {
		if pod, _ := s.servedBy(d.claim.Name); pod == nil {
			s.t.Errorf("no pod of pvc/%s is Ready", d.claim.Name)
		}
		s.wantBound(d, d.claim.Name)
		s.wantData(d, d.claim.Name)
	}
	all, err := s.cluster.Client.CoreV1().PersistentVolumes().List(s.t.Context(), metav1.ListOptions{})
	must(s.t, err)
	for _, pv := range all.Items {
		known := slices.ContainsFunc(disks, func(d disk) bool { return d.pv == pv.Name })
		copied := slices.ContainsFunc(disks, func(d disk) bool { return strings.HasPrefix(pv.Name, d.pv) })
		if !known && (copied || pv.Spec.StorageClassName == s.namespace) && pv.DeletionTimestamp == nil {
			s.t.Errorf("there is also pv/%s", pv.Name)
		}
	}
}

// wantReadable checks that the PVC has the disk, and that a new pod finds the data there.
func (s *site) wantReadable(d disk, claim string) {
	s.t.Helper()
	s.wantBound(d, claim)
	s.create(podOn("reader-of-"+claim, claim))
	s.wantData(d, claim)
}

// undisturbed returns a check that the PVCs and their Ready pods are the same objects, with the same finalizers.
func (s *site) undisturbed(disks ...disk) func() {
	state := func() (uids []string) {
		for _, d := range disks {
			if pod, _ := s.servedBy(d.claim.Name); pod != nil {
				uids = append(uids, fmt.Sprint(pod.Name, " ", pod.UID, pod.Finalizers, s.pvc(d.claim.Name).UID))
			}
		}
		return uids
	}
	before := state()
	return func() {
		s.t.Helper()
		if after := state(); !slices.Equal(after, before) {
			s.t.Errorf("the Ready pods were %q, and are %q", before, after)
		}
	}
}
