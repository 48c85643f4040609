-- What a strict `ml.separate` costs a crowd, beside the same crowd with no separation: processor time
-- on one worker from the order until the last unit is at rest.
local bench = require("tests.bench.support.engine")

local UNITS = tonumber(arg and arg[1]) or os.getenv("BENCH_BRIEF") and 10 or 300
local RULES = [[
  local ml = require("marchland")
  ml.entity("unit", { arrived = "bool" })
  ml.march("go", {
    speed = 2,
    free = %s,
    on_arrive = function(unit) unit.arrived = true end,
    on_blocked = function(unit) unit:stop() end,
  })
  ml.on("order", function(unit, x, y) unit:march("go", { x = x, y = y }) end)
  %s
]]

-- Each gives where unit `i` starts, and where it is sent.
local CROWDS = {
  { "apart", "local y = i * 3 % 250 return i % 4 * 60, y, i % 4 * 60 + 60, y" },
  { "siege", "return i % 15 * 2, 100 + math.floor(i / 15) * 2, 80, 120" },
  {
    "head on",
    [[local x, y = math.floor(i / 2) % 10 * 2, 100 + math.floor(i / 20) * 2
      if i % 2 == 0 then return 40 + x, y, 120 + x, y end
      return 100 + x, y, 20 + x, y]],
  },
}
local MAPS =
  { { "hexes", "hex", false }, { "squares", "square8", false }, { "free", "square8", true } }

local function play(map, crowd, separate)
  local world = bench.world(RULES:format(map[3], separate), { shape = map[2] })
  world:eval(
    ([[
    local function ends(i) %s end
    for i = 0, ... - 1 do
      local x, y, to_x, to_y = ends(i)
      ml.spawn("unit", { x = x, y = y }):after(1, "order", to_x, to_y)
    end]]):format(crowd[2]),
    UNITS
  )
  local result, events = { seconds = 0, worst = 0 }, world.engine:status().events
  while world.engine:status().timers > 0 do
    local seconds = world:timed_tick(os.clock)
    result.seconds, result.worst = result.seconds + seconds, math.max(result.worst, seconds)
    assert(world.time < 3600000, "the crowd never comes to rest")
  end
  result.events, result.lasts = world.engine:status().events - events, world.time / 1000
  result.arrived =
    world:eval('assert(#ml.parked() == 0) return #ml.find("unit", { arrived = true })')
  world.engine:close()
  return result
end

local HEAD = "%-18s %8s %12s %14s %14s %14s %14s"
local ROW = "%-18s %8d %12.1f %14.2f %13.0fx %14.1f %13.2fx"
print(
  HEAD:format(
    UNITS .. " units",
    "arrive",
    "events each",
    "CPU ms each",
    "against none",
    "worst tick ms",
    "time to rest"
  )
)
for _, map in ipairs(MAPS) do
  for _, crowd in ipairs(CROWDS) do
    local none = play(map, crowd, "")
    local strict = play(map, crowd, 'ml.separate("unit", 0.8, { strict = true })')
    print(
      ROW:format(
        map[1] .. ", " .. crowd[1],
        strict.arrived,
        strict.events / UNITS,
        strict.seconds * 1000 / UNITS,
        strict.seconds / none.seconds,
        strict.worst * 1000,
        strict.lasts / none.lasts
      )
    )
  end
end
