-- What it costs to tell 1,000 views of 1,000 units about new paths, beside @colyseus/schema given
-- the same paths. That needs node, and is fetched from npm into build/.
local cjson = require("cjson")
local testing = require("marchland.testing")
local view = require("marchland.view")

local UNITS, VIEWS, ORDERS_A_TICK, WARMUP, TICKS = 1000, 1000, 10, 30, 100
local BRIEF = os.getenv("BENCH_BRIEF") -- which leaves out the peer
if BRIEF then
  UNITS, VIEWS, WARMUP, TICKS = 200, 50, 3, 10
end
local PEER, PEER_FOLDER = "@colyseus/schema@5.0.34", "build/colyseus"
local RULES = [[
local ml = require("marchland")
ml.entity("unit", {})
ml.march("go", { speed = 1 })
ml.sync({ every = 0, enters = 1000 }) -- every tick, as Colyseus does
]]
local ORDER = [[
local units, count, paths = ml.find("unit"), ..., {}
for index = 1, count do
  local number = count == #units and index or math.random(#units)
  units[number]:march("go", { x = math.random(50), y = math.random(40) })
  paths[index] = { unit = number - 1, points = units[number].waypoints }
end
return paths
]]

local rows = {}
math.randomseed(1)
for y = 1, 64 do
  rows[y] = ("."):rep(64):gsub(".", function()
    return math.random(12) == 1 and "f" or nil
  end)
end
local world = testing.world({
  rules = RULES,
  map = rows,
  settings = { limits = { route_work_per_handler = 1e9 } },
})
world:eval('for i = 1, ... do ml.spawn("unit", { at = { x = i % 50, y = i % 37 } }) end', UNITS)
local players = {}
for index = 1, VIEWS do
  players[index] = world:login("p" .. index).id
end
local orders, scene, viewers = { world:eval(ORDER, UNITS) }, view.scene(), {}
scene:step(0, 0, world.engine:snapshot())
for index, player in ipairs(players) do
  viewers[index] = scene:viewer(player)
  assert(viewers[index]:look({ rect = { -10, -10, 73, 73 }, cap = UNITS }))
end

local seconds, bytes = 0, 0
for tick = 1, WARMUP + TICKS do
  orders[tick + 1] = world:eval(ORDER, ORDERS_A_TICK)
  local changes, began, sent = world.engine:changes(), os.clock(), 0
  scene:step(0, tick * 100, changes)
  for _, viewer in ipairs(viewers) do
    viewer:update()
    sent = sent + viewer:discard()
  end
  if tick > WARMUP then
    seconds, bytes = seconds + os.clock() - began, bytes + sent
  end
end

local function show(name, ms, total_bytes)
  print(
    ("%-24s %6.2f ms a tick %6.0f B/s a view"):format(name, ms, total_bytes / VIEWS / TICKS * 10)
  )
end
show("Marchland", seconds * 1000 / TICKS, bytes)
assert(bytes >= VIEWS * TICKS * ORDERS_A_TICK, "the views were not sent the new paths")
if BRIEF then return end

local install = "npm install --silent --no-audit --no-fund --ignore-scripts --prefix %s %s"
assert(os.execute(install:format(PEER_FOLDER, PEER)), "this needs node and npm")
local file = assert(io.open(PEER_FOLDER .. "/orders.json", "w"))
assert(file:write(cjson.encode({ views = VIEWS, warmup = WARMUP, orders = orders })))
file:close()
local peer = assert(io.popen("node tests/bench/encoding/colyseus.cjs " .. PEER_FOLDER))
local result = cjson.decode(peer:read("*a"))
peer:close()
show(PEER, result.ms / TICKS, result.bytes)
print(("Marchland takes %.1f%% of the time; the goal is 25%%"):format(seconds * 1e5 / result.ms))
