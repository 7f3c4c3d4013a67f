#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against a BMC: try it on a running and on a stopped machine before you rely on it.
set -eu

# The BMC of node NAME is NAME-bmc here. Its password comes from IPMI_PASSWORD.
state=$(ipmitool -I lanplus -H "${UNMOOR_NODE:?}-bmc" -U "${IPMI_USER:?}" -E chassis power status)
echo "$state"
[ "$state" = "Chassis Power is off" ]
