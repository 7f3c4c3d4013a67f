package object

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Applied is an object of a cluster as a manifest, with what only the cluster knows of it.
type Applied struct {
	snapshot.Meta
	Managers snapshot.Managers
	// Writer is the field manager that has set the most of its spec.
	Writer string
	// Finished is true of a pod or Job that will not run again.
	Finished bool
	// Manifest is JSON, with no status.
	Manifest []byte
}

// ParseApplied decodes an item of a list, which need not state its own kind.
func ParseApplied(raw []byte, resource snapshot.Resource) (Applied, error) {
	var (
		head  header
		whole map[string]jsontext.Value
		state struct {
			Metadata struct {
				ManagedFields []struct {
					Manager string `json:"manager"`
					Fields  struct {
						Spec jsontext.Value `json:"f:spec"`
					} `json:"fieldsV1"`
				} `json:"managedFields"`
			} `json:"metadata"`
			Status struct {
				Phase      string     `json:"phase"`
				Conditions conditions `json:"conditions"`
			} `json:"status"`
		}
	)
	err := cmp.Or(json.Unmarshal(raw, &head, lenient), json.Unmarshal(raw, &state, lenient),
		json.Unmarshal(raw, &whole, lenient))
	if err != nil || whole == nil {
		return Applied{}, fmt.Errorf("this %s is malformed: %w", resource.Kind, plainly(cmp.Or(err, ErrNoKind)))
	}
	o, status := Applied{Meta: head.convert(resource.Kind, ""), Managers: head.managers()}, state.Status
	o.Finished = o.Kind == snapshot.KindPod && (status.Phase == "Succeeded" || status.Phase == "Failed") ||
		o.Kind == snapshot.KindJob && (status.Conditions.get("Complete").Status == "True" ||
			status.Conditions.get("Failed").Status == "True")
	most := 0
	for _, entry := range state.Metadata.ManagedFields {
		if len(entry.Fields.Spec) > most {
			o.Writer, most = entry.Manager, len(entry.Fields.Spec)
		}
	}
	// Argo CD 2 tracks an object by a label that most charts set too, so only the writer tells.
	if strings.HasPrefix(o.Writer, "argocd") {
		o.Managers.ArgoApp = cmp.Or(o.Managers.ArgoApp, o.Managers.Instance)
	}
	delete(whole, "status")
	whole["kind"] = fmt.Appendf(nil, "%q", resource.Kind)
	whole["apiVersion"] = fmt.Appendf(nil, "%q", path.Join(resource.Group, resource.Version))
	o.Manifest, err = json.Marshal(whole, lenient)
	return o, err
}
