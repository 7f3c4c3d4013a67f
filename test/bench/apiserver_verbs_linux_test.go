package bench

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unmoor/unmoor/api/v1alpha1"
)

// An exchange is one request for one kind, and its answer.
type exchange struct {
	*apiServer
	kind
	w http.ResponseWriter
	r *http.Request
}

// format is protobuf for a client that takes it, unless the kind is a custom one.
func (x exchange) format() runtime.SerializerInfo {
	media := runtime.ContentTypeJSON
	if strings.Contains(x.r.Header.Get("Accept"), runtime.ContentTypeProtobuf) && x.Group != v1alpha1.GroupVersion.Group {
		media = runtime.ContentTypeProtobuf
	}
	info, _ := runtime.SerializerInfoForMediaType(x.codecs.SupportedMediaTypes(), media)
	return info
}

func (x exchange) wantsMetadata() bool {
	return strings.Contains(x.r.Header.Get("Accept"), "as=PartialObjectMetadata")
}

// shown is an object as it is at the time, in the form that was asked for.
func (x exchange) shown(i int, at time.Time) runtime.Object {
	o := x.current(i, at)
	if !x.wantsMetadata() {
		return o
	}
	partial := meta.AsPartialObjectMetadata(o)
	partial.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
	return partial
}

func (x exchange) answer(code int, o runtime.Object) {
	format := x.format()
	x.w.Header().Set("Content-Type", format.MediaType)
	var body io.Writer = x.w
	// A real server compresses any long answer, at this level.
	if _, long := o.(metav1.ListInterface); long && code == http.StatusOK && format.EncodesAsText &&
		strings.Contains(x.r.Header.Get("Accept-Encoding"), "gzip") {
		x.w.Header().Set("Content-Encoding", "gzip")
		compressed, _ := gzip.NewWriterLevel(x.w, gzip.BestSpeed) // the level is valid
		defer compressed.Close()
		body = compressed
	}
	x.w.WriteHeader(code)
	_ = format.Serializer.Encode(o, body) // the client reports an answer that is cut short
}

func statusOf(err *apierrors.StatusError) *metav1.Status {
	err.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return &err.ErrStatus
}

func (x exchange) refuse(err *apierrors.StatusError) {
	x.answer(int(err.ErrStatus.Code), statusOf(err))
}

func (x exchange) get() {
	x.mu.Lock()
	written := x.written[x.r.URL.Path]
	x.mu.Unlock()
	if written != nil {
		x.answer(http.StatusOK, written)
		return
	}
	for i, o := range x.objects {
		if o.GetName() == x.r.PathValue("name") && o.GetNamespace() == x.r.PathValue("namespace") {
			x.answer(http.StatusOK, x.shown(i, time.Now()))
			return
		}
	}
	x.refuse(apierrors.NewNotFound(schema.GroupResource{Group: x.Group, Resource: x.plural}, x.r.PathValue("name")))
}

func (x exchange) write() {
	body, _ := io.ReadAll(x.r.Body) // what is cut short cannot be decoded
	decoded, _, err := x.codecs.UniversalDeserializer().Decode(body, nil, nil)
	o, isObject := decoded.(client.Object)
	if err != nil || !isObject {
		x.refuse(apierrors.NewBadRequest("this server takes only whole objects"))
		return
	}
	o.GetObjectKind().SetGroupVersionKind(x.GroupVersionKind)
	o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()+"x"))
	o.SetResourceVersion(version(time.Now()))
	at := x.r.URL.Path
	if x.r.Method == http.MethodPost {
		at = path.Join(at, o.GetName())
	}
	x.mu.Lock()
	x.written[at] = o
	x.mu.Unlock()
	x.answer(http.StatusOK, o)
}

// list pages unless it is asked for resourceVersion 0, to which a watch cache answers with everything.
func (x exchange) list() {
	selected, err := x.selector()
	if err != nil {
		x.refuse(apierrors.NewBadRequest(err.Error()))
		return
	}
	limit, _ := strconv.Atoi(x.r.FormValue("limit"))
	if limit == 0 || x.r.FormValue("resourceVersion") == "0" {
		limit = len(x.objects)
	}
	// A token holds the list's version and the next object's place.
	began, place, _ := strings.Cut(cmp.Or(x.r.FormValue("continue"), version(time.Now())), "/")
	next, _ := strconv.Atoi(place)
	var items []runtime.Object
	for ; next < len(x.objects) && len(items) < limit; next++ {
		if selected(x.objects[next]) {
			items = append(items, x.shown(next, timeOf(began)))
		}
	}
	page := metav1.ListMeta{ResourceVersion: began}
	if next < len(x.objects) {
		page.Continue = began + "/" + strconv.Itoa(next)
	}
	if x.wantsTable() {
		x.answer(http.StatusOK, x.table(items, page))
		return
	}
	listKind := x.GroupVersion().WithKind(x.Kind + "List")
	if x.wantsMetadata() {
		listKind = metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList")
	}
	made, err := x.scheme.New(listKind)
	if err = errors.Join(err, meta.SetList(made, items)); err != nil {
		x.refuse(apierrors.NewInternalError(err))
		return
	}
	list := made.(client.ObjectList)
	list.GetObjectKind().SetGroupVersionKind(listKind)
	list.SetResourceVersion(page.ResourceVersion)
	list.SetContinue(page.Continue)
	// The list has copies, and a real server's do not state their kind.
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		return nil
	})
	x.answer(http.StatusOK, list)
}

func (x exchange) selector() (func(client.Object) bool, error) {
	byLabel, labelErr := labels.Parse(x.r.FormValue("labelSelector"))
	byField, fieldErr := fields.ParseSelector(x.r.FormValue("fieldSelector"))
	namespace := x.r.PathValue("namespace")
	return func(o client.Object) bool {
		return (namespace == "" || namespace == o.GetNamespace()) && byLabel.Matches(labels.Set(o.GetLabels())) && (byField.Empty() || byField.Matches(fieldsOf(o)))
	}, errors.Join(labelErr, fieldErr)
}

func fieldsOf(o client.Object) fields.Set {
	set := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace()}
	if pod, isPod := o.(*corev1.Pod); isPod {
		set["spec.nodeName"], set["status.phase"] = pod.Spec.NodeName, string(pod.Status.Phase)
	}
	return set
}
