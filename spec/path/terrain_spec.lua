local path = require("marchland.path")

local WEST, EAST, FORD = { x = 0, y = 1 }, { x = 4, y = 1 }, { x = 2, y = 1 }

local function river(shape)
  return path.from_rows({ "..#..", "..#..", "..#.." }, {
    shape = shape or "square4",
    terrains = { bridge = 1, highway = 0.25, rubble = false },
  })
end

describe("a router's terrain", function()
  it("changes for that router alone", function()
    local map = river()
    local router, other = path.router(map), path.router(map)
    router:set_terrain(FORD, "bridge")
    assert.same({ "bridge", 1 }, { router:terrain(FORD) })
    assert.equal(4, router:find(WEST, EAST).cost)
    assert.same({ nil, "unreachable" }, { other:find(WEST, EAST) })
    assert.same({ map:terrain(FORD) }, { other:terrain(FORD) })
    assert.is_nil(router:terrain({ 9, 9 }))
  end)

  it("takes a list, in either form, and a route's tiles", function()
    local router = path.router(river())
    router:set_terrain({ { 2, 0 }, FORD }, "bridge")
    router:set_terrain(router:find(WEST, EAST).tiles, "highway")
    assert.equal(1, router:find(WEST, EAST).cost)
    router:set_terrain({ 2, 0, 2, 1 }, "rubble")
    assert.same({ "rubble" }, { router:terrain(FORD) })
    assert.same({ nil, "unreachable" }, { router:find(WEST, EAST) })
  end)

  it("has the class's costs, in checks, strolls and reach too", function()
    local router = path.router(river(), { costs = { bridge = 3 } })
    router:set_terrain(FORD, "bridge")
    assert.equal(4, router:check({ { 1, 1 }, FORD, { 3, 1 } }))
    assert.equal(6, router:follow({ WEST, EAST }).cost)
    assert.equal(7, #router:reachable(WEST, 4))
    router:set_terrain({ { 0, 0 }, { 1, 1 }, { 0, 2 } }, "rubble")
    assert.equal(1, #router:wander(WEST, 5).tiles)
  end)

  it("remembers a blocker where terrain blocks", function()
    local router = path.router(river())
    router:block(FORD, 7)
    assert.is_false(router:passable(FORD, 7))
    router:set_terrain(FORD, "bridge")
    assert.equal(4, router:find(WEST, EAST, { team = 7 }).cost)
    assert.same({ nil, "unreachable" }, { router:find(WEST, EAST, { team = 8 }) })
  end)

  it("goes on answering jps once it is uneven", function()
    local router = path.router(river("square8"), { algo = "jps" })
    router:set_terrain(FORD, "highway")
    assert.equal(3.25, router:find(WEST, EAST).cost)
    router:rebuild()
    assert.equal(3.25, router:find(WEST, EAST).cost)
  end)

  it("keeps blockers, allies and queued searches through a rebuild", function()
    local router, queue, cost = path.router(river()), path.queue({ tick_budget = 1 }), nil
    router:set_terrain(FORD, "bridge")
    router:block(FORD, 7)
    router:allow(8, 7)
    queue:submit(router, WEST, EAST, {
      team = 8,
      on_done = function(route)
        cost = route.cost
      end,
    })
    queue:tick()
    assert.is_false(router:wants_rebuild())
    router:rebuild()
    while queue:count() > 0 do
      queue:tick()
    end
    assert.equal(4, cost)
    assert.same({ nil, "unreachable" }, { router:find(WEST, EAST, { team = 9 }) })
  end)

  it("names what is wrong, and changes nothing", function()
    local router = path.router(river())
    assert.error_matches(function()
      router:set_terrain(FORD, "brige")
    end, 'Did you mean "bridge"')
    assert.error_matches(function()
      router:set_terrain({ FORD, { 5, 0 } }, "bridge")
    end, "%(5, 0%) is outside the map")
    assert.error_matches(function()
      router:set_terrain("ford", "bridge")
    end, "'tiles' must be a tile")
    assert.same({ nil, "unreachable" }, { router:find(WEST, EAST) })
  end)

  it("keeps a large map's tables in the cache", function()
    local folder, rows = os.tmpname(), {}
    os.remove(folder)
    for y = 1, 260 do
      rows[y] = ("."):rep(260)
    end
    local router = path.router(path.from_rows(rows), { algo = "astar", cache = folder })
    assert.equal(4, router:find(WEST, EAST).cost)
    assert.equal(0, os.execute(("rm %s/*.tables && rmdir %s"):format(folder, folder)))
  end)
end)
