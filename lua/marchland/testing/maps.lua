-- The maps of a spec's world: its game's, and those that the spec draws.
local engine = require("marchland.engine")
local game_maps = require("marchland.game.maps")
local path = require("marchland.path")

---Rows, which may have `shape`, `stagger`, `legend` and `objects` beside them; or a map.
---@alias marchland.DrawnMap string[]|marchland.Map

local maps = {}

local OPEN_GROUND = {}
for row = 1, 64 do
  OPEN_GROUND[row] = ("."):rep(64)
end

---@param drawn marchland.DrawnMap
---@param ... table Where to look, in turn, for how the rows are to be read.
---@return marchland.Map
local function draw(drawn, ...)
  if type(drawn) == "userdata" then
    return drawn --[[@as marchland.Map]]
  end
  local drawing = {}
  for _, source in ipairs({ drawn, ... }) do
    for _, name in ipairs({ "shape", "stagger", "legend", "objects" }) do
      drawing[name] = drawing[name] or source[name]
    end
  end
  return path.from_rows({ unpack(drawn) }, drawing)
end

---Gives a bundle its maps.
---@param bundle marchland.Bundle It has those of the rules before, unless the world is new.
---@param folder? string The game's.
---@param changes marchland.Changes|marchland.WorldOptions
---@param options marchland.WorldOptions
---@return marchland.Map? main If that is new.
function maps.attach(bundle, folder, changes, options)
  local before, main = bundle.maps or {}, nil
  if changes.map or not (before[""] or folder) then
    main = draw(changes.map or OPEN_GROUND, changes, options)
  elseif not before[""] then
    main = assert(game_maps.load(folder --[[@as string]], bundle.settings))
  end
  game_maps.attach(bundle, folder or ".", function(name)
    local drawn = (changes.maps or {})[name]
    local map = name == "" and main or drawn and draw(drawn)
    return map and engine.pack(map) or before[name]
  end)
  return main
end

return maps
