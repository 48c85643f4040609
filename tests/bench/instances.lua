-- What instances of a 64x64 map cost: memory, an idle tick beside one with none open, and churn.
local bench = require("tests.bench.support.engine")
local path = require("marchland.path")

local OPEN, CHURNED, BATCH = 1000, 100000, 100
if os.getenv("BENCH_BRIEF") then
  OPEN, CHURNED, BATCH = 20, 100, 10
end
CHURNED = tonumber(arg[1] or "") or CHURNED
local RULES = [[
  local ml = require("marchland")
  ml.tiles({ trodden = "bool" })
  ml.entity("door", {}, { blocks = true })
  ml.entity("monster", { health = "int" })
  ml.entity("hero", {})
  ml.march("explore", { speed = 100 })
  ml.trigger("aggro", { watcher = "monster", sees = "hero", radius = 4, on_enter = function() end })
]]
-- A furnished one has routers and a trigger's index of its own.
local FURNISH = [[
  local count, furnished = ...
  for _ = 1, count do
    local dungeon = ml.instance("dungeon")
    local function somewhere()
      return ml.map.free_near({ instance = dungeon, x = math.random(0, 63), y = math.random(0, 63) })
    end
    for _ = 1, furnished and 10 or 0 do
      ml.spawn("door", { at = somewhere() })
      ml.spawn("monster", { at = somewhere() })
      ml.map.set_terrain(somewhere(), "road")
      ml.tile(somewhere()).trodden = true
    end
    if furnished then ml.spawn("hero", { at = somewhere() }):try_march("explore", somewhere()) end
  end
]]
local CLOSE = [[
  for _, kind in ipairs({ "door", "monster", "hero", "instance" }) do
    for _, entity in ipairs(ml.find(kind)) do entity:remove() end
  end
]]

local function new_world()
  local rows, ground = {}, "......ff=#"
  math.randomseed(1)
  for y = 1, 64 do
    rows[y] = ("."):rep(64):gsub(".", function()
      local pick = math.random(#ground)
      return ground:sub(pick, pick)
    end)
  end
  return bench.world(RULES, { instance_map = path.from_rows(rows, { shape = "hex" }) })
end

local function resident_mb()
  collectgarbage()
  return bench.resident_mb()
end

local function idle_microseconds(world)
  local times = {}
  for index = 1, 2001 do
    times[index] = world:timed_tick(os.clock) * 1e6
  end
  return bench.median(times)
end

local kept = {}
for _, furnished in ipairs({ false, true }) do
  local world = new_world()
  local memory, empty, began = resident_mb(), idle_microseconds(world), os.clock()
  for _ = 1, OPEN / BATCH do
    world:eval(FURNISH, BATCH, furnished)
  end
  local each = (os.clock() - began) / OPEN * 1e6
  while world.engine:next_due() < math.huge do
    world:tick()
  end
  local line = "%d %s instances: %.1f MB, %.0f us to open each; "
    .. "a forced idle tick takes %.0f us, and %.0f us with none"
  local name, grown = furnished and "furnished" or "empty", resident_mb() - memory
  print(line:format(OPEN, name, grown, each, idle_microseconds(world), empty))
  table.insert(kept, world) -- so that the next does not reuse its memory
end

local world, marks = new_world(), {}
for done = BATCH, CHURNED, BATCH do
  world:eval(FURNISH, BATCH, true)
  world:eval(CLOSE)
  if done % (CHURNED / 4) == 0 or done == 10 * BATCH then
    table.insert(marks, ("%.1f MB after %d"):format(resident_mb(), done))
  end
end
print("opening and closing furnished ones: " .. table.concat(marks, ", "))
for _, each in ipairs(kept) do
  each.engine:close()
end
