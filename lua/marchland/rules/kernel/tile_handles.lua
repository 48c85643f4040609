-- What the kernel does with a tile that is not stored. Its handle is a userdata like an entity,
-- but has no kind: see src/marshal/tile_handles.h. In 0.1.0 it was only ever a place, and so it is
-- in a replay of that release's history.
local hooks = require("marchland.rules.kernel.hooks")
local native = require("marchland.native")
local nested = require("marchland.util.nested")

local tile_handles = {}

local tile_place, is_current = native.tile_place, not native.of_first_release()

---@param value any
---@return boolean?
function tile_handles.is_unstored(value)
  return is_current and (select(4, tile_place(value)))
end

---Whether the handler under way has any.
---@return boolean
function tile_handles.any_unstored()
  return is_current and native.has_unstored_tiles()
end

---Stores it, if it is such a tile: what refers to a tile needs its id.
---@generic T
---@param value T
---@return T value
function tile_handles.store(value)
  if tile_handles.is_unstored(value) then hooks.store_tile(tile_place(value)) end
  return value
end

local function keep(value)
  return value
end

---The same for those that are keys inside data of no type. The rest are kept as their places.
---@param value any
function tile_handles.store_keys(value)
  if tile_handles.any_unstored() then nested.replace(value, keep, tile_handles.store) end
end

---Names a tile, stored or not. src/engine/native/territory.c makes the same key.
---@param x integer
---@param y integer
---@param instance? marchland.Entity
---@return string
function tile_handles.key(x, y, instance)
  local key = ("%d %d"):format(x, y)
  return instance and ("%s %.0f"):format(key, native.id(instance)) or key
end

local function pack(value)
  if not tile_handles.is_unstored(value) then return value end
  local x, y, instance = tile_place(value)
  return { ["$tile"] = { x, y, instance } }
end

local function unpack_one(value)
  local place = type(value) == "table" and value["$tile"]
  if not place then return value end
  if place[3] and not native.kind(place[3]) then return nil end
  return hooks.tile_at(place[1], place[2], place[3])
end

---A value for the runtime to keep until a later event, without storing its tiles.
---@param value table
---@return table packed
---@return true? has_tiles If so, it must be unpacked.
function tile_handles.pack(value)
  if not tile_handles.any_unstored() then return value end
  local packed = nested.replace(value, pack, tile_handles.store)
  return packed, packed ~= value or nil
end

---The same for a value that a spec is to get, and may give back.
---@param value any
---@return any
function tile_handles.pack_for_spec(value)
  return tile_handles.any_unstored() and nested.replace(value, pack) or value
end

---@param packed table
---@return table value A tile whose instance has gone is nil.
function tile_handles.unpack(packed)
  return nested.replace(packed, unpack_one)
end

return tile_handles
