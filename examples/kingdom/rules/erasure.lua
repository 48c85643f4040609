-- `marchland player erase` removes all that a player owns. Only the game knows of the rest.
local ml = require("marchland")
local realm = require("realm")
local teams = require("teams")
local troops = require("troops")

local function write_off(holder)
  realm.book("troops", -troops.total(holder.troops))
  realm.book("wood", -holder.wood)
  realm.book("food", -holder.food)
end

local function scrub(room, player)
  local lines = room.chat
  for index = #lines, 1, -1 do
    if lines[index].from == player then table.remove(lines, index) end
  end
end

ml.on("player_erasing", function(player)
  for _, army in ipairs(ml.find("army", { owner = player })) do
    army:leave() -- a gatherer loads as it leaves
    write_off(army)
  end
  write_off(player)
  if player.team then teams.leave(player) end
  scrub(realm.get(), player)
  for _, team in ipairs(ml.find("team")) do
    scrub(team, player)
  end
end)
