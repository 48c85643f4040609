-- Reading and writing entities: all that src/engine/native/entities.c does not do at once.
local codec = require("marchland.codec")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---@class marchland.Member
---@field applies fun(kind: marchland.Kind): any
---@field method? function
---@field reads? string One of the runtime's fields, which it shows as it is.
---@field get? fun(entity: marchland.Entity): any
---@field set? fun(entity: marchland.Entity, value: any)

local fields = {}

local fail = registry.fail
local TABLES = { list = true, map = true, record = true, tile = true, any = true }
local FAST = { number = true, int = true, bool = true, ref = true }

local members = {} ---@type table<string, marchland.Member[]>
local properties = {} ---@type table<integer, table<string, marchland.Member>>
local getters, setters = {}, {}
-- Tables that the handler under way has read, and may have changed in place.
local opened, opened_by_entity = nil, nil

---Adds a method or a computed property to kinds that have no field of that name.
---@param name string
---@param member marchland.Member
function fields.add_member(name, member)
  members[name] = members[name] or {}
  table.insert(members[name], member)
end

---@param entity any
---@return marchland.Kind? kind Nil if it is no entity, or is gone.
function fields.kind_of(entity)
  return kinds.by_number[native.kind(entity)]
end

---@param entity any
---@param what string How the message names it.
---@return marchland.Kind
function fields.expect(entity, what)
  local kind = kinds.by_number[native.kind(entity)]
  if kind then return kind end
  if type(entity) == "userdata" then
    fail("%s, entity %.0f, no longer exists", what, native.id(entity))
  end
  error(("%s must be an entity, not %s"):format(what, types.show(entity)), 0)
end

---@type marchland.Resolver
function fields.resolve(value)
  local kind = kinds.by_number[native.kind(value)]
  return kind and value, kind and kind.name
end

---@param list any[]
---@param wanted any
---@return boolean
function fields.is_listed(list, wanted)
  for _, listed in ipairs(list) do
    if listed == wanted then return true end
  end
  return false
end

---The entities on one of the runtime's lists that still exist, less one.
---@param list marchland.Entity[]
---@param except? marchland.Entity
---@return marchland.Entity[]
function fields.existing(list, except)
  local kept = codec.list()
  for _, listed in ipairs(list) do
    if listed ~= except and native.kind(listed) then kept[#kept + 1] = listed end
  end
  return kept
end

---Whether rules see a value of this type just as it is stored.
---@param parsed marchland.Type
---@return boolean
local function is_plain(parsed)
  if parsed.fields or parsed.base == "ref" or (parsed.key and parsed.key.base == "ref") then
    return false
  end
  return not parsed.item or is_plain(parsed.item)
end

---A stored value as rules see it: without the entities that have gone, and with records whole.
---@param parsed marchland.Type
---@param value any
---@return any
function fields.revive(parsed, value)
  if parsed.base == "ref" and type(value) == "userdata" then return native.kind(value) and value end
  if type(value) ~= "table" or is_plain(parsed) then return value end
  if parsed.fields then
    for name, inner in pairs(parsed.fields) do
      local stored = value[name]
      if stored == nil then stored = codec.decode(codec.encode(types.initial(inner))) end
      value[name] = fields.revive(inner, stored)
    end
    return value
  end
  local item = parsed.item --[[@as marchland.Type]]
  local keyed_by_ref = parsed.key and parsed.key.base == "ref"
  local revived = parsed.key and {} or codec.list()
  for key, stored in pairs(value) do
    if not keyed_by_ref or native.kind(key) then
      revived[parsed.key and key or #revived + 1] = fields.revive(item, stored)
    end
  end
  return revived
end

---@param entity marchland.Entity
---@param field marchland.Field
---@param value any
---@param where? string The line at fault, if the handler has returned.
---@return any
local function checked(entity, field, value, where)
  if value == nil and field.type.base == "ref" then return nil end
  if field.is_tally and native.is_tally(entity, field.number, value) then return value end
  local stored, problem = types.check(field.type, value, fields.resolve)
  if problem then
    registry.fail_at(where, "%s: %s%s", tostring(entity), field.alias or field.name, problem)
  end
  return stored
end

---Reads a field. For an entity that is yet to be made, it lends the default: if the handler changes
---that in place, `create` is called at the end, and must make the entity and hand the tables over.
---@param entity marchland.Entity|string The entity, or a key that stands for it.
---@param field marchland.Field
---@param create? fun()
---@return any
local function open(entity, field, create)
  local mine = opened_by_entity and opened_by_entity[entity]
  if mine and mine[field.number] then return mine[field.number].value end
  local value = create and codec.decode(codec.encode(types.initial(field.type)))
    or native.get(entity --[[@as marchland.Entity]], field.number)
  local as_stored = not create and field.is_plain
  if not as_stored then value = fields.revive(field.type, value) end
  if type(value) ~= "table" then return value end
  opened, opened_by_entity, mine = opened or {}, opened_by_entity or {}, mine or {}
  local before = as_stored or native.encode(value) -- true: the stored bytes will do
  local entry = { entity = entity, field = field, value = value, before = before }
  entry.create, entry.where = create, sandbox.where()
  opened[#opened + 1], opened_by_entity[entity], mine[field.number] = entry, mine, entry
  return value
end
fields.lend = open

---@param key string
---@param entity marchland.Entity
function fields.hand_over(key, entity)
  if not (opened_by_entity and opened_by_entity[key]) then return end
  opened_by_entity[entity], opened_by_entity[key] = opened_by_entity[key], nil
  for _, entry in pairs(opened_by_entity[entity]) do
    entry.entity, entry.create = entity, nil
  end
end

---Begins an event.
function fields.forget()
  opened, opened_by_entity = nil, nil
end

---@param entry table
---@return boolean
local function has_changed(entry)
  if entry.before ~= true then return native.encode(entry.value) ~= entry.before end
  return not native.holds(entry.entity, entry.field.number, entry.value)
end

---Ends one: stores the tables that were changed in place.
function fields.flush()
  if not opened then return end
  for _, entry in ipairs(opened) do
    if entry.create and has_changed(entry) then entry.create() end
    if entry.before and native.kind(entry.entity) and has_changed(entry) then
      local field = entry.field
      local value = field.is_plain and entry.value or fields.revive(field.type, entry.value)
      native.set(entry.entity, field.number, checked(entry.entity, field, value, entry.where))
    end
  end
  fields.forget()
end

---@param kind marchland.Kind
---@return table<string, true> names Of its fields, methods and properties.
function fields.names(kind)
  local names = {}
  for _, group in ipairs({ kind.fields, properties[kind.number], getters[kind.number + 1] }) do
    for known in pairs(group) do
      names[known] = true
    end
  end
  return names
end

---@param kind marchland.Kind
---@param name any
---@return string
function fields.hint(kind, name)
  local nearest = suggest.nearest(name, fields.names(kind))
  return nearest and suggest.hint(name, { nearest }) or suggest.hint(name, kind.fields)
end

local function unknown(entity, kind, name)
  fail("%s has no field %s.%s", tostring(entity), types.show(name), fields.hint(kind, name))
end

local function get(entity, name)
  local kind = kinds.by_number[native.kind(entity)]
  if not kind and name == "id" then return native.id(entity) end
  if not kind then
    fail("entity %.0f no longer exists, so it has no %s", native.id(entity), tostring(name))
  end
  local property = properties[kind.number][name]
  if property and property.get then return property.get(entity) end
  if not kind.fields[name] then unknown(entity, kind, name) end
  return open(entity, kind.fields[name])
end

---Checks a value and stores it.
---@param entity marchland.Entity
---@param field marchland.Field
---@param value any
local function store(entity, field, value)
  native.set(entity, field.number, checked(entity, field, value))
  if field.marks_dirty then native.mark_dirty(entity) end
  local mine = opened_by_entity and opened_by_entity[entity]
  if mine and mine[field.number] then
    mine[field.number].before = nil
    mine[field.number] = nil
  end
end

local function set(entity, name, value)
  local kind = fields.expect(entity, "the owner of ." .. tostring(name))
  local property, field = properties[kind.number][name], kind.fields[name]
  if property and property.set then return property.set(entity, value) end
  if field and not field.fixed then return store(entity, field, value) end
  if not (property or getters[kind.number + 1][name]) then unknown(entity, kind, name) end
  fail("%s: %s cannot be set", tostring(entity), name)
end

---Whether it is a map of whole numbers by name, the commonest table, which C checks.
---@param parsed marchland.Type
---@return boolean
local function is_tally(parsed)
  local key = parsed.key
  return key ~= nil
    and key.base == "string"
    and not (key.min or key.max)
    and parsed.item.base == "int"
end

---@param kind marchland.Kind
---@param field marchland.Field
local function bind_field(kind, field)
  local parsed, number = field.type, field.number
  ---@cast number integer
  local check = FAST[parsed.base] and not field.marks_dirty and parsed.base or "lua" ---@type string
  local is_unbounded = not (parsed.min or parsed.max)
  if parsed.base == "string" and is_unbounded then check = "string" end
  field.is_plain, field.is_tally = is_plain(parsed), is_unbounded and is_tally(parsed)
  local bounds = field.is_tally and parsed.item or parsed
  if field.raw and (parsed.optional or not FAST[parsed.base] or parsed.base == "ref") then
    check = "none"
  end
  local component = field.component and kinds.components[field.component].bit
  local target = parsed.kind and kinds.by_name[parsed.kind].number
  native.describe_field(kind.number, number, check, component, target, bounds)
  setters[kind.number + 1][field.name] = not field.fixed and number or nil
  if field.raw or not TABLES[parsed.base] then
    getters[kind.number + 1][field.name] = number
      + native.getter(parsed.base == "ref" and "ref" or "plain")
  end
end

local function name_of_kind(entity)
  return fields.kind_of(entity).name
end

---@param kind marchland.Kind
local function bind_members(kind)
  local readers, writers = getters[kind.number + 1], setters[kind.number + 1]
  for name, candidates in pairs(members) do
    local field = kind.fields[name]
    for _, member in ipairs(candidates) do
      -- A game's own field hides a member; a built-in field only has its writes taken over.
      if member.applies(kind) and (not field or field.number < #kinds.BUILTIN) then
        properties[kind.number][name], writers[name] = member, nil
        if not field then readers[name] = member.method or readers[member.reads] end
      end
    end
  end
  for _, name in ipairs({ "id", "kind", "x", "y" }) do
    readers[name] = native.getter(name)
  end
  if not kind.stored_name then return end
  readers.kind, properties[kind.number].kind = nil, { get = name_of_kind }
end

---Call it once the kinds have their numbers.
---@param count integer Of numbers in use, those of kinds that are going included.
function fields.bind(count)
  for number = 0, count - 1 do
    getters[number + 1], setters[number + 1], properties[number] = {}, {}, {}
    local kind = kinds.by_number[number]
    for _, field in pairs(kind and kind.fields or {}) do
      bind_field(kind, field)
    end
    if kind then bind_members(kind) end
  end
  native.bind(getters, get, setters, set)
end

return fields
