local engine = require("marchland.engine")
local testing = require("marchland.testing")

local SIDE, ROOM = 300, 20
local DIFFERING = [[
  local differing = 0
  for y = 1, 281, 40 do
    local function tiles(algo)
      local route = ml.route({ x = 1, y = y }, { x = 297, y = 298 - y }, { algo = algo, tiles = true })
      local texts = {}
      for index, tile in ipairs(route.tiles) do texts[index] = tile.x .. "," .. tile.y end
      return table.concat(texts, " ")
    end
    if tiles("exact") ~= tiles("jps") then differing = differing + 1 end
  end
  return differing
]]

local function rooms()
  local rows = {}
  for y = 0, SIDE - 1 do
    local row = {}
    for x = 0, SIDE - 1 do
      local wall = (x % ROOM == 0 and y % ROOM ~= 7) or (y % ROOM == 0 and x % ROOM ~= 12)
      row[x + 1] = wall and "#" or "."
    end
    rows[y + 1] = table.concat(row)
  end
  return rows
end

describe("the history of a world of uniform squares that 0.1.0 stored", function()
  it("takes the routes of jump point search, until the world takes its map in", function()
    local world = testing.world({ rules = "", map = rooms(), shape = "square8" })
    local with_maps, snapshot = world.bundle, world.engine:snapshot()
    world.engine = assert(engine.new(world.map, { snapshot = snapshot }))
    assert(
      world.engine:adopt({ settings = with_maps.settings, files = with_maps.files, tables = {} })
    )
    assert.equal(0, world:eval(DIFFERING))
    assert(world.engine:adopt(with_maps))
    assert.is_true(world:eval(DIFFERING) > 0)
  end)
end)
