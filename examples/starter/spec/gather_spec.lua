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
    assert.army(army, { state = "moving", target = mine })
    assert.equal(900, li.troops)

    world:advance(120)
    assert.same({ 1000, 1000, 8000 }, { li.troops, li.wood, mine.stock })
    assert.gone(army)
  end)

  it("refuses more troops than the player has", function()
    local result = world:command(li, "gather", { mine = mine, troops = 5000 })
    assert.refused(result, "not enough troops")
  end)

  it("hides an army's size from strangers", function()
    local result = world:command(li, "gather", { mine = mine, troops = 100 })
    local army, wu = world:get(result.value.army), world:login("wu")
    assert.sees(li, army, { troops = 100 })
    assert.sees(wu, army)
    assert.is_not.sees(wu, army, "troops")
  end)

  it("finds new mines in place of spent ones", function()
    mine.stock = 0
    world:advance(300)
    assert.gone(mine)
    assert.equal(12, #world:find("mine"))
  end)
end)
