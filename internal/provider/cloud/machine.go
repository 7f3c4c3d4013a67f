// Package cloud compares the names that a cloud, its disk driver and Kubernetes have for one machine.
package cloud

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Machine is a cloud's name for a machine, with that cloud's rules for comparing it.
type Machine struct {
	ID string
	// Hostname is what its node is usually called. That can rule a match out, but proves none.
	Hostname string
	// scheme starts the providerIDs that can be compared with it. It is empty for a name of no known cloud.
	scheme     string
	isProvider func(providerID string) bool
}

var (
	gceInstance = regexp.MustCompile(`(?:^|/)projects/([^/]+)/zones/([^/]+)/instances/([^/]+)$`)
	// A disk names a member of a uniform scale set SET_7, and a providerID names it 7.
	scaleSetMember = regexp.MustCompile(`^(.*/virtualmachinescalesets/([^/]+)/virtualmachines/)(?:([^/]+)_)?(\d+)$`)
	ec2Instance    = regexp.MustCompile(`^i-[0-9a-f]+$`)
	serverUUID     = regexp.MustCompile(`^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// ParseMachine tells the cloud by the shape of the name.
func ParseMachine(id string) Machine {
	lower := strings.ToLower(id)
	switch gce := gceInstance.FindStringSubmatch(id); {
	case gce != nil:
		m := Machine{ID: strings.TrimPrefix(gce[0], "/"), Hostname: gce[3]}
		// A project's number cannot be compared with its ID.
		if strings.Trim(gce[1], "0123456789") != "" {
			m.scheme = "gce://"
		}
		m.isProvider = func(providerID string) bool { return providerID == "gce://"+strings.Join(gce[1:], "/") }
		return m
	case strings.HasPrefix(lower, "/subscriptions/") && strings.Contains(lower, "/virtualmachines/"):
		resource, hostname := azureMachine(lower)
		return Machine{ID: id, scheme: "azure://", Hostname: hostname, isProvider: func(providerID string) bool {
			other, _ := azureMachine(strings.ToLower(providerID))
			return other == "azure://"+resource
		}}
	case ec2Instance.MatchString(id):
		return Machine{ID: id, scheme: "aws://", isProvider: func(providerID string) bool {
			// The last segment may have a prefix, as in s.i-… and hyperpod-…-i-….
			before, found := strings.CutSuffix(providerID, id)
			return found && strings.HasPrefix(before, "aws://") && strings.ContainsAny(before[len(before)-1:], "/.-")
		}}
	case serverUUID.MatchString(lower):
		return Machine{ID: id, scheme: "openstack://", isProvider: func(providerID string) bool {
			return strings.HasPrefix(providerID, "openstack://") && strings.EqualFold(path.Base(providerID), id)
		}}
	default:
		return Machine{ID: id, Hostname: lower, isProvider: func(providerID string) bool { return providerID == id }}
	}
}

// azureMachine returns the one spelling of a lower-case resource ID, and the machine's usual hostname.
func azureMachine(id string) (resource, hostname string) {
	member := scaleSetMember.FindStringSubmatch(id)
	if member == nil || member[3] != "" && member[3] != member[2] {
		return id, path.Base(id)
	}
	if index, err := strconv.ParseUint(member[4], 10, 64); err == nil {
		hostname = fmt.Sprintf("%s%06s", member[2], strconv.FormatUint(index, 36))
	}
	return member[1] + member[4], hostname
}

// MayBeCalled reports whether a node of that name could be the machine.
func (m Machine) MayBeCalled(node string) bool {
	short := func(name string) string {
		label, _, _ := strings.Cut(strings.ToLower(name), ".")
		return label
	}
	// The first part of an IP address is no hostname.
	return strings.EqualFold(m.ID, node) || m.Hostname != "" && short(m.Hostname) == short(node) &&
		(!strings.Contains(m.Hostname, ".") || !strings.Contains(node, "."))
}

// Has reports whether the providerID is this machine's.
func (m Machine) Has(providerID string) bool { return m.isProvider(providerID) }

// OfKnownCloud reports whether there are providerIDs that it can be compared with.
func (m Machine) OfKnownCloud() bool { return m.scheme != "" }

// ComparesWith reports whether the providerID is of the machine's cloud, and so settles whether it is the machine's.
func (m Machine) ComparesWith(providerID string) bool {
	return m.OfKnownCloud() && strings.HasPrefix(providerID, m.scheme)
}
