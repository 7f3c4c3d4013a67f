#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against a BMC: try it on a running and on a stopped machine before you rely on it.
set -eu

# Each line of the file IPMI_HOSTS has the address of a BMC, then the IDs of its machine: the provider's and each CSI
# driver's. The node's name stands in if unmoor knows neither. A word that starts with # starts a comment.
#
# Some IDs are only a name, such as k3s://worker-3. Before another machine takes such a name, give it a line too:
# nothing else can tell the two apart, and every machine that is listed for an ID must be off.
ask_about() {
	listed=
	while read -r bmc ids; do
		case " $ids " in *" $1 "*) ;; *) continue ;; esac
		listed=yes
		case " $off " in *" $bmc "*) continue ;; esac
		# The password comes from IPMI_PASSWORD.
		state=$(ipmitool -I lanplus -H "$bmc" -U "${IPMI_USER:?}" -E chassis power status </dev/null)
		echo "$bmc: $state"
		[ "$state" = "Chassis Power is off" ] || exit 1
		off="$off $bmc"
	done <<END
$hosts
END
	# An ID with no line may be a machine that has taken over the Node.
	[ -n "$listed" ] || {
		echo "$IPMI_HOSTS has no line for $1"
		exit 1
	}
}

hosts=$(tr '\t\r' '  ' <"${IPMI_HOSTS:?}")
hosts=$(printf '%s\n' "$hosts" | sed 's/^#.*//; s/ #.*//')
off=
provider=${UNMOOR_PROVIDER_ID:-}
driver=${UNMOOR_NODE_ID:-}
[ -n "$provider$driver" ] || ask_about "${UNMOOR_NODE:?}"
[ -z "$provider" ] || ask_about "$provider"
[ -z "$driver" ] || ask_about "$driver"
