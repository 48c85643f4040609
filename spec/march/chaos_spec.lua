-- Armies whose every hook gives random orders, removes things or fails, on a map that keeps
-- changing. Whatever they do, none may be stuck or arrive twice, and the result may not depend on
-- workers or restarts.
local testing = require("marchland.testing")

local SEEDS, STEPS = 4, 150
local MAP = {
  "......#.....",
  "..ff..#.....",
  "............",
  "......#..s..",
  "###.#####.##",
  "......#.....",
  ".f..........",
  "......#.....",
}

local RULES = [[
local ml = require("marchland")
ml.entity("weather", { calm = "bool" })
ml.entity("city", {}, { blocks = true })
ml.entity("army", { expected = "bool", log = "list int" })

local function any(kind)
  local all = ml.find(kind)
  return all[math.random(math.max(1, #all))]
end
local function tile()
  return ml.map.free_near({ x = math.random(0, 11), y = math.random(0, 7) })
end
local function somewhere()
  local entity = any(math.random(2) == 1 and "army" or "city")
  return math.random(4) > 1 and entity and entity.x and entity or tile()
end
local function carries(army, other)
  return other == army or other.host and carries(army, other.host)
end
local function order(army, options)
  if army.x then army:try_march(math.random(2) == 1 and "plain" or "wild", somewhere(), options) end
end

local ACTS = {
  order,
  order,
  order,
  function(army) order(army, { wait = true }) end,
  function(army) order(army, { nearest = true }) end,
  function(army) order(army, { via = { tile(), tile() } }) end,
  function(army) if army.x then army:wander("wild", 3) end end,
  function(army) army:go_home() end,
  function(army) army:stop() end,
  function(army) army:leave() end,
  function(army) army:resume() end,
  function(army) army.state = "fighting" end,
  function(army) army.state = "waiting" army:resume() end,
  function(army) army:set_speed(math.random(3) == 1 and 5000 or math.random(8)) end,
  function(army) army:place(math.random(5) > 1 and tile() or nil) end,
  function(army) army.home = somewhere() end,
  function(army) army.team = any("team") end,
  function(army) if army.mission then army:after(math.random() * 2, "ring") end end,
  function(army) army:cancel("ring") end,
  function(army) army:remove() end,
  function(army) if army.host then army.host:remove() end end,
  function(army) if type(army.target) == "userdata" then army.target:remove() end end,
  function() local city = any("city") if city then city:place(tile()) end end,
  function() local city = any("city") if city then city.team = any("team") end end,
  function() error("injected") end,
}
local function dock(army)
  local kind = math.random(3) > 1 and "army" or "city"
  for _, host in ipairs(army.x and ml.find(kind, { near = army, within = 1 }) or {}) do
    if not carries(army, host) and ml.distance(army, host) <= 1 then return army:dock(host) end
  end
end
for _ = 1, 4 do table.insert(ACTS, dock) end

local function act(army)
  if ml.find("weather")[1].calm then return end
  army = math.random(4) > 1 and army or any("army")
  local choice = math.random(#ACTS)
  table.insert(army.log, choice)
  ACTS[choice](army)
end
local function maybe(army)
  if math.random(2) == 1 then act(army) end
end
local function start(army) army.expected = true end
local function arrive(army)
  assert(army.expected, "it arrived twice")
  army.expected = false
end

ml.march("plain", {
  speed = 3,
  on_start = start,
  on_arrive = function(army) arrive(army) dock(army) end,
  ring = act,
})
ml.march("wild", {
  speed = 4,
  on_start = function(army) start(army) maybe(army) end,
  on_arrive = function(army) arrive(army) act(army) end,
  on_leave = maybe, on_home = maybe, on_region = maybe, on_waypoint = maybe, on_lost = maybe,
  on_target_moved = maybe, on_relation = maybe, on_blocked = maybe,
  ring = act,
})

ml.on("world_created", function()
  ml.spawn("weather")
  ml.spawn("team")
  ml.spawn("team")
end)
ml.command("stir", { run = function()
  if #ml.find("city") < 5 then ml.spawn("city", { at = tile(), team = any("team") }) end
  if #ml.find("army") < 10 then ml.spawn("army", { at = somewhere(), team = any("team") }) end
  if math.random(20) == 1 then ml.retry() end
  act(any("army"))
end })
]]

local CHECK = [[
local settled, parked = ..., {}
for _, event in ipairs(ml.parked()) do parked[event.entity] = true end
for _, army in ipairs(ml.find("army")) do
  local state, host = army.state, army.host
  local function hold(truth, what)
    local acts = table.concat(army.log, " ")
    assert(truth, ("%s, %s after the acts %s: %s"):format(tostring(army), state, acts, what))
  end
  hold((state == "parked") == (parked[army] or false), "it is parked only with an event")
  hold(state ~= "docked" or host, "it has no host")
  hold(not host or state == "docked" or state == "fighting" or state == "parked", "it has a host")
  hold(not host or (army.x == host.x and army.y == host.y), "it is apart from its host")
  hold(#army.guests == #ml.find("army", { host = army }), "it miscounts its guests")
  local unfinished = state == "moving" or state == "returning" or state == "parked"
  hold(host or unfinished or not army.arrives_in, "it walks")
  hold(not (settled and unfinished), "it is stuck")
end
]]

-- What a rule is rightly told when its hooks contradict it.
local REFUSALS =
  { "injected", "cannot dock from within on_leave", "nothing can dock at", "so it cannot march" }

local function assert_only_refusals(faults)
  for _, fault in ipairs(faults) do
    local known = false
    for _, text in ipairs(REFUSALS) do
      known = known or fault.message:find(text, 1, true) ~= nil
    end
    assert(known, fault.handler .. ": " .. fault.message)
  end
end

---@return string state_hash
local function play(seed, workers)
  local world = testing.world({
    rules = RULES,
    map = MAP,
    shape = ({ "hex", "square4", "square8" })[seed % 3 + 1],
    objects = { { name = "East", class = "state", x = 7, y = 0, width = 5, height = 8 } },
    settings = { seed = seed, limits = { route_work_per_handler = seed % 2 == 0 and 30 or nil } },
    workers = workers,
    shuffle = workers > 1 and seed or nil,
    allow_faults = true,
  })
  local players = { world:login("li"), world:login("wu") }
  for step = 1, STEPS do
    for _, player in ipairs(players) do
      world:queue(player, "stir")
    end
    world:advance(step % 4 / 10 + 0.1)
    if workers > 1 and step % 25 == 0 then world:restart() end
    assert_only_refusals(world.faults)
    world:read(CHECK)
  end

  world:eval('ml.find("weather")[1].calm = true ml.retry()')
  world:advance(300)
  world:read(CHECK, true)
  world:eval(
    'for _, army in ipairs(ml.find("army")) do army.home = { x = 0, y = 0 } army:go_home() end'
  )
  world:advance(300)
  for _, army in ipairs(world:find("army")) do
    assert.army(army, { state = "waiting", mission = false, x = 0, y = 0 })
  end
  assert_only_refusals(world.faults)
  local hash = world:status().state_hash
  world:close()
  return hash
end

describe("armies whose hooks do anything", function()
  for seed = 1, SEEDS do
    it(
      ("all come home, alike on any workers and across restarts (seed %d)"):format(seed),
      function()
        assert.equal(play(seed, 1), play(seed, 3))
      end
    )
  end
end)
