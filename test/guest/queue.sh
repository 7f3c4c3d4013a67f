#!/bin/sh
# Usage: go test -run REGEXP -exec 'queue.sh JOBS'
# Gives each test a process of the one binary, and starts the next as soon as one of the JOBS has ended.
set -eu

jobs=$1
shift
pattern=
for flag; do
	case $flag in -test.run=*) pattern=${flag#*=} ;; esac
done
top=${pattern%%/*}
export subtests="${pattern#"$top"}"

tests=$("$1" -test.list "${top:-.}" | grep '^Test') || {
	echo "No test of the guest matches $pattern." >&2
	exit 1
}
[ -n "$pattern" ] || tests=$(echo "$tests" | grep -v '^TestSlow')

# Those with a kubelet take longest, so they go first. Each test's output is printed in one piece.
# shellcheck disable=SC2016 # the inner shell expands these
{
	echo "$tests" | grep RealKubelet || :
	echo "$tests" | grep -v RealKubelet || :
} | xargs -P "$jobs" -I {} sh -c '
	said=$("$@" -test.run "^{}\$$subtests" 2>&1) && failed=0 || failed=1
	{ flock 3 && printf "%s\n" "$said"; } 3<"$1"
	exit $failed' sh "$@"
