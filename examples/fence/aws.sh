#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against AWS: try it on a running and on a stopped machine before you rely on it.
set -eu

asked=
for id in "${UNMOOR_PROVIDER_ID:-}" "${UNMOOR_NODE_ID:-}"; do
	# The provider's is aws:///ZONE/i-0123456789abcdef0, and the driver's is the end of that.
	case ${id##*/} in i-*) ;; *) continue ;; esac
	state=$(aws ec2 describe-instances --instance-ids "${id##*/}" --query 'Reservations[].Instances[].[State.Name,StateReason.Code]' --output text)
	echo "$state"
	# A hibernated machine resumes with its mounts and its unwritten pages.
	case $state in
	*Hibernate*) exit 1 ;;
	stopped* | terminated*) asked=yes ;;
	*) exit 1 ;;
	esac
done
: "${asked:?nothing, since no ID of that machine is one of EC2}"
