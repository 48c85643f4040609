local tiled = require("spec.map.tiled")
local joined = tiled.joined

local function load(objects, fields, others)
  fields = fields or {}
  fields.width, fields.height = 6, 6
  local layer = objects.type and objects or tiled.objects("things", objects)
  fields.layers = { tiled.ground(36), layer }
  return tiled.load(fields, nil, others)
end

local function covered(object, fields)
  local map = assert(load({ object }, fields))
  return joined(map:tiles_of(map:objects()[1]))
end

local function points(...)
  local list, flat = {}, { ... }
  for at = 1, #flat, 2 do
    list[#list + 1] = { x = flat[at], y = flat[at + 1] }
  end
  return list
end

local function staggered(orientation, axis, index)
  local hex = orientation == "hexagonal"
  return {
    orientation = orientation,
    staggeraxis = axis,
    staggerindex = index,
    tilewidth = hex and axis == "y" and 28 or 32,
    tileheight = not hex and 16 or axis == "y" and 32 or 28,
    hexsidelength = hex and 16 or nil,
  }
end

describe("an object", function()
  it("covers the tiles whose centres it holds", function()
    assert.equal("1,2 2,2", covered({ x = 10, y = 20, width = 20, height = 10 }))
    assert.equal("0,0", covered({ x = -30, y = -30, width = 40, height = 40 }))
    assert.equal("0,0 1,0 0,1", covered({ x = 0, y = 0, polygon = points(0, 0, 28, 0, 0, 28) }))
    local disc = { x = 2, y = 2, width = 26, height = 26, ellipse = true }
    assert.equal("1,0 0,1 1,1 2,1 1,2", covered(disc))
    assert.equal("1,1 1,2", covered({ x = 20, y = 10, width = 20, height = 10, rotation = 90 }))
  end)

  it("stands on one tile if it is a point, or too small to hold a centre", function()
    assert.equal("2,3", covered({ x = 29, y = 30, point = true }))
    assert.equal("1,1", covered({ x = 11, y = 11, width = 2, height = 2 }))
  end)

  it("is placed as Tiled draws each orientation", function()
    local point = { x = 31, y = 41, point = true }
    assert.equal("0,1", covered(point, staggered("hexagonal", "y", "odd")))
    assert.equal("1,1", covered(point, staggered("hexagonal", "y", "even")))
    assert.equal("1,0", covered({ x = 41, y = 40 }, staggered("hexagonal", "x", "odd")))
    assert.equal("1,1", covered({ x = 41, y = 40 }, staggered("hexagonal", "x", "even")))
    assert.equal("0,1", covered({ x = 27, y = 13 }, staggered("staggered", "y", "odd")))
    assert.equal("0,0", covered({ x = 23, y = 11 }, staggered("staggered", "y", "odd")))
    local isometric = { orientation = "isometric", tilewidth = 64, tileheight = 32 }
    assert.equal("3,1", covered({ x = 100, y = 40 }, isometric))
    assert.equal("2,1", covered({ gid = 1, x = 96, y = 64, width = 64, height = 32 }, isometric))
  end)

  it("covers pushed and unpushed columns each by its own centre", function()
    local band = { x = 0, y = 20, width = 96, height = 28 }
    assert.equal("1,0 3,0 0,1 2,1", covered(band, staggered("hexagonal", "x", "odd")))
  end)

  it("moves with its layer and its groups", function()
    local inner = tiled.objects("a", { { x = 5, y = 5 } })
    inner.offsetx = 10
    local object =
      load({ type = "group", offsetx = 10, offsety = 30, layers = { inner } }):objects()[1]
    assert.same({ 2, 3 }, { object.x, object.y })
  end)

  it("takes what it does not say from its template", function()
    local instance =
      { template = "gate.tx", x = 10, y = 10, properties = tiled.properties({ toll = 5 }) }
    local gate = load({ instance }, nil, {
      ["gate.tx"] = [[<template><object name="Hulao" type="gate" width="20" height="10"><properties>
        <property name="toll" type="int" value="1"/>
        <property name="closed" type="bool" value="true"/>
        <property name="motto">none shall pass</property></properties></object></template>]],
    }):object("Hulao")
    assert.same({ "gate", 2, true }, { gate.role, gate.tile_count, gate.closed })
    assert.same({ toll = 5, closed = true, motto = "none shall pass" }, gate.properties)
  end)

  it("gets its role from its class, or else from its layer", function()
    local map =
      load(tiled.objects("Spawn Points", { { x = 5, y = 5 }, { x = 5, y = 5, class = "Dock" } }))
    assert.same({ "spawn", "dock" }, { map:objects()[1].role, map:objects()[2].role })
  end)

  it("keeps a polyline's corners in order", function()
    local map = load({
      { name = "patrol", type = "route", x = 25, y = 5, polyline = points(0, 0, -20, 0, -20, 20) },
    })
    assert.equal("2,0 0,0 0,2", joined(map:object("patrol").points))
  end)

  it("is refused if it cannot mean what it says", function()
    local function problem(object)
      object.name, object.type = "east", object.type or "gate"
      return select(2, load({ object }))
    end
    assert.matches('"east".*lies outside the map', problem({ x = 500, y = 5 }))
    assert.matches(
      'state is "ajar"',
      problem({ properties = tiled.properties({ state = "ajar" }) })
    )
    assert.matches(
      "team must be a whole number",
      problem({ properties = tiled.properties({ team = -1 }) })
    )
    assert.matches(
      "both open and",
      problem({ properties = tiled.properties({ team = 1, state = "open" }) })
    )
    assert.matches("must be a polyline", problem({ type = "route" }))
  end)
end)

describe("regions", function()
  local function region(name, class, x, width, height)
    return { name = name, type = class, x = x, y = 0, width = width, height = height }
  end

  it("nest by size, whatever their order", function()
    local map = load({
      region("Xu", "county", 10, 10, 10),
      region("Yu", "state", 0, 60, 60),
      region("Runan", "commandery", 30, 30, 60),
      region("Yingchuan", "commandery", 0, 30, 60),
    })
    local names = {}
    for index, object in ipairs(map:objects_at({ 1, 0 })) do
      names[index] = ("%s %s in %s"):format(object.level, object.name, object.parent)
    end
    assert.same(
      { "state Yu in nil", "commandery Yingchuan in Yu", "county Xu in Yingchuan" },
      names
    )
    assert.equal(2, #map:objects("commandery"))
  end)

  it("that share a border share no tile, and leave none out", function()
    for _, axis in ipairs({ "x", "y" }) do
      local map = load({
        { type = "region", polygon = points(-99, -99, 299, -99, 70, 40, 42, 88, -99, 299) },
        { type = "region", polygon = points(299, 299, 299, -99, 70, 40, 42, 88, -99, 299) },
      }, staggered("hexagonal", axis, "odd"))
      for cell = 0, 35 do
        assert.equal(1, #map:objects_at({ cell % 6, math.floor(cell / 6) }))
      end
    end
  end)

  it("may not pile up without limit", function()
    local pile = {}
    for index = 1, 17 do
      pile[index] = region("r" .. index, "region", 0, 10, 10)
    end
    assert.matches(
      "more than 16 regions, gates and docks overlap at %(0, 0%)",
      select(2, load(pile))
    )
  end)
end)
