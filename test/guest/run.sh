#!/bin/sh
# Usage: run.sh JOBS [REGEXP]
# Runs the guest's tests, JOBS at a time. With no REGEXP, they are CI's selection.
set -eu

exec test/run.sh -tags guest -count 1 -timeout 2h -run "${2:-}" -exec "./queue.sh $1" ./test/guest
