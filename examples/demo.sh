#!/usr/bin/env bash
# Serves examples/kingdom on a new 1500x1500 map full of bots.
# Usage: demo.sh MARCHLAND [SERVE OPTION...]
set -euo pipefail
marchland=$1
game=$(dirname "$marchland")/demo

"$(dirname "$0")/demo-game.sh" "$marchland" "$game"
echo "The game is in $game. Edit its rules while it runs, and open the address below to watch."
exec "$marchland" serve "$game" --dev "${@:2}"
