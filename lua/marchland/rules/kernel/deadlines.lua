-- What clients get of a field that keeps timers. Such a field has two columns. Rules use the first,
-- which holds refs. The second is a copy with a deadline in place of each timer, and is stored under
-- the field's name, so that views, edges and stores need know nothing of timers. Each timer lists
-- the entities that have kept it, whose copies are written again when it moves or goes.
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local nested = require("marchland.util.nested")
local registry = require("marchland.rules.kernel.registry")

local deadlines = {
  hooks = {},
  holders_column = nil, ---@type integer? Of timers. Only in a game that has a timer field.
}

local MAX_HOLDERS = 256
local NONE = {}
local timer_kind ---@type integer

kinds.declare_builtin(function(kind)
  return kind.name == "$timer" and kinds.has_timer_fields
end, {
  ["$holders"] = "any",
  ["$deadline"] = "int?", -- of a timer with holders, whose `due` is nil while it waits or is parked
})

---@param timer marchland.Entity
---@return integer milliseconds Not after now, if it is parked or waits in a queue.
local function deadline_of(timer)
  return timer["$deadline"] or timer.due or native.now()
end

---A copy of a value, with something else in place of each timer.
---@param parsed marchland.Type
---@param value any As rules see it. Until a migration is done, it may not be of its type.
---@param replace fun(timer: marchland.Entity): any
---@return any
local function map_timers(parsed, value, replace)
  if parsed.base == "timer" then
    return native.kind(value) == timer_kind and replace(value) or nil
  end
  if type(value) ~= "table" or not (parsed.fields or parsed.item) then return value end
  local copy = parsed.base == "list" and codec.list() or {}
  for key, inner in pairs(value) do
    local inner_type = parsed.item or parsed.fields[key]
    if inner_type then
      copy[parsed.base == "list" and #copy + 1 or key] = map_timers(inner_type, inner, replace)
    end
  end
  return copy
end

---@param entity marchland.Entity
---@param field marchland.Field
---@param replace fun(timer: marchland.Entity): any
---@return any
local function map_stored(entity, field, replace)
  return map_timers(
    field.type,
    fields.revive(field.type, native.get(entity, field.number)),
    replace
  )
end

---@param entity marchland.Entity
---@return marchland.Field[] fields None if it has gone.
local function timer_fields_of(entity)
  return (fields.kind_of(entity) or NONE).timer_fields or NONE
end

---@param holders marchland.Entity[]
---@param timer marchland.Entity
---@return marchland.Entity[] holders Those that keep it still.
local function still_holding(holders, timer)
  local kept = {}
  for _, holder in ipairs(holders) do
    local holds = false
    for _, field in ipairs(timer_fields_of(holder)) do
      map_stored(holder, field, function(held)
        holds = holds or held == timer
      end)
    end
    if holds then kept[#kept + 1] = holder end
  end
  return kept
end

---@param timer marchland.Entity
---@param entity marchland.Entity
local function add_holder(timer, entity)
  local holders = timer["$holders"] or {}
  if fields.is_listed(holders, entity) then return end
  if #holders == MAX_HOLDERS then holders = still_holding(holders, timer) end
  if #holders == MAX_HOLDERS then
    local remedy = "Keep it in one entity that all of their players see"
    registry.fail("%s: at most %d entities may keep one timer. %s", entity, MAX_HOLDERS, remedy)
  end
  holders[#holders + 1] = entity
  timer["$holders"], timer["$deadline"] = holders, deadline_of(timer)
end

---@param entity marchland.Entity
---@param field marchland.Field
local function written(entity, field)
  local shown = map_stored(entity, field, function(timer)
    add_holder(timer, entity)
    return deadline_of(timer)
  end)
  native.set(entity, field.deadlines.number, shown)
end

---Call it when a timer that these have kept has moved or gone.
---@param holders marchland.Entity[]
function deadlines.refresh(holders)
  for _, holder in ipairs(holders) do
    for _, field in ipairs(timer_fields_of(holder)) do
      local stored = native.get(holder, field.number)
      local value = fields.revive(field.type, stored)
      if stored and not value then native.set(holder, field.number, nil) end
      native.set(holder, field.deadlines.number, map_timers(field.type, value, deadline_of))
    end
  end
end

---Call it when a timer has a new due time.
---@param timer marchland.Entity
function deadlines.moved(timer)
  local holders = deadlines.holders_column and timer["$holders"]
  if not holders then return end
  timer["$deadline"] = timer.due
  deadlines.refresh(holders)
end

---What clients would get of a field's value.
---@param field? marchland.Field
---@param value any
---@return any
function deadlines.of_field(field, value)
  if not (field and field.deadlines) then return value end
  return map_timers(field.type, value, deadline_of)
end

local function deadline_or_same(value)
  return type(value) == "userdata" and native.kind(value) == timer_kind and deadline_of(value)
    or value
end

---Data that leaves the rules, with a deadline in place of each timer. A game with no timer field
---sends their ids, as it did before there were such fields.
---@param value any
---@return any
function deadlines.of_data(value)
  if not deadlines.holders_column then return value end
  return nested.replace(value, deadline_or_same)
end

function deadlines.hooks.manifest()
  local timer = kinds.by_name["$timer"]
  timer_kind, deadlines.holders_column = timer.number, (timer.fields["$holders"] or NONE).number
  for _, kind in pairs(kinds.by_name) do
    for _, field in ipairs(kind.timer_fields or NONE) do
      field.written = written
    end
  end
end

-- A field that was a ref, or had refs inside, may hold timers already.
function deadlines.hooks.adopt(previous)
  for number, kind in pairs(kinds.by_number) do
    local stored = ((previous.kinds or NONE)[number + 1] or NONE).fields or NONE
    for _, field in ipairs(kind.timer_fields or NONE) do
      local old = stored[field.number + 1]
      local is_converted = old and old.type.text ~= field.type.text
      for _, entity in ipairs(is_converted and native.find(number) or NONE) do
        written(entity, field)
      end
    end
  end
end

return deadlines
