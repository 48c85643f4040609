local field = require("spec.field")

describe("a rally", function()
  local world, li, zhao, cao, leader

  before_each(function()
    local wei, shu
    world, wei, shu = field.new()
    li, zhao = field.lord(world, "li", wei, 5, 10), field.lord(world, "zhao", wei, 5, 2)
    cao = field.lord(world, "cao", shu, 35, 10)
    cao.troops = { infantry = 700 }
    leader = field.send(world, li, "rally", { target = cao.city, troops = { cavalry = 500 } })
  end)

  local function join()
    return field.send(world, zhao, "join_rally", { target = leader, troops = { infantry = 1000 } })
  end

  local function assert_all_home()
    world:advance(120)
    assert.same({}, world:find("army"))
    assert.same({ 600, 1500 }, { li.troops.cavalry, zhao.troops.infantry })
  end

  it("gathers, travels as one at its slowest pace, and disperses to each home", function()
    assert.same({ li.team.id, "li calls a rally" }, field.notice(world, "rally"))
    local member = join()
    world:advance(59)
    assert.same({ "waiting", "docked", leader }, { leader.state, member.state, member.host })
    world:advance(6)
    assert.same({ 3, 20, 20 }, { leader.speed, leader.x, member.x })
    field.await(world, leader, "returning")
    local stop = table.remove(member.waypoints)
    assert.same({ "returning", 5, 2 }, { member.state, stop.x, stop.y })
    world:advance(60)
    assert.same({ 0, 1000 }, { cao.troops.infantry, cao.wood })
    assert.is_true(li.wood > 5000 and zhao.wood > 5000)
  end)

  it("is called off if nobody comes", assert_all_home)

  it("disperses when it is recalled on the way", function()
    join()
    world:advance(63)
    world:command(li, "recall", { army = leader })
    assert.same({}, leader.guests)
    assert_all_home()
  end)

  it("disperses when its target teleports", function()
    join()
    world:advance(30)
    world:command(cao, "teleport", { to = { x = 30, y = 3 } })
    assert_all_home()
  end)

  it("leaves latecomers behind, and sends home a member who leaves the team", function()
    local early = join()
    world:advance(58.5)
    local late = field.send(world, zhao, "join_rally", { target = leader })
    world:advance(2)
    assert.same({ "docked", "returning" }, { early.state, late.state })
    assert.refused(world:command(zhao, "join_rally", { target = leader }), "no team-mate")
    world:command(zhao, "leave_team")
    world:tick()
    assert.same({ "returning", "moving" }, { early.state, leader.state })
  end)

  it("cannot be joined or attacked by a foe while it gathers", function()
    assert.refused(world:command(cao, "join_rally", { target = leader }))
    field.await(world, field.send(world, cao, "attack", { target = leader }))
    assert.same({ 500, 700 }, { leader.size, cao.troops.infantry })
  end)
end)
