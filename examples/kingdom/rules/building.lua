-- Roads and bridges, which teams build and anyone may use.
local armies = require("armies")
local ml = require("marchland")
local realm = require("realm")
local tuning = require("tables").tuning

local PAVABLE = { plain = true, forest = true, swamp = true }

local function send_builders(player, args, march)
  if not player.team then ml.refuse("only a team can build") end
  return armies.send(player, args.troops, march, args.at)
end

local function start_work(army)
  army:after(tuning.build_seconds, "built")
end

---Builds on one tile, if its owner has the wood.
local function build(army, place, terrain, wood)
  if army.owner.wood < wood then return end
  realm.grant(army.owner, "wood", -wood)
  ml.map.set_terrain(place, terrain)
end

ml.command("build_road", {
  about = "Pave the way from your city to a tile, as far as your wood lasts.",
  args = { at = "tile", troops = armies.TROOPS },
  run = function(player, args)
    return send_builders(player, args, "build_road")
  end,
})

armies.march("build_road", {
  on_arrive = start_work,
  built = function(army)
    local route = ml.route(army.home, army, { tiles = true })
    for _, tile in ipairs(route and route.tiles or {}) do
      if PAVABLE[ml.map.terrain(tile)] then build(army, tile, "road", tuning.road_wood) end
    end
    army:go_home()
  end,
})

ml.command("build_bridge", {
  about = "Bridge a tile of water, from the bank or from the end of a bridge.",
  args = { at = "tile", troops = armies.TROOPS },
  run = function(player, args)
    if ml.map.terrain(args.at) ~= "water" then ml.refuse("a bridge needs water") end
    if player.wood < tuning.bridge_wood then ml.refuse("not enough wood") end
    return send_builders(player, args, "build_bridge")
  end,
})

armies.march("build_bridge", {
  nearest = true, -- nobody can stand on the water yet
  on_arrive = start_work,
  built = function(army)
    if ml.distance(army, army.target) <= 1 and ml.map.terrain(army.target) == "water" then
      build(army, army.target, "bridge", tuning.bridge_wood)
    end
    army:go_home()
  end,
})
