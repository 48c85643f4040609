-- The rules of chaos_spec.lua: players who do anything, on any map, at random.
local ml = require("marchland")

ml.entity("army", { class = "string?", set_down = "number" })
ml.entity("fort", {}, { blocks = true })
ml.entity("city", {}, { blocks = true, radius = 1 })
ml.entity("player", { seen = "int" })
-- What the rules have set on each tile and when, for the spec to hold the terrain to.
ml.tiles({ set = "string?", changed = "number?" })
ml.entity("ripple", {}) -- a navmesh has no tiles, so this marks a change on one for a moment
ml.on("fade", function(ripple)
  ripple:remove()
end)

local MOST = { army = 14, fort = 8, city = 3, instance = 4 }
local ALGOS = { "auto", "auto", "exact", "fast", "astar" }

local function any_of(list)
  return list[math.random(math.max(1, #list))]
end

local function any(kind)
  return any_of(ml.find(kind))
end

local function is_full(kind)
  return #ml.find(kind) >= MOST[kind]
end

local function is_tiled(instance)
  return not instance or instance.map ~= "reef"
end

local function any_map()
  return math.random(3) > 1 and any("instance") or false
end

local function anywhere(instance)
  local map = instance or ml.map
  local x, y = math.random(0, map.width - 1), math.random(0, map.height - 1)
  if is_tiled(instance) then return { instance = instance or false, x = x, y = y } end
  return ml.map.free_near({ instance = instance, x = x + math.random(), y = y + math.random() })
end

local function somewhere_free(instance)
  local place = ml.map.free_near(anywhere(instance)) or ml.refuse("there is no room")
  assert(place.instance == (instance or false), "a free tile is on another map")
  return place
end

local function set_terrain(place, name)
  if not place then return end
  if name then
    ml.map.set_terrain(place, name)
  else
    ml.map.reset_terrain(place)
  end
  if not is_tiled(place.instance) then
    return ml.spawn("ripple", { at = place }):after(0.5, "fade")
  end
  local tile = ml.tile(place)
  tile.set, tile.changed = name, ml.now()
end

local function order(army, target, options)
  options = options or {}
  options.class, options.algo = army.class, any_of(ALGOS)
  local started, status = army:try_march(any_of({ "plain", "wild" }), target, options)
  local crosses = (target.instance or nil) ~= army.instance
  assert(status == "straggling" or crosses == (status == "other_map"), "a march crosses maps")
  return started
end

local function carries(army, other)
  return other == army or other.host and carries(army, other.host)
end

local function dock(army)
  for _, host in ipairs(ml.find(any_of({ "army", "fort" }), { near = army, within = 1 })) do
    if not carries(army, host) and ml.distance(army, host) <= 1 then
      army.set_down = ml.now()
      return army:dock(host)
    end
  end
end

local function march(army)
  order(army, somewhere_free(army.instance), { nearest = math.random(4) == 1 })
end

local function pursue(army)
  local prey = any_of(ml.find("army", { near = army, limit = 4 }))
  if prey ~= army then order(army, prey) end
end

local function move(army, place)
  army:place(place)
  for _, each in ipairs(ml.find("army")) do
    if carries(army, each) then each.set_down = ml.now() end
  end
  if math.random(2) == 1 then army.home = place end
end

local ORDERS = {
  march,
  march,
  march,
  pursue,
  pursue,
  dock,
  function(army)
    local target = any(any_of({ "army", "fort", "city" }))
    if target and target.x and target ~= army then order(army, target) end
  end,
  function(army)
    local via = { somewhere_free(army.instance) }
    order(army, somewhere_free(army.instance), { via = via })
  end,
  function(army)
    if army.mission then army:go_home() end
  end,
  function(army)
    move(army, somewhere_free(any_map()))
  end,
  function(army) -- in its way
    set_terrain(any_of(army.waypoints or {}), army.class and "forest" or "water")
  end,
  function(army, player)
    for _, other in ipairs(ml.find("army", { near = army, within = math.random(40) })) do
      assert(other.instance == army.instance, "a query crosses maps")
      player:add("seen", 1)
    end
  end,
  function(army, player)
    if not is_tiled(army.instance) then return end
    for _, tile in ipairs(ml.reachable(army, 3, { class = army.class }) or {}) do
      assert(tile.instance == (army.instance or false), "a reach crosses maps")
    end
    local land =
      ml.map.connected(army, { terrain = { "plain", "road" }, owner = false, limit = 40 })
    player.seen = player.seen + land.count
  end,
}

local function command_army(player)
  local army = any("army")
  if not army then return end
  if not army.x then return move(army, somewhere_free(false)) end
  any_of(ORDERS)(army, player)
end

local function muster(player)
  if is_full("army") then return math.random(4) == 1 and any("army"):remove() end
  local class = math.random(2) == 1 and "marine" or nil
  local at = somewhere_free(any_map())
  march(ml.spawn("army", { at = at, owner = player, class = class, set_down = ml.now() }))
end

local function fortify()
  local kind, instance = any_of({ "fort", "fort", "city" }), any_map()
  if is_full(kind) then return any(kind):remove() end
  local gate = kind == "fort" and math.random(2) == 1 and ml.map.objects("gate", instance)[1]
  ml.spawn(kind, { at = gate or somewhere_free(instance), team = any("team") })
end

local function change_terrain()
  set_terrain(anywhere(any_map()), any_of({ "water", "forest", "road", "road" }))
end

local ACTS = {
  muster,
  muster,
  fortify,
  change_terrain,
  change_terrain,
  function()
    set_terrain(anywhere(any_map()), nil)
    local tile = any("tile")
    set_terrain(tile and { instance = tile.instance or false, x = tile.x, y = tile.y }, nil)
  end,
  function() -- enough cheaper tiles for a large map to want a new generation
    local from = anywhere(false)
    for x = from.x, math.min(from.x + math.floor(ml.map.width / 4), ml.map.width - 1) do
      set_terrain({ x = x, y = from.y }, "road")
    end
  end,
  function()
    if not is_full("instance") then return ml.instance(any_of({ "hexes", "squares", "reef" })) end
    if math.random(2) == 1 then any("instance"):remove() end
  end,
  function()
    local fort = any(any_of({ "fort", "city" }))
    if not fort then return end
    fort.open, fort.team = math.random(3) == 1, any("team")
    if not fort.x or math.random(3) == 1 then fort:place(somewhere_free(any_map())) end
  end,
  function(player)
    local other = any("team")
    if other ~= player.team then other:let_pass(player.team, math.random(2) == 1) end
    if math.random(4) == 1 then player.team = other end
  end,
  function(player)
    local instance = any_map()
    if is_tiled(instance) then ml.tile(anywhere(instance)).owner = player end
  end,
}
for _ = 1, 9 do
  table.insert(ACTS, command_army)
end

ml.command("act", {
  run = function(player)
    for _ = 1, math.random(2) do
      any_of(ACTS)(player)
    end
    if math.random(15) == 1 then ml.refuse("never mind") end
  end,
})

local function arrive(army, target)
  assert((target.instance or nil) == army.instance, "it arrived on another map")
  dock(army)
end

local function carry_on(army)
  local place = army.x and math.random(2) == 1 and ml.map.free_near(anywhere(army.instance))
  if place then order(army, place) end
end

ml.march("plain", { speed = 5, on_arrive = arrive })
ml.march("wild", { speed = 6, on_arrive = carry_on, on_lost = carry_on, on_blocked = carry_on })

ml.trigger("watch", {
  watcher = { "fort", "army" },
  sees = "army",
  radius = 3,
  on_enter = function(watcher, army)
    print(("%d %d"):format(watcher.id, army.id))
  end,
})

ml.on("world_created", function()
  for _, name in ipairs({ "hexes", "squares", "reef" }) do
    ml.spawn("team")
    ml.instance(name)
  end
end)

ml.on("player_created", function(player)
  player.team = any("team")
end)
