local testing = require("marchland.testing")

describe("gathering", function()
  local world, li, mine

  before_each(function()
    world = testing.world()
    li, mine = world:login("li"), world:find("mine")[1]
  end)

  it("brings a full load home", function()
    local result = world:command(li, "gather", { mine = mine, troops = 100 })
    local army = world:get(result.value.army)
    assert.equal("moving", army.state)
    assert.equal(900, li.troops)

    world:advance(120)
    assert.same({ 1000, 1000, 8000 }, { li.troops, li.wood, mine.stock })
    assert.is_nil(world:get(army))
  end)

  it("refuses more troops than the player has", function()
    local result = world:command(li, "gather", { mine = mine, troops = 5000 })
    assert.same({ code = "refused", message = "not enough troops" }, result.error)
  end)

  it("finds new mines in place of spent ones", function()
    mine.stock = 0
    world:advance(300)
    assert.is_nil(world:get(mine))
    assert.equal(12, #world:find("mine"))
  end)
end)
