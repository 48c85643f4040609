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

---@return string? failure
local function build(army, place, terrain, wood)
  if army.owner.wood < wood then return "The builders ran out of wood" end
  realm.grant(army.owner, "wood", -wood)
  ml.map.set_terrain(place, terrain)
end

local function end_work(army, failure)
  if failure then ml.notify(army.owner, "unbuilt", { text = failure, x = army.x, y = army.y }) end
  army:go_home()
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
    local failure = not route and "The builders found no way to pave"
    for _, tile in ipairs(route and route.tiles or {}) do
      if PAVABLE[ml.map.terrain(tile)] then
        failure = build(army, tile, "road", tuning.road_wood)
      end
    end
    end_work(army, failure)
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
    local span = army.target
    if ml.distance(army, span) > 1 then return end_work(army, "The builders cannot reach it") end
    if ml.map.terrain(span) ~= "water" then return end_work(army, "It is bridged already") end
    end_work(army, build(army, span, "bridge", tuning.bridge_wood))
  end,
})
