#!/usr/bin/env bash
# Fuzzes each target in turn, and prints a line for each. A finding is left
# under its package's testdata/fuzz, where "go test" runs it from then on.
# Usage: scripts/fuzz.sh DURATION [PATTERN]      such as: scripts/fuzz.sh 10m 'dwarfline|macho'
set -euo pipefail
cd "$(dirname "$0")/.."
duration=$1 pattern=${2:-.} status=0

while read -r package target; do
	# Shrinking each new input would otherwise take most of the time.
	if output=$(go test "./$package" -run '^$' -fuzz "^$target\$" -fuzztime "$duration" -fuzzminimizetime 5x \
		-parallel "${FUZZ_WORKERS:-$(getconf _NPROCESSORS_ONLN)}" 2>&1 </dev/null); then
		echo "$package $target: $(grep execs <<<"$output" | tail -n 1)"
	else
		printf '%s %s FAILED\n%s\n' "$package" "$target" "$(tail -n 40 <<<"$output")"
		status=1
	fi
done < <(grep -r --include='*_test.go' -o '^func Fuzz\w*' internal | sed -E 's|/[^/]*:func | |' | sort | grep -E "$pattern")
exit $status
