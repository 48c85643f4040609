local drawn = require("spec.mesh.drawn")
local path = require("marchland.path")

local SHALLOWS = { terrains = { shallows = 3 } }
local BOOM = { name = "Boom", class = "gate", group = "boom", properties = { team = 7 } }

local function cost(router, from, to, options)
  local route, status = router:find(from, to, options)
  return route and route.cost or status
end

describe("a navmesh's materials", function()
  local ROWS = { ".s.", ".s.", "..." }

  it("mean nothing until they are given a cost", function()
    local mesh = drawn.mesh(ROWS)
    assert.same({ "ground", 1 }, { mesh:terrain({ 3, 1 }) })
    assert.equal(drawn.mesh({ "...", "...", "..." }):fingerprint(), mesh:fingerprint())
    assert.equal(4, cost(path.router(mesh), { 1, 1 }, { 5, 1 }))
    assert.error_matches(function()
      path.router(mesh, { costs = { shallows = 2 } })
    end, "until `terrains` gives it a cost")
  end)

  it("become terrains, which a route crosses or goes round", function()
    local mesh = drawn.mesh(ROWS, nil, SHALLOWS)
    assert.same({ "shallows", 3 }, { mesh:terrain({ 3, 1 }) })
    assert.not_equal(drawn.mesh(ROWS):fingerprint(), mesh:fingerprint())
    local router = path.router(mesh)
    local points = router:find({ 1, 0.5 }, { 5, 0.5 }, { costs = true }).points
    for index, wanted in ipairs({ { 1, 0 }, { 2, 1 }, { 4, 7 }, { 5, 8 } }) do
      assert.near(wanted[1], points[index].x, 1e-3)
      assert.near(wanted[2], points[index].cost, 1e-3)
    end
    assert.near(2 + 2 * 2 ^ 0.5, cost(router, { 1, 3 }, { 5, 3 }), 1e-9)
  end)

  it("bend a route as Snell's law has it", function()
    local router = path.router(drawn.mesh({ ".s", ".s", ".s" }, nil, SHALLOWS))
    local crossing = router:find({ 0, 0.5 }, { 4, 5.5 }).points[2].y
    local before, after = crossing - 0.5, 5.5 - crossing
    assert.near(before / math.sqrt(4 + before ^ 2), 3 * after / math.sqrt(4 + after ^ 2), 1e-3)
  end)

  it("cost each class its own", function()
    local mesh = drawn.mesh({ ".s." }, nil, SHALLOWS)
    local function crossing(shallows)
      return cost(path.router(mesh, { costs = { shallows = shallows } }), { 1, 1 }, { 5, 1 })
    end
    assert.near(3, crossing(0.5), 1e-6)
    assert.equal("unreachable", crossing(false))
  end)
end)

describe("a navmesh's router", function()
  it("has the terrain of its faces set, and leaves the mesh alone", function()
    local mesh = drawn.mesh({ "...." }, nil, { terrains = { ice = 0 } })
    local router = path.router(mesh)
    router:set_terrain({ { 3, 1 }, { x = 5, y = 1 } }, "ice")
    assert.same({ "ice" }, { router:terrain({ 2.1, 1.9 }) })
    assert.equal("ground", mesh:terrain({ 3, 1 }))
    assert.equal("goal_blocked", cost(router, { 1, 1 }, { 3, 1 }))
    assert.equal(6, cost(path.router(mesh), { 1, 1 }, { 7, 1 }))
    router:set_terrain({ 3, 1 }, "ground")
    assert.near(3, cost(router, { 1, 1 }, { 7, 1 }, { nearest = true }), 1e-3)
    assert.error_matches(function()
      router:set_terrain({ 3, 1 }, "ise")
    end, 'Did you mean "ice"')
    assert.error_matches(function()
      router:set_terrain({ { 3, 1 }, { 30, 1 } }, "ice")
    end, "off the mesh")
    assert.is_true(router:passable({ 3, 1 }))
  end)

  it("lets a blocker's team and its allies through", function()
    local router = path.router(drawn.mesh({ "....." }))
    router:block({ 5, 0.5 }, 1)
    router:block({ 5, 1.5 }, 1) -- they touch each other, and the walls
    local function crossing(team)
      return cost(router, { 1, 1 }, { 9, 1 }, { team = team })
    end
    assert.same({ "unreachable", 8, "unreachable" }, { crossing(), crossing(1), crossing(2) })
    assert.is_true(router:raycast({ 1, 1 }, { 9, 1 }).blocked)
    assert.is_false(router:raycast({ 1, 1 }, { 9, 1 }, { team = 1 }).blocked)
    assert.same(
      { nil, "leaves_mesh", 2 },
      { router:check({ { 1, 1 }, { 9, 1 } }, { margin = 0.1 }) }
    )
    router:allow(2, 1)
    assert.equal(8, crossing(2))
    router:unblock({ 5, 0.5 })
    assert.near(8, crossing(), 1e-3)
  end)

  it("clears a blocker only for an end that is inside it", function()
    local router = path.router(drawn.mesh({ "....." }))
    router:block({ 5, 1 }, nil, 1.5)
    assert.equal("goal_blocked", cost(router, { 1, 1 }, { 5, 1 }))
    assert.equal(4, cost(router, { 1, 1 }, { 5, 1 }, { to_clearance = 1 }))
    assert.equal(4, cost(router, { 5, 1 }, { 9, 1 }, { from_clearance = 1 }))
    assert.equal("goal_blocked", cost(router, { 1, 1 }, { 6.2, 1 }, { to_clearance = 1 }))
    assert.equal("unreachable", cost(router, { 3.4, 1 }, { 9, 1 }, { from_clearance = 9 }))
  end)

  it("has gates as the map has them, and says what a route enters", function()
    local harbour = { name = "Harbour", class = "region", x = 6, y = 0, width = 4, height = 4 }
    local router = path.router(drawn.mesh({ "..G..", ".. .." }, { objects = { BOOM, harbour } }))
    assert.equal("unreachable", cost(router, { 1, 1 }, { 9, 1 }))
    local route = router:find({ 1, 1 }, { 9, 1 }, { team = 7, crossings = true })
    assert.same({ { "Harbour" }, { "Boom" } }, { route.regions, route.gates })
    route = router:find({ 4, 3 }, { 4, 0 }, { team = 7, crossings = true })
    assert.same({}, route.regions)
    route = router:find({ 3.9, 3 }, { 3.9, 0 }, { team = 7, crossings = true })
    assert.same({}, route.gates)
    router:set_gate("Boom", "open")
    assert.equal(8, cost(router, { 1, 1 }, { 9, 1 }))
  end)

  it("gives the cheapest point of each face within a cost", function()
    local router = path.router(drawn.mesh({ ".s.." }, nil, SHALLOWS))
    local reached = router:reachable({ 1, 1 }, 8)
    assert.equal(3, #reached)
    for index, wanted in ipairs({ { 1, 0 }, { 2, 1 }, { 4, 7 } }) do
      assert.near(wanted[1], reached[index].x, 1e-3)
      assert.near(wanted[2], reached[index].cost, 1e-3)
    end
  end)

  it("must search again after a change", function()
    local router = path.router(drawn.mesh({ ".....", ". . ." }))
    assert.equal("over_budget", cost(router, { 1, 3 }, { 9, 3 }, { budget = 1 }))
    router:block({ 5, 1 })
    assert.error_matches(function()
      router:resume()
    end, "no search to resume")
  end)

  it("takes links, and only their own way", function()
    local links = {
      { from = { 1, 1 }, to = { 5, 1 }, one_way = true },
      { from = { 5, 1 }, to = { 9, 1 }, material = "ferry" },
    }
    local router =
      path.router(drawn.mesh({ ". . ." }, { links = links }, { terrains = { ferry = 2 } }))
    local route = router:find({ 0, 1 }, { 10, 1 })
    assert.equal(14, route.cost)
    assert.same(
      { { x = 5, y = 1, link = true }, { x = 9, y = 1, link = true } },
      { unpack(route.points, 3, 4) }
    )
    assert.equal(14, router:check(route.points))
    assert.equal(10, cost(router, { 10, 1 }, { 4, 1 }))
    assert.equal("unreachable", cost(router, { 10, 1 }, { 0, 1 }))
    assert.same({ nil, "leaves_mesh", 2 }, { router:check({ { 5, 1 }, { 1, 1 } }) })
    assert.equal(3, cost(router, { 3, 1 }, { 6, 1 })) -- from part of the way along one
    router:block({ 9, 1 })
    assert.equal("unreachable", cost(router, { 0, 1 }, { 10, 0 }))
  end)
end)

describe("a navmesh's map file", function()
  local ROWS = { "..G.s", ".. .s" }

  it("gives objects their faces by group, material, shape or point", function()
    local mesh = drawn.mesh(ROWS, {
      materials = { shallows = "reef" },
      objects = {
        BOOM,
        {
          name = "East",
          class = "state",
          polygon = { { 6, -1 }, { 11, -1 }, { 11, 5 }, { 6, 5 } },
        },
        { name = "Reef", class = "region", material = "reef" },
        { name = "Shoal", group = "shallows" },
        { name = "Dock", class = "spawn", x = 0.25, y = 3 },
      },
    }, { terrains = { reef = 4 } })
    local boom, reef, dock = mesh:object("Boom"), mesh:object("Reef"), mesh:objects("spawn")[1]
    assert.same({ 5, 1, 7, true }, { boom.x, boom.y, boom.team, boom.closed })
    assert.same({ 2, "East", 0.25, 3 }, { reef.tile_count, reef.parent, dock.x, dock.y })
    assert.same({ mesh:object("East"), reef }, mesh:objects_at({ 9, 3 }))
    assert.same({ { x = 9, y = 1 }, { x = 9, y = 3 } }, mesh:tiles_of("Reef"))
    assert.same(mesh:tiles_of("Reef"), mesh:tiles_of("Shoal"))
    assert.same({ "reef", 4 }, { mesh:terrain({ 9, 1 }) })
  end)

  it("says what is wrong, and where", function()
    for message, document in pairs({
      ['no key "object". Did you mean "objects"'] = { object = { BOOM } },
      ['objects%[0%]: .* "bom". Did you mean "boom"'] = { objects = { { group = "bom" } } },
      ['objects%[1%]: it needs one of "group"'] = { objects = { BOOM, { name = "A" } } },
      ["holds the middle of no face"] = { objects = { { x = 0, y = 0, width = 0.5, height = 9 } } },
      ["outside the map"] = { objects = { { class = "spawn", x = 5, y = 3 } } },
      ['"x" must be a number'] = { objects = { { x = "1", y = 1 } } },
      ["links%[0%]: its end at %(5, 3%)"] = { links = { { from = { 1, 1 }, to = { 5, 3 } } } },
      ['"to" must be %[x, y%]'] = { links = { { from = { 1, 1 }, to = { 1 } } } },
      ['no material "mud"'] = { materials = { mud = "swamp" } },
      ["missing.obj: No such file"] = { navmesh = "missing.obj" },
    }) do
      assert.matches(message, select(2, drawn.load(ROWS, document)))
    end
  end)
end)
