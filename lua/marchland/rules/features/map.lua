-- `ml.map`: what rules read of a map, and the terrain that they set. A bare place is on the main map.
local codec = require("marchland.codec")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local territory = require("marchland.rules.features.territory")
local types = require("marchland.schema.types")

local main = places.maps[""]

---@class marchland.RulesMap
local map = { left = main.left, top = main.top, width = main.width, height = main.height }

local fail = registry.fail
local FREE_NEAR =
  types.options({ radius = "lua number?", within = "lua number?", blocks = "bool?" })
local costs = {} ---@type table<string, table<string, number[]>> By map, and by terrain.
for name in pairs(places.maps) do
  costs[name] = {}
  for _, terrain in ipairs(native.terrains(name)) do
    local known = costs[name][terrain.name] or {}
    if terrain.cost ~= known[1] then known[#known + 1] = terrain.cost end
    costs[name][terrain.name] = known
  end
end

-- See src/world/terrain.h.
kinds.declare_internal("$terrain", {
  ["$instance"] = { "ref", index = true },
  ["$name"] = "string?",
  ["$generation"] = "string?",
})

---@param place marchland.Place
---@param stray? nil
---@return string? name Nil off the map.
---@return number? cost 0 where the terrain blocks.
function map.terrain(place, stray)
  if stray then places.refuse_stray("ml.map.terrain", stray) end
  return native.terrain(places.locate(place, "the place"))
end

---@param name any
---@param instance? marchland.Entity
local function check_terrain(name, instance)
  local known = costs[places.map_of(instance).name]
  if not known[name] then
    local message =
      "ml.map.set_terrain: %s is not a terrain of this map, or of `terrains` in game.lua.%s"
    fail(message, types.show(name), suggest.hint(name, known))
  elseif known[name][2] then
    local message = 'ml.map.set_terrain: "%s" costs %g on some tiles and %g on others. Give it one '
      .. "cost in game.lua's `terrains`"
    fail(message, name, known[name][1], known[name][2])
  end
end

---@param what string
---@param where any A place, or a list of them.
---@param name? string
local function write_terrain(what, where, name)
  local is_list = type(where) == "table" and rawget(where, "x") == nil
  if is_list and #where == 0 and next(where) then is_list = false end -- so that `locate` says why
  for _, place in ipairs(is_list and where or { where or false }) do
    local x, y, instance = places.locate(place, what)
    if name then -- a tile that an edit has cut out of the map can still be reset
      if not native.terrain(x, y, instance) then
        fail("%s, (%g, %g), is off the map", what, x, y)
      end
      check_terrain(name, instance)
    end
    native.set_terrain(x, y, instance, name)
  end
end

---Routes take it in at the end of the tick. The tiles keep it when the map is edited.
---@param where marchland.Place|marchland.Place[]
---@param name string A terrain of the map, or of game.lua's `terrains`.
---@param stray? nil
function map.set_terrain(where, name, stray)
  if stray then places.refuse_stray("ml.map.set_terrain", stray) end
  if type(name) ~= "string" then
    fail('ml.map.set_terrain takes places and a name such as "bridge", not %s', types.show(name))
  end
  write_terrain("ml.map.set_terrain: the place", where, name)
end

---Gives tiles back the terrain that the map has for them.
---@param where marchland.Place|marchland.Place[]
---@param stray? nil
function map.reset_terrain(where, stray)
  if stray then places.refuse_stray("ml.map.reset_terrain", stray) end
  write_terrain("ml.map.reset_terrain: the place", where, nil)
end

---The nearest tile with nothing standing on it, or on those within `radius` of it.
---@param place marchland.Place
---@param options? { radius?: integer, within?: integer, blocks?: boolean }
---@param stray? nil
---@return marchland.Place?
function map.free_near(place, options, stray)
  if stray then places.refuse_stray("ml.map.free_near", stray) end
  options = types.expect(FREE_NEAR, options or {}, "ml.map.free_near")
  options.radius = math.min(options.radius or 0, 64)
  options.within = options.within and math.min(options.within, 4096)
  local near_x, near_y, instance = places.locate(place, "near")
  local x, y = places.nearest_free(near_x, near_y, instance, options)
  return x and y and places.at(x, y, instance)
end

---The tiles exactly `radius` steps away (1 if left out) that are on the map.
---@param place marchland.Place
---@param radius? integer
---@param stray? nil
---@return { x: integer, y: integer }[]
function map.ring(place, radius, stray)
  if stray then places.refuse_stray("ml.map.ring", stray) end
  local x, y, instance = places.locate(place, "the place")
  places.need_tiles("ml.map.ring", places.map_of(instance))
  local tiles = codec.list()
  for _, tile in ipairs(native.ring(x, y, instance, radius or 1)) do
    if native.terrain(tile.x, tile.y, instance) then tiles[#tiles + 1] = tile end
  end
  return places.all_in(tiles, instance)
end

---A released game may pass more arguments than these functions took.
---@param instance any
---@param what string
---@return marchland.Entity?
local function optional_instance(instance, what)
  return kinds.instances and instance and places.instance(instance, what) or nil
end

---The map's objects, or those of one role ("gate", "dock", "region", "spawn", "route") or class.
---@param which? string
---@param instance? marchland.Entity Whose map to look at.
---@return table[]
function map.objects(which, instance)
  if kinds.instances and type(which) == "userdata" then
    fail("for all the objects of an instance's map, write ml.map.objects(nil, instance)")
  end
  instance = optional_instance(instance, "ml.map.objects: the second argument")
  return places.objects_numbered(native.objects_of(which, instance), instance)
end

---@param name string
---@param instance? marchland.Entity Whose map to look at.
---@return table
function map.object(name, instance)
  return places.object(name, optional_instance(instance, "ml.map.object: the second argument"))
end

---The regions, gates and docks at a place, largest first.
---@param place marchland.Place
---@param stray? nil
---@return table[]
function map.objects_at(place, stray)
  if stray then places.refuse_stray("ml.map.objects_at", stray) end
  local x, y, instance = places.locate(place, "the place")
  return places.objects_numbered(native.objects_at(x, y, instance), instance)
end

---The tiles that one of the map's objects covers. On a navmesh, a place on each of its faces.
---@param object table
---@return marchland.Place[]
function map.tiles(object)
  if type(object) ~= "table" or not rawget(object, "index") then
    fail("ml.map.tiles takes one of the map's objects, not %s", types.show(object))
  end
  local instance = optional_instance(object.instance, "ml.map.tiles: the object's instance")
  local present = places.object_numbered(object.index, instance)
  if not present or present.name ~= object.name then -- it was kept through an edit of the map
    present = places.object(object.name, instance)
  end
  return places.all_in(native.object_tiles(present.index, instance), instance)
end

map.connected = territory.connected

return map
