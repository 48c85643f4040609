local assert_raises = require("spec.rules.assert_raises")
local path = require("marchland.path")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("unit", { seen = "list string", sight = "number>=0" })
  ml.entity("wolf", { seen = "list string", sight = { "number>=0", default = 3 } })
  ml.entity("wall", {}, { blocks = true })
  ml.march("walk", { speed = 2, free = true })
]]
local AGGRO = [[
  local function note(wolf, text) table.insert(wolf.seen, ("%s %.1f"):format(text, ml.now())) end
  ml.trigger("aggro", {
    watcher = "wolf", sees = "unit", radius = "sight",
    on_enter = function(wolf) note(wolf, "enter") end,
    on_leave = function(wolf, unit) note(wolf, unit and "leave" or "gone") end,
  })
]]

local function squares(rules, map)
  return testing.world({ rules = RULES .. (rules or ""), shape = "square8", map = map })
end

local function words(wolf)
  return (table.concat(wolf.seen, ","):gsub(" [%d.]+", ""))
end

local function gap(a, b)
  return math.sqrt((a.x - b.x) ^ 2 + (a.y - b.y) ^ 2)
end

describe("free movement", function()
  it("goes straight between exact points", function()
    local world = squares()
    local unit = world:spawn("unit", { at = { x = 1.25, y = 1.5 } })
    unit:march("walk", { x = 13.25, y = 6.5 })
    assert.near(6.5, unit.arrives_in, 0.002)
    world:advance(1.3)
    assert.near(3.65, unit.x, 0.01)
    assert.near(2.5, unit.y, 0.01)
    world:advance(6)
    assert.same({ 13.25, 6.5, "waiting" }, { unit.x, unit.y, unit.state })
  end)

  it("never touches a wall, even one built in its way", function()
    local world =
      squares(nil, { "..........", "....#.....", "....#.....", "....#.....", ".........." })
    local unit = world:spawn("unit", { at = { x = 0, y = 2 } })
    unit:march("walk", { x = 9, y = 2 })
    local ahead = unit.waypoints[#unit.waypoints - 1]
    local built = world:spawn("wall", { at = { x = 7, y = math.floor((ahead.y + 2) / 2 + 0.5) } })
    while unit.state == "moving" do
      world:tick()
      local x, y = math.floor(unit.x + 0.5), math.floor(unit.y + 0.5)
      assert.is_false(x == 4 and y >= 1 and y <= 3)
      assert.is_false(x == built.x and y == built.y)
    end
    assert.same({ 9, 2 }, { unit.x, unit.y })
  end)

  it("is refused on hexes", function()
    assert_raises(function()
      testing.world({ rules = RULES })
    end, "rules/spec.lua:5: .*needs a navmesh or a map of plain squares")
  end)
end)

describe("a trigger", function()
  local world, wolf, unit

  before_each(function()
    world = squares(AGGRO)
    wolf = world:spawn("wolf", { at = { x = 10, y = 0 } })
    unit = world:spawn("unit", { at = { x = 0, y = 0 } })
  end)

  it("fires as a moving unit enters and leaves its range", function()
    unit:march("walk", { x = 20, y = 0 })
    local began = world:now()
    world:advance(20)
    assert.same(
      { ("enter %.1f"):format(began + 3.5), ("leave %.1f"):format(began + 6.6) },
      wolf.seen
    )
  end)

  it("follows the watcher's field, teleports and removal", function()
    wolf.sight = 10
    wolf.sight = 9.9
    unit:place({ x = 9, y = 1 })
    unit:remove()
    world:tick()
    assert.equal("enter,leave,enter,gone", words(wolf))
  end)

  it("neither repeats nor misses an event across a restart or a reload", function()
    unit:march("walk", { x = 20, y = 0 })
    world:advance(5)
    world:restart()
    assert.is_true(world:reload(RULES .. AGGRO .. "-- edited"))
    world:advance(20)
    assert.equal("enter,leave", words(wolf))
  end)

  it("reaches exactly the hexes within a small radius", function()
    world = testing.world({ rules = RULES:gsub(", free = true", "") .. AGGRO })
    wolf = world:spawn("wolf", { at = { x = 10, y = 11 } })
    world:eval("for x = 0, 20 do for y = 0, 20 do ml.spawn('unit', { x = x, y = y }) end end")
    world:tick()
    assert.equal(1 + 6 + 12 + 18, #wolf.seen)
  end)
end)

describe("separation", function()
  local SEPARATE = 'ml.separate("unit", 0.8)'

  local function closest_pair(world)
    local points = world:read(
      "local all = {} for i, u in ipairs(ml.find('unit')) do all[i] = { x = u.x, y = u.y } end return all"
    )
    local least = math.huge
    for i = 1, #points do
      for j = 1, i - 1 do
        least = math.min(least, gap(points[i], points[j]))
      end
    end
    return least
  end

  it("spreads a crowd that was sent to one point, and then rests", function()
    local world = squares(SEPARATE)
    world:eval(
      "for i = 1, 30 do ml.spawn('unit', { x = i, y = 1 }):march('walk', { x = 15, y = 15 }) end"
    )
    world:advance(60)
    assert.is_true(closest_pair(world) >= 0.8)
    assert.equal(0, world:status().timers)
  end)

  it("lets two units pass each other, and arrive on time", function()
    local world = squares(SEPARATE)
    local a, b = world:spawn("unit", { x = 5, y = 5 }), world:spawn("unit", { x = 15, y = 5 })
    world:eval(
      "local a, b = ...; a:march('walk', { x = 15, y = 5 }); b:march('walk', { x = 5, y = 5 })",
      a,
      b
    )
    local swerved = 0
    for _ = 1, 50 do
      world:tick()
      swerved = math.max(swerved, math.abs(a.y - b.y))
    end
    assert.is_true(swerved > 0.1)
    assert.same({ 15, 5, 5, 5 }, { a.x, a.y, b.x, b.y })
  end)

  it("keeps units on a navmesh", function()
    local file = os.tmpname()
    local out = assert(io.open(file, "w"))
    out:write("v 0 0 0\nv 10 0 0\nv 10 0 2\nv 0 0 2\nf 1 2 3 4\n")
    out:close()
    local mesh = assert(path.load(file))
    os.remove(file)
    local world = testing.world({ rules = RULES .. SEPARATE, map = mesh })
    world:eval("for i = 1, 8 do ml.spawn('unit', { x = 5, y = 1 }) end")
    world:advance(60)
    assert.is_true(closest_pair(world) >= 0.8)
    for _, unit in ipairs(world:find("unit")) do
      assert.is_true(unit.x > -0.01 and unit.x < 10.01 and unit.y > -0.01 and unit.y < 2.01)
    end
  end)
end)
