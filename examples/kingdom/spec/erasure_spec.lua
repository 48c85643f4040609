local field = require("spec.field")
local soak = require("spec.soak")

it("an erased player leaves no words behind, and the books still balance", function()
  local world, wei, shu = field.new()
  local li, heir = field.lord(world, "li", wei, 10, 10), field.lord(world, "heir", wei, 20, 18)
  local cao = field.lord(world, "cao", shu, 16, 4)
  local mine = field.mine(world, 12, 12, 5000)
  world:eval('ml.find("realm")[1]:add("wood", 5000)')
  field.send(world, li, "gather", { mine = mine, troops = { infantry = 100 } })
  field.await(world, field.send(world, cao, "attack", { target = li.city }), "fighting")
  for _, room in ipairs({ "world", "team" }) do
    world:command(li, "say", { room = room, text = "Forget me" })
    world:command(heir, "say", { room = room, text = "Farewell" })
  end

  assert.accepted(world:service("support.erase", { account = "li" }))
  assert.gone(li)
  assert.equal(heir, wei.leader)
  for _, room in ipairs({ "world", "team" }) do
    assert.same(
      { { from = heir, text = "Farewell" } },
      world:query(heir, "chat", { room = room }).value
    )
  end
  world:advance(600)
  assert.same({ "", {} }, { soak.audit(world), world:find("army") })
end)
