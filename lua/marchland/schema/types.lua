-- The types of fields, command arguments and table columns.
--
--   "int>=0"  "number>0<=1"  "bool"  "string<=40"  "tile"  "any"  "ref city"  "enum foot horse"
--   "list int"  "map string int>=0"  { list = T }  { map = { K, V } }  { record = { name = T } }
--
-- A trailing `?` allows nil. A table whose first item is a type adds options to it:
-- `{ "int>=0", default = 100, see = "team" }`.
local codec = require("marchland.codec")
local suggest = require("marchland.util.suggest")

---@class marchland.Type
---@field base "int"|"number"|"bool"|"string"|"enum"|"tile"|"any"|"ref"|"list"|"map"|"record"
---@field text string As a designer would write it.
---@field optional? boolean
---@field min? number For a string, list or map, of its length.
---@field max? number
---@field above? boolean The minimum itself is not allowed.
---@field below? boolean The maximum itself is not allowed.
---@field kind? string What a ref points to; nil for any entity.
---@field choices? string[]
---@field item? marchland.Type
---@field key? marchland.Type
---@field fields? table<string, marchland.Type>
---@field default? any

local types = {}

types.MAX_INT = 2 ^ 53 - 1
local MAX_STRING_BYTES, MAX_DEPTH = 65536, 16
local BASES = { "int", "number", "bool", "string", "enum", "tile", "any", "ref", "list", "map" }
-- stylua: ignore
local OTHER_NAMES = {
  array = "list", boolean = "bool", dict = "map", double = "number", entity = "ref",
  float = "number", integer = "int", str = "string", table = "map", text = "string",
}
local BOUNDED = { int = true, number = true, string = true, list = true, map = true }
local KEYS = { int = true, string = true, enum = true, ref = true }

---@param format string
local function fail(format, ...)
  error(format:format(...), 0)
end

---Short and on one line, for a message.
---@param value any
---@return string
function types.show(value)
  if type(value) == "table" then return "a table" end
  if type(value) == "function" then return "a function" end
  if type(value) == "number" and value % 1 == 0 and math.abs(value) <= 2 ^ 63 then
    return ("%.0f"):format(value)
  end
  if type(value) ~= "string" then return tostring(value) end
  if not codec.is_utf8(value) then return "text that is not UTF-8" end
  return #value > 60 and ("text of %d bytes"):format(#value) or codec.to_json(value)
end

---@param parsed marchland.Type
---@param bounds string Such as ">0<=1".
local function parse_bounds(parsed, bounds)
  local rest = bounds:gsub("([<>])(=?)([^<>]+)", function(sign, equal, digits)
    local bound = tonumber(digits)
    if not bound or bound - bound ~= 0 then return nil end
    if sign == ">" then
      parsed.min, parsed.above = bound, equal == "" or nil
    else
      parsed.max, parsed.below = bound, equal == "" or nil
    end
    return ""
  end)
  if rest ~= "" or (bounds ~= "" and not BOUNDED[parsed.base]) then
    fail('"%s" is not a type. Bounds look like "int>=0" or "number>0<=1".', parsed.text)
  end
  if parsed.min and parsed.max and parsed.min > parsed.max then
    fail('no value fits the type "%s"', parsed.text)
  end
end

---@param key marchland.Type
---@return marchland.Type
local function map_key(key)
  if not KEYS[key.base] then
    fail('a map\'s keys must be int, string, enum or ref, not "%s"', key.text)
  end
  return key
end

---@param text string
---@return marchland.Type
local function parse_text(text)
  local body, mark = text:gsub("%s*([<>]=?)%s*", "%1"):match("^%s*(.-)%s*(%??)%s*$")
  local base, bounds, rest = body:match("^(%a*)(%S*)%s*(.*)$")
  local parsed = { base = base, text = body .. mark, optional = mark == "?" or nil }
  if suggest.nearest(base, BASES) ~= base then
    fail('"%s" is not a type.%s', text, suggest.hint(OTHER_NAMES[base:lower()] or base, BASES))
  end
  parse_bounds(parsed, bounds)
  if base == "ref" and rest:match("^[%w_$]*$") then
    parsed.kind = rest ~= "" and rest or nil
  elseif base == "enum" and rest ~= "" then
    parsed.choices = {}
    for choice in rest:gmatch("[^%s,|]+") do
      table.insert(parsed.choices, choice)
    end
  elseif base == "list" and rest ~= "" then
    parsed.item = parse_text(rest)
  elseif base == "map" and rest:match("%s") then
    local key, item = rest:match("^(ref%s+%S+)%s+(.+)$")
    if not key then
      key, item = rest:match("^(%S+)%s+(.+)$")
    end
    parsed.key, parsed.item = map_key(parse_text(key)), parse_text(item)
  elseif rest ~= "" or base == "enum" or base == "list" or base == "map" then
    fail('"%s" is not a type. Some that are: "list int", "map string int", "enum a b".', text)
  end
  return parsed --[[@as marchland.Type]]
end

local parse

---@param spec table
---@param depth integer
---@return marchland.Type
local function parse_table(spec, depth)
  if spec[1] ~= nil then return parse(spec[1], nil, depth + 1) end
  if spec.list then
    local item = parse(spec.list, nil, depth + 1)
    return { base = "list", item = item, text = "list " .. item.text }
  end
  if type(spec.map) == "table" then
    local key, item = parse(spec.map[1], nil, depth + 1), parse(spec.map[2], nil, depth + 1)
    local text = ("map %s %s"):format(key.text, item.text)
    return { base = "map", key = map_key(key), item = item, text = text }
  end
  if type(spec.record) ~= "table" then
    fail(
      'a type is written "int", { "int", default = 1 }, { list = ... }, '
        .. "{ map = { key, value } } or { record = { ... } }"
    )
  end
  local fields, texts = {}, {}
  for _, name in ipairs(suggest.names(spec.record)) do
    fields[name] = parse(spec.record[name], nil, depth + 1)
    texts[#texts + 1] = name .. ": " .. fields[name].text
  end
  return { base = "record", fields = fields, text = "{ " .. table.concat(texts, ", ") .. " }" }
end

---@param spec any
---@param options? string[]
---@param depth integer
---@return marchland.Type
function parse(spec, options, depth)
  if depth > MAX_DEPTH then fail("a type is nested more than %d deep", MAX_DEPTH) end
  if type(spec) == "string" then return parse_text(spec) end
  if type(spec) ~= "table" then fail('%s is not a type; one is "int>=0"', types.show(spec)) end
  local parsed = parse_table(spec, depth)
  local known = { "list", "map", "record", "default", "optional", unpack(options or {}) }
  for name in pairs(spec) do
    if name ~= 1 and suggest.nearest(name, known) ~= name then
      fail("%s is not an option of a type.%s", types.show(name), suggest.hint(name, known))
    end
  end
  if spec.optional then parsed.optional = true end
  if spec.default ~= nil then
    local value, problem = types.check(parsed, spec.default)
    if problem then fail("the default%s", problem) end
    parsed.default = value
  end
  return parsed
end

---Raises, with no position, if the type is malformed.
---@param spec string|table
---@param options? string[] Further keys that a table may have, which the caller reads itself.
---@return marchland.Type
function types.parse(spec, options)
  return parse(spec, options, 0)
end

---@param expected marchland.Type
---@param number number
---@return boolean
local function within(expected, number)
  local min, max = expected.min, expected.max
  if min and (number < min or (expected.above and number == min)) then return false end
  return not (max and (number > max or (expected.below and number == max)))
end

---@param expected marchland.Type
---@return string Such as " of at least 0".
local function describe_bounds(expected)
  local parts = {}
  if expected.min then
    parts[1] = (expected.above and "above " or "at least ") .. types.show(expected.min)
  end
  if expected.max then
    parts[#parts + 1] = (expected.below and "below " or "at most ") .. types.show(expected.max)
  end
  return table.concat(parts, " and ")
end

---@param wanted string
---@param value any
---@return nil, string
local function mismatch(wanted, value)
  return nil, (" must be %s, not %s"):format(wanted, types.show(value))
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

---How a check finds entities. Without one, no value is a ref.
---@alias marchland.Resolver fun(value: any): entity: any, kind: string?

---@type table<string, fun(expected: marchland.Type, value: any, resolve?: marchland.Resolver): any, string?>
local checks = {}

function checks.number(expected, value)
  local whole = expected.base == "int"
  if type(value) ~= "number" or value - value ~= 0 or (whole and value % 1 ~= 0) then
    return mismatch(whole and "a whole number" or "a number", value)
  end
  if whole and math.abs(value) > types.MAX_INT then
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
  return nil, (" cannot be %s.%s"):format(types.show(value), suggest.hint(value, expected.choices))
end

function checks.tile(_, value)
  local holder = type(value) == "table" or type(value) == "userdata"
  local x, y = holder and value.x, holder and value.y
  if type(x) ~= "number" or type(y) ~= "number" or x - x ~= 0 or y - y ~= 0 then
    return mismatch("a place such as { x = 3, y = 4 }", value)
  end
  return { x = x, y = y }
end

function checks.any(_, value)
  return value
end

function checks.ref(expected, value, resolve)
  local wanted = expected.kind and "an entity of kind " .. expected.kind or "an entity"
  local entity, kind = (resolve or function() end)(value)
  -- The message repeats what was given, so it tells a client nothing of what an id names.
  if not entity or kind ~= (expected.kind or kind) then return mismatch(wanted, value) end
  return entity
end

function checks.list(expected, value, resolve)
  if type(value) ~= "table" then return mismatch("a list", value) end
  local list, count = codec.list(), 0
  for _ in pairs(value) do
    count = count + 1
  end
  for index = 1, count do
    if value[index] == nil then return nil, " must be a list, with keys 1, 2, 3 and no gaps" end
    local item, problem = types.check(expected.item, value[index], resolve)
    if problem then return nil, ("[%d]%s"):format(index, problem) end
    list[index] = item
  end
  return check_length(expected, list, count, "items")
end

function checks.map(expected, value, resolve)
  if type(value) ~= "table" then return mismatch("a map", value) end
  local map, count = {}, 0
  local numeric = expected.key.base == "int" or expected.key.base == "ref"
  for given, content in pairs(value) do
    -- JSON has only strings for keys.
    local digits = numeric and type(given) == "string" and given:match("^%-?%d+$")
    local key, problem = types.check(expected.key, digits and tonumber(digits) or given, resolve)
    if problem then return nil, "'s key" .. problem end
    map[key], problem = types.check(expected.item, content, resolve)
    if problem then return nil, ("[%s]%s"):format(types.show(given), problem) end
    count = count + 1
  end
  return check_length(expected, map, count, "entries")
end

function checks.record(expected, value, resolve)
  if type(value) ~= "table" then return mismatch("a table", value) end
  local record = {}
  local problem
  for name in pairs(value) do
    if not expected.fields[name] then
      local hint = suggest.hint(name, expected.fields)
      return nil, (" has no field %s.%s"):format(types.show(name), hint)
    end
  end
  for name, field in pairs(expected.fields) do
    local given = value[name]
    if given == nil then given = types.initial(field) end
    if given ~= nil or field.base ~= "ref" then
      record[name], problem = types.check(field, given, resolve)
      if problem then return nil, "." .. name .. problem end
    end
  end
  return record
end

---Gives the value in its stored form (tables are copied, and records get their defaults), or else
---nil and the rest of a sentence, to follow the value's name: " must be above 0, not -5".
---@param expected marchland.Type
---@param value any
---@param resolve? marchland.Resolver
---@return any value
---@return string? problem
function types.check(expected, value, resolve)
  if value == nil and (expected.optional or expected.base == "any") then return nil end
  return checks[expected.base](expected, value, resolve)
end

---What a field of this type holds when nothing was ever stored in it.
---@param expected marchland.Type
---@return any
function types.zero(expected)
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
function types.initial(expected)
  if expected.default ~= nil then return expected.default end
  if expected.base == "enum" and not expected.optional then return expected.choices[1] end
  return types.zero(expected)
end

return types
