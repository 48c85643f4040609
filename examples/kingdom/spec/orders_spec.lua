local field = require("spec.field")

describe("an army on the march", function()
  local world, li, cao, army

  before_each(function()
    local wei, shu
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 2, 10), field.lord(world, "cao", shu, 20, 18)
    army = field.send(world, li, "patrol", { to = { x = 38, y = 10 }, troops = { infantry = 10 } })
  end)

  local function use(player, item)
    local result = world:command(player, "use_item", { item = item, army = army })
    return result.ok or result.error.message
  end

  it("is sped up by a horn, which is spent only if it takes effect", function()
    world:advance(1.9)
    assert.same({ true, 5, 2 }, { use(li, "horn"), army.arrives_in, li.items.horn })
    assert.same({ "it would do nothing", 2 }, { use(li, "horn"), li.items.horn })
    assert.same({ "that is not your army", 3 }, { use(cao, "horn"), cao.items.horn })
    li.items = {}
    assert.equal("you have no horn", use(li, "horn"))
  end)

  it("is slowed by a foe's caltrops", function()
    assert.equal("that is a friend", use(li, "caltrops"))
    assert.same({ true, 1.5, 1 }, { use(cao, "caltrops"), army.speed, cao.items.caltrops })
  end)

  it("turns back when its owner recalls it", function()
    world:advance(2.8)
    assert.refused(world:command(cao, "recall", { army = army }))
    assert.accepted(world:command(li, "recall", { army = army }))
    assert.same({ "returning", 3 }, { army.state, army.arrives_in })
    assert.refused(world:command(li, "recall", { army = army }), "already")
  end)

  it("can be redirected to a mine or a foe", function()
    local mine = field.mine(world, 10, 3, 1000)
    world:command(li, "redirect", { army = army, target = mine })
    field.await(world, army, "docked")
    world:advance(19.9)
    world:command(li, "redirect", { army = army, target = cao.city })
    assert.same({ "attack", cao.city }, { army.mission, army.target })
    assert.near(50, army.wood, 1)
  end)
end)
