-- `ml.map.connected` beside a flood fill in Lua, on a square of hexes that one team holds.
local bench = require("tests.bench.support.engine")

local RUNS = 3
local RULES = [[
local ml = require("marchland")
ml.tiles({})
local CAPITAL = { x = 1, y = 1 }

local function survey(name, count)
  ml.command(name, { run = function() return count(ml.find("team")[1]) end })
end

survey("lua", function(team)
  local queue, seen = { CAPITAL }, { [CAPITAL.x + 1000 * CAPITAL.y] = true }
  for _, place in ipairs(queue) do
    for _, near in ipairs(ml.map.ring(place)) do
      local key = near.x + 1000 * near.y
      if not seen[key] and ml.tile(near).team == team then queue[#queue + 1] = near end
      seen[key] = true
    end
  end
  return #queue
end)
survey("count", function(team) return ml.map.connected(CAPITAL, { team = team }).count end)
survey("tiles", function(team) return #ml.map.connected(CAPITAL, { team = team }):tiles() end)
survey("outside", function(team)
  local land = ml.map.connected(CAPITAL, { team = team })
  return land.count + #land:outside(ml.find("tile", { team = team }))
end)
]]
local CLAIM_ROW = [[
local y, side = ...
local team = ml.find("team")[1] or ml.spawn("team")
for x = 1, side do ml.tile({ x = x, y = y }).team = team end
]]

---@return number seconds
---@return number instructions
local function measure(world, player, name, tiles)
  local seconds = {}
  for run = 1, RUNS do
    world.engine:submit(1, player, "command", { name = name })
    local began = os.clock()
    assert(world:tick()[1].body.value == tiles)
    seconds[run] = os.clock() - began
  end
  for _, handler in ipairs(world.engine:status().handlers) do
    if handler.name == "command " .. name then
      return bench.median(seconds), handler.instructions / RUNS
    end
  end
  error("no handler " .. name)
end

print("  tiles  by        CPU ms  x Lua's speed  instructions")
for _, side in ipairs(os.getenv("BENCH_BRIEF") and { 20 } or { 75, 317 }) do
  local world = bench.world(RULES, { side = side + 2 })
  for y = 1, side do
    world:eval(CLAIM_ROW, y, side)
  end
  local player, baseline = world:login_all(1)[1], nil
  for _, name in ipairs({ "lua", "count", "tiles", "outside" }) do
    local seconds, instructions = measure(world, player, name, side * side)
    baseline = baseline or seconds
    local row = "%7d  %-8s  %6.1f  %13.1f  %12d"
    print(row:format(side * side, name, seconds * 1000, baseline / seconds, instructions))
  end
  world.engine:close()
end
