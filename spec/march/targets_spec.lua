local field = require("spec.march.field")
local at, log, place_of, walk = field.at, field.log, field.place_of, field.walk

describe("a target that is teleported or removed", function()
  local world, city, army

  local function set_out(hooks)
    world = field.new(field.open(20, 3), hooks)
    city, army = world:spawn("city", { at = at(19, 1) }), world:spawn("army", { at = at(0, 1) })
    army:march("go", city)
    world:advance(2.9)
  end

  it("is followed at once", function()
    set_out()
    city:place(at(6, 1))
    assert.near(3, walk(world, army), 1e-6)
    assert.same({ "arrive 6 1" }, log(world))
  end)

  it("is given up if on_target_moved says so", function()
    set_out('function go.on_target_moved(army, to) log("moved", to.x) army:go_home() end')
    city:place(at(6, 1))
    world:advance(60)
    assert.same({ "moved 6", "home 0 1" }, log(world))
  end)

  it("is not reached in the very tick that it goes", function()
    set_out([[
      function go.on_target_moved(army) army:go_home() end
      ml.on("flee", function(city) city:place({ x = 18, y = 0 }) end)]])
    city:after(army.arrives_in - 0.11, "flee")
    world:advance(60)
    assert.same({ "home 0 1" }, log(world))
  end)

  it("sends the army home, or calls on_lost", function()
    set_out()
    city:remove()
    world:advance(6)
    assert.same({ "home 0 1" }, log(world))
    set_out('function go.on_lost(army) log("lost", army.x) end')
    city:place(nil)
    world:advance(60)
    assert.same({ { "lost 3" }, "waiting" }, { log(world), army.state })
  end)

  it("takes its garrison along", function()
    set_out("function go.on_arrive(army, host) army:dock(host) end")
    walk(world, army)
    city:place(at(2, 2))
    assert.same({ "docked", at(2, 2) }, { army.state, place_of(army) })
  end)
end)

describe("a target that moves", function()
  local HUNT = [[
    ml.march("hunt", {
      speed = go.speed,
      on_arrive = function(army, prey) log("caught", ml.distance(army, prey) <= 1, prey.state) end,
      on_home = go.on_home,
    })]]

  local function chase(map, prey_at, prey_to, hunter_at, pace, options)
    local world = field.new(map, HUNT, options)
    local prey = world:spawn("army", { at = prey_at })
    local hunter = world:spawn("army", { at = hunter_at, pace = pace })
    prey:march("go", prey_to)
    hunter:march("hunt", prey)
    return world, prey, hunter
  end

  it("is headed off at the first tile that can be reached in time", function()
    local world, _, hunter = chase(field.open(40, 7), at(0, 0), at(39, 0), at(20, 6), 1)
    assert.near(13.9, walk(world, hunter), 0.11)
    assert.same({ at(14, 0), { "caught true moving" } }, { place_of(hunter), log(world) })
  end)

  it("is overtaken by a faster army, on fast ground and on slow", function()
    for _, ground in ipairs({ "=", ".", "s" }) do
      local world, _, hunter = chase({ ground:rep(60) }, at(10, 0), at(59, 0), at(0, 0), 1.5)
      walk(world, hunter)
      assert.same({ "caught true moving" }, log(world))
      assert.is_true(hunter.x >= 30 and hunter.x <= 33)
    end
  end)

  it("is caught where it stops by a slower one", function()
    local world, _, hunter = chase({ ("."):rep(20) }, at(5, 0), at(19, 0), at(0, 0), 0.5)
    walk(world, hunter)
    assert.same({ "arrive 19 0", "caught true waiting" }, log(world))
  end)

  it("is headed off anew when either of them changes course or speed", function()
    local world, prey, hunter = chase(field.open(40, 30), at(10, 0), at(39, 0), at(0, 9), 1.5)
    world:advance(3)
    prey:march("go", at(13, 29))
    world:advance(1)
    prey:set_speed(1.2)
    world:advance(1)
    hunter:set_speed(4)
    assert.is_true(walk(world, hunter) < 4)
    assert.same({ "caught true moving" }, log(world))
  end)

  it("costs no events while it keeps to its plan", function()
    local world, _, hunter = chase(field.open(64, 9), at(20, 0), at(63, 8), at(0, 4), 1.7)
    local events = world:status().events
    world:advance(hunter.arrives_in - 0.2)
    assert.equal(events, world:status().events)
  end)

  it("is met half way by an army that it is itself chasing", function()
    local world, prey, hunter =
      chase(field.open(31, 9), at(0, 0), at(0, 8), at(30, 8), 1, { shape = "hex" })
    prey:march("hunt", hunter)
    local events = world:status().events
    world:advance(20)
    assert.equal(2, #log(world))
    assert.is_true(world:status().events - events < 20)
  end)

  it("is lost when it gets home and disbands", function()
    local world, prey, hunter = chase({ ("."):rep(30) }, at(20, 0), at(29, 0), at(0, 0), 1)
    world:advance(9)
    prey:remove()
    walk(world, hunter)
    assert.equal("home 0 0", table.remove(log(world)))
  end)

  it("is followed as far as can be when it makes for a refuge", function()
    local world = field.new({ ("."):rep(30) }, HUNT)
    local li = world:login("li")
    world:spawn("city", { at = at(20, 0), owner = li })
    local prey = world:spawn("army", { at = at(10, 0), owner = li })
    prey:march("go", at(29, 0))
    world:spawn("army", { at = at(0, 0) }):march("hunt", prey)
    world:advance(120)
    assert.same({ "arrive 29 0", "home 0 0" }, log(world))
  end)
end)
