local field = require("spec.field")

describe("gathering", function()
  local world, wei, shu, li, mine, army

  before_each(function()
    world, wei, shu = field.new()
    li, mine = field.lord(world, "li", wei, 5, 10), field.mine(world, 20, 10, 5000)
    army = field.send(world, li, "gather", { mine = mine, troops = { infantry = 100 } })
  end)

  it("brings a full load home, at the pace of its troops", function()
    assert.same({ 5, 1400 }, { army.arrives_in, li.troops.infantry })
    assert.near(50, field.await(world, army), 0.11)
    assert.same({ 6000, 4000, 1500, 10 }, { li.wood, mine.stock, li.troops.infantry, li.score })
  end)

  it("keeps a part load when it is recalled, and is not loaded again", function()
    world:advance(14.9)
    assert.accepted(world:command(li, "recall", { army = army }))
    world:advance(120)
    assert.same({ 5250, 4750 }, { li.wood, mine.stock })
  end)

  it("is broken off by an attacker, who takes the load if he wins", function()
    local cao = field.lord(world, "cao", shu, 20, 15)
    world:advance(23.8) -- the raid will find it half loaded
    local raider = field.send(world, cao, "attack", { target = army, troops = { cavalry = 600 } })
    field.await(world, raider, "fighting")
    assert.same({ "fighting", 500, {} }, { army.state, army.wood, mine.guests })
    world:advance(120)
    assert.same({ 5500, 5000, 1400 }, { cao.wood, li.wood, li.troops.infantry })
  end)

  it("empties a mine, which sends the other gatherers home", function()
    mine.stock = 300
    world:advance(10)
    local second = field.send(world, li, "gather", { mine = mine })
    field.await(world, army, "returning")
    assert.same({ 300, 0, "returning" }, { army.wood, second.wood, second.state })
    assert.gone(mine)
  end)

  it("needs troops, and a hero for each army", function()
    local function refusal(troops)
      return world:command(li, "gather", { mine = mine, troops = troops }).error.message
    end
    assert.equal("not enough infantry", refusal({ infantry = 1401 }))
    assert.equal("not enough dragons", refusal({ dragons = 1 }))
    assert.equal("you have no troops to send", refusal({}))
    assert.equal(1450, field.send(world, li, "gather", { mine = mine }).size)
    assert.equal(1450, field.send(world, li, "gather", { mine = mine }).size)
    assert.equal("all your heroes are away", refusal())
  end)
end)

describe("prospecting", function()
  it("replaces mines that have gone", function()
    local world = field.new({ tiles_a_mine = 126 })
    local mines = world:find("mine")
    assert.equal(10, #mines)
    mines[1]:remove()
    world:advance(60)
    assert.equal(10, #world:find("mine"))
  end)
end)
