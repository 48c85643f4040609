#!/usr/bin/env bash
# Writes examples/kingdom, on a new 1500x1500 map full of bots, in place of the folder GAME.
# Usage: demo-game.sh MARCHLAND GAME
set -euo pipefail
marchland=$1
game=$2

rm -rf "$game"
cp -r "$(dirname "$0")/kingdom" "$game"
"$marchland" map generate "$game/world.tmj" --size 1500 --free-gates 100
cat >"$game/rules/demo.lua" <<'LUA'
local ml = require("marchland")

ml.on("world_created", function()
  ml.add_bots(3000)
end)
LUA
