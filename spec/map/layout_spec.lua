local path = require("marchland.path")

local STAGGERS = { "odd_rows", "even_rows", "odd_columns", "even_columns" }

local function key(tile)
  return tile.x .. "," .. tile.y
end

local function sorted(tiles)
  local keys = {}
  for index, tile in ipairs(tiles) do
    keys[index] = key(tile)
  end
  table.sort(keys)
  return keys
end

-- Where a tile's centre is drawn, with those that share a side one unit apart.
local function centre(shape, stagger, tile)
  if stagger == "none" then return tile.x, tile.y end
  local columns = stagger:find("columns")
  local line, along = columns and tile.x or tile.y, columns and tile.y or tile.x
  along = along + (line % 2 == (stagger:find("odd") and 1 or 0) and 0.5 or 0)
  if shape == "hex" then return line * math.sqrt(3) / 2, along end
  return line * math.sqrt(2) / 2, along * math.sqrt(2)
end

local function touching(shape, stagger, tile)
  local found, x, y = {}, centre(shape, stagger, tile)
  for column = tile.x - 2, tile.x + 2 do
    for row = tile.y - 2, tile.y + 2 do
      local u, v = centre(shape, stagger, { x = column, y = row })
      local apart = math.sqrt((u - x) ^ 2 + (v - y) ^ 2)
      if apart > 0.5 and apart < (shape == "square8" and 1.5 or 1.1) then
        found[#found + 1] = { x = column, y = row }
      end
    end
  end
  return found
end

local function spread(shape, stagger, start, radius)
  local rings, seen = { [0] = { start } }, { [key(start)] = true }
  for distance = 1, radius do
    rings[distance] = {}
    for _, tile in ipairs(rings[distance - 1]) do
      for _, near in ipairs(touching(shape, stagger, tile)) do
        if not seen[key(near)] then table.insert(rings[distance], near) end
        seen[key(near)] = true
      end
    end
  end
  return rings
end

local function agrees_with_the_picture(shape, stagger, start)
  local layout, rings = path.layout(shape, stagger), spread(shape, stagger, start, 5)
  assert.same(sorted(rings[1]), sorted(layout:neighbours(start)))
  for distance = 0, #rings do
    assert.same(sorted(rings[distance]), sorted(layout:ring(start, distance)))
    for _, tile in ipairs(rings[distance]) do
      local line, whole = layout:line(start, tile), true
      for step = 2, #line do
        whole = whole and layout:distance(line[step - 1], line[step]) == 1
      end
      assert.same({ distance, distance + 1, start, tile, tile, true }, {
        layout:distance(start, tile),
        #line,
        line[1],
        line[#line],
        layout:from_cube(layout:to_cube(tile)),
        whole,
      })
    end
  end
end

describe("a layout", function()
  for _, shape in ipairs({ "hex", "square4", "square8" }) do
    for _, stagger in ipairs(shape == "hex" and STAGGERS or { "none", unpack(STAGGERS) }) do
      it(("of %s, %s, agrees with where its tiles are drawn"):format(shape, stagger), function()
        agrees_with_the_picture(shape, stagger, { x = 2, y = 3 })
        agrees_with_the_picture(shape, stagger, { x = -1, y = 0 })
      end)
    end
  end

  it("puts the row-0 neighbours of hex (1,1) where the stagger index says", function()
    local function above(stagger)
      local found = {}
      for _, tile in ipairs(path.layout("hex", stagger):neighbours({ 1, 1 })) do
        found[#found + 1] = tile.y == 0 and tile or nil
      end
      return sorted(found)
    end
    assert.same({ "1,0", "2,0" }, above("odd_rows"))
    assert.same({ "0,0", "1,0" }, above("even_rows"))
  end)

  it("gives cube coordinates that add up to 0, and takes no others", function()
    assert.same({ q = 2, r = 3, s = -5 }, path.layout():to_cube({ 3, 3 }))
    assert.error_matches(function()
      path.layout():from_cube({ q = 1, r = 1, s = 1 })
    end, "must add up to 0")
  end)

  it("suggests the name that was meant", function()
    assert.error_matches(function()
      path.layout("hex", "odd_row")
    end, 'Did you mean "odd_rows"?', nil, true)
  end)
end)
