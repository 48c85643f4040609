local field = require("spec.march.field")
local at, log, place_of, walk = field.at, field.log, field.place_of, field.walk

local DOCKS = [[
  function go.on_arrive(army, host) army:dock(host) army:after(10, "ring") end
]]

describe("a march", function()
  it("takes each tile's cost over its speed, and is a plan until it arrives", function()
    local world = field.new({ ".f=." }, [[function go.on_start(_, to) log("start", to.x) end]])
    local army = world:spawn("army", { at = at(0, 0), pace = 0.5 })
    assert.equal("waiting", army.state)
    army:march("go", at(3, 0))
    assert.same({ "moving", "go", 7 }, { army.state, army.mission, army.arrives_in })
    world:advance(4)
    assert.same(at(1, 0), place_of(army))
    world:advance(2.9)
    assert.same({ "start 3" }, log(world))
    world:advance(0.1)
    assert.same({ "start 3", "arrive 3 0" }, log(world))
    assert.same({ "waiting", 0 }, { army.state, army.speed })
    assert.is_nil(army.waypoints)
  end)

  it("arrives at once where it already stands, even if that is itself", function()
    local world = field.new({ ".." })
    local army = world:spawn("army", { at = at(1, 0) })
    army:march("go", at(1, 0))
    army:march("go", army)
    world:advance(5)
    assert.same({ "arrive 1 0", "arrive 1 0" }, log(world))
  end)

  it("is refused, with nothing changed, when there is no route", function()
    local world = field.new({ "..#." }, DOCKS)
    local mine = world:spawn("mine", { at = at(1, 0) })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", mine)
    world:advance(2)
    for goal, reason in pairs({ [3] = "every way", [2] = "cannot be entered", [9] = "off the map" }) do
      assert.error_matches(function()
        army:march("go", at(goal, 0))
      end, reason)
    end
    assert.is_false(army:try_march("go", at(3, 0)))
    world:advance(10)
    assert.same({ "docked", mine, { "ring" } }, { army.state, army.host, log(world) })
  end)

  it("leaves a blocked start and enters a blocked goal, but goes round other blockers", function()
    local world = field.new({ ".....", "....." })
    local from = world:spawn("city", { at = at(0, 0) })
    world:spawn("city", { at = at(2, 0) })
    local army = world:spawn("army", { at = from })
    army:march("go", world:spawn("city", { at = at(4, 0) }))
    assert.equal(6, army.arrives_in)
  end)

  it("enters and leaves a footprint, and finds an army inside one", function()
    local world = field.new(field.open(9, 3))
    local keep = world:spawn("keep", { at = at(6, 1), owner = world:login("foe") })
    local army, second =
      world:spawn("army", { at = at(0, 1) }), world:spawn("army", { x = 0, y = 1 })
    army:march("go", keep)
    assert.near(6, walk(world, army), 1e-6)
    second:march("go", army)
    assert.equal(6, second.arrives_in)
    army:go_home()
    assert.equal(6, army.arrives_in)
  end)

  it("gains no way through a wall by setting out from the edge of its own keep", function()
    local world = field.new({ "...#.", ".....", "...#." })
    local li = world:login("li")
    world:spawn("keep", { at = at(1, 1), owner = li })
    world:spawn("city", { at = at(3, 1) })
    assert.is_false(world:spawn("army", { at = at(2, 1), owner = li }):try_march("go", at(4, 0)))
  end)

  it("finishes the step that it is taking when it is redirected", function()
    local world = field.new({ "....." })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(4, 0))
    world:advance(2.1)
    army:march("go", at(1, 0))
    assert.equal(2.8, army.arrives_in)
    assert.equal("2,0 3,0 2,0 1,0", select(2, walk(world, army)))
    world:advance(10)
    assert.same({ "arrive 1 0" }, log(world))
  end)

  it("changes speed for the rest of the way, and says whether it did", function()
    local world = field.new({ "..........." })
    local army = world:spawn("army", { at = at(0, 0) })
    assert.is_false(army:set_speed(2))
    army:march("go", at(10, 0))
    world:advance(3.9)
    assert.is_true(army:set_speed(3))
    assert.same({ 4, 3, 2 }, { army.x, army.speed, army.arrives_in })
    assert.is_false(army:set_speed(3))
    assert.near(1.9, walk(world, army), 1e-6)
    army:go_home()
    assert.equal(1, army.speed)
  end)

  it("waits for resume if asked, with its timers running", function()
    local world = field.new({ "...." }, [[function go.on_start(army) army:after(5, "ring") end]])
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(3, 0), { wait = true })
    world:advance(20)
    assert.same({ "waiting", 0, at(3, 0) }, { army.state, army.x, army.target })
    assert.is_true(army:resume())
    assert.is_false(army:resume())
    walk(world, army)
    assert.same({ "ring", "arrive 3 0" }, log(world))
  end)

  it("halts to fight, and can go on afterwards", function()
    local world = field.new({ "......" })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(5, 0))
    world:advance(1.9)
    army.state = "fighting"
    world:advance(60)
    assert.same({ "fighting", 2, {} }, { army.state, army.x, log(world) })
    army:resume()
    assert.equal(3, army.arrives_in)
  end)

  it("names what is misspelt", function()
    local world = field.new({ ".." })
    local army = world:spawn("army", { at = at(0, 0) })
    for expected, arguments in pairs({
      ['Did you mean "go"'] = { "goo", at(1, 0) },
      ['Did you mean "nearest"'] = { "go", at(1, 0), { neerest = true } },
      ["no movement class"] = { "go", at(1, 0), { class = "ship" } },
      ["must be an entity or a place"] = { "go", 7 },
    }) do
      assert.error_matches(function()
        army:march(unpack(arguments, 1, 3))
      end, expected)
    end
    assert.matches(
      'Did you mean "on_arrive"',
      select(2, world:reload(field.rules("go.on_arive = log")))
    )
  end)

  it("cannot be reloaded away from under an army", function()
    local world = field.new({ "...." })
    world:spawn("army", { at = at(0, 0) }):march("go", at(3, 0))
    local _, problem = world:reload((field.rules():gsub('ml.march%("go"', 'ml.march("run"')))
    assert.matches('1 armies are on the march "go"', problem)
  end)
end)

describe("a docked army", function()
  local world, mine, army

  local function dock(hooks)
    world = field.new(field.open(6, 2), DOCKS .. (hooks or ""))
    mine, army = world:spawn("mine", { at = at(2, 0) }), world:spawn("army", { at = at(0, 0) })
    army:march("go", mine)
    world:advance(5.9)
  end

  it("is its host's guest", function()
    dock()
    assert.same({ "docked", mine, { army } }, { army.state, army.host, mine.guests })
    assert.same({ army }, world:find("army", { host = mine, mission = "go", target = mine }))
  end)

  for way, source in pairs({
    ["going home"] = "army:go_home()",
    ["a new march"] = 'army:march("go", { x = 5, y = 1 }, { wait = true })',
    ["leave"] = "army:leave()",
    ["stop"] = "army:stop()",
    ["being placed"] = "army:place({ x = 4, y = 1 })",
    ["being removed"] = "army:remove()",
    ["its host's removal"] = "mine:remove()",
  }) do
    it("leaves once, and drops its timers, by " .. way, function()
      dock("go.on_home = nil")
      world:eval("local army, mine = ...; " .. source, army, mine)
      world:advance(60)
      assert.same({ "leave mine 4" }, log(world))
      assert.same({}, world:find("army", { state = "docked" }))
      assert.equal(0, world:status().timers)
    end)
  end

  it("leaves one host for another", function()
    dock()
    local other = world:spawn("city", { at = at(2, 1) })
    army:dock(other)
    assert.same({ { "leave mine 4.1" }, {}, { army } }, { log(world), mine.guests, other.guests })
  end)

  it("goes home when its host is removed", function()
    dock()
    mine:remove()
    walk(world, army)
    assert.same({ "leave mine 4", "home 0 0" }, log(world))
  end)

  it("may be removed, or have its host removed, by on_leave", function()
    dock("function go.on_leave(army, host) host:remove() army:remove() end")
    army:go_home()
    assert.same({ 0, 0 }, { #world:find("army"), #world:find("mine") })
    assert.equal(0, world:status().timers)
  end)

  it("obeys an order from on_leave, unless it is leaving for another", function()
    dock("function go.on_leave(army) army:go_home() end")
    army:leave()
    assert.equal("returning", army.state)
    dock("function go.on_leave(army) army:go_home() end")
    army:march("go", at(5, 0), { wait = true })
    world:advance(60)
    assert.same({ "waiting", 2, {} }, { army.state, army.x, log(world) })
  end)

  for mistake, message in pairs({
    ["next_host:dock(army)"] = "at what it carries",
    ["next_host:place({ x = 4, y = 0 })"] = "which is 4 away",
  }) do
    it("cannot dock at a new host after on_leave does " .. mistake, function()
      local hooks = 'function go.on_leave(army) local next_host = ml.find("mine")[2] %s end'
      local row = field.new({ "....." }, hooks:format(mistake))
      local first, second = row:spawn("mine", at(0, 0)), row:spawn("mine", at(0, 0))
      local guest = row:spawn("army", at(0, 0))
      guest:march("go", first)
      guest:dock(first)
      assert.error_matches(function()
        guest:dock(second)
      end, message)
      assert.army(guest, { state = "docked", host = first })
    end)
  end

  it("does not wait to set out for a target that its on_leave removed", function()
    local hooks =
      'function go.on_leave(_, host) host:remove() end function go.on_lost() log("lost") end'
    local row = field.new({ "..." }, hooks)
    local host, guest = row:spawn("mine", at(0, 0)), row:spawn("army", at(0, 0))
    guest:march("go", host, { wait = true })
    guest:dock(host)
    guest:march("go", host, { wait = true })
    row:advance(1)
    assert.same({ "lost" }, log(row))
  end)

  it("cannot dock afar, in a ring, or as it leaves", function()
    dock("function go.on_leave(army, host) army:dock(host) end")
    local far = world:spawn("mine", { at = at(5, 1) })
    for expected, source in pairs({
      ["4 away"] = "army:dock(far)",
      ["what it carries"] = "mine:dock(army)",
      ["within on_leave"] = "army:go_home()",
    }) do
      assert.error_matches(function()
        world:eval("local army, mine, far = ...; " .. source, army, mine, far)
      end, expected)
    end
  end)

  it("travels with its host at any depth, and goes to its own home", function()
    world = field.new(field.open(9, 3))
    local leader = world:spawn("army", { at = at(0, 1) })
    local first, second =
      world:spawn("army", { x = 0, y = 0 }), world:spawn("army", { x = 0, y = 2 })
    first:dock(leader)
    second:dock(first)
    leader:march("go", at(8, 1))
    world:advance(2.9)
    leader:set_speed(2)
    world:advance(1)
    assert.same({ at(5, 1), "docked" }, { place_of(second), second.state })
    first:go_home()
    walk(world, first)
    assert.same(
      { at(0, 0), at(0, 0), at(8, 1) },
      { place_of(first), place_of(second), place_of(leader) }
    )
    first:remove()
    walk(world, second)
    assert.same(at(0, 2), place_of(second))
  end)
end)

describe("going home", function()
  it("leads to where it was spawned, and ends the march", function()
    local world = field.new({ "....." })
    local army = world:spawn("army", { at = at(1, 0) })
    army:march("go", at(4, 0))
    walk(world, army)
    assert.is_true(army:go_home())
    assert.same({ "returning", 3 }, { army.state, army.arrives_in })
    army:set_speed(2)
    assert.same({ false, 2 }, { army:go_home(), army.speed })
    walk(world, army)
    assert.same({ "arrive 4 0", "home 1 0" }, log(world))
    assert.is_nil(army.mission)
  end)

  it("follows a home that moves or changes, and falls back on one that has gone", function()
    local world = field.new(field.open(12, 2))
    local city = world:spawn("city", { at = at(0, 0) })
    local army = world:spawn("army", { at = city })
    local function recall(then_do)
      army:march("go", at(6, 0))
      walk(world, army)
      army:go_home()
      then_do()
      world:tick()
      local seconds = walk(world, army)
      return place_of(army), seconds
    end
    local place, seconds = recall(function()
      city:place(at(10, 0))
    end)
    assert.same(at(10, 0), place)
    assert.is_true(seconds < 6)
    assert.same(at(10, 0), (recall(function()
      city:remove()
    end)))
    assert.same(at(3, 1), (recall(function()
      army.home = at(3, 1)
    end)))
  end)

  it("takes a timer when there is no route, and no other order meanwhile", function()
    local world = field.new({ "....f" })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(3, 0))
    walk(world, army)
    world:spawn("city", { at = at(1, 0) })
    army:go_home()
    assert.same({ "returning", 6 }, { army.state, army.arrives_in })
    assert.error_matches(function()
      army:march("go", at(4, 0))
    end, "cut off")
    assert.is_false(army:go_home())
    army:wander("go", 1)
    assert.equal("returning", army.state)
    walk(world, army)
    assert.equal("home 0 0", log(world)[2])
  end)

  it("brings back an army that was taken off the map", function()
    local world = field.new({ "..." })
    local army = world:spawn("army", { at = at(1, 0) })
    army:place(nil)
    army:go_home()
    world:tick()
    assert.same({ at(1, 0), "waiting" }, { place_of(army), army.state })
  end)
end)
