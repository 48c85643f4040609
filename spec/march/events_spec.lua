local field = require("spec.march.field")
local at, log, walk = field.at, field.log, field.walk

local OBJECTS = {
  { name = "west", class = "region", x = 0, y = 0, width = 4, height = 3 },
  { name = "east", class = "region", x = 5, y = 0, width = 7, height = 3 },
  { name = "marsh", class = "region", x = 8, y = 0, width = 2, height = 3 },
  { name = "pass", class = "gate", x = 4, y = 1 },
  { name = "patrol", class = "route", points = { at(1, 0), at(3, 0), at(3, 2) } },
}
local MAP = { "....#.......", "............", "....#......." }
local LOGGED = [[
  function go.on_region(army, region) log(region.name, army.x) end
  function go.on_gate(army, gate) log(gate.name, army.x) end
  function go.on_waypoint(army, index, place) log("waypoint", index, army.x == place.x) end
]]
local EASTWARD = { "pass 4", "east 5", "marsh 8", "arrive 11 1" }

local function set_out(hooks, options)
  local world = field.new(MAP, LOGGED .. (hooks or ""), { objects = OBJECTS, allow_faults = true })
  local army = world:spawn("army", { at = at(0, 1) })
  army:march("go", at(11, 1), options)
  return world, army
end

describe("events on the way", function()
  it("tell of each gate and region as the army's position enters it, out and home", function()
    local world, army = set_out()
    world:advance(3.4)
    assert.same({}, log(world))
    world:advance(0.1)
    assert.same({ "pass 4" }, log(world))
    walk(world, army)
    assert.same(EASTWARD, log(world))
    army:go_home()
    walk(world, army)
    assert.same({ "marsh 9", "pass 4", "west 3", "home 0 1" }, { unpack(log(world), 5) })
  end)

  it("come once each, however often the march is disturbed", function()
    for _, disturbance in ipairs({
      "army:set_speed(0.3 + math.random() * 2)",
      'army:march("go", { x = 11, y = 1 })',
      'if math.random() < 0.15 then army.state = "fighting" army:resume() end',
    }) do
      local world, army = set_out()
      while army.state == "moving" do
        world:eval(
          "local army = ...; if army.state == 'moving' then " .. disturbance .. " end",
          army
        )
      end
      assert.same(EASTWARD, log(world))
    end
  end)

  it("may change its speed or turn it back", function()
    local world, army = set_out([[
      function go.on_region(army, region)
        log(region.name, army.x)
        if region.name == "east" then army:set_speed(0.07) else army:go_home() end
      end]])
    walk(world, army)
    assert.same({ "pass 4", "east 5", "marsh 8", "pass 4", "west 3", "home 0 1" }, log(world))
  end)

  it("tell of waypoints, which outlast a reroute; one that is blocked is left out", function()
    local world, army = set_out("go.on_region, go.on_gate = nil", {
      via = { at(0, 1), at(2, 0), at(7, 2), at(9, 0), at(11, 1) },
    })
    world:advance(4)
    world:spawn("city", { at = at(7, 2) })
    assert.matches("9,0", select(2, walk(world, army)))
    assert.same(
      { "waypoint 1 true", "waypoint 2 true", "waypoint 4 true", "waypoint 5 true", "arrive 11 1" },
      log(world)
    )
  end)

  it("follow a line that the designer drew", function()
    local world, army = set_out(nil, { via = "patrol" })
    assert.matches("1,0 2,0 3,0 3,1 3,2 3,1 4,1", select(2, walk(world, army)))
  end)
end)

describe("an army whose event fails", function()
  local function mend(world)
    assert(world:reload(field.rules(LOGGED)))
    assert.equal(1, world:eval("return ml.retry()"))
  end

  it("is parked at its goal, across a restart, and arrives once when retried", function()
    local world, army = set_out('function go.on_arrive(army) army:remove() error("oops") end')
    world:advance(60)
    world:restart()
    local parked = world:read("return ml.parked()")
    assert.same({ "parked", 1, army }, { army.state, #parked, parked[1].entity })
    assert.matches("rules/spec.lua:%d+: oops", parked[1].message)
    world:eval("ml.retry()")
    world:advance(1)
    assert.equal("parked", army.state)
    mend(world)
    world:advance(60)
    assert.same({ EASTWARD, "waiting" }, { log(world), army.state })
  end)

  it("stands where it is if it was on its way, and goes on when retried", function()
    local world, army = set_out('function go.on_gate() error("oops") end')
    world:advance(60)
    assert.same({ "parked", 4, {} }, { army.state, army.x, log(world) })
    assert.equal("march go", world:read("return ml.parked()[1].handler"))
    mend(world)
    world:advance(60)
    assert.same(EASTWARD, log(world))
  end)

  it("does not walk through the blocker that it failed to go round", function()
    local world, army = set_out('function go.on_blocked() error("oops") end')
    world:spawn("city", { at = at(4, 1) })
    world:advance(60)
    assert.same({ "parked", 0 }, { army.state, army.x })
    mend(world)
    world:advance(60)
    assert.same({ "home 0 1" }, log(world))
  end)

  it("hears, once retried, that its target went meanwhile", function()
    local world, army = set_out('function go.on_gate() error("oops") end')
    local mine = world:spawn("mine", { at = at(11, 0) })
    army:march("go", mine)
    world:advance(60)
    mine:remove()
    world:advance(1)
    mend(world)
    world:advance(60)
    assert.equal("home 0 1", table.remove(log(world)))
  end)

  it("takes a new order in place of the parked one", function()
    local world, army = set_out('function go.on_arrive() error("oops") end')
    world:advance(60)
    army:go_home()
    assert.same({ "returning", {} }, { army.state, world:read("return ml.parked()") })
  end)

  it("is docked again once its parked timer is cancelled", function()
    local world = field.new(
      { ".." },
      'function go.ring() error("oops") end',
      { allow_faults = true }
    )
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(0, 0))
    army:dock(world:spawn("mine", { at = at(1, 0) }))
    army:after(1, "ring")
    world:advance(2)
    assert.equal("parked", army.state)
    army:cancel("ring")
    assert.equal("docked", army.state)
  end)
end)
