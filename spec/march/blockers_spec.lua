local field = require("spec.march.field")
local at, log, place_of, walk = field.at, field.log, field.place_of, field.walk

describe("a new blocker", function()
  it("reroutes only the marches that it cuts, which keep their speed and the way walked", function()
    local world = field.new(field.open(10, 5))
    local cut, spared, past =
      world:spawn("army", { at = at(0, 0) }),
      world:spawn("army", { at = at(0, 4) }),
      world:spawn("army", { at = at(5, 0), pace = 0.5 })
    cut:march("go", at(9, 0))
    spared:march("go", at(9, 4))
    past:march("go", at(9, 0))
    cut:set_speed(0.5)
    world:advance(4)
    local start, plans = cut.waypoints[1], { spared.waypoints, past.waypoints }
    world:spawn("city", { at = at(6, 0) })
    world:tick()
    assert.same(plans, { spared.waypoints, past.waypoints })
    assert.same({ start, 0.5 }, { cut.waypoints[1], cut.speed })
    assert.not_matches("6,0", select(2, walk(world, cut)))
    assert.same(at(9, 0), place_of(cut))
  end)

  it("turns back an army that is stepping onto it", function()
    local world = field.new({ "...", "..." })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(2, 0))
    world:spawn("city", { at = at(1, 0) })
    assert.equal("0,0 0,1 1,1 2,1 2,0", select(2, walk(world, army)))
  end)

  it("sends an army home if it leaves no way, unless the march has on_blocked", function()
    for hooks, expected in pairs({
      [""] = { "home 0 0" },
      ['function go.on_blocked(army, to) log("blocked", army.x, to.x) end'] = { "blocked 1 5" },
    }) do
      local world = field.new({ "......" }, hooks)
      local army = world:spawn("army", { at = at(0, 0) })
      army:march("go", at(5, 0))
      world:advance(1)
      world:spawn("city", { at = at(4, 0) })
      world:advance(30)
      assert.same(expected, log(world))
    end
  end)

  it("lets a blocked army wait and try again", function()
    local world = field.new(
      { "......" },
      [[function go.on_blocked(army) army:after(5, "again") end
        function go.again(army) army:resume() end]]
    )
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(5, 0))
    local city = world:spawn("city", { at = at(4, 0) })
    world:advance(30)
    city:remove()
    world:advance(30)
    assert.same({ "arrive 5 0" }, log(world))
  end)
end)

describe("a gate", function()
  local world, red, blue, li, gate, army

  before_each(function()
    world = field.new(
      { "....#...", "........", "....#...", "....#...", "........" },
      nil,
      { objects = { { name = "pass", class = "gate", x = 4, y = 1 } } }
    )
    red, blue, li = world:spawn("team"), world:spawn("team"), world:login("li")
    li.team = red
    gate = world:spawn("city", { at = at(4, 1), team = red })
    army = world:spawn("army", { at = at(0, 1), owner = li, pace = 0.5 })
  end)

  local function goes_through()
    world:tick()
    local _, trail = walk(world, army)
    assert.same(at(7, 1), place_of(army))
    return trail:find("4,1") ~= nil
  end

  it("lets its own team through", function()
    army:march("go", at(7, 1))
    assert.is_true(goes_through())
  end)

  it("turns a march aside when it changes hands", function()
    army:march("go", at(7, 1))
    gate.team = blue
    assert.is_false(goes_through())
  end)

  it("turns aside a player who leaves the team", function()
    army:march("go", at(7, 1))
    li.team = nil
    assert.is_false(goes_through())
  end)

  it("lets through whom its team says, or everyone while it is open", function()
    gate.team = blue
    blue:let_pass(red)
    assert.equal(7, world:read("return ml.route(..., { x = 7, y = 1 }).cost", army))
    army:march("go", at(7, 1))
    blue:let_pass(red, false)
    assert.is_false(goes_through())
    gate.open = true
    army:go_home()
    assert.equal(14, army.arrives_in)
  end)
end)

describe("on_relation", function()
  it("may pause and resume an army at its goal, which still arrives once", function()
    local row = field.new(
      { "...." },
      [[
      function go.on_relation(army) log("relation") army.state = "waiting" army:resume() end
      ml.on("join", function(mine, team) mine.team = team end)
    ]]
    )
    local side, mine = row:spawn("team"), row:spawn("mine", at(3, 0))
    local comer = row:spawn("army", { at = at(0, 0), team = side })
    comer:march("go", mine)
    row:eval(
      'local mine, army = ... mine:after(army.arrives_in - 0.05, "join", army.team)',
      mine,
      comer
    )
    row:advance(10)
    assert.same({ "relation", "arrive 3 0" }, field.log(row))
  end)

  local world, red, li, city, guard, relief

  before_each(function()
    world = field.new(
      field.open(30, 2),
      [[function go.on_arrive(army, host) army:dock(host) end
        function go.on_relation(army, other, relation) log(army.state, other.kind, relation) end]]
    )
    red, li = world:spawn("team"), world:login("li")
    li.team = red
    city = world:spawn("city", { at = at(0, 0), team = red })
    guard = world:spawn("army", { at = at(1, 0), owner = li })
    relief = world:spawn("army", { at = at(29, 0), owner = li })
    guard:march("go", city)
    relief:march("go", city)
    world:advance(2)
  end)

  local function heard()
    world:tick()
    local printed = log(world)
    world.printed = {}
    table.sort(printed)
    return table.concat(printed, ", ")
  end

  it("tells garrisons and marches on the way that their player has left the team", function()
    li.team = nil
    assert.equal("docked city neutral, moving city neutral", heard())
  end)

  it("tells them that the place has changed hands, or that the teams have fallen out", function()
    local blue = world:spawn("team")
    red:set_relation(blue, "ally")
    assert.equal("", heard())
    city.team = blue
    assert.equal("docked city ally, moving city ally", heard())
    blue:set_relation(red, "enemy")
    assert.equal("docked city enemy, moving city enemy", heard())
    blue:remove()
    assert.equal("docked city neutral, moving city neutral", heard())
    city.owner = li
    assert.equal("docked city own, moving city own", heard())
  end)
end)
