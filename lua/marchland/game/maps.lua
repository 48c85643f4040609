-- The maps that a game's settings name.
local path = require("marchland.path")

local maps = {}

local CHANGED = "%s: the map has changed since this world began, and what stands on it may no "
  .. "longer fit. Put the old map back, or start a new world in another data folder"

---@param dir string The game's folder.
---@param settings table
---@param name? string One of its `maps`; by default, the main one.
---@return string
function maps.file(dir, settings, name)
  local file = name and settings.maps[name] or settings.map
  return file:find("^/") and file or dir .. "/" .. file
end

---@param dir string The game's folder.
---@param settings table
---@param fingerprint? string Of the map that a world began on; any other is refused.
---@return marchland.Map? map
---@return string? problem
function maps.load(dir, settings, fingerprint)
  local layers = {}
  for _, name in ipairs(settings.blocking_layers) do
    if name ~= "wall" then layers[#layers + 1] = name end -- it always blocks, and need not exist
  end
  local map, problem = path.load(maps.file(dir, settings), { blocking_layers = layers })
  if map and fingerprint and map:fingerprint() ~= fingerprint then
    return nil, CHANGED:format(settings.map)
  end
  return map, problem
end

---@param dir string The game's folder.
---@param settings table
---@param name string One of its `maps`.
---@return marchland.Map? map
---@return string? problem
function maps.load_named(dir, settings, name)
  return path.load(maps.file(dir, settings, name))
end

return maps
