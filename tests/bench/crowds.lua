-- What one event costs when a crowd shares its subject, for a crowd and for ten times as many. A
-- ratio near 10 is linear, and one near 100 is quadratic. Arguments: [SMALLER_CROWD [CASE]].
local bench = require("tests.bench.support.engine")
local view = require("marchland.view")

local SMALL, ONLY, REPEATS, SIDE = tonumber(arg[1]) or 3000, arg[2], 3, 96
if os.getenv("BENCH_BRIEF") then
  SMALL, REPEATS = 100, 1
end
local CAMERA = { rect = { 0, 0, SIDE, SIDE } }
local RULES = [[
local ml = require("marchland")
ml.entity("city", {})
ml.entity("army", {})
ml.march("go", { speed = 0.01 })
ml.on("thin", function()
  local armies = ml.find("army", { limit = 100 })
  for _, army in ipairs(armies) do army:remove() end
  if armies[1] then ml.after(0.1, "thin") end
end)
ml.sync({ fog = %s })
]]
local FOG = "{ vision = { army = 3 } }"
-- Every script begins with this. The armies are li's, and the city is wu's.
local NAMES = [[
local ml, count = require("marchland"), ...
local li, wu, city = ml.account("p1"), ml.account("p2"), ml.find("city")[1]
local function spawn(x, y, owner) return ml.spawn("army", { at = { x = x, y = y }, owner = owner }) end
local function each(run) for _, army in ipairs(ml.find("army")) do run(army) end end
]]
local MARCH = 'for _ = 1, count do spawn(20, 40, li):march("go", city) end'
local STAND = "for _ = 1, count do spawn(20, 40, li) end"
local DOCK = "for _ = 1, count do spawn(40, 40, li):dock(city) end"
local REMOVE = "each(function(army) army:remove() end)"

-- Name, how to add `count` to the crowd, the event, and whether there is fog.
local CASES = {
  { "move their target", MARCH, "city:place({ x = 44, y = 60 })" },
  { "remove their target", MARCH, "city:remove()" },
  { "remove marchers", MARCH, REMOVE },
  { "remove 100 a tick", MARCH, 'ml.after(0, "thin")' },
  { "remove a tile's", STAND, REMOVE },
  { "hide a tile's", STAND, "each(function(army) army:place(nil) end)" },
  { "move their dock", DOCK, "city:place({ x = 44, y = 60 })" },
  { "march their dock", DOCK, 'city:march("go", { x = 44, y = 60 })' },
  { "change their owner", MARCH, "each(function(army) army.owner = wu end)" },
  { "change their team", STAND, 'li.team = ml.spawn("team", {})', FOG },
  { "remove seers", STAND, REMOVE, FOG },
  {
    "pass by seers",
    STAND .. " for _ = 1, count do spawn(70, 70, wu) end",
    "each(function(army) if army.owner == wu then army:place({ x = 29, y = 40 }) end end)",
    FOG,
  },
}

local function populate(case, size)
  local world = bench.world(RULES:format(case[4] or "nil"), { side = SIDE })
  local players = world:login_all(2)
  world:eval(NAMES .. 'ml.spawn("city", { at = { x = 40, y = 40 }, owner = wu })')
  for added = 0, size - 1, 100 do
    world:eval(NAMES .. case[2], math.min(100, size - added))
  end
  return world, players
end

---Runs ticks until nothing more is due, with both players and a spectator watching.
---@return number engine_ms
---@return number gateway_ms
local function measure(case, size)
  local world, players = populate(case, size)
  local scene, viewers = view.scene(), {}
  local function serve(changes)
    local began = os.clock()
    scene:step(world.time, world.time, changes)
    for _, viewer in ipairs(viewers) do
      repeat
        viewer:update(true)
      until viewer:discard() == 0
    end
    return os.clock() - began
  end
  serve(world.engine:snapshot())
  for index, player in ipairs({ players[1], players[2], 0 }) do
    viewers[index] = scene:viewer(player)
    assert(viewers[index]:look(CAMERA))
  end
  serve()
  collectgarbage()

  local engine_seconds, gateway_seconds = 0, 0
  world.engine:submit(0, 0, "eval", { source = NAMES .. case[3] })
  repeat
    local began = os.clock()
    world:tick()
    engine_seconds = engine_seconds + os.clock() - began
    gateway_seconds = gateway_seconds + serve((world.engine:changes()))
  until world.engine:next_due() > world.time + 1000
  world.engine:close()
  return engine_seconds * 1000, gateway_seconds * 1000
end

local function least(case, size)
  local engine_ms, gateway_ms = math.huge, math.huge
  for _ = 1, REPEATS do
    local engine, gateway = measure(case, size)
    engine_ms, gateway_ms = math.min(engine_ms, engine), math.min(gateway_ms, gateway)
  end
  return engine_ms, gateway_ms
end

print(("CPU ms for %d armies and for %d, the least of %d runs"):format(SMALL, SMALL * 10, REPEATS))
print(("%-20s %24s %26s"):format("", "gateway, ratio", "engine, ratio"))
for _, case in ipairs(CASES) do
  if case[1]:find(ONLY or "", 1, true) then
    local engine, gateway = least(case, SMALL)
    local large_engine, large_gateway = least(case, SMALL * 10)
    local row = "%-20s %8.1f %8.1f %6.1f   %8.1f %8.1f %6.1f"
    print(
      row:format(
        case[1],
        gateway,
        large_gateway,
        large_gateway / gateway,
        engine,
        large_engine,
        large_engine / engine
      )
    )
  end
end
