-- Fields on the map's tiles. A tile becomes an entity of the kind "tile" when it is first written
-- to; until then a handle gives its defaults. See kernel/tile_handles.lua.
local codec = require("marchland.codec")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local lists = require("marchland.rules.kernel.lists")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local types = require("marchland.schema.types")

local tiles = { hooks = {} }

local fail, tile_place, key_of = registry.fail, native.tile_place, tile_handles.key
local OPTIONS = types.options({ components = "lua table?", drop = "lua table?" })
local STORING = { add = true, after = true, append = true, send = true }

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
  for _, placed in ipairs(kinds.placed) do
    placed.fields["$target"].by_tile_key = placed.fields["$target_tile"]
  end
  -- Added only now, so that they replace the methods that every kind on the map has.
  for _, name in ipairs({ "place", "march", "try_march", "wander", "dock", "go_home" }) do
    entities.add_method(name, is_ground, function(tile)
      fail("%s cannot move", tile)
    end)
  end
end

---@param x integer
---@param y integer
---@param instance? marchland.Entity
---@return marchland.Entity?
local function stored_at(x, y, instance)
  return find.where(kinds.by_name.tile, "$tile", key_of(x, y, instance))[1]
end

---A handle outlives the tile's removal, and then stands for whatever is stored there next.
---@param handle marchland.Entity
---@return marchland.Entity?
local function stored_for(handle)
  if native.kind(handle) then return handle end
  if tile_handles.is_unstored(handle) then return nil end
  return stored_at(tile_place(handle))
end

function tiles.hooks.tile_at(x, y, instance)
  if not (kinds.by_name.tile or {}).ground then return places.at(x, y, instance) end -- since a reload
  return stored_at(x, y, instance) or native.tile_handle(x, y, instance)
end

function tiles.hooks.store_tile(x, y, instance)
  if instance then places.instance(instance, "the tile's instance") end
  local tile, key = entities.create(kinds.by_name.tile, {}), key_of(x, y, instance)
  if not native.of_first_release() then tile = native.bind_tile(x, y, instance, tile) end
  tile["$tile"] = key
  native.place(tile, x, y, instance)
  fields.hand_over(key, tile)
  for _, army in ipairs(native.of_first_release() and {} or find.placed_where("$target_tile", key)) do
    army["$target"] = tile -- for `ml.find`. Its order still goes to the place
  end
  return tile
end

---@param handle marchland.Entity
---@return marchland.Entity
local function store(handle)
  return stored_for(handle) or tiles.hooks.store_tile(tile_place(handle))
end

---@param handle marchland.Entity
---@param name any
---@return marchland.Field
local function field_of(handle, name)
  local kind = kinds.by_name.tile
  return kind.fields[name]
    or fail("%s has no field %s.%s", handle, types.show(name), fields.hint(kind, name))
end

---A table that is changed in place must store the tile, as an assignment would.
---@param handle marchland.Entity
---@param field marchland.Field
---@return any
local function default_of(handle, field)
  local value = types.initial(field.type)
  if type(value) ~= "table" then return value end
  local x, y, instance = tile_place(handle)
  return fields.lend(key_of(x, y, instance), field, function()
    if not instance or native.kind(instance) then store(handle) end
  end)
end

function tiles.hooks.read_tile(handle, name)
  local x, y, instance = tile_place(handle)
  if name == "x" or name == "y" then return name == "x" and x or y end
  local declared = kinds.by_name.tile.fields[name]
  if not declared and (STORING[name] or name == "remove" or name == "cancel") then
    return function(_, ...)
      local tile = STORING[name] and store(handle) or stored_for(handle)
      if tile then return tile[name](tile, ...) end
    end
  end
  local tile = stored_for(handle)
  if tile then return tile[name] end
  if name == "$instance" then return instance end
  if declared then return default_of(handle, declared) end
  if name == "slice" then return lists.slice end
  if name == "kind" then return "tile" end
  if name == "guests" then return codec.list() end
  if name == "instance" then return instance end
  if name ~= "id" then field_of(handle, name) end
end

function tiles.hooks.write_tile(handle, name, value)
  local is_default = value == types.initial(field_of(handle, name).type)
  local tile = is_default and stored_for(handle) or not is_default and store(handle)
  if tile then tile[name] = value end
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
  x, y = math.floor(x + 0.5), math.floor(y + 0.5)
  if not native.terrain(x, y, instance) then
    fail("ml.tile: the place, (%g, %g), is off the map", x, y)
  end
  return tiles.hooks.tile_at(x, y, instance)
end

return tiles
