local testing = require("marchland.testing")

describe("the fleet", function()
  local world, li, ship, foe

  local function fire(from, target)
    return world:command(li, "broadside", { ship = from, target = target })
  end

  before_each(function()
    world = testing.world()
    li = world:login("li")
    ship = world:find("ship", { owner = li })[1]
    foe = world:find("ship", { owner = world:login("wu") })[1]
  end)

  it("keeps a thousand raiders under sail", function()
    world:advance(60)
    assert.equal(1000, world:status().marches)
  end)

  it("sails around an island", function()
    local beyond = { x = 80, y = 50 }
    assert.is_true(world:command(li, "sail", { ship = ship, to = beyond }).ok)
    assert.is_true(#ship.waypoints > 2)
    world:advance(20)
    assert.same(beyond, { x = ship.x, y = ship.y })
  end)

  it("is slow in the shallows, and keeps out of them if it can", function()
    local function seconds(from, to)
      return world:eval("return ml.route(...).seconds", from, to, { speed = 4 })
    end
    assert.near(9, seconds({ x = 8, y = 15 }, { x = 8, y = 27 }), 0.01)
    assert.near(3, seconds({ x = 60, y = 15 }, { x = 60, y = 27 }), 0.01)
    ship:place({ x = 12, y = 8 })
    world:command(li, "sail", { ship = ship, to = { x = 16, y = 36 } })
    assert.is_true(ship.waypoints[2].x > 24) -- round the far side of the island
  end)

  it("lets only the boom's holder into the harbour, which mends a ship", function()
    local mouth, harbour = { x = 63, y = 82 }, { x = 63, y = 93 }
    local function sail(whose)
      return world:command(whose.owner, "sail", { ship = whose, to = harbour })
    end
    assert.equal("out of range", world:command(li, "seize", { ship = ship }).error.message)
    ship:place(mouth)
    foe:place(mouth)
    ship.hull, foe.hull = 50, 50
    assert.is_false(sail(ship).ok)
    assert.is_true(world:command(li, "seize", { ship = ship }).ok)
    assert.same({ true, false }, { sail(ship).ok, sail(foe).ok })
    world:advance(4)
    assert.same({ 93, 100, 50 }, { ship.y, ship.hull, foe.hull })
  end)

  it("takes orders only from a ship's owner", function()
    assert.equal("that is not your ship", fire(foe, ship).error.message)
    assert.equal("that ship is yours", fire(ship, ship).error.message)
  end)

  it("fires only at what is near", function()
    foe:place({ x = 110, y = 10 })
    assert.equal("out of range", fire(ship, foe).error.message)
  end)

  it("must reload after two broadsides", function()
    assert.is_true(fire(ship, foe).ok and fire(ship, foe).ok)
    assert.equal("the guns are not loaded", fire(ship, foe).error.message)
    world:advance(2)
    assert.is_true(fire(ship, foe).ok)
  end)

  it("outlives one fire", function()
    fire(ship, foe)
    world:advance(10)
    assert.same({ 31.25, 0, 0 }, { foe.hull, foe.flames, li.prizes })
  end)

  it("sinks a raider with two, and refits it", function()
    local raider = world:find("ship", { team = world:find("team")[1] })[1]
    raider:place(ship)
    fire(ship, raider)
    fire(ship, raider)
    world:advance(10)
    assert.same({ 100, "moving", 1 }, { raider.hull, raider.state, li.prizes })
  end)
end)
