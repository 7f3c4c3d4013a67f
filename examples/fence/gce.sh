#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against Google Cloud: try it on a running and on a stopped machine before you rely on it.
set -eu

if [ -n "${UNMOOR_PROVIDER_ID:-}" ]; then
	# gce://PROJECT/ZONE/INSTANCE
	IFS=/ read -r _ _ project zone instance <<END
$UNMOOR_PROVIDER_ID
END
else
	# A deleted Node has left only the driver's ID: projects/PROJECT/zones/ZONE/instances/INSTANCE
	IFS=/ read -r _ project _ zone _ instance <<END
${UNMOOR_NODE_ID:?}
END
fi
: "${instance:?is not in the ID of that machine}"
# This fails for a machine that has been deleted. See that in the console, and give --fenced.
state=$(gcloud compute instances describe "$instance" --project "$project" --zone "$zone" --format 'value(status)')
echo "$state"
# SUSPENDED is not off: that machine resumes with its mounts and its unwritten pages.
[ "$state" = TERMINATED ]
