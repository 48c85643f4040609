-- The notation for the types of fields, arguments, options and table columns. What each base type
-- accepts is in field_types.lua.
--
--   "int>=0"  "number>0<=1"  "bool"  "string<=40"  "tile"  "any"  "ref city"  "enum foot horse"
--   "timer"  "list int"  "map string int>=0"  { list = T }  { map = { K, V } }  { record = { name = T } }
--
-- A trailing `?` allows nil. A table whose first item is a type adds options to it:
-- `{ "int>=0", default = 100, see = "team" }`.
local field_types = require("marchland.schema.field_types")
local problems = require("marchland.util.problems")
local suggest = require("marchland.util.suggest")

---@class marchland.Type
---@field base string A key of `BASES`, or "options" or "lua".
---@field text? string As a designer would write it.
---@field optional? boolean
---@field min? number For a string, list or map, of its length.
---@field max? number
---@field above? boolean The minimum itself is not allowed.
---@field below? boolean The maximum itself is not allowed.
---@field kind? string What a ref points to; nil for any entity.
---@field instance? true A tile keeps the instance that it is in.
---@field choices? string[]
---@field item? marchland.Type
---@field key? marchland.Type
---@field fields? table<string, marchland.Type>
---@field default? any
---@field names? string[] Of options, sorted.
---@field wording? marchland.Wording
---@field lua_types? table<string, true>

local types = {
  BASES = field_types.BASES,
  check = field_types.check,
  initial = field_types.initial,
  zero = field_types.zero,
  show = problems.show,
}

local fail = problems.raise
local MAX_DEPTH = 16
local WORDS = {} -- the bases that are written as a word
for base in pairs(types.BASES) do
  WORDS[base] = base ~= "record" or nil
end
-- stylua: ignore
local OTHER_NAMES = {
  array = "list", boolean = "bool", dict = "map", double = "number", entity = "ref",
  float = "number", integer = "int", str = "string", table = "map", text = "string",
}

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
  if rest ~= "" or (bounds ~= "" and not types.BASES[parsed.base].bounded) then
    fail('"%s" is not a type. Bounds look like "int>=0" or "number>0<=1".', parsed.text)
  end
  if parsed.min and parsed.max and parsed.min > parsed.max then
    fail('no value fits the type "%s"', parsed.text)
  end
end

---@param key marchland.Type
---@return marchland.Type
local function map_key(key)
  if not types.BASES[key.base].key then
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
  if not WORDS[base] then
    fail('"%s" is not a type.%s', text, suggest.hint(OTHER_NAMES[base:lower()] or base, WORDS))
  end
  parse_bounds(parsed, bounds)
  if base == "timer" then parsed.optional = true end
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
    if name ~= 1 and suggest.nearest(name, known, 0) ~= name then
      fail("%s is not an option of a type.%s", types.show(name), suggest.hint(name, known))
    end
  end
  if spec.optional then parsed.optional = true end
  if spec.default ~= nil then parsed.default = types.expect(parsed, spec.default, "the default") end
  return parsed
end

---Raises, with no position, if the type is malformed.
---@param spec string|table
---@param options? string[] Further keys that a table may have, which the caller reads itself.
---@return marchland.Type
function types.parse(spec, options)
  return parse(spec, options, 0)
end

---The formats of the problems of a table of options.
---@class marchland.Wording
---@field no_table string Gets the value.
---@field unknown string Gets the name, in quotes. A suggestion follows it.
---@field missing string Gets the name and its type.
---@field wrong string Gets the name. The value's own problem follows it.

---@type marchland.Wording
local AFTER_A_NAME = {
  no_table = " needs a table, not %s",
  unknown = " has no option %s.",
  missing = " needs `%s`, a %s",
  wrong = ": %s",
}

---@param spec string|table
---@return marchland.Type
local function parse_option(spec)
  if type(spec) == "table" then return spec.base and spec or types.parse(spec) end
  local text, mark = spec:match("^lua (.-)(%??)$")
  if not text then return types.parse(spec) end
  local parsed = { base = "lua", text = text, optional = mark == "?", lua_types = {} }
  for name in text:gmatch("%a+") do
    parsed.lua_types[name] = true
  end
  return parsed
end

---The type of a table of options or arguments: a record in which an absent value gets its default,
---and is otherwise missing, not zero. Since it is never stored, an option may also be any value of
---some Lua types, as in "lua function" or "lua string or table?".
---@param specs table<string, string|table> Types, written or parsed.
---@param wording? marchland.Wording By default, a problem follows the name of what takes them.
---@return marchland.Type
function types.options(specs, wording)
  local fields = {}
  for name, spec in pairs(specs) do
    fields[name] = parse_option(spec)
  end
  local names = suggest.names(fields)
  return { base = "options", fields = fields, names = names, wording = wording or AFTER_A_NAME }
end

---Whether it is of a base type, or has that anywhere inside.
---@param parsed marchland.Type
---@param base string
---@return boolean
function types.has(parsed, base)
  for _, inner in pairs(parsed.fields or { parsed.item, parsed.key }) do
    if types.has(inner, base) then return true end
  end
  return parsed.base == base
end

---@param parsed marchland.Type
---@return boolean
function types.has_ref(parsed)
  return types.has(parsed, "ref")
end

---Like `check`, but raises the problem.
---@param expected marchland.Type
---@param value any
---@param what string How the message names the value.
---@return any
function types.expect(expected, value, what)
  local checked, problem = types.check(expected, value)
  if problem then fail("%s%s", what, problem) end
  return checked
end

return types
