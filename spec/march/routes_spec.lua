local field = require("spec.march.field")
local path = require("marchland.path")
local at, log, place_of, walk = field.at, field.log, field.place_of, field.walk

describe("a march's route", function()
  it("is priced by its movement class, out and home", function()
    local world = field.new(
      { ".~~~.", "....." },
      nil,
      { settings = { classes = { ship = { water = 0.5, plain = 2 } } } }
    )
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(4, 0))
    assert.equal(6, army.arrives_in)
    army:stop()
    army:march("go", at(4, 0), { class = "ship" })
    assert.near(3.5, walk(world, army), 1e-6)
    army:go_home()
    assert.equal(3.5, army.arrives_in)
  end)

  it("is the cheapest if it is within the game's threshold, where 0 is never", function()
    local rows = {}
    for y = 1, 70 do
      rows[y] = ("."):rep(70):gsub("()%.", function(x)
        return (x * x * 7 + y * y * 13 + x * y) % 11 < 4 and "f" or "."
      end)
    end
    local function costs(routing, algo)
      return field.new(rows, nil, { settings = { routing = routing } }):read(
        [[local costs = {}
          for y = 0, 20 do
            costs[y + 1] = ml.route({ x = 0, y = y }, { x = 69, y = 2 * y }, { algo = ... }).cost
          end
          return costs]],
        algo or "auto"
      )
    end
    local exact, fast = costs({}, "exact"), costs({}, "fast")
    assert.are_not.same(exact, fast)
    assert.same(exact, costs({}))
    assert.same(fast, costs({ exact_within = 60 }))
    assert.same(fast, costs({ exact_within = 0 }))
  end)

  it("may be a client's, if that is legal and near enough to the best", function()
    local world = field.new({ "...", ".#.", "..." })
    local army = world:spawn("army", { at = at(0, 0) })
    local round = { at(0, 0), at(0, 1), at(0, 2), at(1, 2), at(2, 2), at(2, 1), at(2, 0) }
    local function status(steps, tolerance)
      local source =
        "local army, options = ...; return { army:try_march('go', { x = 2, y = 0 }, options) }"
      return world:eval(source, army, { path = steps, tolerance = tolerance })[2]
    end
    assert.equal("too_costly", status(round, 0.5))
    assert.equal("not_adjacent", status({ at(0, 0), at(2, 0) }))
    assert.equal("blocked", status({ at(0, 0), at(0, 1), at(1, 1), at(2, 1), at(2, 0) }))
    assert.equal("wrong_start", status({ at(1, 0), at(2, 0) }))
    assert.equal("wrong_start", status({}))
    assert.is_nil(status(round, 2))
    assert.equal("0,0 0,1 0,2 1,2 2,2 2,1 2,0", select(2, walk(world, army)))
  end)

  it("names an option that would have no effect, or make no sense", function()
    local world = field.new({ "..." })
    for cause, options in pairs({
      ["tolerance needs a path"] = { tolerance = 0.1 },
      ["via or path, but not both"] = { via = { at(1, 0) }, path = { at(0, 0) } },
      ["ml.route: speed"] = { speed = 0 },
    }) do
      assert.error_matches(function()
        world:read("return ml.route({ x = 0, y = 0 }, { x = 2, y = 0 }, ...)", options)
      end, cause)
    end
  end)

  it("ends as near as can be, if asked", function()
    local world = field.new({ "...#." })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", world:spawn("mine", { at = at(4, 0) }), { nearest = true })
    world:advance(60)
    assert.same({ "arrive 2 0" }, log(world))
  end)

  it("can be previewed, with what it crosses, and changes nothing", function()
    local world = field.new({ "..f..#." }, nil, {
      objects = {
        { name = "ford", class = "gate", x = 1, y = 0 },
        { name = "wood", class = "region", x = 2, y = 0, width = 2, height = 1 },
      },
    })
    local function preview(to, options)
      return world:read("return { ml.route({ x = 0, y = 0 }, ...) }", to, options)
    end
    local route = preview(at(4, 0), { speed = 2, tiles = true })[1]
    assert.same({ 5, 2.5, 5, false }, { route.cost, route.seconds, #route.tiles, route.partial })
    assert.same({ { "ford" }, { "wood" } }, { route.gates, route.regions })
    assert.equal("unreachable", preview(at(6, 0))[2])
    assert.is_true(preview(at(6, 0), { nearest = true })[1].partial)
    assert.equal(3, #world:read("return ml.reachable({ x = 0, y = 0 }, 3)"))
  end)
end)

describe("wandering", function()
  local RESTLESS = 'function go.on_arrive(army) log("arrive") army:wander("go", 3) end'

  it("keeps near home and off blockers", function()
    local world = field.new(field.open(15, 15), RESTLESS)
    local army, seen = world:spawn("army", { at = at(7, 7) }), {}
    world:spawn("city", { at = at(8, 7) })
    army:wander("go", 3)
    for _ = 1, 100 do
      world:advance(1)
      seen[army.x .. "," .. army.y] = true
      assert.is_true(math.abs(army.x - 7) + math.abs(army.y - 7) <= 3)
    end
    assert.is_nil(seen["8,7"])
    assert.is_true(#log(world) >= 30)
  end)

  it("takes its time when it is boxed in", function()
    local world = field.new({ "#.#" }, RESTLESS)
    world:spawn("army", { at = at(1, 0) }):wander("go", 3)
    world:advance(10)
    assert.equal(10, #log(world))
  end)
end)

describe("a search too long for its handler", function()
  local function maze()
    local rows = {}
    for y = 1, 31 do
      local wall = ("#"):rep(39)
      rows[y] = y % 2 == 1 and ("."):rep(40) or y % 4 == 2 and wall .. "." or "." .. wall
    end
    return rows
  end

  local function set_out(hooks, count)
    local world = field.new(maze(), hooks, {
      settings = {
        routing = { algo = "astar" },
        limits = { route_work_per_handler = 50, route_work_per_tick = 60 },
      },
    })
    local armies = world:eval(
      [[local armies = {}
        for index = 1, ... do
          armies[index] = ml.spawn("army", { at = { x = 0, y = 0 }, pace = 10 })
          armies[index]:march("go", { x = 0, y = 30 })
        end
        return armies]],
      count or 1
    )
    return world, unpack(armies)
  end

  local function departs(world, army)
    return world:advance_until(function()
      return army.state ~= "waiting"
    end, 60)
  end

  it("goes on in slices while the army waits", function()
    local world, army = set_out()
    assert.same({ "waiting", "go", 0 }, { army.state, army.mission, army.x })
    assert.is_true(departs(world, army) > 0.5)
    world:advance(70)
    army:go_home()
    world:advance(70)
    assert.same({ "arrive 0 30", "home 0 0" }, log(world))
  end)

  it("ends on the same tick across a restart", function()
    local expected = departs(set_out())
    local world, army = set_out()
    world:advance(0.3)
    world:restart()
    assert.near(expected, 0.3 + departs(world, army), 1e-6)
  end)

  it("is cancelled by a new order, or with the army", function()
    local world, first, second = set_out(nil, 2)
    first:march("go", at(3, 0))
    second:remove()
    world:advance(120)
    assert.same({ "arrive 3 0" }, log(world))
  end)

  it("calls on_blocked if the way closes, which may cancel another in the same tick", function()
    local world = set_out(
      [[function go.on_blocked()
          log("blocked")
          for _, army in ipairs(ml.find("army")) do army:remove() end
        end]],
      2
    )
    world:spawn("city", { at = at(5, 28) })
    world:advance(120)
    assert.same({ "blocked" }, log(world))
  end)

  it("begins again if the army changes sides", function()
    local world, army = set_out()
    local red = world:spawn("team")
    army.team = red
    world:spawn("city", { at = at(5, 28), team = red })
    world:advance(120)
    assert.same({ "arrive 0 30" }, log(world))
  end)
end)

describe("a navmesh as the world", function()
  --  +--------+
  --  +-----+  |
  --        +--+
  local function yard(hooks)
    local name = os.tmpname()
    local file = assert(io.open(name, "w"))
    file:write("v 0 0 0\nv 30 0 0\nv 30 0 4\nv 0 0 4\nf 1 2 3 4\n")
    file:write("v 24 0 4\nv 30 0 4\nv 30 0 12\nv 24 0 12\nf 5 6 7 8\n")
    file:close()
    local mesh = assert(path.load(name))
    os.remove(name)
    return field.new(mesh, hooks)
  end

  it("carries a march round a corner and home, in straight lines", function()
    local world = yard()
    local army = world:spawn("army", { at = at(0, 4), pace = 2 })
    army:march("go", world:spawn("mine", { at = at(27, 8) }))
    assert.same({ 14.5, 3 }, { army.arrives_in, #army.waypoints })
    world:advance(1.1)
    assert.near(2.2, army.x, 1e-4)
    world:advance(20)
    army:go_home()
    world:advance(20)
    assert.same({ "arrive 27 8", "home 0 4" }, log(world))
    assert.is_false(army:try_march("go", at(5, 10)))
  end)

  it("has waypoints, interception and wandering", function()
    local world = yard('function go.on_waypoint(_, index) log("waypoint", index) end')
    local prey = world:spawn("army", { at = at(0, 1) })
    local hunter = world:spawn("army", { at = at(27, 11), pace = 2 })
    prey:march("go", at(29, 1), { via = { at(2, 3) } })
    hunter:march("go", prey)
    walk(world, hunter)
    assert.equal("waypoint 1", log(world)[1])
    assert.equal("moving", prey.state)
    assert.is_true(world:read("return ml.distance(...)", hunter, prey) <= 1)
    local before = place_of(hunter)
    hunter.home = before
    hunter:wander("go", 3)
    walk(world, hunter)
    assert.are_not.same(before, place_of(hunter))
  end)
end)
