-- Units of a strict `ml.separate`. Every world here checks their distances as it plays.
local assert_raises = require("spec.rules.assert_raises")
local field = require("spec.march.field")
local solids = require("spec.march.solids")
local testing = require("marchland.testing")
local at, settle = field.at, solids.settle

local function total(world, name)
  return world:read(
    "local sum = 0 for _, unit in ipairs(ml.find('unit')) do sum = sum + unit[...] end return sum",
    name
  )
end

---Two seas, joined by a strait 10 long.
local function strait(width)
  local rows = field.open(30, 12)
  for y = 1, #rows do
    if y < 6 or y >= 6 + width then rows[y] = ("."):rep(10) .. ("#"):rep(10) .. ("."):rep(10) end
  end
  return rows
end

local FLEETS = [[
  local count = ...
  for i = 0, count - 1 do
    local x, y = i % 2 * 2, 2 + math.floor(i / 2) * 2
    ml.spawn("unit", { x = 4 + x, y = y }):march("go", { x = 27 + x, y = y })
    ml.spawn("unit", { x = 25 - x, y = y }):march("go", { x = 2 - x, y = y })
  end]]

local IN_THE_WAY = {
  ["stops"] = "leader:stop()",
  ["turns back"] = 'leader:march("go", { x = 0, y = 2 })',
  ["slows"] = "leader:set_speed(0.3)",
  ["is placed further on"] = "leader:place({ x = leader.x + 2, y = 2 })",
}

for name, sort in pairs(solids.SORTS) do
  describe("solid units on " .. name, function()
    for _, kind in ipairs(sort.shape == "square8" and { "city" } or { "city", "unit" }) do
      it("all arrive round one " .. kind, function()
        local world = solids.world(sort, field.open(30, 24))
        local target = world:spawn(kind, { at = at(20, 12) })
        world:eval(
          [[for i = 0, 29 do
          ml.spawn("unit", { x = i % 3, y = 6 + math.floor(i / 3) }):march("go", ...)
        end]],
          target
        )
        settle(world, 90)
        assert.same({ 30, 0 }, { total(world, "arrived"), total(world, "blocked") })
        local nearest, farthest, behind = unpack(world:read(
          [[
          local target, nearest, farthest, behind = ..., math.huge, 0, 0
          for _, unit in ipairs(ml.find("unit", { target = target })) do
            local distance = ml.distance(unit, target)
            nearest, farthest = math.min(nearest, distance), math.max(farthest, distance)
            behind = behind + (unit.x > target.x and 1 or 0)
          end
          return { nearest, farthest, behind }]],
          target
        ))
        assert.is_true(nearest > (kind == "city" and 1.4 or 0.5) and farthest <= 5 and behind >= 5)
      end)
    end
  end)
end

for _, name in ipairs({ "hexes", "eight-way squares", "a navmesh" }) do
  local sort = solids.SORTS[name]
  describe("solid units on " .. name, function()
    for width = 1, 2 do
      it(("pass head on through a strait %d wide"):format(width), function()
        local world = solids.world(sort, strait(width))
        world:eval(FLEETS, 6)
        settle(world, width == 1 and 90 or 30)
        assert.same({ 12, 0 }, { total(world, "arrived"), total(world, "blocked") })
      end)
    end
  end)
end

for _, name in ipairs({ "hexes", "a navmesh" }) do
  local sort = solids.SORTS[name]
  describe("solid units on " .. name, function()
    it("are blocked in 20 s by one that stands in a strait, and then rest", function()
      local world = solids.world(sort, strait(1))
      world:spawn("unit", { at = at(15, 5) })
      world:eval(FLEETS, 3)
      settle(world, 50)
      assert.same({ 0, 6 }, { total(world, "arrived"), total(world, "blocked") })
    end)

    it("back out of a strait in which two columns stand face to face", function()
      local world = solids.world(sort, strait(1))
      world:eval(
        [[
        local y, units = ..., {}
        for i = 1, 6 do units[i] = ml.spawn("unit", { x = 11 + i, y = y }) end
        for i, unit in ipairs(units) do unit:march("go", { x = i <= 3 and 28 or 1, y = i }) end
      ]],
        5
      )
      settle(world, 90)
      assert.same({ 6, 0 }, { total(world, "arrived"), total(world, "blocked") })
    end)

    it("overtake a slower one in the open, and follow it in a lane", function()
      local function race(rows, y)
        local world = solids.world(sort, rows)
        local slow = world:spawn("unit", { at = at(8, y), pace = 0.5 })
        slow:march("go", at(29, y))
        world:eval(
          [[for x = 4, 0, -2 do
          ml.spawn("unit", { x = x, y = ... }):march("go", { x = 22 + x, y = ... })
        end]],
          y
        )
        local seconds = world:advance_until(function()
          return total(world, "arrived") >= 3
        end, 90)
        return seconds, slow.x
      end
      local open, slow_x = race(field.open(30, 7), 2)
      local lane, leader_x = race(field.open(30, 1), 0)
      assert.is_true(slow_x < 20 and leader_x > 26 and lane > 2 * open)
    end)

    it("move apart when they are spawned on one place, and then rest", function()
      local world = solids.world(sort, field.open(16, 16))
      world:eval('for _ = 1, 30 do ml.spawn("unit", { x = 8, y = 8, exempt_until = 5 }) end')
      settle(world, 6)
      world:advance(5)
      world:eval("") -- for a check with none exempt
    end)

    for change, source in pairs(IN_THE_WAY) do
      it("go round a leader that " .. change, function()
        local world = solids.world(sort, field.open(30, 5))
        local leader = world:eval([[
          local units = {}
          for x = 1, 5 do units[x] = ml.spawn("unit", { x = 6 - x, y = 2 }) end
          for x, unit in ipairs(units) do unit:march("go", { x = 30 - x, y = 2 }) end
          return units[1] ]])
        world:advance(3.3)
        world:eval("local leader = ... " .. source, leader)
        settle(world, 80)
        assert.same({ 4, 0 }, { total(world, "arrived") - leader.arrived, total(world, "blocked") })
      end)
    end

    it("catch one that flees, and stop beside it", function()
      local world = solids.world(
        sort,
        field.open(60, 12),
        [[
        function go.on_arrive(unit, prey) if prey.kind then prey:stop() end end]]
      )
      local prey = world:spawn("unit", { at = at(10, 2), pace = 1 })
      local hunter = world:spawn("unit", { at = at(0, 9) })
      prey:march("go", at(59, 2))
      hunter:march("go", prey)
      settle(world, 16)
      assert.is_true(world:read("return ml.distance(...)", hunter, prey) <= 2.2)
    end)
  end)
end

describe("ml.separate", function()
  local HEXES, MESH = solids.SORTS.hexes, solids.SORTS["a navmesh"]

  it("costs a march that meets nobody one event in 16 steps, and leaves its plan alone", function()
    local world = solids.world(HEXES, field.open(101, 3))
    local unit = world:spawn("unit", { at = at(0, 1) })
    unit:march("go", at(100, 1))
    local events, plan = world:status().events, world:read("return (...).waypoints", unit)
    assert.near(50, unit.arrives_in, 1e-9)
    world:advance(49)
    assert.same(plan, world:read("return (...).waypoints", unit))
    assert.equal(6, world:status().events - events)
  end)

  it("keeps units several tiles apart", function()
    local world = solids.world({ shape = "hex", plain = true, distance = 2.5 }, field.open(40, 30))
    world:eval([[for i = 0, 7 do
      ml.spawn("unit", { x = 0, y = i * 4 }):march("go", { x = 30, y = 15 })
    end]])
    settle(world, 60)
    assert.equal(8, total(world, "arrived"))
  end)

  it("lets a crowd leave its city, dock at another from the back, and come home", function()
    local world = solids.world(
      HEXES,
      field.open(30, 15),
      [[
      function go.on_arrive(unit, city) unit:after(20, "enter", city) end
      function go.enter(unit, city) unit:dock(city) end
      function go.on_home(unit) unit.arrived = 1 end]]
    )
    local home, other =
      world:spawn("city", { at = at(5, 7) }), world:spawn("city", { at = at(24, 7) })
    world:eval(
      [[local home, other = ...
      for _ = 1, 20 do ml.spawn("unit", { at = home, exempt_until = 6 }):march("go", other) end
    ]],
      home,
      other
    )
    settle(world, 60)
    assert.equal(20, #other.guests)
    world:eval([[for _, unit in ipairs(ml.find("unit")) do
      unit.exempt_until = ml.now() + 6
      unit:go_home()
    end]])
    settle(world, 60)
    assert.equal(20, total(world, "arrived"))
  end)

  it("passes by each waypoint but one that is taken", function()
    local world =
      solids.world(HEXES, field.open(20, 12), "function go.on_waypoint(_, index) print(index) end")
    world:eval('for _, x in ipairs({ 3, 12 }) do ml.spawn("unit", { x = x, y = 0 }) end')
    world
      :spawn("unit", { at = at(0, 0) })
      :march("go", at(19, 0), { via = { at(6, 0), at(7, 9), at(12, 0) } })
    settle(world, 30)
    assert.same({ { "1", "2" }, 1 }, { field.log(world), total(world, "arrived") })
  end)

  it("stops a unit that cannot get home, if its march has no on_blocked", function()
    local world = solids.world(HEXES, field.open(20, 1), "go.on_blocked = nil")
    local unit = world:spawn("unit", { at = at(0, 0) })
    unit:march("go", at(19, 0))
    settle(world, 20)
    world:spawn("unit", { at = at(10, 0) })
    unit:go_home()
    settle(world, 30)
    assert.same({ "waiting", 11 }, { unit.state, unit.x })
  end)

  it("orders and stops a crowd within one handler's budget", function()
    local rules = solids.rules(
      HEXES,
      [[
      ml.command("charge", { run = function()
        for _, unit in ipairs(ml.find("unit")) do unit:march("go", { x = 45, y = 10 }) end
      end })
      ml.command("halt", { run = function()
        for _, unit in ipairs(ml.find("unit")) do unit:stop() end
      end })]]
    )
    local world = testing.world({ rules = rules })
    world:eval('for i = 0, 299 do ml.spawn("unit", { x = i % 15, y = math.floor(i / 15) }) end')
    local player = world:login("li")
    assert.is_true(world:command(player, "charge").ok)
    world:advance(1)
    assert.equal(300, #world:find("unit", { state = "moving" }))
    assert.is_true(world:command(player, "halt").ok)
    assert.same({}, world.overloads)
  end)

  it("takes effect on armies under way when a reload adds it, and can be taken away", function()
    local function head_on(before, after)
      local world =
        testing.world({ rules = solids.rules(HEXES, nil, before), map = field.open(20, 1) })
      world:spawn("unit", { at = at(0, 0) }):march("go", at(19, 0))
      world:spawn("unit", { at = at(19, 0) }):march("go", at(0, 0))
      world:advance(1)
      assert.is_true(world:reload(solids.rules(HEXES, nil, after)))
      settle(world, 60)
      return total(world, "arrived")
    end
    assert.equal(2, head_on(nil, ""))
    assert.equal(2, head_on("", ""))
    assert.is_true(head_on("", nil) < 2)
  end)

  it("moves apart the units that a system has placed", function()
    local rules = solids.rules(
      MESH,
      [[
      ml.system("gather", { every = 100, over = { "position" }, writes = { "position" },
        run = function(unit) unit:place({ x = 4, y = 4 }) end })]]
    )
    local world = testing.world({ rules = rules, map = solids.map(MESH, field.open(9, 9)) })
    local a, b = world:spawn("unit", { at = at(0, 0) }), world:spawn("unit", { at = at(8, 8) })
    world:advance(102)
    assert.near(1.1, world:read("return ml.distance(...)", a, b), 0.3)
  end)

  it("names what is wrong with its arguments", function()
    for call, message in pairs({
      ['ml.separate("unit", 1, { strikt = true })'] = 'strikt.*Did you mean "strict"',
      ['ml.separate("units", 1)'] = 'ml.separate: .*"units"',
      ['ml.separate("player", 1)'] = "ml.separate: a player cannot move",
    }) do
      assert_raises(function()
        testing.world({ rules = solids.rules(HEXES, nil, call) })
      end, message)
    end
  end)
end)
