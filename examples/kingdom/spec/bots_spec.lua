local testing = require("marchland.testing")

describe("bots", function()
  it("play on the game's own map, with a command each turn, and few are refused", function()
    local world = testing.world()
    world:eval("ml.add_bots(200)")
    world:advance(150)
    local turns, commands, refused = 0, 0, 0
    for _, handler in ipairs(world:status().handlers) do
      if handler.name == "bot turn" then turns = handler.events end
      if handler.name:find("^command") then
        commands, refused = commands + handler.events, refused + handler.failures
      end
    end
    assert.near(1000, turns, 40)
    assert.near(turns, commands, 20)
    assert.is_true(refused < commands / 5)
  end)
end)
