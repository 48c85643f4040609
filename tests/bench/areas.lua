-- What a second worker gives, on handlers of about 50 µs: spread over the map, and all on one city.
local bench = require("tests.bench.support.engine")
local clock = require("marchland.system").now

local PLAYERS, EVENTS, TICKS, PAIRS, SIDE = 5000, 2000, 8, 7, 1500
if os.getenv("BENCH_BRIEF") then
  PLAYERS, EVENTS, TICKS, PAIRS, SIDE = 100, 100, 2, 1, 100
end
local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { score = "int" })
  ml.entity("camp", { heat = "number", foe = "ref camp" })
  ml.on("work", function(camp, foe)
    local target, heat = foe or camp, 0
    for step = 1, %d do heat = (heat * 31 + step) %% 1009 end
    target.heat = (target.heat + heat) %% 997
    camp.owner.score = camp.owner.score + 1
    camp:after(0.1, "work", foe)
  end)
]]
local POPULATE = [[
  local count, siege, side = ...
  local players, city = ml.find("player"), ml.spawn("camp", { x = side / 2, y = side / 2 })
  for _ = 1, count do
    local camp = ml.spawn("camp", { x = math.random(0, side - 1), y = math.random(0, side - 1), owner = players[math.random(#players)] })
    camp:after(0.1, "work", siege and city or nil)
  end
]]

local function populated(steps, workers, siege)
  local world = bench.world(RULES:format(steps), { side = SIDE, workers = workers })
  world:login_all(PLAYERS)
  world:eval(POPULATE, EVENTS, siege, SIDE)
  world:tick()
  return world
end

local function seconds_for_ticks(world)
  local seconds = 0
  for _ = 1, TICKS do
    seconds = seconds + world:timed_tick(clock)
  end
  return seconds
end

-- The loop's length that makes an event take 50 µs on this machine.
local probe, quickest = populated(2000, 1, false), math.huge
for _ = 1, 5 do
  quickest = math.min(quickest, probe:timed_tick(os.clock) / EVENTS)
end
probe.engine:close()
local steps = math.floor(2000 * 50e-6 / quickest)

local function compare(name, siege)
  local one, two, ratios, micros = populated(steps, 1, siege), populated(steps, 2, siege), {}, {}
  local before = two.engine:status()
  for pair = 1, PAIRS do
    local alone = seconds_for_ticks(one)
    ratios[pair], micros[pair] = alone / seconds_for_ticks(two), alone / TICKS / EVENTS * 1e6
  end
  local after = two.engine:status()
  assert(after.state_hash == one.engine:status().state_hash, "the workers disagree")
  local events, ratio = after.events - before.events, bench.median(ratios)
  print(
    ("%-20s %5.1f µs an event   2 workers: %.2fx (%.2f to %.2f)   %.1f%% rerun   %d areas"):format(
      name,
      bench.median(micros),
      ratio,
      ratios[1],
      ratios[PAIRS],
      (after.reruns - before.reruns) / events * 100,
      #after.areas
    )
  )
  one.engine:close()
  two.engine:close()
  local serial = after.busy_seconds
    - before.busy_seconds
    - (after.parallel_seconds - before.parallel_seconds)
  return serial / events * 1e6 / bench.median(micros)
end

local share = compare("spread over the map", false)
compare("all on one city", true)
print(("serial share of a one-worker tick: %.1f%%"):format(share * 100))
for _, cores in ipairs({ 8, 32 }) do
  print(
    ("estimate by Amdahl's law, not measured: %.1fx on %d cores"):format(
      1 / (share + (1 - share) / cores),
      cores
    )
  )
end
