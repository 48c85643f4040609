local field = require("spec.march.field")
local testing = require("marchland.testing")
local at = field.at

describe("the listings of docs/marches.md", function()
  local world, li, city, army

  before_each(function()
    local file, listings = assert(io.open("docs/marches.md")), {}
    for listing in file:read("*a"):gmatch("```lua\n(.-)```") do
      table.insert(listings, listing)
    end
    file:close()
    world =
      testing.world({ rules = table.concat(listings), map = field.open(30, 9), shape = "square4" })
    li = world:login("li")
    city = world:spawn("city", { at = at(20, 4), owner = li })
    army = world:spawn("army", { at = at(0, 4), owner = li })
  end)

  it("preview a route, and chop", function()
    assert.equal(5, world:command(li, "preview", { army = army, to = at(10, 4) }).value.seconds)
    army:march("chop", city)
    world:advance(80)
    assert.entity(army, { wood = 60, x = 0, state = "waiting" })
  end)

  it("rally and intercept", function()
    local member, foe =
      world:spawn("army", { at = at(0, 0) }), world:spawn("army", { at = at(9, 8) })
    army:march("rally", city, { wait = true })
    member:march("join", army)
    world:advance(301)
    foe:march("intercept", army)
    world:advance(6)
    assert.entity(army, { state = "fighting" })
    assert.same({ member }, army.guests)
    world:advance(120)
    assert.same({ 4, 0, 8 }, { army.y, member.y, foe.y })
  end)

  it("release an intercepted army that had no order", function()
    world:spawn("army", { at = at(0, 0) }):march("intercept", army)
    world:advance_until(function()
      return army.state == "fighting"
    end)
    world:advance(11)
    assert.entity(army, { state = "waiting" })
  end)

  it("bring a garrison home when its city changes hands", function()
    army:march("garrison", city)
    world:advance(60)
    city.owner = world:login("cao")
    world:tick()
    assert.entity(army, { state = "returning" })
  end)
end)
