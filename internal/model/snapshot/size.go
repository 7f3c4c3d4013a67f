package snapshot

import (
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// plainSize has no long exponent, which would take ParseQuantity for ever.
var plainSize = regexp.MustCompile(`^[\d.]{1,30}(?:[kmKMGTPE]i?|[eE]\+?\d\d?)?$`)

// ParseSize returns the bytes of a size such as 10Gi, and whether it is one.
func ParseSize(size string) (bytes int64, ok bool) {
	if !plainSize.MatchString(size) {
		return 0, false
	}
	quantity, err := resource.ParseQuantity(size)
	return quantity.Value(), err == nil
}
