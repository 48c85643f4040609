-- A client's copy of one map, kept from its routes and the protocol's `terrain` messages.
local cjson = require("cjson")

---@class marchland.MapCopy
---@field package json string
---@field package decoded? table
---@field package tiles string
---@field package revision integer
---@field package changed table<integer, integer> Terrains, by tile from 0.
local MapCopy = {}
MapCopy.__index = MapCopy

---@param json? string
---@param tiles? string
---@param revision? integer
---@return marchland.MapCopy
function MapCopy.new(json, tiles, revision)
  if not json then error("the server has no such map", 0) end
  return setmetatable({ json = json, tiles = tiles, revision = revision, changed = {} }, MapCopy)
end

---@return table description Its map.json, as edits have left it.
function MapCopy:description()
  self.decoded = self.decoded or cjson.decode(self.json)
  return self.decoded
end

---@param message table
function MapCopy:apply(message)
  local description, runs = self:description(), message.tiles
  if message.revision and message.revision > self.revision then
    local objects = {}
    for index, object in ipairs(message.objects) do
      objects[index] = type(object) == "number" and assert(description.objects[object + 1])
        or object
    end
    description.terrains, description.objects = message.terrains, objects
  end
  for index = 1, #runs, 4 do
    local first = runs[index + 1] * (description.width or 0) + runs[index]
    for tile = first, first + runs[index + 2] - 1 do
      self.changed[tile] = runs[index + 3]
    end
  end
end

---@param mesh table
---@param x number
---@param y number
---@return integer? face
local function face_under(mesh, x, y)
  for triangle, face in ipairs(mesh.faces) do
    local least, most = math.huge, -math.huge
    for corner = 0, 2 do
      local a = mesh.triangles[3 * triangle - 2 + corner] * 2
      local b = mesh.triangles[3 * triangle - 2 + (corner + 1) % 3] * 2
      local ax, ay = mesh.vertices[a + 1], mesh.vertices[a + 2]
      local side = (mesh.vertices[b + 1] - ax) * (y - ay) - (mesh.vertices[b + 2] - ay) * (x - ax)
      least, most = math.min(least, side), math.max(most, side)
    end
    if least >= 0 or most <= 0 then return face end
  end
  return nil
end

---@param grid table
---@param x number
---@param y number
---@return integer? tile
local function tile_under(grid, x, y)
  x, y = math.floor(x + 0.5), math.floor(y + 0.5)
  return x >= 0 and y >= 0 and x < grid.width and y < grid.height and y * grid.width + x or nil
end

---@param x number
---@param y number
---@return string? name Nil off the map.
---@return number? cost
function MapCopy:terrain(x, y)
  local description = self:description()
  local tile = (description.faces and face_under or tile_under)(description, x, y)
  local index = tile and (self.changed[tile] or self.tiles:byte(tile + 1)) or 0
  if index == 0 then return nil, nil end
  return description.terrains[index + 1].name, description.terrains[index + 1].cost
end

return MapCopy
