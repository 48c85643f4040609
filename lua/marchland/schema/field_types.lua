-- The base types of fields. A new one needs a row in BASES, a function in `checks`, and its empty
-- value in `zero`. If a table's cell can hold it, it also needs a reader in data/cells.lua.
local codec = require("marchland.codec")
local show = require("marchland.util.problems").show
local suggest = require("marchland.util.suggest")

local field_types = {}

local MAX_INT, MAX_STRING_BYTES = 2 ^ 53 - 1, 65536

---@class marchland.BaseType
---@field scalar? boolean It can be indexed, and `ml.find` can filter by it.
---@field numeric? boolean
---@field bounded? boolean It takes bounds, as in "int>=0".
---@field key? boolean It can be a map's key.
---@field refers? boolean It holds an entity, and reads as nil once that has gone.
---@field annotation? string Its type in the Lua language server, if that is always the same.

---@type table<string, marchland.BaseType>
field_types.BASES = {
  int = { scalar = true, numeric = true, bounded = true, key = true, annotation = "integer" },
  number = { scalar = true, numeric = true, bounded = true, annotation = "number" },
  bool = { scalar = true, annotation = "boolean" },
  string = { scalar = true, bounded = true, key = true, annotation = "string" },
  enum = { scalar = true, key = true },
  ref = { scalar = true, key = true, refers = true },
  timer = { scalar = true, refers = true, annotation = "marchland.Timer" },
  tile = { annotation = "marchland.Place" },
  any = { annotation = "any" },
  list = { bounded = true },
  map = { bounded = true },
  record = {},
}

---@param expected marchland.Type
---@param number number
---@return boolean
local function within(expected, number)
  local min, max = expected.min, expected.max
  if min and (number < min or (expected.above and number == min)) then return false end
  return not (max and (number > max or (expected.below and number == max)))
end

---@param expected marchland.Type
---@return string Such as "at least 0".
local function describe_bounds(expected)
  local parts = {}
  if expected.min then
    parts[1] = (expected.above and "above " or "at least ") .. show(expected.min)
  end
  if expected.max then
    parts[#parts + 1] = (expected.below and "below " or "at most ") .. show(expected.max)
  end
  return table.concat(parts, " and ")
end

---@param wanted string
---@param value any
---@return nil, string
local function mismatch(wanted, value)
  return nil, (" must be %s, not %s"):format(wanted, show(value))
end

---@param expected marchland.Type
---@param value any
---@param length integer
---@param unit string
---@return any, string?
local function check_length(expected, value, length, unit)
  if within(expected, length) then return value end
  return nil, (" must have %s %s, not %d"):format(describe_bounds(expected), unit, length)
end

---How a check finds entities. Without one, no value is a ref. What is `gone` is left out.
---@alias marchland.Resolver fun(value: any): entity: any, kind: string?, gone: boolean?

---@type table<string, fun(expected: table, value: any, resolve?: marchland.Resolver): any, string?, table?, any>
local checks = {}

function checks.number(expected, value)
  local whole = expected.base == "int"
  if type(value) ~= "number" or value - value ~= 0 or (whole and value % 1 ~= 0) then
    return mismatch(whole and "a whole number" or "a number", value)
  end
  if whole and math.abs(value) > MAX_INT then
    return mismatch("below 2^53 in size, to be exact", value)
  end
  if not within(expected, value) then return mismatch(describe_bounds(expected), value) end
  return value
end
checks.int = checks.number

function checks.bool(_, value)
  if type(value) == "boolean" then return value end
  return mismatch("true or false", value)
end

function checks.string(expected, value)
  if type(value) ~= "string" or not codec.is_utf8(value) then return mismatch("text", value) end
  if #value > MAX_STRING_BYTES then
    return mismatch(("at most %d bytes"):format(MAX_STRING_BYTES), value)
  end
  if not (expected.min or expected.max) then return value end
  return check_length(expected, value, select(2, value:gsub("[^\128-\191]", "")), "characters")
end

function checks.enum(expected, value)
  for _, choice in ipairs(expected.choices) do
    if value == choice then return value end
  end
  return nil, (" cannot be %s.%s"):format(show(value), suggest.hint(value, expected.choices))
end

---@param place any
---@return any instance False for the main map, and nil for a bare place.
local function instance_of(place)
  if type(place) == "userdata" then return place["$instance"] or false end
  local instance = rawget(place, "$instance")
  if instance == nil then return rawget(place, "instance") end
  return instance
end

function checks.tile(expected, value)
  local holder = type(value) == "table" or type(value) == "userdata"
  local x, y = holder and value.x, holder and value.y
  if type(x) ~= "number" or type(y) ~= "number" or x - x ~= 0 or y - y ~= 0 then
    return mismatch("a place such as { x = 3, y = 4 }", value)
  end
  if not expected.instance then return { x = x, y = y } end
  local instance = instance_of(value)
  if instance and type(instance) ~= "userdata" then
    return nil, ".instance must be an instance or false, not " .. show(instance)
  end
  return { x = x, y = y, instance = instance }
end

function checks.any(_, value)
  return value
end

function checks.ref(expected, value, resolve)
  local wanted = expected.kind and "an entity of kind " .. expected.kind or "an entity"
  local entity, kind, gone = (resolve or function() end)(value)
  if gone then return nil end
  -- The message repeats what was given, so it tells a client nothing of what an id names.
  if not entity or kind ~= (expected.kind or kind) then return mismatch(wanted, value) end
  return entity
end

function checks.timer(_, value, resolve)
  local entity, kind, gone = (resolve or function() end)(value)
  if kind == "$timer" or gone then return entity end
  return mismatch("a timer, as `after` gives", value)
end

function checks.list(expected, value, resolve)
  if type(value) ~= "table" then return mismatch("a list", value) end
  local list, count, kept = codec.list(), 0, 0
  for _ in pairs(value) do
    count = count + 1
  end
  for index = 1, count do
    if value[index] == nil then return nil, " must be a list, with keys 1, 2, 3 and no gaps" end
    local item, problem, wrong = field_types.check(expected.item, value[index], resolve)
    if problem then return nil, ("[%d]%s"):format(index, problem), wrong or expected.item end
    if item ~= nil then -- what has gone is left out
      kept = kept + 1
      list[kept] = item
    end
  end
  return check_length(expected, list, kept, "items")
end

function checks.map(expected, value, resolve)
  if type(value) ~= "table" then return mismatch("a map", value) end
  local map, count = {}, 0
  local numeric = expected.key.base == "int" or expected.key.base == "ref"
  for given, content in pairs(value) do
    -- JSON has only strings for keys.
    local digits = numeric and type(given) == "string" and given:match("^%-?%d+$")
    local key, problem =
      field_types.check(expected.key, digits and tonumber(digits) or given, resolve)
    if problem then return nil, "'s key" .. problem, expected.key end
    local item, wrong
    item, problem, wrong = field_types.check(expected.item, content, resolve)
    if problem then return nil, ("[%s]%s"):format(show(given), problem), wrong or expected.item end
    if key ~= nil and item ~= nil then
      map[key], count = item, count + 1
    end
  end
  return check_length(expected, map, count, "entries")
end

function checks.record(expected, value, resolve)
  if type(value) ~= "table" then return mismatch("a table", value) end
  local record = {}
  local problem, wrong
  for name in pairs(value) do
    if not expected.fields[name] then
      local hint = suggest.hint(name, expected.fields)
      return nil, (" has no field %s.%s"):format(show(name), hint)
    end
  end
  for name, field in pairs(expected.fields) do
    local given = value[name]
    if given == nil then given = field_types.initial(field) end
    if given ~= nil or field.base ~= "ref" then
      record[name], problem, wrong = field_types.check(field, given, resolve)
      if problem then return nil, "." .. name .. problem, wrong or field end
    end
  end
  return record
end

-- The next two are not types of field. Only `types.options` makes them.

function checks.lua(expected, value)
  if expected.lua_types[type(value)] then return value end
  return mismatch("a " .. expected.text, value)
end

function checks.options(expected, given, resolve)
  local fields, wording, checked = expected.fields, expected.wording, {}
  if type(given) ~= "table" then return nil, wording.no_table:format(show(given)) end
  for name in pairs(given) do
    if not fields[name] then
      return nil, wording.unknown:format(show(name)) .. suggest.hint(name, fields), nil, name
    end
  end
  for _, name in ipairs(expected.names) do
    local field, value = fields[name], given[name]
    if value == nil then value = field.default end
    if value ~= nil then
      local accepted, problem, wrong = checks[field.base](field, value, resolve)
      if problem then return nil, wording.wrong:format(name) .. problem, wrong or field, name end
      checked[name] = accepted
    elseif not (field.optional or field.base == "any") then
      return nil, wording.missing:format(name, field.text), nil, name
    end
  end
  return checked
end

---Gives the value in its stored form (tables are copied, and records get their defaults), or else
---nil and the rest of a sentence, to follow the value's name: " must be above 0, not -5".
---@param expected marchland.Type
---@param value any
---@param resolve? marchland.Resolver
---@return any value
---@return string? problem
---@return marchland.Type? wrong That of the innermost part at fault, if it is not the whole.
---@return any name Of the option at fault.
function field_types.check(expected, value, resolve)
  if value == nil and (expected.optional or expected.base == "any") then return nil end
  return checks[expected.base](expected, value, resolve)
end

---What a field of this type holds when nothing was ever stored in it.
---@param expected marchland.Type
---@return any
function field_types.zero(expected)
  local base = expected.base
  if expected.optional then return nil end
  if base == "int" or base == "number" then return 0 end
  if base == "bool" then return false end
  if base == "string" then return "" end
  if base == "list" then return codec.list() end
  if base == "map" or base == "record" then return {} end
  return nil
end

---What a new entity's field holds, unless the spawn sets it.
---@param expected marchland.Type
---@return any
function field_types.initial(expected)
  if expected.default ~= nil then return expected.default end
  if expected.base == "enum" and not expected.optional then return expected.choices[1] end
  return field_types.zero(expected)
end

return field_types
