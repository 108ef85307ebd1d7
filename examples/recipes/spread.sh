#!/usr/bin/env bash
# Usage: spread.sh 'WORKER COMMAND' [OPTIONS OF GNU PARALLEL] < requests > decisions
# Writes one decision for each request, in input order, or else fails. PIECE_LINES sets the size of a piece.
set -euo pipefail
shopt -s nullglob
worker=${1:?give the command of a worker, such as \'agent-route --threads 1\'}
size=${PIECE_LINES:-500}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{waiting,answered}

# A worker would number the lines of its own piece from 1, so each request gets its line number as its id here.
jq --null-input --raw-input --raw-output '
  foreach (inputs | ltrimstr("\ufeff") | rtrimstr("\r")) as $line (0; . + 1; . as $id | $line
    | if test("^\\s*$") then empty
      elif test("^\\s*\\{") then try (fromjson | if .id == null then .id = $id | tojson else $line end) catch $line
      else {id: $id, input: .} | tojson
      end)' > "$work/requests"
split -d -a 6 -l "$size" "$work/requests" "$work/waiting/"

# The first line of a piece is its name, which the job repeats. Status 1 means only that some line is an error; a job
# that ends any other way is tried again, on another machine if there is one.
job="read -r piece; echo \"\$piece\"; $worker || test \$? = 1"
# Another machine would run the job with its $SHELL, which may be fish or csh. Where it is unset, the job says nothing
# and succeeds.
export PARALLEL_SHELL=${PARALLEL_SHELL:-/bin/sh}

# A piece can be lost with no job failing, so each is counted here, and those that are not whole go out again.
for round in 1 2 3; do
  waiting=("$work"/waiting/*)
  ((${#waiting[@]} > 0)) || break
  ((round == 1)) || echo "spread.sh: pieces to send again: ${#waiting[@]}" >&2
  for piece in "${waiting[@]}"; do
    echo "${piece##*/}"
    cat "$piece"
  done | parallel --pipe --retries 3 "${@:2}" --max-replace-args $((size + 1)) --results "$work/$round/{#}/" "$job" \
    > /dev/null || echo "spread.sh: GNU parallel ended with status $?" >&2
  for output in "$work/$round"/*/stdout; do
    cat "${output%stdout}stderr" >&2
    read -r name < "$output" && [[ -f $work/waiting/$name ]] || continue
    if (($(wc -l < "$output") == $(wc -l < "$work/waiting/$name") + 1)); then
      tail -n +2 "$output" > "$work/answered/$name"
      rm "$work/waiting/$name"
    fi
  done
done

asked=$(wc -l < "$work/requests")
answered=0
for piece in "$work"/answered/*; do
  cat "$piece"
  answered=$((answered + $(wc -l < "$piece")))
done
if ((asked != answered)); then
  echo "spread.sh: $((asked)) requests, but $answered decisions; see the workers' messages above" >&2
  exit 1
fi
