package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const (
	pageSize = "500"
	// maxRestarts is how often a list starts again because its continue token expired.
	maxRestarts = 3
	// maxRetries is how often a request is repeated after a failure that may pass.
	maxRetries = 3
	// throttled bounds one request, with all the waits that the server asks for.
	throttled = 3 * time.Minute
)

// query asks for one object if it has a name, and otherwise for a list.
type query struct {
	resource        snapshot.Resource
	namespace, name string
	labels, fields  string
	// metadataOnly asks the server to leave out the rest of each item of a list.
	metadataOnly bool
	// unpaged asks for the whole of a list in one answer.
	unpaged bool
	// subresource follows the name in the path.
	subresource string
}

var errThrottled = fmt.Errorf("the API server is overloaded, and put the request off for %s", throttled)

// request decodes one answer, and asks again after a failure that may pass.
func request[T any](ctx context.Context, c *Cluster, q query, next string) (reply T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, throttled, errThrottled)
	defer cancel()
	// client-go obeys Retry-After, ten times. It gives up at once where there is none.
	backoff := wait.Backoff{Duration: time.Second / 4, Factor: 2, Cap: 8 * time.Second, Steps: math.MaxInt}
	failures := 0
	err = backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (done bool, err error) {
		reply, err = requestOnce[T](ctx, c, q, next)
		if apierrors.IsTooManyRequests(err) {
			return false, nil
		}
		if failures++; failures <= maxRetries && c.transient(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil && errors.Is(context.Cause(ctx), errThrottled) {
		err = errThrottled
	}
	return reply, err
}

var errUnreadable = errors.New("the answer is cut short, or is not from an API server")

func requestOnce[T any](ctx context.Context, c *Cluster, q query, next string) (reply T, err error) {
	body, err := c.open(ctx, q, next)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	err = json.UnmarshalRead(body, &reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return reply, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return reply, nil
}

// transient reports whether the same request may well succeed in a moment. An address that has never answered is
// more likely wrong, and the user should hear so at once.
func (c *Cluster) transient(err error) bool {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := refusal.ErrStatus.Code
		return code >= http.StatusInternalServerError || code == http.StatusRequestTimeout
	}
	if _, broken := errors.AsType[*url.Error](err); broken && !errors.Is(err, errNoAnswer) {
		return c.serverTime.Load() != 0 || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err)
	}
	return errors.Is(err, errUnreadable)
}

func (c *Cluster) open(ctx context.Context, q query, next string) (io.ReadCloser, error) {
	get := c.Client.CoreV1().RESTClient().Get().AbsPath(q.path()).SetHeader("Accept", "application/json")
	if q.metadataOnly {
		get = get.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	if q.name == "" {
		params := map[string]string{"continue": next, "labelSelector": q.labels, "fieldSelector": q.fields}
		if !q.unpaged {
			params["limit"] = pageSize
		}
		for name, value := range params {
			if value != "" {
				get = get.Param(name, value)
			}
		}
	}
	return get.Stream(ctx)
}

type page struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items []jsontext.Value `json:"items"`
}

// errEndless comes with the part of a list that could be read.
var errEndless = errors.New("the API server repeats a continue token, so the list may be incomplete")

// list returns the objects, as parse makes them.
func list[T any](ctx context.Context, c *Cluster, q query, parse func(raw []byte) (T, error)) ([]T, error) {
	var all []T
	sent := map[string]bool{}
	for next, restarts := "", 0; ; {
		sent[next] = true
		answer, err := request[page](ctx, c, q, next)
		if expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err); expired && next != "" {
			// The server usually offers a token that goes on from the same key in
			// its newest state. That finishes a list which is too long to start again.
			if offered := offeredToken(err); !sent[offered] {
				next = offered
				continue
			}
			if restarts++; restarts <= maxRestarts {
				all, next, sent = nil, "", map[string]bool{}
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if !strings.HasSuffix(answer.Kind, "List") {
			return nil, errors.New("the answer is not a list, so it is not from an API server")
		}
		for _, raw := range answer.Items {
			item, err := parse(raw)
			if err != nil {
				return nil, err
			}
			all = append(all, item)
		}
		switch next = answer.Metadata.Continue; {
		case next == "":
			return all, nil
		case !sent[next]:
		case q.unpaged:
			return all, errEndless
		default:
			// A proxy that drops or caches the token would give the same pages for ever.
			all, next, sent, q.unpaged = nil, "", map[string]bool{}, true
		}
	}
}

func offeredToken(err error) string {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal.ErrStatus.Continue
	}
	return ""
}

// isAbsent tells an object that does not exist from a kind that the server does
// not have. Both are NotFound, and only the first names the object.
func isAbsent(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Name != ""
}

// lacks reports whether a list failed because the kind's CRD is not installed.
func (c *Cluster) lacks(ctx context.Context, kind snapshot.Resource, err error) bool {
	if apierrors.IsForbidden(err) {
		// RBAC refuses a kind whether or not it exists. Anyone may ask which do.
		group := snapshot.Resource{Group: kind.Group, Version: kind.Version}
		_, err = request[struct{}](ctx, c, query{resource: group}, "")
	}
	return apierrors.IsNotFound(err)
}
