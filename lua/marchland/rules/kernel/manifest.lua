-- Numbers the kinds and fields so that stored ones keep their meaning (see src/world/schema.h), and
-- refuses rules that would lose or misread what a world holds.
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local manifest = {}

local fail, fail_at = registry.fail, registry.fail_at
local LATER_KINDS = {
  ["$ban"] = true,
  ["$folder"] = true,
  ["$handler"] = true,
  ["$instance"] = true,
  ["$map_edit"] = true,
  ["$outbox"] = true,
  ["$terrain"] = true,
  ["$trigger_backlog"] = true,
}
local retired_kinds = {} ---@type { name: string, number: integer }[]
local retired_fields = {} ---@type { kind: marchland.Kind, entry: table, number: integer }[]
-- Fields whose stored values may not be of their type.
local unproven = {} ---@type { kind: marchland.Kind, field: marchland.Field, added: boolean }[]

---Rules from before a rename, as in a rollback, find the entry under the name that it had.
---@param entries (table|false)[]
---@param declared table<string, any>
---@return table<string, integer> numbers From 0, by name.
local function numbers_by_name(entries, declared)
  local numbers = {}
  for index, entry in ipairs(entries) do
    if entry then numbers[entry.declared or entry.name] = index - 1 end
  end
  for index, entry in ipairs(entries) do
    local was = entry and not declared[entry.declared or entry.name] and entry.was
    if was and not numbers[was] then numbers[was] = index - 1 end
  end
  return numbers
end

---@param field marchland.Field
---@return table
local function field_entry(field)
  return {
    name = field.stored_name or field.name,
    declared = field.stored_name and field.name,
    was = field.was,
    alias = field.alias,
    type = field.type,
    zero = types.zero(field.type),
    default = types.initial(field.type),
    index = field.index,
    see = field.see,
    layer = field.layer,
    aspect = field.aspect,
    keep_last = field.keep_last,
    component = field.component,
  }
end

---@param field marchland.Field
---@param stored? marchland.Type Nil for a new column, which holds the field's initial value.
---@return boolean
local function fits_already(field, stored)
  local parsed = field.type
  if stored then return stored.text == parsed.text and stored.optional == parsed.optional end
  return parsed.base == "ref" or select(2, types.check(parsed, types.initial(parsed))) == nil
end

---Gives each field the column that it had, or a new one if its empty value has changed.
---@param kind marchland.Kind
---@param stored (table|false)[]
---@return (table|false)[] entries
local function number_fields(kind, stored)
  local numbers, entries = numbers_by_name(stored, kind.fields), {}
  for index = 1, math.max(#stored, #kinds.BUILTIN) do
    entries[index] = false
  end
  for index, name in ipairs(kinds.BUILTIN) do
    numbers[name] = index - 1
  end
  for name, field in pairs(kind.fields) do
    local number = numbers[name] or (not kind.fields[field.was or name] and numbers[field.was])
    local old = number and stored[number + 1]
    local zero_changed = old and codec.encode(old.zero) ~= codec.encode(types.zero(field.type))
    if not number or entries[number + 1] or zero_changed then
      number, old = #entries, false
    end
    if not field.raw and not fits_already(field, old and old.type or nil) then
      table.insert(unproven, { kind = kind, field = field, added = not old })
    end
    field.number, entries[number + 1] = number, field_entry(field)
  end
  return entries
end

---@param kind marchland.Kind
---@param stored (table|false)[]
---@return table final
---@return table interim Which still has the fields that are going.
local function kind_entries(kind, stored)
  local final, interim = number_fields(kind, stored), {}
  for index, entry in ipairs(final) do
    local old = not entry and stored[index]
    if old then table.insert(retired_fields, { kind = kind, entry = old, number = index - 1 }) end
    interim[index] = entry or old or false
  end
  local function entry_with(entries)
    return {
      name = kind.stored_name or kind.name,
      was = kind.was,
      internal = kind.internal,
      placed = kind.placed,
      ground = kind.ground,
      blocks = kind.blocks,
      radius = kind.radius,
      fields = entries,
    }
  end
  return entry_with(final), entry_with(interim)
end

---The kinds that 0.1.0 lacked come last. A job stores its kind's number, so a history that 0.1.0
---began replays only if the other kinds get the numbers that they had.
---@return marchland.Kind[]
local function in_numbering_order()
  local ordered = {}
  for _, is_later in ipairs({ false, true }) do
    for name, kind in pairs(kinds.by_name) do
      if (LATER_KINDS[kind.stored_name or name] or false) == is_later then
        table.insert(ordered, kind)
      end
    end
  end
  return ordered
end

---@param stored (table|false)[]
---@return (table|false)[] final
---@return (table|false)[] interim
local function number_kinds(stored)
  local declared, final, interim = {}, {}, {}
  for name, kind in pairs(kinds.by_name) do
    declared[kind.stored_name or name] = true
  end
  local numbers = numbers_by_name(stored, declared)
  for index, entry in ipairs(stored) do
    final[index], interim[index] = false, entry
  end
  for _, kind in ipairs(in_numbering_order()) do
    local name = kind.stored_name or kind.name
    local number = numbers[name] or (not declared[kind.was or name] and numbers[kind.was])
    kind.number = number and not final[number + 1] and number or #final
    local old = stored[kind.number + 1]
    final[kind.number + 1], interim[kind.number + 1] = kind_entries(kind, old and old.fields or {})
    kinds.by_number[kind.number] = kind
  end
  for index, entry in ipairs(final) do
    if entry and entry.placed then table.insert(kinds.placed, kinds.by_number[index - 1]) end
    if not entry and stored[index] then
      table.insert(retired_kinds, { name = stored[index].name, number = index - 1 })
    end
  end
  return final, interim
end

---@param previous table The world's manifest; empty for a new world.
---@return table final
---@return table interim For as long as the adoption runs.
function manifest.build(previous)
  local main = places.maps[""]
  local final = {
    settings = registry.settings,
    map = previous.map or main.fingerprint, -- the one that it began on
    space = main.shape and { shape = main.shape, stagger = main.stagger },
  }
  -- A world of format 1 holds no map, so there is nothing to tell another from as an edit.
  if previous.map and not previous.maps and previous.map ~= main.fingerprint then
    fail("this world began on another map")
  end
  local interim_kinds
  final.kinds, interim_kinds = number_kinds(previous.kinds or {})
  hooks.manifest(final, previous)
  local interim = {}
  for key, value in pairs(final) do
    interim[key] = value
  end
  interim.kinds = interim_kinds
  return final, interim
end

---@param converted marchland.ReadColumns
local function check_retired(converted)
  for _, kind in ipairs(retired_kinds) do
    local count = #native.find(kind.number)
    if count > 0 then
      local remedy = ('Remove them first, or rename the kind with was = "%s"'):format(kind.name)
      fail('the rules no longer declare "%s", but the world has %d. %s', kind.name, count, remedy)
    end
  end
  for _, retired in ipairs(retired_fields) do
    local kind, old, name =
      retired.kind, retired.entry, retired.entry.declared or retired.entry.name
    local is_dropped = name:sub(1, 1) == "$" or (kind.drop or {})[name]
    local spared = is_dropped or (converted[kind.number] or {})[retired.number]
    local count = spared and 0 or native.holding_data(kind.number, retired.number, old.default)
    if count > 0 then
      local new = kind.fields[name]
      local change = new and ('changes from "%s" to "%s"'):format(old.type.text, new.type.text)
        or "is no longer declared"
      local message = "%s.%s %s, but %d entities have data in it. Keep it, rename it with "
        .. 'was = "%s", convert it with ml.migrate, or give it up with drop = { "%s" } in the '
        .. "kind's options"
      fail_at((new or kind).where, message, kind.name, name, change, count, name, name)
    end
  end
end

---Stored refs may point to entities that have gone, which is no fault.
---@param value any
---@return any, string?
local function resolve_stored(value)
  local number = native.kind(value)
  return number and value, number and (kinds.by_number[number] or {}).name
end

local function check_unproven()
  for _, change in ipairs(unproven) do
    local kind, field = change.kind, change.field
    for _, entity in ipairs(find.samples(kind, field)) do
      local value = fields.revive(field.type, native.get(entity, field.number))
      local _, problem = types.check(field.type, value, resolve_stored)
      if problem and not (value == nil and field.type.base == "ref") then
        local what = ('%s.%s is now "%s"'):format(kind.name, field.name, field.type.text)
        local remedy = change.added and "Give it a default, or fill it in" or "Convert it"
        local message = "%s, but that of %s%s. %s with ml.migrate"
        fail_at(field.where, message, what, entity, problem, remedy)
      end
    end
  end
end

---Raises if the world holds anything that these rules have no place for.
---@param converted marchland.ReadColumns
function manifest.check_world(converted)
  check_retired(converted)
  check_unproven()
end

return manifest
