-- A new world, and a new player. Each state on the map begins with a team of its name.
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")
local troops = require("troops")

local NATIVES = 0.6 -- the share of players who start in the team of their own state

ml.on("world_created", function()
  ml.spawn("realm")
  for _, state in ipairs(ml.map.objects("region")) do
    ml.spawn("team", { name = state.name })
  end
  for _, gate in ipairs(ml.map.objects("gate")) do
    ml.spawn("gate", { at = gate, name = gate.name, open = true })
  end
end)

local function first_team(city)
  local state = ml.map.objects_at(city)[1]
  local own = state and math.random() < NATIVES and ml.find("team", { name = state.name })[1]
  return own or realm.any_of(ml.find("team"))
end

ml.on("player_created", function(player)
  player.city = ml.spawn("city", { near = realm.anywhere(), owner = player })
  player.team = first_team(player.city)
  if player.team then player.team.leader = player.team.leader or player end
  for id, unit in pairs(tables.units) do
    player.troops[id] = unit.at_start
  end
  realm.book("troops", troops.total(player.troops))
  for _, resource in ipairs(tables.RESOURCES) do
    realm.grant(player, resource, tables.tuning.starting_goods)
  end
  for name in pairs(tables.heroes) do
    player.heroes[name] = { level = 0, victories = 0 }
  end
  for id, item in pairs(tables.items) do
    player.items[id] = item.daily
  end
end)
