local drawn = require("spec.mesh.drawn")
local field = require("spec.march.field")
local at, log, walk = field.at, field.log, field.walk

local BLOCKED = 'function go.on_blocked(army) log("blocked") end'
local STRAIT = { "..G..", ".. .." }

local function settings()
  return {
    terrains = { shallows = 3, ice = 0 },
    classes = { galleon = { shallows = 0 }, sledge = { ice = 1 } },
  }
end

local function new_world(rows, document, hooks, options)
  options = options or {}
  options.settings = options.settings or settings()
  return field.new(drawn.mesh(rows, document), hooks or BLOCKED, options)
end

local function with_boom(properties)
  return {
    objects = {
      { name = "Boom", class = "gate", group = "boom", properties = properties },
      { name = "Harbour", class = "region", x = 6, y = 0, width = 4, height = 4 },
    },
  }
end

local function cost(world, from, to, options)
  local source = "local route, status = ml.route(...) return route and route.cost or status"
  return world:eval(source, from, to, options)
end

local function set_terrain(world, place, name)
  world:eval("ml.map.set_terrain(...)", place, name)
end

---The least distance from a place at which the army is seen, until it stops.
local function closest_approach(world, army, place)
  local least = math.huge
  while army.state == "moving" do
    least = math.min(least, math.sqrt((army.x - place.x) ^ 2 + (army.y - place.y) ^ 2))
    world:tick()
  end
  return least
end

describe("terrain on a navmesh", function()
  it("slows a march while it is in the shallows", function()
    local world = new_world({ ".s." })
    local army = world:spawn("army", { at = at(1, 1) })
    army:march("go", at(5, 1))
    world:advance(4)
    assert.near(3, army.x, 0.05)
    walk(world, army)
    assert.same({ "arrive 5 1" }, log(world))
    assert.equal("unreachable", cost(world, at(1, 1), at(5, 1), { class = "galleon" }))
  end)

  it("reroutes the marches that it cuts, and no others", function()
    local world = new_world({ ".....", ". . .", "....." })
    local ship, sledge =
      world:spawn("army", { at = at(1, 1) }), world:spawn("army", { at = at(1, 1) })
    ship:march("go", at(9, 1))
    sledge:march("go", at(9, 1), { class = "sledge" })
    world:advance(1)
    local plan = sledge.waypoints
    set_terrain(world, at(7, 1), "ice")
    world:advance(1)
    assert.same(plan, sledge.waypoints)
    assert.is_true(closest_approach(world, ship, at(7, 1)) >= 1)
    assert.same({ "arrive 9 1", "arrive 9 1" }, log(world))
  end)

  it("keeps a plan that only got dearer", function()
    local world = new_world({ "....." })
    local army = world:spawn("army", { at = at(1, 1) })
    army:march("go", at(9, 1))
    local plan = army.waypoints
    set_terrain(world, at(5, 1), "shallows")
    world:advance(1)
    assert.same(plan, army.waypoints)
    assert.near(12, cost(world, at(1, 1), at(9, 1)), 1e-3)
  end)

  it("follows a material that is painted anew", function()
    local world = new_world({ "..." })
    world:reload({ map = drawn.mesh({ ".s." }) })
    assert.near(8, cost(world, at(1, 1), at(5, 1)), 1e-3)
  end)

  it("is not free where it blocks", function()
    local world = new_world({ "...." })
    set_terrain(world, at(3, 1), "ice")
    local army = world:spawn("army", { near = at(3.5, 1) })
    assert.near(4, army.x, 0.02)
    assert.equal("ground", world:eval("return (ml.map.terrain(...))", army))
    assert.is_false(army:fits(at(3, 1)))
  end)

  it("limits what is reachable", function()
    local world = new_world({ ".s.." })
    local function count(...)
      return world:eval("return #ml.reachable(...)", at(1, 1), ...)
    end
    assert.same({ 2, 3, 1 }, { count(6), count(8), count(8, { class = "galleon" }) })
  end)

  it("prices a client's path", function()
    local world = new_world({ ".s.", "..." })
    local across = { path = { at(1, 1), at(5, 1) } }
    assert.near(8, cost(world, at(1, 1), at(5, 1), across), 1e-3)
    across.tolerance = 0.1
    assert.equal("too_costly", cost(world, at(1, 1), at(5, 1), across))
  end)
end)

describe("blockers on a navmesh", function()
  local OPEN = { ".....", ".....", "....." }

  it("are walked round by others, and through by their own side", function()
    local world = new_world(OPEN, nil, nil, { settings = {} })
    local li, wu = world:login("li"), world:login("wu")
    local keep = world:spawn("keep", { at = at(5, 3), owner = li })
    local foe = world:spawn("army", { at = at(1, 3), owner = wu })
    assert.equal(8, cost(world, at(1, 3), at(9, 3), { as = keep }))
    foe:march("go", at(9, 3))
    assert.near(1, closest_approach(world, foe, keep), 0.04)
    keep.open = true
    assert.equal(8, cost(world, at(1, 3), at(9, 3), { as = foe }))
  end)

  it("may be entered as a target, and left again", function()
    local world = new_world(OPEN)
    local keep = world:spawn("keep", { at = at(5, 3) })
    local army = world:spawn("army", { at = at(1, 3) })
    army:march("go", keep)
    world:advance(1)
    world:spawn("city", { at = at(9, 5) }) -- every march near it is looked at again
    assert.near(3, walk(world, army), 0.3)
    army:march("go", at(9, 3))
    assert.near(4, walk(world, army), 0.3)
    assert.same({ "arrive 5 3", "arrive 9 3" }, log(world))
  end)

  it("cut a march when they are built, even just ahead of it", function()
    local world = new_world(OPEN, nil, nil, { settings = {} })
    local army = world:spawn("army", { at = at(1, 3) })
    army:march("go", at(9, 3))
    world:advance(2)
    local keep = world:spawn("keep", { at = at(army.x + 1.3, 3) })
    assert.is_true(closest_approach(world, army, keep) >= 1)
    assert.same({ "arrive 9 3" }, log(world))
  end)

  it("belong to their own instance", function()
    local world = field.new({ "." }, BLOCKED, { maps = { lane = drawn.mesh({ "....." }) } })
    local function crossing(instance)
      return cost(world, { x = 1, y = 1, instance = instance }, at(9, 1))
    end
    local one, other =
      world:eval('return ml.instance("lane")'), world:eval('return ml.instance("lane")')
    local keep = world:spawn("keep", { at = { x = 5, y = 1, instance = one } })
    assert.same({ "unreachable", 8 }, { crossing(one), crossing(other) })
    keep:place({ x = 5, y = 1, instance = other })
    assert.same({ 8, "unreachable" }, { crossing(one), crossing(other) })
    keep:remove()
    assert.equal(8, crossing(other))
  end)
end)

describe("a gate on a navmesh", function()
  local function sides(world)
    local wei, shu = world:spawn("team", { name = "Wei" }), world:spawn("team", { name = "Shu" })
    local boom =
      world:eval('return ml.spawn("city", { at = ml.map.object("Boom"), team = ... })', wei)
    return world:spawn("army", { at = at(1, 1), team = wei }),
      world:spawn("army", { at = at(1, 1), team = shu }),
      boom
  end

  it("is as the map has it until an entity holds it", function()
    local world = new_world(STRAIT, with_boom({ state = "closed" }))
    assert.equal("unreachable", cost(world, at(1, 1), at(9, 1)))
    local own, foe, boom = sides(world)
    assert.same({ 8, "unreachable" }, { cost(world, own, at(9, 1)), cost(world, foe, at(9, 1)) })
    assert.equal(4, cost(world, foe, boom))
    boom.open = true
    assert.equal(8, cost(world, foe, at(9, 1)))
    boom:remove()
    assert.equal("unreachable", cost(world, own, at(9, 1)))
  end)

  it("stops those whom its holder no longer lets pass", function()
    local world = new_world(STRAIT, with_boom())
    local own, foe = sides(world)
    own.team:let_pass(foe.team)
    foe:march("go", at(9, 1))
    world:advance(1)
    own.team:let_pass(foe.team, false)
    world:advance(1)
    assert.same({ "blocked" }, log(world))
    assert.is_true(foe.x < 4)
  end)

  it("is not opened by making for it, or by standing against it", function()
    local world = new_world(STRAIT, with_boom({ state = "closed" }))
    local army = world:spawn("army", { at = at(1, 1) })
    assert.equal("goal_blocked", cost(world, army, at(5, 1)))
    army:march("go", at(4.1, 3), { nearest = true })
    walk(world, army)
    army:place(at(4.005, 1))
    assert.equal("unreachable", cost(world, army, at(9, 1)))
  end)

  it("is told of, as a region is, when a march enters it", function()
    local world = new_world(
      STRAIT,
      with_boom(),
      [[
      local function entered(army, object) log(object.name, ("%.1f"):format(army.x)) end
      go.on_gate, go.on_region = entered, entered
    ]]
    )
    local preview = world:eval("return ml.route(...)", at(1, 1), at(9, 1))
    assert.same({ { "Boom" }, { "Harbour" } }, { preview.gates, preview.regions })
    local army = world:spawn("army", { at = at(1, 1) })
    army:march("go", at(9, 1))
    world:advance(4)
    army:set_speed(2)
    walk(world, army)
    army:march("go", at(7, 3))
    walk(world, army)
    assert.same({ "Boom 4.0", "Harbour 6.0", "arrive 9 1", "arrive 7 3" }, log(world))
  end)

  it("comes and goes with an edit of the map", function()
    local world = new_world(STRAIT)
    local army = world:spawn("army", { at = at(1, 1) })
    army:march("go", at(9, 1))
    world:reload({ map = drawn.mesh(STRAIT, with_boom({ state = "closed" })) })
    world:advance(1)
    assert.same({ "blocked" }, log(world))
    world:reload({ map = drawn.mesh(STRAIT) })
    assert.equal(8, cost(world, at(1, 1), at(9, 1)))
  end)
end)

describe("an off-mesh link in a world", function()
  local FERRY = { links = { { from = { 1, 1 }, to = { 7, 1 } } } }

  it("is finished by a march that is disturbed on it", function()
    local world = new_world({ ".  ...", "   ..." }, FERRY)
    local army = world:spawn("army", { at = at(0.5, 1) })
    army:march("go", at(11, 1))
    world:advance(3)
    local plan = army.waypoints
    world:spawn("city", { at = at(9, 3) })
    world:advance(0.5)
    assert.same(plan, army.waypoints)
    local city = world:spawn("city", { at = at(9, 1) })
    assert.is_true(closest_approach(world, army, city) >= 0.5)
    assert.same({ "arrive 11 1" }, log(world))
  end)
end)

describe("the history of a navmesh world that 0.1.0 stored", function()
  it("has blockers that close nothing, until the world takes its map in", function()
    local engine = require("marchland.engine")
    local world = new_world({ ".....", ".....", "....." }, nil, nil, { settings = {} })
    world:spawn("keep", { at = at(5, 3) })
    local with_maps, snapshot = world.bundle, world.engine:snapshot()
    assert.is_true(cost(world, at(1, 3), at(9, 3)) > 8.1)

    world.engine = assert(engine.new(world.map, { snapshot = snapshot }))
    local released = { settings = with_maps.settings, files = with_maps.files, tables = {} }
    assert(world.engine:adopt(released))
    assert.equal(8, cost(world, at(1, 3), at(9, 3)))
    assert(world.engine:adopt(with_maps))
    assert.is_true(cost(world, at(1, 3), at(9, 3)) > 8.1)
  end)
end)
