#!/usr/bin/env bash
# Serves examples/kingdom on a new 1500x1500 map full of bots.
# Usage: demo.sh MARCHLAND [SERVE OPTION...]
set -euo pipefail
marchland=$1
game=$(dirname "$marchland")/demo

rm -rf "$game"
cp -r "$(dirname "$0")/kingdom" "$game"
"$marchland" map generate "$game/world.tmj" --size 1500 --free-gates 100
cat >"$game/rules/demo.lua" <<'LUA'
local ml = require("marchland")

ml.on("world_created", function()
  ml.add_bots(3000)
end)
LUA
echo "The game is in $game. Edit its rules while it runs, and open the address below to watch."
exec "$marchland" serve "$game" --dev "${@:2}"
