-- Ranks, counts, pages and name searches among 50,000 and 500,000 players, beside the loops that a
-- game had to write for release 0.1.0. Nine in ten tie on power, and every name begins "player".
local bench = require("tests.bench.support.engine")

local SIZES, CALLS, RUNS, BATCH = { 50000, 500000 }, 500, 15, 10000
if os.getenv("BENCH_BRIEF") then
  SIZES, CALLS, RUNS, BATCH = { 500, 5000 }, 20, 1, 500
end
local RULES = [[
local ml = require("marchland")
ml.entity("player", { power = { "int", index = true } })
local ORDER = { "-power", "name" }

ml.query("leaders", {
  args = { after = "ref player?" },
  run = function(player, args)
    local order = { "-power", "name" }
    return { page = ml.find("player", { order_by = order, limit = 50, after = args.after }),
             mine = ml.rank(player, order), of = ml.count("player") }
  end,
})

local function case(name, run)
  ml.command((name:gsub("%W+", "_")), { args = { ids = "any" }, run = function(_, args)
    local last
    for _, id in ipairs(args.ids) do last = run(ml.get(id)) end
    return last
  end })
end

local function rank_by_loop(player, filter)
  local rank, power, name = 1, player.power, player.name
  for _, other in ipairs(ml.find("player", filter)) do
    if other.power > power or other.power == power and other.name < name then rank = rank + 1 end
  end
  return rank
end

-- The first few that pass a test, in one pass.
local function best_by_loop(count, passes, before)
  local best = {}
  for _, other in ipairs(ml.find("player")) do
    if passes(other) and (#best < count or before(other, best[count])) then
      local at = #best + 1
      while at > 1 and before(other, best[at - 1]) do at = at - 1 end
      table.insert(best, at, other)
      best[count + 1] = nil
    end
  end
  return best
end

local function stronger(a, b) return a.power > b.power or a.power == b.power and a.name < b.name end
local function prefix_of(player) return player.name:sub(1, 8) end
local function search_by_loop(player, before)
  local prefix = prefix_of(player)
  return best_by_loop(20, function(other) return other.name:sub(1, #prefix) == prefix end, before)
end
local function range_of(player) return { power = { min = player.id % 1000 } } end

case("nothing", function() end)
case("write", function(p) p.power = p.power == 0 and p.id % 10000 + 1 or 0 end)
case("rank", function(p) return ml.rank(p, ORDER) end)
case("old rank", rank_by_loop)
case("rank in a team", function(p) return ml.rank(p, ORDER, { team = p.team }) end)
case("old rank in a team", function(p) return rank_by_loop(p, { team = p.team }) end)
case("page of 50", function(p) return ml.find("player", { order_by = ORDER, limit = 50, after = p }) end)
case("old page of 50", function(p)
  return best_by_loop(50, function(other) return stronger(p, other) end, stronger)
end)
case("count", function() return ml.count("player") end)
case("old count", function() return #ml.find("player") end)
case("count of a range", function(p) return ml.count("player", range_of(p)) end)
case("old count of a range", function(p) return #ml.find("player", range_of(p)) end)
case("count of a team", function(p) return ml.count("player", { team = p.team }) end)
case("old count of a team", function(p) return #ml.find("player", { team = p.team }) end)
case("count online", function() return ml.count("player", { online = true }) end)
case("old count online", function() return #ml.find("player", { online = true }) end)
case("prefix, by name", function(p)
  return ml.find("player", { name = { prefix = prefix_of(p) }, order_by = "name", limit = 20 })
end)
case("old prefix, by name", function(p)
  return search_by_loop(p, function(a, b) return a.name < b.name end)
end)
case("prefix, by id", function(p)
  return ml.find("player", { name = { prefix = prefix_of(p) }, limit = 20 })
end)
case("old prefix, by id", function(p) return search_by_loop(p, function() return false end) end)
]]
local CASES = {
  "rank",
  "rank in a team",
  "page of 50",
  "count",
  "count of a range",
  "count of a team",
  "count online",
  "prefix, by name",
  "prefix, by id",
}
-- Names are a permutation, so that they are in no order of id.
local POPULATE = [[
local first, last, size, online = ...
local teams, ids = ml.find("team"), {}
for number = first, last do
  local player = ml.get(online[number - first + 1]) or ml.spawn("player")
  player.name, player.team = "player" .. size + number * 7919 % size, teams[math.random(#teams)]
  if math.random(10) == 1 then player.power = math.random(10000) end
  ids[#ids + 1] = player.id
end
return ids
]]

local SHUFFLE_POWERS = [[
local after, limit = ...
for _, player in ipairs(ml.find("player", { after = after, limit = limit })) do
  player.power = math.random(1e6)
end
]]

---One in ten is online, and there are ten teams.
local function populated(size)
  local world, ids = bench.world(RULES), {}
  world:eval("for _ = 1, 10 do ml.spawn('team') end")
  for first = 1, size, BATCH do
    local online = {}
    for number = first, first + BATCH / 10 - 1 do
      world.engine:submit(number, 0, "login", { name = "p" .. number, gateway = 1, session = 1 })
    end
    for index, note in ipairs(world:tick()) do
      online[index] = note.body.value.player
    end
    for _, id in ipairs(world:eval(POPULATE, first, first + BATCH - 1, size, online)) do
      ids[#ids + 1] = id
    end
  end
  return { world = world, ids = ids }
end

local function instructions_of(game, name)
  for _, handler in ipairs(game.world.engine:status().handlers) do
    if handler.name == "command " .. name then return handler.instructions end
  end
  return 0
end

---@return number seconds Of CPU.
---@return number instructions
---@return any value For the last id.
local function run(game, name, ids)
  name = name:gsub("%W+", "_")
  local before = instructions_of(game, name)
  game.world.engine:submit(1, game.ids[1], "command", { name = name, args = { ids = ids } })
  local began = os.clock()
  local value = game.world:tick()[1].body.value
  return os.clock() - began, instructions_of(game, name) - before, value
end

local function random_ids(game)
  local ids = {}
  for index = 1, CALLS do
    ids[index] = game.ids[math.random(#game.ids)]
  end
  return ids
end

---One call's cost in each game, less that of the loop around it. The games take turns.
local function measure(games, name)
  local costs = { { samples = {} }, { samples = {} } }
  for round = 1, RUNS do
    for index, game in ipairs(games) do
      local seconds, instructions = run(game, name, random_ids(game))
      local loop_seconds, loop_instructions = run(game, "nothing", random_ids(game))
      costs[index].samples[round] = (seconds - loop_seconds) / CALLS * 1e6
      costs[index].instructions = (instructions - loop_instructions) / CALLS
    end
  end
  for _, cost in ipairs(costs) do
    cost.micros = bench.median(cost.samples)
  end
  return costs[1], costs[2]
end

local function text_of(value)
  if type(value) ~= "table" then return tostring(value) end
  local items = {}
  for key, item in pairs(value) do
    items[#items + 1] = key .. "=" .. text_of(item)
  end
  table.sort(items)
  return table.concat(items, " ")
end

---Prints what a whole query costs, from its arguments to its encoded answer.
local function report_leaderboard(games, powers)
  local micros = { {}, {} }
  for round = 1, RUNS do
    for index, game in ipairs(games) do
      local world, ids, began = game.world, random_ids(game), os.clock()
      for call, id in ipairs(ids) do
        local payload = { name = "leaders", args = { after = ids[call + 1] } }
        local board = world.engine:query(call, id, payload, world.time)[1].body.value
        assert(board.of == #game.ids and board.mine <= board.of, "a wrong leaderboard")
      end
      micros[index][round] = (os.clock() - began) / CALLS * 1e6
    end
  end
  local small, large = bench.median(micros[1]), bench.median(micros[2])
  local row = "a query of a page, a rank and a count, %s: %.1f and %.1f us, ratio %.2f"
  print(row:format(powers, small, large, large / small))
end

if not pcall(bench.world, 'assert(require("marchland").rank)', { side = 8 }) then
  io.stderr:write("finding: this build has no ml.rank, so there is nothing to compare. ")
  io.stderr:write("Without --against, a column has the loops of release 0.1.0.\n")
  os.exit(1)
end
math.randomseed(1)
local games = { populated(SIZES[1]), populated(SIZES[2]) }
local _, plain_write = measure(games, "write")
for _, game in ipairs(games) do -- most players tie again
  game.world:eval([[for _, player in ipairs(ml.find("player", { power = { min = 1 } })) do
    if player.power == player.id % 10000 + 1 then player.power = 0 end
  end]])
end

print(("Each pair is at %d and at %d players."):format(SIZES[1], SIZES[2]))
print(
  ("%-17s %21s %21s %21s %9s %9s"):format(
    "",
    "CPU us     ratio",
    "instructions ratio",
    "as in 0.1.0, CPU us",
    "x faster",
    "first, ms"
  )
)
for _, name in ipairs(CASES) do
  local old, first = {}, nil
  for index, game in ipairs(games) do
    local one = { game.ids[math.floor(#game.ids * 0.77)] }
    local old_seconds, _, expected = run(game, "old " .. name, one)
    local seconds, _, found = run(game, name, one)
    assert(expected and text_of(found) == text_of(expected), name .. " differs from the loop")
    old[index], first = old_seconds * 1e6, seconds * 1e3
  end
  local small, large = measure(games, name)
  print(
    ("%-17s %7.2f %7.2f %5.2f %7d %7d %5.2f %10d %10d %9d %9.1f"):format(
      name,
      small.micros,
      large.micros,
      large.micros / small.micros,
      small.instructions,
      large.instructions,
      large.instructions / small.instructions,
      old[1],
      old[2],
      old[2] / large.micros,
      first
    )
  )
end
report_leaderboard(games, "with ties")
local _, write = measure(games, "write")
print(
  ("a write of power among %d: %.2f us with its own index, and %.2f with three compound ones too"):format(
    SIZES[2],
    plain_write.micros,
    write.micros
  )
)
for _, game in ipairs(games) do
  for first = 1, #game.ids, BATCH do
    game.world:eval(SHUFFLE_POWERS, game.ids[first - 1] or 0, BATCH)
  end
end
report_leaderboard(games, "with random powers")
for _, game in ipairs(games) do
  game.world.engine:close()
end
