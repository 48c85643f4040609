local tiled = require("spec.map.tiled")
local layer, row = tiled.layer, tiled.row

local function refusal(...)
  local map, problem = tiled.load(...)
  assert.is_nil(map)
  return problem
end

local function chunk(x, y, data)
  return { x = x, y = y, width = 2, height = #data / 2, data = data }
end

local function infinite(chunks, fields)
  fields = fields or {}
  fields.infinite, fields.layers = true, { { type = "tilelayer", name = "a", chunks = chunks } }
  return fields
end

describe("a Tiled map's terrain", function()
  it("comes from each tile's type or class, cost and blocked", function()
    local map = tiled.load({ width = 5, layers = { layer("a", { 1, 2, 3, 0, 5 }) } })
    assert.equal("plain:1 forest:3 water _ wall", row(map))
  end)

  it("takes each property from the top tile that sets it", function()
    local layers = { layer("a", { 2, 2, 3, 3, 0, 3 }), layer("b", { 1, 6, 4, 6, 2, 2 }) }
    local map = tiled.load({ width = 6, layers = layers })
    assert.equal("forest:3 forest:7 bridge:1 water forest:3 water", row(map))
    assert.equal(11, map:info().tiles)
  end)

  it("ignores all four flag bits, on objects too", function()
    local flipped = { gid = 2684354605, x = 10, y = 10, width = 10, height = 10 }
    local map = tiled.load({
      layers = {
        layer("a", { 268435492, 2684354605, 4026531840 }),
        tiled.objects("b", { flipped }),
      },
    })
    assert.equal("thirty-six:1 forty-five:1 _", row(map))
    local object = map:objects()[1]
    assert.same({ "forty-five", 1, 0, 1 }, { object.class, object.x, object.y, object.tile_count })
  end)

  for _, name in ipairs({ "wall", "Walls", "COLLISION", "Colliders", "obstacles" }) do
    it(("is blocked by a layer named %s, whatever lies above"):format(name), function()
      local layers = { tiled.ground(3), layer(name, { 0, 2, 1 }), layer("top", { 0, 0, 4 }) }
      assert.equal("plain:1 wall wall", row(tiled.load({ layers = layers })))
    end)
  end

  it("is blocked by a group, a named layer, a property, or shapes on such a layer", function()
    local flagged = layer("fence", { 0, 0, 1, 0, 0 })
    flagged.properties = tiled.properties({ blocked = true })
    local layers = {
      tiled.ground(5),
      {
        type = "group",
        name = "Walls",
        visible = false,
        layers = { layer("a", { 1, 0, 0, 0, 0 }) },
      },
      layer("Cliffs", { 0, 1, 0, 0, 0 }),
      flagged,
      tiled.objects("collision", { { x = 30, y = 0, width = 10, height = 10 } }),
    }
    local map = tiled.load({ width = 5, layers = layers }, { blocking_layers = { "cliffs" } })
    assert.equal("wall wall wall wall plain:1", row(map))
  end)

  it("is blocked by the property of a layer or a group in TMX", function()
    local flag = '<properties><property name="blocked" type="bool" value="true"/></properties>'
    local function tmx_layer(cells, inside)
      return ('<layer>%s<data encoding="csv">%s</data></layer>'):format(inside or "", cells)
    end
    local map = tiled.load_text(
      '<map orientation="orthogonal" width="3" height="1"><tileset firstgid="1"/>'
        .. tmx_layer("1,1,1")
        .. tmx_layer("1,0,0", flag)
        .. ("<group>%s%s</group></map>"):format(flag, tmx_layer("0,1,0"))
    )
    assert.equal("wall wall plain:1", row(map))
  end)

  it("reads a tileset in a file of its own, in either syntax", function()
    local tilesets = { { firstgid = 1, source = "a.tsx" }, { firstgid = 11, source = "b.tsj" } }
    local map = tiled.load({ tilesets = tilesets, layers = { layer("a", { 2, 11, 12 }) } }, nil, {
      ["a.tsx"] = [[<tileset name="a" tilecount="10"><tile id="1" class="hill"><properties>
        <property name="Cost" value="2.5"/></properties></tile></tileset>]],
      ["b.tsj"] = [[{"tiles": {"1": {"type": "bog"}}, "tileproperties": {"1": {"cost": 9}}}]],
    })
    assert.equal("hill:2.5 plain:1 bog:9", row(map))
  end)

  it("is the same in TMX as in JSON, art and encoding aside", function()
    local tmx = [[<?xml version="1.0"?><!DOCTYPE map SYSTEM "map.dtd">
      <map orientation="orthogonal" width="3" height="1" tilewidth="64" tileheight="64">
        <tileset firstgid="7" name="x"><tile id="0" type="water">
          <properties><property name="blocked" type="bool" value="true"/></properties>
          <objectgroup><object x="0" y="0"/></objectgroup></tile></tileset>
        <imagelayer name="sky"><image source="absent.png"/></imagelayer>
        <layer name="a"><data><tile gid="8"/><tile/><tile gid="7"/></data></layer>
      </map>]]
    local json = tiled.load({ layers = { layer("b", { 1, 0, 3 }) } })
    assert.equal(json:fingerprint(), assert(tiled.load_text("\239\187\191" .. tmx)):fingerprint())
    assert.not_equal(
      json:fingerprint(),
      tiled.load({ layers = { layer("b", { 1, 3, 0 }) } }):fingerprint()
    )
  end)
end)

describe("a Tiled map's layout", function()
  local function layout_of(fields, options)
    local info = assert(tiled.load(fields, options)):info()
    return info.shape .. " " .. info.stagger
  end

  it("follows its orientation", function()
    local function staggered(orientation, axis, index)
      return layout_of({ orientation = orientation, staggeraxis = axis, staggerindex = index })
    end
    assert.equal("square8 none", layout_of({ orientation = "isometric" }))
    assert.equal("square8 none", layout_of({ orientation = "oblique" }))
    assert.equal("square8 even_rows", staggered("staggered", "y", "even"))
    assert.equal("hex odd_rows", staggered("hexagonal", "y", "odd"))
    assert.equal("hex odd_columns", staggered("hexagonal", "x", "odd"))
    assert.equal("hex even_columns", staggered("hexagonal", "x", "even"))
  end)

  it("is 4-way if the map or the caller says so", function()
    local four_way = { properties = tiled.properties({ moves = 4 }) }
    assert.equal("square4 none", layout_of(four_way))
    assert.equal("square4 none", layout_of({}, { moves = 4 }))
    assert.equal("square8 none", layout_of(four_way, { moves = 8 }))
  end)

  it("takes an infinite map's bounds from its chunks", function()
    local map = tiled.load(infinite({ chunk(0, -16, { 2, 1, 0, 3 }), chunk(2, 0, { 1, 2 }) }))
    assert.same({ { x = 0, y = -16 }, 4, 17 }, { map:origin(), map:size() })
    assert.equal("forest:3 plain:1 _ _", row(map, 0))
    assert.equal("_ _ plain:1 forest:3", row(map, 16))
  end)

  it("keeps Tiled's numbers where no chunk lies before 0", function()
    assert.equal("_ _ forest:3 plain:1", row(tiled.load(infinite({ chunk(2, 4, { 2, 1 }) })), 4))
  end)

  it("keeps the same rows pushed when the origin is odd", function()
    local hexes = { orientation = "hexagonal", staggeraxis = "y", staggerindex = "odd" }
    assert.equal("hex even_rows", layout_of(infinite({ chunk(0, -3, { 1, 1 }) }, hexes)))
  end)
end)

describe("a bad Tiled map", function()
  local function tile(properties)
    local tiles = { { id = 0, properties = tiled.properties(properties) } }
    return { tilesets = { { firstgid = 1, name = "land", tiles = tiles } } }
  end
  local wrong_size = layer("a", { 1, 1 })
  wrong_size.width = 2
  -- stylua: ignore
  local cases = {
    { { layers = { layer("a", { 1, 1 }) } }, 'layer "a": the data holds 2 cells, but its size' },
    { { layers = { layer("a", { 1, 1, 1, 1 }) } }, "more than the 3 cells" },
    { { layers = { layer("a", { 1, -1, 1 }) } }, "cell 2 is `-1`, which is not a tile id" },
    { { layers = { layer("a", { 1, 2 ^ 32, 1 }) } }, "cell 2 is `4294967296`" },
    { { layers = { layer("a", { 1, 1, 51 }) } }, "at (2, 0): tile id 51 is in no tileset" },
    { { layers = { layer("a") } }, 'layer "a": it has no data' },
    { { layers = { wrong_size } }, "it is 2x1, but the map is 3x1" },
    { { width = 8193, layers = { layer("a", { 1 }) } }, "width is 8193, but must be" },
    { { orientation = "hexagnal" }, 'Did you mean "hexagonal"?' },
    { { orientation = "hexagonal", staggeraxis = "z" }, 'staggeraxis is "z"' },
    { { type = "tileset" }, 'not a Tiled map, but a "tileset"' },
    { { tilesets = { { firstgid = 1, source = "gone.tsx" } } }, "gone.tsx: No such file" },
    { { tilesets = { { firstgid = 1, source = "map" } } }, "it is a map, not a tileset" },
    { { tilesets = { { firstgid = 1 }, { firstgid = 1 } } }, "both have firstgid 1" },
    { tile({ cost = 0 }), 'tileset "land": tile 0: cost is 0, but must be' },
    { tile({ cost = "dear" }), 'cost is "dear"' },
    { tile({ blocked = "maybe" }), 'blocked is "maybe"' },
    { infinite({ chunk(-9000, 0, { 1, 1 }), chunk(0, 0, { 1, 1 }) }), "the map is 9002x1" },
  }
  for _, case in ipairs(cases) do
    it("is told: " .. case[2], function()
      assert.matches("^map: .*" .. case[2]:gsub("%p", "%%%0"), refusal(case[1]))
    end)
  end

  it("names the blocking layer that it lacks", function()
    local problem = refusal({}, { blocking_layers = { "grund" } })
    assert.equal('map: there is no layer "grund" to block with. Did you mean "ground"?', problem)
  end)

  it("is refused wherever it is cut short", function()
    local tmx = [[<map orientation="orthogonal" width="1" height="1"><tileset firstgid="1"/>]]
      .. [[<layer><data encoding="csv">1</data></layer></map>]]
    for _, text in ipairs({ tiled.json({}), tmx }) do
      for size = 1, #text - 1, 7 do
        assert.matches("truncated", select(2, tiled.load_text(text:sub(1, size))))
      end
    end
  end)

  it("has its line named, past the tile data", function()
    local _, problem = tiled.load_text('{"layers": [{"data": [1,\n1,\n1]}],\n"width": x}')
    assert.equal("map: line 4: invalid JSON near `x}`", problem)
    _, problem = tiled.load_text('{"layers": [{"data": [1,\n1], "name": "\179\199"}]}')
    assert.matches("line 2: the text is not UTF-8", problem, nil, true)
    _, problem = tiled.load_text(
      '<map orientation="orthogonal" width="1" height="1">\n<layer name="a"/></map>'
    )
    assert.matches('layer "a" (line 2): it has no data', problem, nil, true)
  end)

  it("may not nest without end, or declare entities", function()
    assert.matches("nested more than 64", select(2, tiled.load_text('{"a":' .. ("["):rep(1e5))))
    assert.matches(
      "nested more than 64",
      select(2, tiled.load_text("<map>" .. ("<group>"):rep(1e5)))
    )
    assert.matches("entities", select(2, tiled.load_text('<!DOCTYPE m [<!ENTITY a "b">]><map/>')))
  end)
end)
