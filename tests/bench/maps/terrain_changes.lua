-- The cost of a change of terrain, beside a blocker's; and of routes after many, beside those of
-- the same router once it is rebuilt.
local path = require("marchland.path")

local CHANGES, ROAD_TILES, CROSSINGS, BLOCKER_CHANGES = 10000, 100, 20, 400
if os.getenv("BENCH_BRIEF") then
  CHANGES, CROSSINGS, BLOCKER_CHANGES = 200, 1, 10
end
local THICKEST_WALL = 10
local DEARER = { road = "plain", plain = "forest", forest = "swamp", swamp = "mountain" }
local CHEAPER = {
  plain = "road",
  forest = "plain",
  swamp = "road",
  mountain = "plain",
  water = "road",
}

local function anywhere(map)
  local width, height = map:size()
  return { x = math.random(0, width - 1), y = math.random(0, height - 1) }
end

local function add(changes, tile, terrain)
  local key = tile.x .. "," .. tile.y
  if terrain and not changes[key] then
    changes[key], changes[#changes + 1] = true, { tile = tile, terrain = terrain }
  end
end

local function scatter(changes, map, becomes, total)
  while #changes < total do
    local tile = anywhere(map)
    add(changes, tile, becomes[map:terrain(tile)])
  end
end

local function line_from(map, from)
  local angle = math.random() * 2 * math.pi
  return map:layout():line(from, {
    x = from.x + math.floor(ROAD_TILES * math.cos(angle)),
    y = from.y + math.floor(ROAD_TILES * math.sin(angle)),
  })
end

-- From a tile beside a thin wall: the wall's tiles in some direction, and the open one beyond.
local function crossing_from(map, from)
  local line, blocked = line_from(map, from), {}
  for index = 2, select(2, map:terrain(from)) and THICKEST_WALL + 2 or 0 do
    local name, cost = map:terrain(line[index])
    if cost or not name then return cost and #blocked > 0 and blocked, line[index] end
    blocked[#blocked + 1] = line[index]
  end
end

-- Bridges and passes between two states.
local function cross_walls(changes, map, terrain)
  local made = 0
  while made < CROSSINGS do
    local from = anywhere(map)
    local blocked, to = crossing_from(map, from)
    if blocked and map:objects_at(from)[1].name ~= map:objects_at(to)[1].name then
      made = made + 1
      for _, tile in ipairs(blocked) do
        add(changes, tile, terrain)
      end
    end
  end
end

local function roads(terrain)
  return function(changes, map)
    cross_walls(changes, map, terrain)
    while #changes < CHANGES / 2 do
      for _, tile in ipairs(line_from(map, anywhere(map))) do
        local name, cost = map:terrain(tile)
        add(changes, tile, cost and name ~= terrain and #changes < CHANGES / 2 and terrain)
      end
    end
  end
end

local PATTERNS = {
  {
    name = "scattered tiles",
    cheapen = function(changes, map)
      scatter(changes, map, CHEAPER, CHANGES / 2)
    end,
  },
  { name = "roads, bridges and passes", cheapen = roads("road") },
  { name = "the same, at half the cost of anything else", cheapen = roads("highway") },
}

local function blocker_seconds(kingdom, router)
  local start = os.clock()
  for _ = 1, BLOCKER_CHANGES / 2 do
    local blocker = kingdom.blockers[math.random(#kingdom.blockers)]
    router:unblock(blocker)
    router:commit()
    router:block(blocker, blocker.team)
    router:commit()
  end
  return (os.clock() - start) / BLOCKER_CHANGES
end

local function change_seconds(router, changes)
  local start = os.clock()
  for _, change in ipairs(changes) do
    router:set_terrain(change.tile, change.terrain)
    router:commit()
  end
  return (os.clock() - start) / #changes
end

-- The mean time of the long routes, and the cost of each.
local function long_routes(kingdom, router, algo)
  local layout, width = kingdom.map:layout(), kingdom.map:size()
  local micros, count, costs = 0, 0, {}
  for index, query in ipairs(kingdom.queries) do
    local options = { team = query.team, algo = algo, timed = true, flat = true }
    local route = layout:distance(query.from, query.to) > width / 3
      and router:find(query.from, query.to, options)
    if route then
      micros, count, costs[index] = micros + select(2, router:effort()), count + 1, route.cost
    end
  end
  return { micros = micros / count, costs = costs }
end

local function excess(routes, optimal)
  local sum, worst, count = 0, 0, 0
  for index, cost in pairs(optimal.costs) do
    local over = 100 * (routes.costs[index] / cost - 1)
    sum, worst, count = sum + over, math.max(worst, over), count + 1
  end
  return ("%.2f%%, worst %.2f%%"):format(sum / count, worst)
end

local function run(kingdom, pattern)
  math.randomseed(1)
  local router, changes = assert(path.router(kingdom.map)), {}
  for _, blocker in ipairs(kingdom.blockers) do
    router:block(blocker, blocker.team)
  end
  router:commit()
  pattern.cheapen(changes, kingdom.map)
  scatter(changes, kingdom.map, DEARER, CHANGES)
  print(("\n%d changes, half of them cheaper: %s"):format(#changes, pattern.name))
  local blocker, tile = blocker_seconds(kingdom, router), change_seconds(router, changes)
  print(
    ("  %-18s %8.1f us %6.2fx a blocker's"):format("a tile's change", tile * 1e6, tile / blocker)
  )

  local before, after, wanted = {}, {}, router:wants_rebuild()
  before.auto, before.exact =
    long_routes(kingdom, router, "auto"), long_routes(kingdom, router, "exact")
  router:rebuild()
  after.auto, after.exact =
    long_routes(kingdom, router, "auto"), long_routes(kingdom, router, "exact")
  for _, algo in ipairs({ "auto", "exact" }) do
    print(
      ("  %-18s %8.1f us %6.2fx a new generation's %6.1f us; over optimum %s (new: %s)"):format(
        "long routes, " .. algo,
        before[algo].micros,
        before[algo].micros / after[algo].micros,
        after[algo].micros,
        excess(before[algo], after.exact),
        excess(after[algo], after.exact)
      )
    )
  end
  print("  it asked for a new generation: " .. tostring(wanted))
end

return function(kingdom)
  for _, pattern in ipairs(PATTERNS) do
    run(kingdom, pattern)
    collectgarbage()
  end
end
