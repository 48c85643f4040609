local testing = require("marchland.testing")

describe("the inbox", function()
  local world
  before_each(function()
    world = testing.world({ rules = "", map = { "..", ".." } })
  end)

  it("takes 20,000 inputs for a tick, and has room again after it", function()
    local engine = world.engine
    for ticket = 1, 20000 do
      assert.is_true(engine:submit(ticket, 0, "figures", {}))
    end
    assert.is_false(engine:submit(20001, 0, "figures", {}))
    local answered = 0
    for _, note in ipairs(engine:tick(world:status().time + 100)) do
      if note.type == "reply" and note.to == answered + 1 then answered = note.to end
    end
    assert.equal(20000, answered)
    assert.is_true(engine:submit(20001, 0, "figures", {}))
  end)

  it("takes 32 MB for a tick", function()
    local payload = { text = ("x"):rep(12 * 2 ^ 20) }
    assert.is_true(world.engine:submit(1, 0, "figures", payload))
    assert.is_true(world.engine:submit(2, 0, "figures", payload))
    assert.is_false(world.engine:submit(3, 0, "figures", payload))
  end)

  it("refuses an input that is not declared, even by the name of an engine's event", function()
    for _, name in ipairs({ "nonsense", "timer" }) do
      local message = ('there is no input "%s"'):format(name)
      world.engine:submit(1, 0, name, {})
      local reply = world.engine:tick(world:status().time + 100)[1].body
      assert.same(
        { code = "bad_request", reason = "bad_request", params = {}, message = message },
        reply.error
      )
    end
  end)
end)
