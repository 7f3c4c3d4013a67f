package object

import (
	"maps"
	"slices"
	"strings"
)

// nodeAffinity is a PV's. A node has to meet one of its terms.
type nodeAffinity struct {
	Required struct {
		Terms []struct {
			Expressions []requirement `json:"matchExpressions"`
			Fields      []requirement `json:"matchFields"`
		} `json:"nodeSelectorTerms"`
	} `json:"required"`
}

type requirement struct {
	Key      string        `json:"key"`
	Operator string        `json:"operator"`
	Values   []looseString `json:"values"`
}

// selector returns nothing for an affinity that no single label selector can express.
func (a nodeAffinity) selector() string {
	if len(a.Required.Terms) != 1 {
		return ""
	}
	var requirements []string
	for _, e := range a.Required.Terms[0].Expressions {
		if e.Operator != "In" {
			return ""
		}
		var values []string
		for _, value := range e.Values {
			values = append(values, string(value))
		}
		requirements = append(requirements, e.Key+" in ("+strings.Join(values, ",")+")")
	}
	return strings.Join(requirements, ",")
}

// needs returns the keys for which every term allows the same one value.
func (a nodeAffinity) needs() (common map[string]string) {
	for i, term := range a.Required.Terms {
		own := map[string]string{}
		for _, r := range slices.Concat(term.Expressions, term.Fields) {
			if r.Operator == "In" && len(r.Values) == 1 {
				own[r.Key] = string(r.Values[0])
			}
		}
		if i == 0 {
			common = own
		}
		maps.DeleteFunc(common, func(key, value string) bool { return own[key] != value })
	}
	return common
}
