local field = require("spec.field")

describe("intelligence", function()
  local world, li, cao

  before_each(function()
    local wei, shu
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 5, 10), field.lord(world, "cao", shu, 29, 10)
  end)

  it("is not to be had by looking", function()
    local army = field.send(world, cao, "patrol", { to = { x = 29, y = 20 } })
    local seen = world:watch(li, { rect = { 0, 0, 59, 20 } }):sees(army).fields
    assert.equal(1000, seen.size)
    assert.is_nil(seen.troops)
  end)

  it("comes from a scout, by a letter that lasts an hour", function()
    field.send(world, cao, "reinforce", { target = cao.city, troops = { cavalry = 100 } })
    assert.near(6, field.await(world, field.send(world, li, "scout", { target = cao.city })), 0.11)
    local report = world:mail(li)[1].data
    assert.same({ 500, 100, 5000 }, { report.troops.cavalry, report.garrison, report.wood })
    assert.same({ cao.id, "li has scouted your city" }, field.notice(world, "scouted"))
    world:advance(3600)
    assert.same({}, world:mail(li))
  end)

  it("comes from a patrol, at each waypoint", function()
    field.send(world, cao, "reinforce", { target = cao.city, troops = { cavalry = 100 } })
    local orders = { to = { x = 5, y = 20 }, via = { { x = 22, y = 10 } } }
    field.await(world, field.send(world, li, "patrol", orders))
    local _, data = field.notice(world, "sighting")
    assert.same({ 1, { cavalry = 100 } }, { #data.foes, data.foes[1].troops })
  end)
end)
