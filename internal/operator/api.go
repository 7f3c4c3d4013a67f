package operator

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// takesNothingNew reports whether a create failed because its namespace is going or gone, or has used up a quota.
func takesNothingNew(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// persist tries for about as long as an API server takes to restart, and returns the last error.
func persist(ctx context.Context, attempt func(context.Context) error) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
		err = attempt(ctx)
		return err == nil || apierrors.IsForbidden(err), nil
	})
	return err
}
