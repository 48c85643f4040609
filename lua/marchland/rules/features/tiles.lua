-- Fields on the map's tiles. A tile becomes an entity of the kind "tile" when it is first written
-- to; until then a proxy gives its defaults.
local codec = require("marchland.codec")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local tiles = { hooks = {} }

local fail = registry.fail
local OPTIONS = types.options({ components = "lua table?", drop = "lua table?" })
local STORING = { add = true, after = true, send = true }

---@param kind marchland.Kind
local function is_ground(kind)
  return kind.ground
end

kinds.declare_builtin(is_ground, { ["$tile"] = { "string", index = true } })

---Declares the fields that every tile of the map has. They cost nothing until they are written.
---@param specs? table<string, string|table>
---@param options? { components?: string[], drop?: string[] }
function tiles.declare(specs, options)
  registry.declare("ml.tiles", "tile")
  places.need_tiles("ml.tiles")
  types.expect(OPTIONS, options or {}, "ml.tiles")
  kinds.declare_ground(specs, options)
end

function tiles.hooks.manifest()
  local kind = kinds.by_name.tile
  if not (kind and kind.ground) then return end
  for name, field in pairs(kind.fields) do
    local _, problem = types.check(field.type, types.initial(field.type))
    if problem and field.where and field.type.base ~= "ref" then
      local message = 'ml.tiles: %s needs a default, since "%s" has none'
      registry.fail_at(field.where, message, name, field.type.text)
    end
  end
  -- Added only now, so that they replace the methods that every kind on the map has.
  for _, name in ipairs({ "place", "march", "try_march", "wander", "dock", "go_home" }) do
    entities.add_method(name, is_ground, function(tile)
      fail("%s cannot move", tile)
    end)
  end
end

---src/engine/native/territory.c makes the same key.
---@param place { x: integer, y: integer }
---@return string
local function key_of(place)
  local instance = rawget(place, "$instance")
  local key = ("%d %d"):format(place.x, place.y)
  return instance and ("%s %.0f"):format(key, native.id(instance)) or key
end

---@param place { x: integer, y: integer }
---@return marchland.Entity?
local function stored_at(place)
  return find.where(kinds.by_name.tile, "$tile", key_of(place))[1]
end

---@param place { x: integer, y: integer }
---@return marchland.Entity
local function store(place)
  local tile = stored_at(place)
  if tile then return tile end
  local x, y, instance = places.locate(place, "the tile")
  tile = entities.create(kinds.by_name.tile, {})
  tile["$tile"] = key_of(place)
  native.place(tile, x, y, instance)
  fields.hand_over(tile["$tile"], tile)
  return tile
end

---@param place { x: integer, y: integer }
---@param name any
---@return marchland.Field
local function field_of(place, name)
  local kind = kinds.by_name.tile
  return kind.fields[name]
    or fail("%s has no field %s.%s", place, types.show(name), fields.hint(kind, name))
end

---A table that is changed in place must store the tile, as an assignment would.
---@param place { x: integer, y: integer }
---@param field marchland.Field
---@return any
local function default_of(place, field)
  local value = types.initial(field.type)
  if type(value) ~= "table" then return value end
  return fields.lend(key_of(place), field, function()
    local instance = rawget(place, "$instance")
    if not instance or native.kind(instance) then store(place) end
  end)
end

local function call(place, name, ...)
  local tile = STORING[name] and store(place) or stored_at(place)
  if tile then return tile[name](tile, ...) end
end

local UNSTORED = {}

function UNSTORED.__index(place, name)
  if STORING[name] or name == "remove" or name == "cancel" then
    return function(_, ...)
      return call(place, name, ...)
    end
  end
  local tile = stored_at(place)
  if tile then return tile[name] end
  if name == "kind" then return "tile" end
  if name == "guests" then return codec.list() end
  if name == "id" then return nil end
  if name == "instance" and not kinds.by_name.tile.fields.instance then
    return rawget(place, "$instance") or nil
  end
  return default_of(place, field_of(place, name))
end

function UNSTORED.__newindex(place, name, value)
  local is_default = value == types.initial(field_of(place, name).type)
  local tile = is_default and stored_at(place) or not is_default and store(place)
  if tile then tile[name] = value end
end

function UNSTORED.__tostring(place)
  return ("tile (%d, %d)"):format(place.x, place.y)
end

---The tile at a place. Reading it stores nothing, and its `id` is nil until it is written to.
---@param place marchland.Place
---@param stray? nil
---@return marchland.Entity
function tiles.get(place, stray)
  if stray then places.refuse_stray("ml.tile", stray) end
  if not (kinds.by_name.tile or {}).ground then
    fail('ml.tile needs the tiles\' fields to be declared: ml.tiles({ level = "int" })')
  end
  local x, y, instance = places.locate(place, "ml.tile: the place")
  places.need_tiles("ml.tile", places.map_of(instance))
  local whole = { x = math.floor(x + 0.5), y = math.floor(y + 0.5) }
  if kinds.instances then whole["$instance"] = instance or false end
  places.on_map(whole, "ml.tile: the place")
  return stored_at(whole) or setmetatable(whole, UNSTORED)
end

return tiles
