-- Team land, which spreads tile by tile from its members' cities.
local armies = require("armies")
local ml = require("marchland")
local realm = require("realm")
local tuning = require("tables").tuning

local function borders(team, place)
  for _, neighbour in ipairs(ml.map.ring(place)) do
    if ml.tile(neighbour).team == team then return true end
  end
  return #ml.find("city", { near = place, within = 2, team = team }) > 0
end

---@return string? reason Why the team cannot have the tile.
local function obstacle(team, place)
  if not team then return "only a team can hold land" end
  local holder = ml.tile(place).team
  if holder and realm.are_friends(team, holder) then return "it is a friend's already" end
  if not borders(team, place) then return "it does not border your team's land" end
  if #ml.find("tile", { team = team }) >= tuning.land_cap then
    return "your team can hold no more"
  end
end

ml.command("occupy", {
  about = "Claim a tile beside your team's land or cities.",
  args = { tile = "tile", troops = armies.TROOPS },
  run = function(player, args)
    local reason = not ml.map.terrain(args.tile) and "it is off the map"
      or obstacle(player.team, args.tile)
    if reason then ml.refuse(reason) end
    return armies.send(player, args.troops, "occupy", args.tile)
  end,
})

armies.march("occupy", {
  on_arrive = function(army)
    army:after(tuning.occupy_seconds, "claim")
  end,
  claim = function(army)
    if not obstacle(army.team, army) then -- things may have changed on the way
      local tile = ml.tile(army)
      tile.team, tile.claimed_by = army.team, army.owner
    end
    army:go_home()
  end,
})

ml.command("annex", {
  about = "Claim at once all the free land that your team's surrounds.",
  args = { tile = "tile" },
  run = function(player, args)
    local team = player.team or ml.refuse("only a team can hold land")
    local room = math.max(0, tuning.land_cap - #ml.find("tile", { team = team }))
    local pocket = ml.map.connected(args.tile, { team = false, limit = room })
    if pocket.partial then ml.refuse("it is not surrounded, or is more than your team can hold") end
    if pocket.count == 0 then ml.refuse("it is not free land") end
    for _, place in ipairs(pocket:tiles()) do
      for _, edge in ipairs(pocket:outside(ml.map.ring(place))) do
        if ml.tile(edge).team ~= team then ml.refuse("another team borders it") end
      end
      local tile = ml.tile(place)
      tile.team, tile.claimed_by = team, player
    end
  end,
})

ml.command("abandon", {
  about = "Give up a tile of your team's.",
  args = { tile = "ref tile" },
  run = function(player, args)
    if ml.relation(player, args.tile) ~= "team" then ml.refuse("it is not your team's") end
    args.tile:remove()
  end,
})
