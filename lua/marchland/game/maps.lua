-- The maps that a game's settings name. As in a bundle, the main one's name is "".
local engine = require("marchland.engine")
local path = require("marchland.path")
local problems = require("marchland.util.problems")
local suggest = require("marchland.util.suggest")

local maps = {}

local MAX_PACKED_MB = 64 -- of all of a game's maps; src/world/maps.c bounds them unpacked

---@param settings table
---@return string[] # The main one first.
function maps.names(settings)
  return { "", unpack(suggest.names(settings.maps or {})) }
end

---@param settings table
---@param name string
---@return string # As game.lua has it.
function maps.setting(settings, name)
  return name == "" and settings.map or settings.maps[name]
end

---@param dir string The game's folder.
---@param settings table
---@param name? string By default, the main one.
---@return string
function maps.file(dir, settings, name)
  local file = maps.setting(settings, name or "")
  return file:find("^/") and file or dir .. "/" .. file
end

---It does not have the settings' `terrains`, which the engine adds. Only the main map must have each
---of their `blocking_layers`.
---@param dir string The game's folder.
---@param settings table
---@param name? string By default, the main one.
---@return marchland.Map? map
---@return string? problem
function maps.load(dir, settings, name)
  local layers = {}
  for _, layer in ipairs(settings.blocking_layers) do
    if layer ~= "wall" then layers[#layers + 1] = layer end -- it always blocks, and need not exist
  end
  local options = { blocking_layers = layers, optional_layers = (name or "") ~= "" }
  return path.load(maps.file(dir, settings, name), options)
end

---Gives a bundle all the maps that its settings name, or raises.
---@param bundle marchland.Bundle
---@param dir string The game's folder.
---@param find? fun(name: string): string? Gives a packed map, or nil for the one in the folder.
function maps.attach(bundle, dir, find)
  local packed, bytes = {}, 0
  for _, name in ipairs(maps.names(bundle.settings)) do
    packed[name] = find and find(name)
      or engine.pack(problems.need(maps.load(dir, bundle.settings, name)))
    bytes = bytes + #packed[name]
    if bytes > MAX_PACKED_MB * 2 ^ 20 then
      local message = "%s: with it, the game's maps take more than %d MB when compressed"
      problems.raise(message, maps.setting(bundle.settings, name), MAX_PACKED_MB)
    end
  end
  bundle.maps = packed
end

return maps
