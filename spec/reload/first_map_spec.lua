local reader = require("marchland.host.reload.reader")

local WORLDS = "tests/fixtures/worlds/"

describe("a stored world's need of a game's folder", function()
  it("is for the map that it began on, if release 0.1.0 stored it", function()
    local place = WORLDS .. "format-1/world.db"
    assert.is_nil(reader.why_mapless(place, WORLDS .. "game"))
    assert.matches("the map has changed", reader.why_mapless(place, "examples/starter"))
    assert.matches("nowhere/world.tmj", reader.why_mapless(place, "nowhere"), 1, true)
  end)

  it("is none if it holds its maps", function()
    assert.is_nil(reader.why_mapless(WORLDS .. "format-2/world.db", "nowhere"))
  end)
end)
