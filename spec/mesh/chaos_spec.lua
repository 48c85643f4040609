-- Ships sail at random on a navmesh and in an instance of it, while all that can close it churns.
local drawn = require("spec.mesh.drawn")
local testing = require("marchland.testing")

local SEEDS, TICKS = 2, 80
local ROWS = { "....s. ...", ". ..s.G...", "..=... . .", "..=.ss ...", "......G..." }
local DOCUMENT = {
  links = { { from = { 11, 5 }, to = { 15, 5 }, one_way = true } },
  objects = { { name = "Boom", class = "gate", group = "boom" } },
}

local RULES = [[
local ml = require("marchland")
ml.entity("fort", {}, { blocks = true, radius = 1 })
ml.entity("ship", { outside = "any", trips = "int" })

local function pick(list) return list[math.random(#list)] end

local function somewhere(instance)
  return ml.map.free_near({ x = math.random() * 20, y = math.random() * 10, instance = instance or false })
end

local function sail(ship)
  local to, options = somewhere(ship.instance), { class = ship.id % 2 == 0 and "galleon" or nil }
  local route, status = ml.route(ship, to, options)
  if route or status == "over_budget" then ship:march("sail", to, options) end
end

ml.march("sail", {
  speed = 3,
  on_arrive = function(ship) ship.trips = ship.trips + 1 end,
  on_blocked = function(ship) ship:stop() end,
})

local changes = {
  function(team, place) ml.spawn("fort", { at = place, team = team }) end,
  function(team, place)
    local gate = ml.map.object("Boom", place.instance)
    ml.spawn("fort", { at = gate, team = team })
  end,
  function(_, place) ml.map.set_terrain(place, pick({ "ice", "ground", "shallows", "road" })) end,
  function(team)
    local other = pick(ml.find("team"))
    if other ~= team then team:let_pass(other, math.random() < 0.5) end
  end,
  function()
    local forts = ml.find("fort")
    for index = 1, #forts - 4 do forts[index]:remove() end
  end,
}

ml.on("churn", function(team)
  pick(changes)(team, somewhere(math.random() < 0.5 and ml.find("instance")[1]))
  ml.after(0.7, "churn", team)
end)

-- A ship that was outside a fort which bars it must be outside still.
ml.on("look", function(ship)
  local outside, is_on_link = {}, ship.y == 5 and ship.x > 11 and ship.x < 15
  for _, fort in ipairs(ml.find("fort")) do
    local bars = fort.team ~= ship.team and not fort.team:lets_pass(ship.team)
    local key = tostring(fort.id)
    local distance = ml.distance(ship, fort)
    outside[key] = bars and distance > 1.04 or nil
    if bars and distance < 0.99 and ship.outside and ship.outside[key] and not is_on_link then
      error(("%s has sailed into %s"):format(ship, fort))
    end
  end
  ship.outside = outside
  if ship.state ~= "moving" and math.random() < 0.3 then sail(ship) end
  ml.after(0.1, "look", ship)
end)

ml.on("world_created", function()
  local lagoon = ml.instance("lagoon")
  for number = 1, 3 do
    local team = ml.spawn("team", { name = "team " .. number })
    ml.after(number / 5, "churn", team)
    for count = 1, 6 do
      ml.after(0.1, "look", ml.spawn("ship", { at = somewhere(count > 4 and lagoon), team = team }))
    end
  end
end)
]]

local function play(seed, workers)
  local mesh = drawn.mesh(ROWS, DOCUMENT)
  local world = testing.world({
    rules = RULES,
    map = mesh,
    maps = { lagoon = mesh },
    shuffle = workers > 1 and seed or nil,
    workers = workers,
    settings = {
      seed = seed,
      limits = { route_work_per_handler = seed % 2 == 0 and 30 or nil },
      terrains = { shallows = 3, road = 0.5, ice = 0 },
      classes = { galleon = { shallows = 0 } },
    },
  })
  for tick = 1, TICKS do
    world:tick()
    if workers > 1 and tick % 30 == 0 then world:restart() end
  end
  local trips = 0
  for _, ship in ipairs(world:find("ship")) do
    trips = trips + ship.trips
  end
  assert.is_true(trips > 8)
  local hash = world:status().state_hash
  world:close()
  return hash
end

describe("ships on a navmesh that churns", function()
  for seed = 1, SEEDS do
    it(
      ("keep out of forts, alike on any workers and across restarts (seed %d)"):format(seed),
      function()
        local hash = play(seed, 1)
        assert.is_string(hash)
        assert.equal(hash, play(seed, 4))
      end
    )
  end
end)
