-- Long lists: adding to one and reading a part of one without reading it all, and `keep_last`.
local codec = require("marchland.codec")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local types = require("marchland.schema.types")

local lists = { hooks = {} }

local fail = registry.fail

---@param entity marchland.Entity
---@param name any
---@param method string
---@return marchland.Field
local function list_field(entity, name, method)
  local kind = tile_handles.is_unstored(entity) and kinds.by_name.tile
    or fields.expect(entity, "the entity")
  local field = kind.fields[name]
  if not field then
    fail("%s has no field %s.%s", entity, types.show(name), fields.hint(kind, name))
  end
  if field.raw or field.type.base ~= "list" then
    fail('%s: %s takes a list, and %s is "%s"', entity, method, name, field.type.text)
  end
  return field
end

---Whether the stored items are not the list that the handler would see: it may have changed its
---table in place, entities that have gone drop out of a list of them, and a tile may be unstored.
---@param entity marchland.Entity
---@param field marchland.Field
---@return boolean
local function needs_table(entity, field)
  return types.BASES[field.type.item.base].refers
    or tile_handles.is_unstored(entity)
    or native.is_open(entity, field.number)
end

---Whether one more item could leave the list outside the bounds of its type.
---@param entity marchland.Entity
---@param field marchland.Field
---@return boolean
local function is_near_bounds(entity, field)
  local min, max = field.type.min, field.type.max
  local length = (min or max) and native.length(entity, field.number) + 1
  return length ~= nil and (length <= (min or 0) or length >= (max or math.huge))
end

---`entity:append`: unlike `table.insert`, it does not read the list.
---@param entity marchland.Entity
---@param name string
---@param given any
local function append(entity, name, given)
  local field = list_field(entity, name, "append")
  if given == nil then fail("%s: append takes a field's name and an item, not nil", entity) end
  local item = fields.checked_item(entity, field, given)
  if item == nil then return end
  if field.written or needs_table(entity, field) or is_near_bounds(entity, field) then
    local list = entity[name]
    if list then
      list[#list + 1] = codec.decode(native.encode(item))
      fields.trim(field, list)
    else
      entity[name] = { item }
    end
  elseif not native.append(entity, field.number, item, field.keep_last) then
    fail("%s: %s would be larger than 1 MB. Give it keep_last, or a lower one", entity, name)
  end
end

---@param index any
---@param otherwise integer
---@param length integer
---@return integer
local function position(index, otherwise, length)
  if index == nil then return otherwise end
  if type(index) ~= "number" or index % 1 ~= 0 then
    fail("slice takes whole numbers as positions, not %s", types.show(index))
  end
  return index < 0 and length + index + 1 or index
end

---`entity:slice`
---@param entity marchland.Entity
---@param name string
---@param first? integer
---@param last? integer
---@return any[] copy
function lists.slice(entity, name, first, last)
  local field = list_field(entity, name, "slice")
  local list = needs_table(entity, field) and (entity[name] or {})
  local length = list and #list or native.length(entity, field.number)
  first = math.max(position(first, 1, length), 1)
  last = math.min(position(last, length, length), length)
  if first > last then return codec.list() end
  local part = list and codec.decode(native.encode(table.move(list, first, last, 1, codec.list())))
    or native.slice(entity, field.number, first - 1, last - first + 1)
  return fields.revive(field.type, part)
end

entities.add_method("append", entities.is_public, append)
entities.add_method("slice", entities.is_public, lists.slice)

---@param kind marchland.Kind
---@param field marchland.Field
local function trim_all(kind, field)
  local shortened, dropped = 0, 0
  for _, entity in ipairs(native.find(kind.number)) do
    local length = native.length(entity, field.number)
    if length > field.keep_last then
      entity[field.name] = lists.slice(entity, field.name, -field.keep_last)
      shortened, dropped = shortened + 1, dropped + length - native.length(entity, field.number)
    end
  end
  if dropped == 0 then return end
  local message = "%s.%s now keeps its last %d items: dropped %d, from %d of the lists"
  native.note("log", nil, {
    message = message:format(kind.name, field.name, field.keep_last, dropped, shortened),
  })
end

function lists.hooks.adopt(previous)
  for number, kind in pairs(previous.kinds and kinds.by_number or {}) do
    local stored = (previous.kinds[number + 1] or {}).fields or {}
    for _, field in pairs(kind.fields) do
      local old = field.keep_last and stored[field.number + 1]
      if old and field.keep_last < (old.keep_last or math.huge) then trim_all(kind, field) end
    end
  end
end

return lists
