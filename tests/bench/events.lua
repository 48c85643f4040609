-- Events a second on one core, for a handler that changes two entities, beside the same handler on
-- plain Lua tables. The engine's figure includes gathering, the transaction and the change set.
local bench = require("tests.bench.support.engine")

local PLAYERS, TICKS = os.getenv("BENCH_BRIEF") and 200 or 5000, 60
local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { wood = "int>=0", mine = "ref mine" })
  ml.entity("mine", { stock = "int>=0" })
  local function haul(player)
    local mine = player.mine
    mine.stock, player.wood = mine.stock - 1, player.wood + 1
  end
  ml.command("haul", { run = haul })
  ml.on("haul", function(player) haul(player); player:after(0.1, "haul") end)
  ml.on("player_created", function(player) player.mine = ml.spawn("mine", { stock = 1e9 }) end)
]]

local function rate(name, prepare, each_tick)
  local world = bench.world(RULES)
  local players = world:login_all(PLAYERS)
  prepare(world)
  local before, seconds = world.engine:status().events, 0
  for tick = 1, TICKS do
    each_tick(world, players, tick)
    seconds = seconds + world:timed_tick(os.clock)
  end
  local events = world.engine:status().events - before
  assert(world:eval("return ml.find('player')[1].wood") >= TICKS - 1)
  world.engine:close()
  return { name = name, rate = events / seconds }
end

local function plain_rate()
  local players = {}
  for index = 1, PLAYERS do
    players[index] = { wood = 0, mine = { stock = 1e9 } }
  end
  local function haul(player)
    local mine = player.mine
    mine.stock, player.wood = mine.stock - 1, player.wood + 1
  end
  local began = os.clock()
  for _ = 1, TICKS do
    for _, player in ipairs(players) do
      pcall(haul, player)
    end
  end
  return PLAYERS * TICKS / (os.clock() - began)
end

local function nothing() end
local function commands(with_ids)
  return function(world, players, tick)
    for _, player in ipairs(players) do
      world.engine:submit(
        0,
        player,
        "command",
        { name = "haul", id = with_ids and "c" .. tick or nil }
      )
    end
  end
end

local rows = {
  rate("timers, each setting the next", function(world)
    world:eval("for _, player in ipairs(ml.find('player')) do player:after(0.1, 'haul') end")
  end, nothing),
  rate("commands", nothing, commands(false)),
  rate("commands, each with a stored receipt", nothing, commands(true)),
}
local plain = plain_rate()
print(
  ("%-40s %12s %s"):format(
    "a handler that changes two entities",
    "events/s",
    "time beside a bare pcall"
  )
)
for _, row in ipairs(rows) do
  print(("%-40s %12.0f %6.0fx"):format(row.name, row.rate, plain / row.rate))
end
