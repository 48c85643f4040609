local joined = require("spec.map.tiled").joined
local path = require("marchland.path")

local LAYOUTS = {
  { shape = "hex", stagger = "odd_rows" },
  { shape = "hex", stagger = "even_columns" },
  { shape = "square4" },
  { shape = "square8" },
  { shape = "square8", stagger = "odd_rows" },
}

local function squares(rows, objects)
  return path.router(path.from_rows(rows, { shape = "square8", objects = objects }))
end

local function random_tile()
  return { x = math.random(0, 19), y = math.random(0, 19) }
end

local function random_router(layout)
  local rows = {}
  for y = 1, 20 do
    rows[y] = ("."):rep(20):gsub(".", function()
      return ({ "#", "f", "=" })[math.random(7)]
    end)
  end
  local map = path.from_rows(rows, layout)
  local router = path.router(map, { algo = "astar" })
  for _ = 1, 30 do
    router:block(random_tile(), math.random(0, 2))
  end
  return router, map:layout()
end

describe("router:check", function()
  it("accepts, at the same cost, every route that the router finds, and its waypoints", function()
    math.randomseed(1)
    local checked = 0
    for _, layout in ipairs(LAYOUTS) do
      local router = random_router(layout)
      for _ = 1, 60 do
        local from, to = random_tile(), random_tile()
        local options =
          { team = 1, from_clearance = 2, to_clearance = 1, waypoints = checked % 2 == 0 }
        local route = router:find(from, to, options)
        if route then
          options.tolerance, checked = 0, checked + 1
          assert.near(route.cost, router:check(route.tiles, options), 1e-6)
        end
      end
    end
    assert.is_true(checked > 100)
  end)

  it("names the fault, and the tile at fault", function()
    local router = squares({ "..#", "...", "..." })
    router:block({ 0, 2 }, 5)
    local function fault(tiles, options)
      return { select(2, router:check(tiles, options)) }
    end
    assert.same({ "wrong_start", 1 }, fault({}))
    assert.same({ "wrong_start", 1 }, fault({ 0, 0, 1, 0 }, { from = { 1, 1 } }))
    assert.same({ "wrong_goal", 2 }, fault({ 0, 0, 1, 0 }, { to = { 1, 1 } }))
    assert.same({ "not_adjacent", 3 }, fault({ 0, 0, 0, 1, 2, 1 }))
    assert.same({ "not_adjacent", 2 }, fault({ 0, 0, 0, 0 }))
    assert.same({ "blocked", 2 }, fault({ 1, 0, 2, 0 }))
    assert.same({ "blocked", 2 }, fault({ 0, 0, -1, 0 }))
    assert.same({ "blocked", 2 }, fault({ 0, 1, 0, 2 }, { team = 4 }))
    assert.same({}, fault({ 0, 1, 0, 2 }, { team = 5 }))
    assert.same({ "cuts_corner", 2 }, fault({ 1, 0, 2, 1 }))
    assert.same({ "too_costly" }, fault({ 0, 0, 1e7, 0 }, { waypoints = true }))
  end)

  it("allows a detour up to the tolerance", function()
    local router, detour = squares({ "...", "..." }), { 0, 0, 1, 1, 2, 0 }
    assert.near(2 * math.sqrt(2), router:check(detour, { tolerance = 0.42 }), 1e-9)
    assert.equal("too_costly", (select(2, router:check(detour, { tolerance = 0.41 }))))
    assert.equal(
      "undecided",
      (select(2, router:check(detour, { tolerance = 1, algo = "astar", budget = 1 })))
    )
  end)
end)

describe("router:wander", function()
  it("takes legal steps near home, which its seed alone decides", function()
    math.randomseed(2)
    for _, drawn in ipairs(LAYOUTS) do
      local router, layout = random_router(drawn)
      local home, distinct, count = random_tile(), {}, 0
      while not router:passable(home, 1) or #router:reachable(home, 6, { team = 1 }) < 15 do
        home = random_tile()
      end
      for seed = 1, 10 do
        local options = { seed = seed, team = 1, radius = 3 }
        local stroll = router:wander(home, 30, options)
        assert.same(
          { 31, stroll.cost },
          { #stroll.tiles, router:check(stroll.tiles, { team = 1 }) }
        )
        assert.same(stroll, router:wander(home, 30, options))
        for _, tile in ipairs(stroll.tiles) do
          assert(layout:distance(home, tile) <= 3)
        end
        count = count + (distinct[joined(stroll.tiles)] and 0 or 1)
        distinct[joined(stroll.tiles)] = true
      end
      assert.is_true(count > 5)
    end
  end)

  it("heads home from afar, and stays put when boxed in", function()
    local stroll = squares({ "......" }):wander({ 5, 0 }, 3, { home = { 0, 0 }, radius = 1 })
    assert.equal("5,0 4,0 3,0 2,0", joined(stroll.tiles))
    assert.equal("1,0", joined(squares({ "#.#" }):wander({ 1, 0 }, 5).tiles))
  end)
end)

describe("router:follow", function()
  local function patrol()
    local drawn = { name = "patrol", class = "route", points = { 0, 0, 3, 0, 3, 2 } }
    return squares({ ".99.", "....", "...." }, { drawn })
  end

  it("keeps to the designer's line, however dear", function()
    local route = patrol():follow("patrol")
    assert.same({ "0,0 1,0 2,0 3,0 3,1 3,2", 21 }, { joined(route.tiles), route.cost })
    assert.same(route, patrol():follow({ { 0, 0 }, { 3, 0 }, { 3, 2 } }))
  end)

  it("goes around a blocker, and leaves out a waypoint that is built on", function()
    local router = patrol()
    router:block({ 1, 0 })
    local route = router:follow("patrol")
    assert.matches("^0,0 0,1 .*3,0 3,1 3,2$", joined(route.tiles))
    assert.near(route.cost, router:check(route.tiles), 1e-9)
    router:block({ 3, 0 })
    assert.not_matches("3,0", joined(router:follow("patrol").tiles))
  end)

  it("joins from elsewhere, and says when there is no way", function()
    local router = patrol()
    assert.matches("^0,2 0,1 0,0 1,0", joined(router:follow("patrol", { from = { 0, 2 } }).tiles))
    router:block({ 3, 2 })
    assert.same({ nil, "goal_blocked" }, { router:follow("patrol") })
    local island = squares({ "..#." }):follow({ 0, 0, 3, 0 }, { nearest = true })
    assert.same({ "0,0 1,0", true }, { joined(island.tiles), island.partial })
    assert.same({ nil, "off_map" }, { router:follow({ 0, 0, 9, 9, 1, 1 }) })
  end)
end)
