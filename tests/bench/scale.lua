-- What marches, entities and systems cost, at one size and at ten times that.
local bench = require("tests.bench.support.engine")

local RULES = [[
  local ml = require("marchland")
  ml.component("body", { px = "number", py = "number" })
  ml.component("motion", { vx = "number", vy = "number" })
  ml.entity("player", { wood = "int>=0" })
  ml.entity("army", { troops = "int>=0", wood = "int>=0", morale = { "number", default = 1 }, hero = "string" })
  ml.entity("unit", {}, { components = { "body", "motion" } })
  ml.march("tour", { speed = 1 })
  ml.system("move", { every = 0.1, reads = { "motion" }, writes = { "body" }, run = function(unit, seconds)
    unit.px, unit.py = unit.px + unit.vx * seconds, unit.py + unit.vy * seconds
  end })
]]
local ARMIES = [[
  local count, marching = ...
  local players = ml.find("player")
  for _ = 1, count do
    local x, y = math.random(0, 999), math.random(0, 1499)
    local army = ml.spawn("army", { x = x, y = y, owner = players[math.random(#players)], troops = 100, wood = 5, hero = "Guan Yu" })
    if marching then army:march("tour", { x = x + math.random(200, 500), y = math.random(0, 1499) }) end
  end
]]
local BRIEF = os.getenv("BENCH_BRIEF")
local BATCH, GAME_SECONDS = BRIEF and 200 or 2000, BRIEF and 5 or 120

---The size and ten times it; in a brief run, one batch.
local function sizes(size)
  return ipairs(BRIEF and { BATCH } or { size, 10 * size })
end

local function with_armies(count, marching)
  local world = bench.world(RULES, { side = 1500 })
  world:login_all(BRIEF and 50 or 5000)
  collectgarbage()
  local memory, began = bench.resident_mb(), os.clock()
  for _ = 1, count / BATCH do
    world:eval(ARMIES, BATCH, marching)
  end
  collectgarbage()
  return world, bench.resident_mb() - memory, os.clock() - began
end

---Percent of a core over a stretch of game time, with a tick every 100 ms.
local function load(world, seconds)
  local spent = 0
  for _ = 1, seconds * 10 do
    spent = spent + world:timed_tick(os.clock)
  end
  return spent / seconds * 100
end

-- Each world stays open, so that the next cannot reuse its memory.
local kept = {}
for _, count in sizes(100000) do
  local world, megabytes, seconds = with_armies(count, false)
  table.insert(kept, world)
  print(
    ("%8d entities  %6.0f MB  %5.2f µs a spawn"):format(count, megabytes, seconds / count * 1e6)
  )
end
for _, count in sizes(10000) do
  local world, megabytes = with_armies(count, true)
  table.insert(kept, world)
  local percent = load(world, GAME_SECONDS)
  assert(world.engine:status().marches == count)
  print(
    ("%8d marches   %6.0f MB  %5.2f%% of a core between their events"):format(
      count,
      megabytes,
      percent
    )
  )
end
for _, count in sizes(5000) do
  local world = bench.world(RULES)
  world:eval("for i = 1, ... do ml.spawn('unit', { vx = i, vy = 1 }) end", count)
  print(("%8d units in a system at 10 Hz: %5.2f%% of a core"):format(count, load(world, 5)))
  world.engine:close()
end
