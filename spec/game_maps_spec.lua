local engine = require("marchland.engine")
local maps = require("marchland.game.maps")
local path = require("marchland.path")
local settings = require("marchland.game.settings")

describe("all of a game's maps", function()
  local function bundle()
    local given = { map = "world.tmj", maps = { cave = "cave.tmj", reef = "reef.obj" } }
    return { settings = assert(settings.check(given)), files = {}, tables = {} }
  end

  it("take at most 64 MB compressed", function()
    local large = ("x"):rep(22 * 2 ^ 20)
    assert.error_matches(function()
      maps.attach(bundle(), ".", function()
        return large
      end)
    end, "reef.obj: with it, the game's maps take more than 64 MB")
  end)

  it("take at most 512 MB before compression, which is checked before any is unpacked", function()
    local game, header_of_256_mb = bundle(), "MLMP\1\128\128\128\128\1" .. ("\0"):rep(8)
    maps.attach(game, ".", function(name)
      return name == "" and engine.pack(path.from_rows({ "." })) or header_of_256_mb
    end)
    local _, problem = assert(engine.new(nil, {})):adopt(game)
    assert.matches("the game's maps take more than 512 MB", problem)
  end)
end)
