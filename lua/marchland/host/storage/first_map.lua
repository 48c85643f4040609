-- The map for versions that release 0.1.0 stored. They hold none, and all ran on the same one.
local codec = require("marchland.codec")
local engine = require("marchland.engine")
local maps = require("marchland.game.maps")
local need = require("marchland.util.problems").need

local first_map = {}

---@param database marchland.Database
---@return string? packed The main map of the first version that holds one.
function first_map.stored(database)
  local span = need(database:span("bundles"))
  for version = span.first or 1, span.last or 0 do
    local row = need(database:rows("bundles", version, version))[1]
    local held = row and codec.decode(row.bytes).maps
    if held then return held[""] end
  end
end

---Raises if it is neither in the store nor in the folder.
---@param database marchland.Database
---@param dir? string The game's folder.
---@param settings table
---@return string packed
function first_map.find(database, dir, settings)
  return first_map.stored(database)
    or engine.pack(need(maps.load(need(dir, "name the game, for its map"), settings)))
end

return first_map
