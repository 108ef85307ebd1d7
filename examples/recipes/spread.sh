#!/usr/bin/env bash
# Usage: spread.sh 'WORKER COMMAND' [OPTIONS OF GNU PARALLEL] < requests > decisions
# Writes one decision for each request, in input order, or else fails.
set -euo pipefail
worker=${1:?give the command of a worker, such as \'agent-route --threads 1\'}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A worker would number the lines of its own piece from 1, so each request gets its line number as its id here.
jq --null-input --raw-input --raw-output '
  foreach (inputs | ltrimstr("\ufeff") | rtrimstr("\r")) as $line (0; . + 1; . as $id | $line
    | if test("^\\s*$") then empty
      elif test("^\\s*\\{") then try (fromjson | if .id == null then .id = $id | tojson else $line end) catch $line
      else {id: $id, input: .} | tojson
      end)' > "$work/requests"

# Status 1 means only that some line is an error. A piece that ends any other way is tried again, and only its last
# try is written.
parallel --pipe --keep-order --max-replace-args 500 --retries 3 "${@:2}" "$worker || test \$? = 1" \
  < "$work/requests" > "$work/decisions" || true

asked=$(wc -l < "$work/requests")
answered=$(wc -l < "$work/decisions")
cat "$work/decisions"
if ((asked != answered)); then
  echo "spread.sh: $asked requests, but $answered decisions; see the workers' messages above" >&2
  exit 1
fi
