-- Reading and writing entities: all that src/engine/native/members.c does not do at once.
local codec = require("marchland.codec")
local gone = require("marchland.rules.kernel.gone")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local suggest = require("marchland.util.suggest")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local types = require("marchland.schema.types")

---@class marchland.Member
---@field applies fun(kind: marchland.Kind): any
---@field method? function
---@field reads? string One of the runtime's fields, which it shows as it is.
---@field get? fun(entity: marchland.Entity): any
---@field set? fun(entity: marchland.Entity, value: any)

local fields = {}

local fail, kind_number, kinds_by_number = registry.fail, native.kind, kinds.by_number
local BASES, is_unstored_tile = types.BASES, tile_handles.is_unstored
local DROPS_REMOVED = not native.of_first_release() -- which left them in a handler's tables
local TABLES = { list = true, map = true, record = true, tile = true, any = true }
local FAST = { number = true, int = true, bool = true, ref = true }

local members = {} ---@type table<string, marchland.Member[]>
local member_names = {} ---@type table<integer, table<string, true>> By kind.
local by_number = {} ---@type table<integer, table<integer, marchland.Field>> By kind and field.
-- The defaults that the handler under way has been lent: in order, and by key and field number.
local loans, loans_by_key = nil, nil
local removals, removal_count = nil, 0 ---@type marchland.Removals?, integer Most handlers need none.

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
  return kinds_by_number[kind_number(entity)]
end

---@param entity any
---@param what string How the message names it.
---@return marchland.Kind
function fields.expect(entity, what)
  local kind = kinds_by_number[kind_number(entity)]
  if kind then return kind end
  if select(4, native.tile_place(entity)) then
    fail("%s, %s, is not stored. Write to it first", what, entity)
  end
  if type(entity) == "userdata" then
    fail("%s, entity %.0f, no longer exists", what, native.id(entity))
  end
  error(("%s must be an entity, not %s"):format(what, types.show(entity)), 0)
end

---@type marchland.Resolver
function fields.resolve(value)
  local kind = kinds_by_number[kind_number(value)]
  return kind and value, kind and kind.name
end

---For what is put in a field: it stores a tile, and an entity that has gone drops out.
---@type marchland.Resolver
local function resolve_written(value)
  local kind = kinds_by_number[kind_number(value) or kind_number(tile_handles.store(value))]
  if kind then return value, kind.name end
  return nil, nil, DROPS_REMOVED and type(value) == "userdata"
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
  if parsed.fields or BASES[parsed.base].refers or (parsed.key and parsed.key.base == "ref") then
    return false
  end
  return not parsed.item or is_plain(parsed.item)
end

---A stored value as rules see it: without the entities that have gone, and with records whole.
---@param parsed marchland.Type
---@param value any
---@return any
function fields.revive(parsed, value)
  if type(value) == "userdata" and BASES[parsed.base].refers then
    return (kind_number(value) or is_unstored_tile(value)) and value or nil
  end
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
    if not keyed_by_ref or kind_number(key) or is_unstored_tile(key) then
      revived[parsed.key and key or #revived + 1] = fields.revive(item, stored)
    end
  end
  return revived
end

---Drops, in place, the items of a list that are before the field's `keep_last`.
---@param field marchland.Field
---@param list any[]
function fields.trim(field, list)
  local length, kept = #list, field.keep_last
  if kept and length > kept then table.move(list, length - kept + 1, 2 * length - kept, 1) end
end

---@param entity marchland.Entity
---@param field marchland.Field
---@param value any
---@param where? string The line at fault, if the handler has returned.
---@return any
local function checked(entity, field, value, where)
  if value == nil and field.type.base == "ref" then return nil end
  local stored, problem = types.check(field.type, value, resolve_written)
  if stored == nil and field.type.base == "ref" then
    stored, problem = types.check(field.type, value, fields.resolve)
  end
  if problem then
    registry.fail_at(where, "%s: %s%s", tostring(entity), field.alias or field.name, problem)
  end
  if field.has_any then tile_handles.store_keys(stored) end
  if field.keep_last and stored then fields.trim(field, stored) end
  return stored
end

---@param entity marchland.Entity
---@param field marchland.Field A list.
---@param item any
---@return any stored Nil for an entity that has gone, or a timer that has run.
function fields.checked_item(entity, field, item)
  local stored, problem = types.check(field.type.item, item, resolve_written)
  if problem then fail("%s: the new item of %s%s", entity, field.name, problem) end
  if field.has_any then tile_handles.store_keys(stored) end
  return stored
end

---@param entity marchland.Entity
---@param field marchland.Field
---@param value any
---@param where? string
local function store(entity, field, value, where)
  native.set(entity, field.number, checked(entity, field, value, where))
  if field.written then field.written(entity, field) end
end

---Stores a long list that was changed in place. The items that are as they were need no check.
---@param entity marchland.Entity
---@param field marchland.Field
---@param list any[]
---@param where? string
---@param changed table<integer, true> Positions.
local function store_changed(entity, field, list, where, changed)
  local parsed, stored = field.type.item, table.move(list, 1, #list, 1, codec.list())
  ---@cast parsed marchland.Type
  for position in pairs(field.has_refs and native.keys_of_removed(list) or {}) do
    changed[position] = true
  end
  for position in pairs(changed) do
    local item, problem =
      types.check(parsed, fields.revive(parsed, list[position]), resolve_written)
    if problem then
      registry.fail_at(where, "%s: %s[%d]%s", entity, field.name, position, problem)
    end
    if field.has_any then tile_handles.store_keys(item) end
    stored[position] = item
  end
  fields.trim(field, stored)
  native.set(entity, field.number, stored)
  if field.written then field.written(entity, field) end
end

---Whether a list of this type and length is sound if its items are, and keeps them all. A replay
---of 0.1.0 checks every item, so that it overruns the budgets that it did.
---@param parsed marchland.Type
---@param length integer
---@return boolean
local function may_skip_items(parsed, length)
  return DROPS_REMOVED
    and parsed.base == "list"
    and not BASES[parsed.item.base].refers
    and length > (parsed.min or 0)
    and length < (parsed.max or math.huge)
end

---Lends a field's default table, for an entity that is yet to be made. If the handler changes it in
---place, `create` is called at the end, and must make the entity and hand the tables over.
---@param key string That stands for the entity.
---@param field marchland.Field
---@param create fun()
---@return table
function fields.lend(key, field, create)
  loans, loans_by_key = loans or {}, loans_by_key or {}
  local own = loans_by_key[key] or {}
  if own[field.number] then return own[field.number].value end
  local value = fields.revive(field.type, codec.decode(codec.encode(types.initial(field.type))))
  local loan = { value = value, before = native.encode(value), create = create }
  loan.where = sandbox.where()
  loans[#loans + 1], loans_by_key[key], own[field.number] = loan, own, loan
  return value
end

---@param key string
---@param entity marchland.Entity
function fields.hand_over(key, entity)
  if not (loans_by_key and loans_by_key[key]) then return end
  for number, loan in pairs(loans_by_key[key]) do
    native.watch_table(entity, number, loan.before, loan.value, loan.where)
    loan.create = nil
  end
  loans_by_key[key] = nil
end

---@param loan table
---@return boolean
local function has_changed(loan)
  local _, now = pcall(native.encode, loan.value) -- a tile that is its key may be yet to be stored
  return now ~= loan.before
end

---Drops what an event that failed has left. One that succeeds leaves nothing.
---@param advice? string If it is about to run again.
function fields.forget(advice)
  loans, loans_by_key, removals, removal_count = nil, nil, advice and gone.begin(advice), 0
  native.forget_tables()
end

---Call it when the rules have removed an entity.
function fields.note_removal()
  removal_count = removal_count + 1
  if removals and removals.advice.reread_after[removal_count] then native.reread_tables() end
end

---For the engine, when a handler that removed something has failed: see gone.lua.
---@param failure string
---@return string? advice If it is to run again.
function fields.advise(failure)
  return DROPS_REMOVED and gone.advise(removals or gone.begin(), removal_count, failure) or nil
end

---For a query, which may not flush: finds a table that has been changed in place.
---@return string? what Such as "log of player 7".
---@return string? where The line that read it.
function fields.find_changed_table()
  for _, loan in ipairs(loans or {}) do
    if has_changed(loan) then return "a table of a tile", loan.where end
  end
  local _, entity, number, where = native.flush_tables()
  local field = entity and by_number[kind_number(entity)][number]
  return field and ("%s of %s"):format(field.alias or field.name, tostring(entity)), where
end

---Stores the tables that were changed in place.
---@param ends_event? boolean
function fields.flush(ends_event)
  if removals and ends_event and fields.advise("") then error("it must run again", 0) end
  if loans then
    for _, loan in ipairs(loans) do
      if loan.create and has_changed(loan) then loan.create() end
    end
    loans, loans_by_key = nil, nil
  end
  for value, entity, number, where, changed in native.flush_tables do
    local field = by_number[kind_number(entity)][number]
    if changed and may_skip_items(field.type, #value) then
      store_changed(entity, field, value, where, changed)
    else
      store(entity, field, fields.revive(field.type, value), where)
    end
  end
  if ends_event then
    removals, removal_count = nil, 0
  end
end

---@param kind marchland.Kind
---@return table<string, true> names Of its fields, methods and properties.
function fields.names(kind)
  return member_names[kind.number]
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

---C has found no such member.
local function get(entity, name)
  local kind = kinds_by_number[kind_number(entity)]
  if kind then unknown(entity, kind, name) end
  if native.tile_place(entity) then return hooks.read_tile(entity, name) end
  if name == "id" then return native.id(entity) end
  fail("entity %.0f no longer exists, so it has no %s", native.id(entity), tostring(name))
end

---C has found no such field, or cannot vouch for the value.
local function set(entity, name, value)
  local kind = kinds_by_number[kind_number(entity)]
  if not kind and native.tile_place(entity) then return hooks.write_tile(entity, name, value) end
  kind = kind or fields.expect(entity, "the owner of ." .. tostring(name))
  local field = kind.fields[name]
  if not member_names[kind.number][name] then unknown(entity, kind, name) end
  if not field or field.fixed then fail("%s: %s cannot be set", tostring(entity), name) end
  store(entity, field, value)
  if removals then gone.assigned(removals, kind.number .. " " .. field.number, value) end
  if field.marks_dirty then native.mark_dirty(entity) end
end

local function revive(value, kind, number)
  return fields.revive(by_number[kind][number].type, value)
end

local function reread(value, kind, number)
  local field = by_number[kind][number]
  if not (DROPS_REMOVED and field.has_refs) then return true end
  removals = removals or gone.begin()
  return gone.drop(removals, kind .. " " .. number, field.type, value)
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

---@param field marchland.Field
---@return string check How C checks a value that is written.
---@return marchland.Type bounds
local function check_of(field)
  local parsed = field.type
  if field.raw and (parsed.optional or not FAST[parsed.base] or parsed.base == "ref") then
    return "none", parsed
  end
  if FAST[parsed.base] then return field.marks_dirty and "lua" or parsed.base, parsed end
  if parsed.min or parsed.max then return "lua", parsed end
  if is_tally(parsed) then return "tally", parsed.item end
  return parsed.base == "string" and "string" or "lua", parsed
end

---@param field marchland.Field
---@return string
local function reader_of(field)
  local base = field.type.base
  if field.raw or not TABLES[base] then return BASES[base].refers and "ref" or "field" end
  return is_plain(field.type) and "plain table" or "table"
end

---@param kind marchland.Kind
---@param field marchland.Field
local function bind_field(kind, field)
  local parsed, number = field.type, field.number
  ---@cast number integer
  local component = field.component and kinds.components[field.component].bit
  local target = parsed.kind and kinds.by_name[parsed.kind].number
  local check, bounds = check_of(field)
  field.has_any = types.has(parsed, "any")
  field.has_refs = types.has(parsed, "ref") or types.has(parsed, "timer")
  native.describe_field(kind.number, number, check, component, target, bounds)
  by_number[kind.number][number], member_names[kind.number][field.name] = field, true
  local is_table = TABLES[parsed.base] and not field.raw
  native.describe_member(kind.number, "read", field.name, reader_of(field), number)
  if field.fixed then return end
  native.describe_member(kind.number, "write", field.name, is_table and "table" or "field", number)
end

local function name_of_kind(entity)
  return fields.kind_of(entity).name
end

---@param kind marchland.Kind
---@param name string
---@param member marchland.Member
local function bind_member(kind, name, member)
  local number, shown = kind.number, kind.fields[member.reads]
  ---@cast number integer
  member_names[number][name] = true
  native.describe_member(number, "write", name, member.set and "property" or "unknown", member.set)
  if kind.fields[name] then return end -- a built-in field only has its writes taken over
  if member.method then
    return native.describe_member(number, "read", name, "method", member.method)
  end
  if shown then
    return native.describe_member(number, "read", name, reader_of(shown), shown.number)
  end
  native.describe_member(number, "read", name, member.get and "property" or "unknown", member.get)
end

---@param kind marchland.Kind
local function bind_kind(kind)
  by_number[kind.number], member_names[kind.number] = {}, {}
  for _, field in pairs(kind.fields) do
    bind_field(kind, field)
  end
  for name, candidates in pairs(members) do
    local field = kind.fields[name]
    for _, member in ipairs(candidates) do
      local is_hidden = field and field.number >= #kinds.BUILTIN -- by a game's own field
      if member.applies(kind) and not is_hidden then bind_member(kind, name, member) end
    end
  end
  for _, name in ipairs({ "id", "kind", "x", "y" }) do
    member_names[kind.number][name] = true
    native.describe_member(kind.number, "read", name, name)
  end
  if not kind.stored_name then return end
  native.describe_member(kind.number, "read", "kind", "property", name_of_kind)
end

---Call it once the kinds have their numbers.
function fields.bind()
  for _, kind in pairs(kinds.by_number) do
    bind_kind(kind)
  end
  native.bind(get, set, revive, sandbox.where, reread)
  fields.forget()
end

return fields
