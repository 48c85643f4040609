local field = require("spec.field")

describe("an attack on a city", function()
  local world, wei, shu, li, ally, cao

  before_each(function()
    world, wei, shu = field.new()
    li, ally = field.lord(world, "li", wei, 20, 10), field.lord(world, "ally", wei, 20, 4)
    cao = field.lord(world, "cao", shu, 5, 10)
    li.troops = { infantry = 100 }
  end)

  local function attack(player, troops)
    return field.send(world, player, "attack", { target = li.city, troops = troops })
  end

  local function reinforce(troops)
    return field.send(world, ally, "reinforce", { target = li.city, troops = troops })
  end

  it("is fought in rounds, and loots all but the safe goods", function()
    local army = attack(cao, { archers = 200 })
    field.await(world, army, "fighting")
    world:advance(2)
    assert.same({ 52, 180 }, { li.troops.infantry, army.size })
    field.await(world, army)
    assert.same({ 0, 167 }, { li.troops.infantry, cao.troops.archers - 700 })
    assert.same({ 5000 + 167 * 6, 5000 - 167 * 6 }, { cao.wood, li.wood })
    assert.same({ { level = 1, victories = 1 }, 100 }, { cao.heroes["Guan Yu"], cao.score })
  end)

  it("meets the garrison and those who come during the battle, and all get the report", function()
    local early = reinforce({ infantry = 200 })
    field.await(world, early, "docked")
    local army = attack(cao, { infantry = 400 })
    field.await(world, army, "fighting")
    local late = reinforce({ cavalry = 600 })
    field.await(world, army)
    assert.same({ "docked", "docked", 5000 }, { early.state, late.state, li.wood })
    assert.is_true(late.size < 600)
    local report = world:mail(li)[1].data
    assert.same({ false, 400 }, { report.won, report.losses.cao })
    assert.equal(800 - early.size - late.size, report.losses.ally)
    assert.same({ report, report }, { world:mail(ally)[1].data, world:mail(cao)[1].data })
  end)

  it("cannot loot the same wood twice, though two arrive in one tick", function()
    local liu = field.lord(world, "liu", shu, 35, 10)
    for _, player in ipairs({ cao, liu }) do
      world:queue(player, "attack", { target = li.city, troops = { infantry = 1000 } })
    end
    world:advance(60)
    assert.same({ 1000, 1000 }, { li.wood, li.food })
    assert.same({ 14000, 14000 }, { cao.wood + liu.wood, cao.food + liu.food })
  end)

  it("ends when the attackers are recalled, or after its last round", function()
    local army = attack(cao, { infantry = 100 })
    field.await(world, army, "fighting")
    world:command(cao, "recall", { army = army })
    world:advance(60)
    assert.same(
      { 100, 1500, {} },
      { li.troops.infantry, cao.troops.infantry, world:find("battle") }
    )
    li.troops = { infantry = 1000 }
    field.await(world, attack(cao, { archers = 800, infantry = 100 }))
    assert.equal(10, world:mail(cao)[1].data.rounds)
  end)

  it("is not for friends, and a garrison is for no one else", function()
    assert.refused(world:command(ally, "attack", { target = li.city }), "friend")
    assert.refused(world:command(cao, "attack", { target = li }), "only a city")
    assert.refused(world:command(cao, "reinforce", { target = li.city }), "friend")
  end)

  it("lights the beacons when it crosses into another team's state", function()
    cao.city:place({ x = 50, y = 10 })
    field.await(world, attack(cao), "fighting")
    assert.same({ wei.id, "cao invades Wei" }, field.notice(world, "beacon"))
  end)
end)

describe("an attack on a moving army", function()
  local world, li, cao, column

  before_each(function()
    local wei, shu
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 2, 3), field.lord(world, "cao", shu, 25, 18)
    column =
      field.send(world, li, "patrol", { to = { x = 38, y = 3 }, troops = { infantry = 900 } })
  end)

  it("heads it off, and if it wins it marches on", function()
    local raider = field.send(world, cao, "attack", { target = column, troops = { cavalry = 50 } })
    assert.is_true(field.await(world, raider, "fighting") < 5)
    assert.equal("fighting", column.state)
    assert.refused(world:command(li, "recall", { army = column }), "under attack")
    field.await(world, column, "moving")
    assert.same({ { x = 38, y = 3, instance = false }, 0 }, { column.target, raider.size })
  end)

  it("chases it when it turns, and gives up when it gets home", function()
    world:advance(1)
    local raider = field.send(world, cao, "attack", { target = column, troops = { infantry = 9 } })
    world:command(li, "recall", { army = column })
    field.await(world, column)
    world:tick()
    assert.same({ "returning", 9 }, { raider.state, raider.size })
  end)
end)
