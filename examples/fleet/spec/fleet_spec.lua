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
