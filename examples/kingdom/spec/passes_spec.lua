local field = require("spec.field")
local testing = require("marchland.testing")

describe("the pass", function()
  it("opens on its date, and is then a short way through the ridge", function()
    local world = testing.world()
    local north, south = { x = 313, y = 380 }, { x = 307, y = 392 }
    world:set_date("2030-02-01 11:59")
    assert.is_true(world:route(north, south).cost > 150)
    world:advance(61)
    assert.is_true(world:route(north, south).cost < 40)
    assert.equal("Wuguan Pass is open", select(2, field.notice(world, "pass")).text)

    world.notices = {}
    world:set_date("2030-03-02 00:00")
    assert.is_nil(field.notice(world, "pass"))
  end)
end)
