local path = require("marchland.path")

local function load_obj(text, options)
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  file:write(text)
  file:close()
  local mesh, problem = path.load(name, options)
  os.remove(name)
  return mesh, problem
end

local function rectangle(left, top, right, bottom, height)
  local lines = {}
  for _, at in ipairs({ { left, top }, { right, top }, { right, bottom }, { left, bottom } }) do
    lines[#lines + 1] = ("v %g %g %g\n"):format(at[1], height or 0, at[2])
  end
  return table.concat(lines) .. "f -4 -3 -2 -1\n"
end

--  +-----------+  +--+
--  |           |  |  |
--  +-------+   |  +--+
--          |   |
--          +---+
local YARD = rectangle(0, 0, 6, 2) .. rectangle(4, 2, 6, 6) .. rectangle(8, 0, 10, 2)

local function assert_at(x, y, point)
  assert.near(x, point.x, 1e-6)
  assert.near(y, point.y, 1e-6)
end

describe("a navmesh", function()
  local mesh = assert(load_obj(YARD))
  local router = assert(path.router(mesh))
  local west, south, island = { 1, 1 }, { 5, 5 }, { 9, 1 }

  it("describes itself", function()
    local info = mesh:info()
    assert.same({ "obj", 12, 3, 1 }, { info.format, info.vertices, info.faces, info.welded })
    assert.same({ 1, 2, 24 }, { info.t_junctions, info.islands, info.area })
    assert.same({ 3, 3 }, { info.pieces, info.welded_pieces })
    local halves = load_obj(rectangle(0, 0, 1, 1) .. rectangle(1, 0, 2, 1)):info()
    assert.same({ 2, 1 }, { halves.pieces, halves.welded_pieces })
    assert.equal(mesh:fingerprint(), load_obj("# again\n" .. YARD):fingerprint())
    assert.not_equal(mesh:fingerprint(), load_obj(rectangle(0, 0, 6, 2)):fingerprint())
  end)

  it("names the file and the line of a fault", function()
    assert.matches("^/.*: line 1: a vertex's y", select(2, load_obj("v 1 north 2\n")))
  end)

  it("closes wider cracks when asked", function()
    local cracked = rectangle(0, 0, 1, 1) .. rectangle(1.05, 0, 2, 1)
    assert.equal(2, load_obj(cracked):info().islands)
    assert.equal(1, load_obj(cracked, { weld = 0.1 }):info().islands)
  end)

  it("finds points on it, and near it", function()
    assert.same({ x = 9, y = 1, height = 0, island = 2 }, mesh:locate(island))
    assert.is_nil(mesh:locate({ 1, 5 }))
    assert_at(4, 5.5, mesh:nearest({ 1, 5.5 }))
    assert_at(6, 1, mesh:nearest(island, { island = 1 }))
    assert.is_nil(mesh:nearest({ 1, 5.5 }, { radius = 2 }))
  end)

  it("turns at the corner, by any algorithm", function()
    for _, algo in ipairs({ "auto", "exact", "fast", "astar" }) do
      local route = assert(router:find(west, south, { algo = algo }))
      assert.same({ { x = 1, y = 1 }, { x = 4, y = 2 }, { x = 5, y = 5 } }, route.points)
      assert.near(2 * math.sqrt(10), route.cost, 1e-9)
    end
    assert.matches("jps cannot serve a navmesh", select(2, path.router(mesh, { algo = "jps" })))
  end)

  it("gives one point of cost 0 when the start is the goal", function()
    local route = assert(router:find(west, west))
    assert.same({ 1, 0 }, { #route.points, route.cost })
  end)

  it("tells its failures apart", function()
    assert.same({ nil, "unreachable" }, { router:find(west, island) })
    assert.same({ nil, "start_blocked" }, { router:find({ 1, 5 }, west) })
    assert.same({ nil, "goal_blocked" }, { router:find(west, { 1, 5 }) })
    assert.same({ nil, "off_map" }, { router:find(west, { 1e300, 5 }) })
    assert.same({ nil, "over_budget" }, { router:find(west, south, { budget = 1 }) })
    assert.equal(3, #router:resume().points)
    assert.error_matches(function()
      router:resume()
    end, "no search to resume")
  end)

  it("snaps an end, or goes as near as it can", function()
    local snapped = assert(router:find({ -0.1, 1 }, west, { snap = 0.2 }))
    assert_at(0, 1, snapped.points[1])
    assert.is_false(snapped.partial)
    local partial = assert(router:find(west, island, { nearest = true }))
    assert_at(6, 1, partial.points[2])
    assert.is_true(partial.partial)
  end)

  it("routes on the floor that both ends share", function()
    local bridge = assert(load_obj(rectangle(0, 0, 9, 9) .. rectangle(4, 4, 12, 5, 3)))
    assert.equal(0, bridge:locate({ 5, 4.5 }).height)
    assert.equal(6, path.router(bridge):find({ 5, 4.5 }, { 11, 4.5 }).cost)
  end)

  it("stops at a wall, or slides along it", function()
    local ray = assert(router:raycast(west, { 3, 3 }))
    assert_at(2, 2, ray)
    assert.same({ true, { x = 0, y = -1 } }, { ray.blocked, ray.normal })
    assert_at(3, 2, router:slide(west, { 3, 3 }))
    assert_at(0, 0, router:slide(west, { -5, -2 }))
    assert.same({ x = 5, y = 1, blocked = false }, router:slide(west, { 5, 1 }))
    assert.same({ nil, "start_blocked" }, { router:raycast({ 1, 5 }, west) })
  end)

  it("wanders by its seed", function()
    local first = router:wander(west, { radius = 2, seed = 1 })
    assert.same(first, router:wander(west, { radius = 2, seed = 1 }))
    assert.not_same(first, router:wander(west, { radius = 2, seed = 2 }))
  end)

  it("judges a proposed path", function()
    local square = { west, { 5, 1 }, south }
    assert.equal(8, router:check(square, { tolerance = 0.3 }))
    assert.same({ nil, "too_costly" }, { router:check(square, { tolerance = 0.1 }) })
    assert.same({ nil, "leaves_mesh", 2 }, { router:check({ west, south }) })
    local rounded = { west, { 3.9997, 2.0003 }, south }
    assert.is_number(router:check(rounded))
    assert.is_nil((router:check(rounded, { margin = 0 })))
  end)

  it("draws a PNG", function()
    local route = router:find(west, south).points
    local png = router:render({ size = 112, route = route, searched = true })
    assert.equal("\137PNG", png:sub(1, 4))
    assert.same({ 112, 72 }, { png:byte(20), (png:byte(24)) })
    assert.not_equal(png, router:render({ size = 112, route = route }))
  end)

  it("names the argument that is wrong", function()
    assert.error_matches(function()
      router:find(west, { 0 / 0, 1 })
    end, "'to' must be a point")
    assert.error_matches(function()
      router:find(west, south, { snapp = 1 })
    end, 'Did you mean "snap"')
  end)
end)
