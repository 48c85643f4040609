local field = require("spec.field")
local soak = require("spec.soak")

describe("a match", function()
  local HILL = { x = 12, y = 7 }
  local world, wei, shu, li, cao

  before_each(function()
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 10, 10), field.lord(world, "cao", shu, 50, 10)
    assert.accepted(world:command(li, "challenge", { team = shu }))
  end)

  local function enter(player, infantry)
    return field.send(world, player, "enter_arena", { troops = { infantry = infantry } })
  end

  local function advance(army, to)
    assert.accepted(world:command(army.owner, "advance", { army = army, to = to }))
    field.await(world, army, "waiting")
  end

  local function await_end()
    world:advance_until(function()
      return not wei.match
    end, 300)
    return world:mail(cao)[1].data.text
  end

  it("is won on the hill, and the survivors come home", function()
    local ours, theirs = enter(li, 1000), enter(cao, 300)
    assert.army(ours, { instance = wei.match.arena, x = 2, y = 7 })
    assert.army(theirs, { instance = wei.match.arena, x = 22, y = 7 })
    advance(theirs, HILL)
    advance(ours, { x = 11, y = 7 })
    assert.accepted(world:command(li, "redirect", { army = ours, target = theirs }))
    world:advance(60)
    local survivors, score = ours.size, li.score
    assert.is_true(survivors < 1000 and theirs.size == 0)
    assert.army(ours, { state = "waiting", x = 11, y = 7 })

    assert.equal("Wei holds the hill", await_end())
    assert.same({ 500 + survivors, 1200 }, { li.troops.infantry, cao.troops.infantry })
    assert.equal(score + 500, li.score)
    assert.same({ {}, {}, "" }, { world:find("army"), world:find("instance"), soak.audit(world) })
  end)

  it("ends on time in the middle of a battle, and is drawn with nobody on the hill", function()
    local ours, theirs = enter(li, 1000), enter(cao, 1000)
    advance(ours, { x = 20, y = 7 })
    world:advance(295 - world:now())
    assert.accepted(world:command(cao, "redirect", { army = theirs, target = ours }))
    field.await(world, ours, "fighting")
    assert.equal("The match is drawn", await_end())
    world:advance(5)
    assert.is_true(li.troops.infantry > 1000 and li.troops.infantry < 1500)
    assert.same({ {}, {}, "" }, { world:find("army"), world:find("battle"), soak.audit(world) })
  end)

  it("is cut off from the kingdom", function()
    local army = enter(li, 100)
    assert.refused(world:command(cao, "attack", { target = army }), "another map")
    assert.refused(world:command(li, "redirect", { army = army, target = cao.city }), "another map")
    local outside = field.send(world, li, "patrol", { to = { x = 30, y = 5 } })
    assert.refused(world:command(li, "advance", { army = outside, to = HILL }), "not in an arena")
    assert.refused(world:command(cao, "advance", { army = army, to = HILL }), "not your army")
  end)

  it("is one at a time, and between foes", function()
    assert.refused(world:command(cao, "challenge", { team = wei }), "in a match already")
    await_end()
    assert.refused(world:command(li, "enter_arena"), "in no match")
    assert.refused(world:command(li, "challenge", { team = wei }), "your friends")
    assert.accepted(world:command(cao, "challenge", { team = wei }))
  end)
end)
