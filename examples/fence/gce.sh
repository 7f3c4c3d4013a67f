#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against Google Cloud: try it on a running and on a stopped machine before you rely on it.
set -eu

asked=
for id in "${UNMOOR_PROVIDER_ID:-}" "${UNMOOR_NODE_ID:-}"; do
	case $id in
	gce://*/*/?*)
		# The provider's: gce://PROJECT/ZONE/INSTANCE
		IFS=/ read -r _ _ project zone instance <<END
$id
END
		;;
	projects/*/zones/*/instances/?*)
		# The disk driver's
		IFS=/ read -r _ project _ zone _ instance <<END
$id
END
		;;
	*) continue ;;
	esac
	[ "$project/$zone/$instance" != "$asked" ] || continue
	# This fails for a machine that has been deleted. See that in the console, and give --fenced.
	state=$(gcloud compute instances describe "$instance" --project "$project" --zone "$zone" --format 'value(status)')
	echo "$state"
	# SUSPENDED is not off: that machine resumes with its mounts and its unwritten pages.
	[ "$state" = TERMINATED ] || exit 1
	asked=$project/$zone/$instance
done
[ -n "$asked" ] || {
	echo "no ID of that machine names a Compute Engine instance"
	exit 1
}
