#!/bin/sh
# A fence check for unmoor fix --fence-command. It exits 0 only if the machine is off.
# NOT RUN against Azure: try it on a running and on a stopped machine before you rely on it.
set -eu

# azure:///subscriptions/…/virtualMachines/NAME, in a scale set or not
# The disk driver's own ID has no subscription or resource group, so it cannot stand in once the Node is gone.
id=${UNMOOR_PROVIDER_ID:?is empty, as when the Node is gone. See in the portal that the machine is off, and give --fenced}
view=$(az rest --url "${id#azure://}/instanceView?api-version=2024-07-01" --query 'statuses[].code' --output tsv)
echo "$view"
# A hibernated machine resumes with its mounts and its unwritten pages.
case $view in
*HibernationState/Hibernated*) exit 1 ;;
*PowerState/deallocated* | *PowerState/stopped*) ;;
*) exit 1 ;;
esac
