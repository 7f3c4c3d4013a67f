# What a machine's check function is written in. A wrong answer is recorded, and the run goes on.
# shellcheck shell=dash

# ask ARGUMENT... runs `unmoor device`. Emulation is slow, so only a hang takes a minute.
ask() {
	asked="unmoor device $*"
	status=0
	timeout -s KILL 60 unmoor device "$@" >/run/answer 2>/run/complaint || status=$?
}

# judge STATUS WANTED COMMAND... passes the last answer if it had that status and the command succeeds.
judge() {
	local wanted_status=$1 wanted=$2
	shift 2
	if [ "$status" = "$wanted_status" ] && "$@" >/dev/null; then
		echo "ok    $asked: $wanted"
		return
	fi
	# shellcheck disable=SC2154 # set by init
	echo "WRONG $machine: $asked: want $wanted and exit $wanted_status, got exit $status" | tee -a /out/failures
	cat /run/answer /run/complaint
}

# answers STATUS FILTER ARGUMENT... wants JSON of which the jq filter is true.
answers() {
	local wanted_status=$1 filter=$2
	shift 2
	ask -o json "$@"
	judge "$wanted_status" "$filter" jq -en "input | $filter" /run/answer
}

# finds VERDICT DEVICE DRIVER HANDLE [KEY=VALUE], where DEVICE is "" if none may be named.
finds() {
	local wanted_status=0
	[ -n "$2" ] || wanted_status=1
	answers $wanted_status ".verdict == \"$1\" and .device == \"$2\"" --driver "$3" --handle "$4" ${5:+--context "$5"}
}

# lists PATTERN... wants a line of the table to match each.
lists() {
	local pattern
	ask
	cat /run/answer
	for pattern; do
		judge 0 "$pattern" grep -E "$pattern" /run/answer
	done
}
