-- Small Tiled maps for specs, written to temporary files.
local codec = require("marchland.codec")
local lfs = require("lfs")
local path = require("marchland.path")

local tiled = {}

function tiled.properties(values)
  local list = {}
  for name, value in pairs(values) do
    local kind = ({ boolean = "bool", number = "float", string = "string" })[type(value)]
    list[#list + 1] = { name = name, type = kind, value = value }
  end
  return list
end

-- Ids from 1: bare, forest, water, bridge, a nameless rock, a nameless cost.
local TILES = {
  { id = 1, type = "forest", properties = tiled.properties({ cost = 3 }) },
  { id = 2, class = "water", properties = tiled.properties({ blocked = true }) },
  { id = 3, type = "bridge", properties = tiled.properties({ blocked = false }) },
  { id = 4, properties = tiled.properties({ blocked = true }) },
  { id = 5, properties = tiled.properties({ cost = 7 }) },
  { id = 35, type = "thirty-six" },
  { id = 44, type = "forty-five" },
}

function tiled.layer(name, data)
  return { type = "tilelayer", name = name, data = data }
end

function tiled.ground(count)
  local data = {}
  for index = 1, count do
    data[index] = 1
  end
  return tiled.layer("ground", data)
end

function tiled.objects(name, objects)
  return { type = "objectgroup", name = name, objects = objects }
end

-- An orthogonal map of 10x10 pixel tiles, but for the fields given.
function tiled.json(fields)
  local map = {
    type = "map",
    orientation = "orthogonal",
    width = 3,
    height = 1,
    tilewidth = 10,
    tileheight = 10,
    tilesets = { { firstgid = 1, name = "land", tilecount = 50, tiles = TILES } },
  }
  for key, value in pairs(fields) do
    map[key] = value
  end
  map.layers = map.layers or { tiled.ground(map.width * map.height) }
  return codec.to_json(map)
end

-- Loads `text` from a folder that also holds `others`. A message loses the folder's name.
function tiled.load_text(text, options, others)
  local folder = os.tmpname()
  os.remove(folder)
  assert(lfs.mkdir(folder))
  local files = { map = text }
  for name, content in pairs(others or {}) do
    files[name] = content
  end
  for name, content in pairs(files) do
    local file = assert(io.open(folder .. "/" .. name, "wb"))
    file:write(content)
    file:close()
  end
  local map, problem = path.load(folder .. "/map", options)
  for name in pairs(files) do
    os.remove(folder .. "/" .. name)
  end
  lfs.rmdir(folder)
  return map, problem and problem:gsub(folder:gsub("%p", "%%%0") .. "/", "")
end

function tiled.load(fields, options, others)
  return tiled.load_text(tiled.json(fields), options, others)
end

-- "name:cost", "name" where it blocks, or "_" off the map, for each tile of a row.
function tiled.row(map, y)
  local cells = {}
  for x = 0, map:size() - 1 do
    local name, cost = map:terrain({ x, y or 0 })
    cells[x + 1] = cost and name .. ":" .. cost or name or "_"
  end
  return table.concat(cells, " ")
end

function tiled.joined(tiles)
  local words = {}
  for index, tile in ipairs(tiles) do
    words[index] = tile.x .. "," .. tile.y
  end
  return table.concat(words, " ")
end

return tiled
