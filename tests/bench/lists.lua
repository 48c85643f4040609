-- What one more line of chat stores and takes, by the length of the list, beside a list of ten.
-- Where rules have no `append`, `slice` or `keep_last`, they do the same with the whole table.
local bench = require("tests.bench.support.engine")

local LENGTHS, SECONDS = { 10, 100, 1000, 4000 }, 0.5
if os.getenv("BENCH_BRIEF") then SECONDS = 0.02 end
local MOST_RUNS = 2000

local RULES = [[
  local ml = require("marchland")
  local LENGTH, IS_NEW = %d, %s
  local LINE = { record = { by = "ref player", sent = "int", text = "string" } }
  ml.entity("room", { lines = { list = LINE, keep_last = IS_NEW and LENGTH or nil } })
  local function line(player, n) return { by = player, sent = n, text = ("%%080d"):format(n) } end
  ml.on("player_created", function(player)
    local lines = {}
    for n = 1, LENGTH do lines[n] = line(player, n) end
    ml.spawn("room", { lines = lines })
  end)
  local function command(name, run)
    ml.command(name, { args = { n = "int" }, run = function(player, args)
      return run(ml.find("room")[1], line(player, args.n))
    end })
  end
  local function insert(room, new)
    table.insert(room.lines, new)
    if not IS_NEW then table.remove(room.lines, 1) end
  end
  command("insert", insert)
  command("append", IS_NEW and function(room, new) room:append("lines", new) end or insert)
  command("page", function(room)
    local page = IS_NEW and room:slice("lines", -10) or { unpack(room.lines, LENGTH - 9) }
    return page[10].sent
  end)
]]
local CASES = {
  { "append", "room:append" },
  { "insert", "table.insert" },
  { "page", "the last ten lines" },
}

local is_new = pcall(bench.world, RULES:format(10, true), { side = 8 })

---@return number milliseconds
---@return number bytes
local function measure(length, name)
  local world = bench.world(RULES:format(length, is_new), { side = 8, workers = 1 })
  local player = world:login_all(1)[1]
  local seconds, bytes, runs, began = {}, {}, 0, os.clock()
  repeat
    runs = runs + 1
    world.engine:submit(runs, player, "command", { name = name, args = { n = length + runs } })
    seconds[runs], bytes[runs] = world:timed_tick(os.clock), #world.engine:changes()
  until runs == MOST_RUNS or (runs >= 3 and os.clock() - began > SECONDS)
  local ends =
    world:eval('local lines = ml.find("room")[1].lines; return { #lines, lines[#lines].sent }')
  assert(ends[1] == length and ends[2] == length + (name == "page" and 0 or runs), "a wrong list")
  world.engine:close()
  return bench.median(seconds) * 1000, bench.median(bytes)
end

for _, case in ipairs(CASES) do
  local shortest
  print(case[2])
  for _, length in ipairs(LENGTHS) do
    local milliseconds, bytes = measure(length, case[1])
    shortest = shortest or milliseconds
    local row = "  %4d lines: %6d bytes stored, %7.3f ms of CPU, %6.1f times the shortest"
    print(row:format(length, bytes, milliseconds, milliseconds / shortest))
  end
end
