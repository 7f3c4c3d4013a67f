#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against Google Cloud: try it on a running and on a stopped machine before you rely on it.
set -eu

# gce://PROJECT/ZONE/INSTANCE
IFS=/ read -r _ _ project zone instance <<END
${UNMOOR_PROVIDER_ID:?}
END
state=$(gcloud compute instances describe "$instance" --project "$project" --zone "$zone" --format 'value(status)')
echo "$state"
# SUSPENDED is not off: that machine resumes with its mounts and its unwritten pages.
[ "$state" = TERMINATED ]
