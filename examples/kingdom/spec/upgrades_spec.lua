local field = require("spec.field")

describe("the building queue", function()
  local world, wei, li

  before_each(function()
    world, wei = field.new()
    li = field.lord(world, "li", wei, 10, 10)
  end)

  local function upgrade(building)
    return world:command(li, "upgrade", { building = building })
  end

  it("builds three in turn, which yield each morning", function()
    for _, building in ipairs({ "farm", "sawmill", "farm" }) do
      assert.accepted(upgrade(building))
    end
    assert.refused(upgrade("farm"), "queue_full")
    world:advance(1200)
    assert.entity(li, { levels = { farm = 1, sawmill = 1 }, queue = { "farm" }, wood = 2000 })
    world:advance_to("06:01")
    assert.entity(
      li,
      { levels = { farm = 2, sawmill = 1 }, built = false, wood = 2200, food = 5400 }
    )
  end)

  it("is sped up for the food that it takes, and its owner's client sees the deadline", function()
    local client = world:watch(li)
    assert.refused(world:command(li, "speed_up", { seconds = 60 }), "nothing_building")
    upgrade("farm")
    local deadline = (world:now() + 600) * 1000
    assert.near(deadline, client:sees(li).fields.built, 0.5)
    world:command(li, "speed_up", { seconds = 100 })
    assert.near(deadline - 100000, client:sees(li).fields.built, 0.5)
    world:command(li, "speed_up", { seconds = 9999 })
    world:tick()
    assert.entity(li, { levels = { farm = 1, sawmill = 0 }, food = 4400 })
    assert.is_nil(client:sees(li).fields.built)
  end)
end)
