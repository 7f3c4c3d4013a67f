#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against AWS: try it on a running and on a stopped machine before you rely on it.
set -eu

# aws:///ZONE/i-0123456789abcdef0. A deleted Node has left only the driver's ID for it.
id=${UNMOOR_PROVIDER_ID:-${UNMOOR_NODE_ID:?}}
state=$(aws ec2 describe-instances --instance-ids "${id##*/}" --query 'Reservations[].Instances[].[State.Name,StateReason.Code]' --output text)
echo "$state"
# A hibernated machine resumes with its mounts and its unwritten pages.
case $state in
*Hibernate*) exit 1 ;;
stopped* | terminated*) ;;
*) exit 1 ;;
esac
