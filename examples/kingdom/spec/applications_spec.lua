local field = require("spec.field")

describe("a closed team", function()
  local world, wei, shu, li, cao

  before_each(function()
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 10, 10), field.lord(world, "cao", shu, 20, 10)
    assert.accepted(world:command(li, "close_team"))
    assert.refused(world:command(cao, "join_team", { team = wei }), "only those who apply")
    assert.accepted(world:command(cao, "apply", { team = wei }))
  end)

  it("shows its applicants to its leader, who lets one in", function()
    world:logout(cao)
    assert.same(
      { { id = cao, name = "cao", score = 0, online = false } },
      world:query(li, "applications").value
    )
    assert.accepted(world:command(li, "answer", { player = cao, accept = true }))
    assert.same({ wei, "accepted" }, { cao.team, world:mail(cao)[1].name })
    assert.are_not.equal(cao, shu.leader)
    assert.same({}, world:query(li, "applications").value)
    assert.refused(world:query(cao, "applications"), "not_leader")
    assert.refused(world:command(cao, "apply", { team = wei }), "already_member")
  end)

  it("may decline, and nobody answers for it", function()
    assert.refused(world:command(cao, "answer", { player = cao, accept = true }), "no_application")
    assert.accepted(world:command(li, "answer", { player = cao, accept = false }))
    assert.same({ shu, "declined" }, { cao.team, world:mail(cao)[1].name })
  end)

  it("cannot take one who has withdrawn", function()
    assert.accepted(world:command(cao, "apply"))
    assert.refused(world:command(li, "answer", { player = cao, accept = true }), "no_application")
  end)
end)
