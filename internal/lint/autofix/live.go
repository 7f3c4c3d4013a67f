package autofix

import (
	"encoding/json"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// MergePatch returns the edit of a file's only object as a JSON merge patch.
func MergePatch(f *manifest.File, fix *finding.SuggestedFix, strategy Strategy) (patch []byte, err error) {
	err = f.Objects(func(o manifest.Object) error {
		changes, err := strategy.changes(o, fix)
		if err != nil {
			return err
		}
		var value map[string]any
		if err := mergePatch(changes).Decode(&value); err != nil {
			return err
		}
		patch, err = json.Marshal(value)
		return err
	})
	return patch, err
}
