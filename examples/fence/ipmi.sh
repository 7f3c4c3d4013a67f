#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against a BMC: try it on a running and on a stopped machine before you rely on it.
set -eu

# Each line of the file IPMI_HOSTS has the address of a BMC, then an ID of its machine: the provider's or a CSI driver's.
# A node's name counts only if unmoor knows no ID. Never give a name in that file to another machine.
provider=${UNMOOR_PROVIDER_ID:-}
driver=${UNMOOR_NODE_ID:-}
[ -n "$provider$driver" ] || driver=${UNMOOR_NODE:?}
asked=

while read -r bmc id || [ -n "$bmc" ]; do
	id=$(printf %s "$id" | tr -d '[:space:]')
	[ -n "$id" ] || continue
	[ "$id" = "$provider" ] || [ "$id" = "$driver" ] || continue
	# The password comes from IPMI_PASSWORD.
	state=$(ipmitool -I lanplus -H "$bmc" -U "${IPMI_USER:?}" -E chassis power status </dev/null)
	echo "$bmc: $state"
	[ "$state" = "Chassis Power is off" ] || exit 1
	asked=yes
done <"${IPMI_HOSTS:?}"
[ -n "$asked" ] || {
	echo "$IPMI_HOSTS has no line for: $provider $driver"
	exit 1
}
