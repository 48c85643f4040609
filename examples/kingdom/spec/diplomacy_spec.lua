local field = require("spec.field")

describe("the gate between two states", function()
  local world, wei, shu, li, cao, gate

  before_each(function()
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 34, 4), field.lord(world, "cao", shu, 5, 10)
    gate = world:find("gate")[1]
  end)

  local function take_gate(player)
    field.await(world, field.send(world, player, "attack", { target = gate }), "returning")
  end

  local function cross(player)
    return world:command(player, "patrol", { to = { x = 55, y = 10 }, troops = { infantry = 1 } })
  end

  local function set_relation(player, team, relation)
    return world:command(player, "set_relation", { team = team, relation = relation })
  end

  it("is open until it is taken, when it turns back a stranger on his way", function()
    local traveller = world:get(cross(cao).value.army)
    take_gate(li)
    world:tick()
    assert.same(
      { wei, li, false, "returning" },
      { gate.team, gate.keeper, gate.open, traveller.state }
    )
    assert.refused(cross(cao), "no route")
    assert.accepted(cross(li))
  end)

  it("changes hands only once its garrison has fallen", function()
    take_gate(li)
    local guard = field.send(world, li, "reinforce", { target = gate, troops = { infantry = 300 } })
    field.await(
      world,
      field.send(world, cao, "attack", { target = gate, troops = { infantry = 50 } })
    )
    assert.same({ wei, "docked" }, { gate.team, guard.state })
    take_gate(cao)
    assert.same({ shu, 0, "returning" }, { gate.team, guard.size, guard.state })
  end)

  it("takes a toll from strangers if its team opens it", function()
    take_gate(li)
    assert.refused(world:command(cao, "set_gate", { gate = gate }))
    world:command(li, "set_gate", { gate = gate })
    local mine = field.mine(world, 45, 10, 5000)
    field.await(
      world,
      field.send(world, cao, "gather", { mine = mine, troops = { infantry = 100 } })
    )
    assert.same({ 5900, 5100 }, { cao.wood, li.wood })
  end)

  it("lets allies through once both leaders agree, until either says otherwise", function()
    take_gate(li)
    set_relation(cao, wei, "ally")
    assert.same({ false, "offer" }, { cross(cao).ok, world:mail(li)[1].name })
    set_relation(li, shu, "ally")
    local guard = field.send(world, cao, "reinforce", { target = gate })
    field.await(world, guard, "docked")
    local traveller = world:get(cross(cao).value.army)
    world:advance(3)
    set_relation(li, shu, "enemy")
    world:advance(0.2)
    assert.same(
      { "returning", "returning", { wei } },
      { guard.state, traveller.state, shu.enemies }
    )
  end)

  it("closes to a player who leaves the team, and his garrison comes home", function()
    local heir = field.lord(world, "heir", wei, 20, 18)
    take_gate(li)
    local guard = field.send(world, li, "reinforce", { target = gate })
    field.await(world, guard, "docked")
    assert.refused(set_relation(heir, shu, "enemy"), "leader")
    assert.accepted(world:command(li, "leave_team"))
    world:tick()
    assert.same({ "returning", heir, heir }, { guard.state, wei.leader, gate.keeper })
    assert.same({ false, false }, { cross(li).ok, world:command(li, "leave_team").ok })
  end)

  it("is not attacked by a player who joins its team on the way", function()
    take_gate(li)
    local army = field.send(world, cao, "attack", { target = gate })
    world:advance(2)
    world:command(cao, "join_team", { team = wei })
    world:tick()
    assert.equal("returning", army.state)
    assert.accepted(cross(cao))
  end)
end)
