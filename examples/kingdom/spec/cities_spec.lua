local field = require("spec.field")

describe("a city", function()
  local world, wei, shu, li

  before_each(function()
    world, wei, shu = field.new()
    li = field.lord(world, "li", wei, 20, 10)
  end)

  local function teleport(x, y)
    local result = world:command(li, "teleport", { to = { x = x, y = y } })
    return result.ok or result.error.message
  end

  it("is founded with troops, goods, heroes and a team", function()
    local newcomer = world:login("newcomer")
    assert.same({ infantry = 1500, archers = 900, cavalry = 600 }, newcomer.troops)
    assert.same(
      { 5000, 5000, 0 },
      { newcomer.wood, newcomer.food, newcomer.heroes["Ma Chao"].level }
    )
    assert.same({ newcomer, newcomer.team }, { newcomer.city.owner, newcomer.city.team })
    assert.is_not_nil(newcomer.team)
  end)

  it("trains troops, if it can pay in full", function()
    assert.accepted(world:command(li, "train", { unit = "cavalry", count = 900 }))
    local refused = world:command(li, "train", { unit = "cavalry", count = 101 })
    assert.same({ "not enough food", 3200, 500 }, { refused.error.message, li.wood, li.food })
    assert.refused(world:command(li, "train", { unit = "dragons" }))
    world:advance(60)
    assert.equal(1500, li.troops.cavalry)
  end)

  it("teleports with marches inbound and outbound", function()
    local ally, cao = field.lord(world, "ally", wei, 20, 2), field.lord(world, "cao", shu, 38, 10)
    local garrison = field.send(world, ally, "reinforce", { target = li.city })
    field.await(world, garrison, "docked")
    local outbound = field.send(world, li, "patrol", { to = { x = 20, y = 20 } })
    local relief = field.send(world, ally, "reinforce", { target = li.city })
    local attacker = field.send(world, cao, "attack", { target = li.city })
    world:advance(1)
    assert.is_true(teleport(4, 16))
    world:tick()
    assert.same({ "returning", 4, 0 }, { attacker.state, garrison.x, li.items.portal })
    field.await(world, outbound, "returning")
    assert.equal(4, table.remove(outbound.waypoints).x)
    world:advance(60)
    assert.same({ garrison, relief }, li.city.guests)
    assert.equal(1500, li.troops.infantry)
  end)

  it("teleports wholly or not at all", function()
    field.mine(world, 5, 5, 100)
    for _, place in ipairs({ { 6, 6 }, { 39, 5 }, { 0, 5 }, { 99, 5 } }) do
      assert.equal("there is no room there", teleport(unpack(place)))
    end
    assert.same({ 20, 1 }, { li.city.x, li.items.portal })
    assert.is_true(teleport(21, 10))
    assert.equal("you have no portal", teleport(30, 10))
  end)

  it("cannot teleport out of a battle", function()
    local cao = field.lord(world, "cao", shu, 30, 10)
    field.await(world, field.send(world, cao, "attack", { target = li.city }), "fighting")
    assert.equal("your city is under attack", teleport(5, 5))
  end)
end)
