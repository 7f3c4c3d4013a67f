#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against AWS: try it on a running and on a stopped machine before you rely on it.
set -eu

asked=
for id in "${UNMOOR_PROVIDER_ID:-}" "${UNMOOR_NODE_ID:-}"; do
	# The provider's is aws:///ZONE/i-0123456789abcdef0. A driver's is the end of that, or a host name made from it.
	id=${id##*/}
	id=${id%%.*}
	case $id in "$asked") continue ;; i-*) ;; *) continue ;; esac
	state=$(aws ec2 describe-instances --instance-ids "$id" --query 'Reservations[].Instances[].[State.Name,StateReason.Code]' --output text)
	echo "$state"
	# A hibernated machine resumes with its mounts and its unwritten pages.
	case $state in
	*Hibernate*) exit 1 ;;
	stopped* | terminated*) asked=$id ;;
	*) exit 1 ;;
	esac
done
[ -n "$asked" ] || {
	echo "no ID of that machine names an EC2 instance"
	exit 1
}
