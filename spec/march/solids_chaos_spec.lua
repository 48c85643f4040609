-- Solid units that are ordered about at random, on the main map and in an instance. No two may come
-- too near, all must come to rest, and the result may not depend on workers or restarts.
local solids = require("spec.march.solids")

local SEEDS, STEPS = 1, 40
local ROWS = {
  "..........#...........",
  "..........#...........",
  "......................",
  "......................",
  "......................",
  "..........#...........",
  "####...########....###",
  "..........#...........",
  "......................",
  "......................",
  "......................",
  "..........#...........",
}

local RULES = [[
ml.entity("wall", {}, { blocks = true })
local function any(list) return list[math.random(math.max(1, #list))] end
local function spot(instance)
  while true do
    local place = { x = math.random(0, 21), y = math.random(0, 11), instance = instance or false }
    if place.x ~= 10 and place.y ~= 6 then return place end
  end
end
local function others(unit, within)
  local found = {}
  for _, other in ipairs(ml.find("unit", { near = unit, within = within })) do
    if other ~= unit and not other.host then found[#found + 1] = other end
  end
  return found
end
-- A rule may have put it on another, which may be stepping in from the next tile.
local function put(unit)
  if others(unit, 2)[1] then unit.exempt_until = ml.now() + 6 end
end
function go.on_leave(unit) put(unit) end

local function order(unit) unit:try_march("go", spot(unit.instance)) end
local ACTS = {
  order, order, order, order, order,
  function(unit) unit:try_march("go", any(others(unit, 30)) or unit) end,
  function(unit) unit:try_march("go", any(ml.find("city", { near = unit, within = 40 }))) end,
  function(unit) unit:try_march("go", spot(unit.instance), { via = { spot(unit.instance) } }) end,
  function(unit) unit:try_march("go", spot(unit.instance), { wait = true }) end,
  function(unit) unit:wander("go", 3) end,
  function(unit) unit:stop() end,
  function(unit) unit:resume() end,
  function(unit) unit.state = "fighting" end,
  function(unit) unit:set_speed(math.random(10, 80) / 10) end,
  function(unit) unit:place(spot(math.random(2) == 1 and ml.find("instance")[1])) put(unit) end,
  function(unit)
    local host = any(others(unit, 1))
    if host and unit.mission and #unit.guests == 0 and ml.distance(unit, host) <= 1 then unit:dock(host) end
  end,
  function(unit) unit:remove() end,
  function(unit) unit:go_home() end,
  function(unit)
    for _, wall in ipairs(ml.find("wall")) do wall:remove() end
    ml.spawn("wall", { at = spot(unit.instance) })
  end,
}

ml.on("world_created", function()
  for _, instance in ipairs({ false, ml.instance("arena") }) do
    ml.spawn("city", { at = { x = 16, y = 3, instance = instance } })
  end
end)
ml.on("stir", function()
  local units = ml.find("unit")
  if #units < 24 then
    local at = spot(math.random(4) == 1 and ml.find("instance")[1])
    if at.x < 15 or at.x > 17 or at.y > 4 then
      put(ml.spawn("unit", { at = at, pace = math.random(15, 50) / 10 }))
    end
  end
  if units[1] then any(ACTS)(any(units)) end
end)
-- Some of it happens between ticks.
ml.command("stir", { run = function() ml.after(math.random() * 0.3, "stir") ml.after(0.1, "stir") end })
]]

local function play(sort, seed, workers)
  local world = solids.world(sort, ROWS, RULES, {
    maps = { arena = solids.map(sort, ROWS) },
    settings = { seed = seed, limits = { route_work_per_handler = seed % 4 == 0 and 40 or nil } },
    workers = workers,
    shuffle = workers > 1 and seed or nil,
  })
  local players = { world:login("li"), world:login("wu") }
  for step = 1, STEPS do
    for _, player in ipairs(players) do
      world:queue(player, "stir")
    end
    world:advance(0.3)
    if workers > 1 and step % 15 == 0 then world:restart() end
  end
  solids.settle(world, 200)
  local arrived = 0
  for _, unit in ipairs(world:find("unit")) do
    assert.is_true(unit.state ~= "moving" and unit.state ~= "returning")
    arrived = arrived + unit.arrived
  end
  assert.is_true(arrived > 3)
  local hash = world:status().state_hash
  world:close()
  return hash
end

describe("solid units that are ordered about at random", function()
  for name, sort in pairs(solids.SORTS) do
    for seed = #name, #name + SEEDS - 1 do
      it(
        ("keep apart on %s, on any workers and across restarts (seed %d)"):format(name, seed),
        function()
          assert.equal(play(sort, seed, 1), play(sort, seed, 3))
        end
      )
    end
  end
end)
