#!/usr/bin/env bash
# Runs the demo game on loopback: NATS, a primary, a standby, a worker and two edges.
# Usage: cluster.sh MARCHLAND [PORT]. The edges take PORT and the next; 0 picks them.
set -euo pipefail
marchland=$1
port=${2-8080}
home=$(dirname "$marchland")/cluster
PATH+=:/usr/sbin
declare -A pids

# The others go first, so that nobody takes over and the primary can still reach NATS.
stop() {
  for name in edge-1 edge-2 worker standby primary nats; do
    [[ ${pids[$name]-} ]] || continue
    kill "${pids[$name]}" 2>/dev/null || continue
    kill -CONT "${pids[$name]}" 2>/dev/null || true
    wait "${pids[$name]}" 2>/dev/null || true
  done
}

# start NAME PATTERN COMMAND...: waits for the pattern in its log, and sets `found` to its group.
start() {
  local log=$home/$1.log
  : >"$log"
  setsid "${@:3}" >>"$log" 2>&1 & # out of Ctrl-C's reach
  pids[$1]=$!
  until [[ $(<"$log") =~ $2 ]]; do
    kill -0 "${pids[$1]}" 2>/dev/null || {
      cat "$log" >&2
      exit 1
    }
    sleep 0.1
  done
  found=${BASH_REMATCH[1]}
  printf '%-8s pid %-8s %s\n' "$1" "${pids[$1]}" "$found"
}

rm -rf "$home"
mkdir -p "$home"
"$(dirname "$0")/demo-game.sh" "$marchland" "$home/game"
trap stop EXIT
trap exit INT TERM HUP

listening='listening on (http[^[:space:]]+)'
start nats 'client connections on ([0-9.:]+)' nats-server -a 127.0.0.1 -p -1 -js -sd "$home/nats"
export MARCHLAND_NATS=nats://$found
keeping=("$home/game" --dev --port 0 --data)
start primary "$listening" "$marchland" serve "${keeping[@]}" "$home/primary" --node primary
start standby '(standing by)' "$marchland" standby "${keeping[@]}" "$home/standby" --node standby
start worker '(working)' "$marchland" worker --node worker
start edge-1 "$listening" "$marchland" edge --dev --node edge-1 --port "$port"
start edge-2 "$listening" "$marchland" edge --dev --node edge-2 --port $((port ? port + 1 : 0))
cat <<TEXT

Open an edge's address to watch. The game and the logs are in $home. Ctrl-C stops everything.
  See the nodes:     $marchland top --data $home/primary
  Fail over:         kill -9 ${pids[primary]}
TEXT
wait "${pids[nats]}" "${pids[edge-1]}" "${pids[edge-2]}"
