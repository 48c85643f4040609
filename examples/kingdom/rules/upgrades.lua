-- A queue of up to three buildings. Its owner's client counts down to `built`, the first one's end.
local ml = require("marchland")
local realm = require("realm")
local tuning = require("tables").tuning
local BUILDING, LEVELS = "enum farm sawmill", { record = { farm = "int", sawmill = "int" } }

ml.entity("player", { queue = { list = BUILDING }, built = "timer", levels = LEVELS })
ml.command("upgrade", { building = BUILDING }, function(player, args)
  if #player.queue == 3 then ml.refuse({ reason = "queue_full", most = 3 }) end
  realm.grant(player, "wood", -tuning.upgrade_wood)
  player:append("queue", args.building)
  player.built = player.built or player:after(tuning.upgrade_seconds, "upgraded")
end)

ml.on("upgraded", function(player)
  local building = table.remove(player.queue, 1)
  player.levels[building] = player.levels[building] + 1
  if player.queue[1] then player.built = player:after(tuning.upgrade_seconds, "upgraded") end
end)

ml.command("speed_up", { seconds = "int>0" }, function(player, args) -- for 1 food a second
  local timer = player.built or ml.refuse({ reason = "nothing_building" })
  realm.grant(player, "food", -math.min(args.seconds, math.ceil(timer.remaining)))
  timer:shorten(args.seconds)
end)

ml.on("supply", function(player)
  realm.grant(player, "food", player.levels.farm * tuning.building_yield)
  realm.grant(player, "wood", player.levels.sawmill * tuning.building_yield)
end)
