#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against Azure: try it on a running and on a stopped machine before you rely on it.
set -eu

# azure:///subscriptions/…/virtualMachines/NAME, in a scale set or not
id=${UNMOOR_PROVIDER_ID:?}
view=$(az rest --url "${id#azure://}/instanceView?api-version=2024-07-01" --query 'statuses[].code' --output tsv)
echo "$view"
# A hibernated machine resumes with its mounts and its unwritten pages.
case $view in
*HibernationState/Hibernated*) exit 1 ;;
*PowerState/deallocated* | *PowerState/stopped*) ;;
*) exit 1 ;;
esac
