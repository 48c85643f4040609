-- Finding entities.
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local find = {}

local fail = registry.fail
local NEAREST, LOWEST, HIGHEST = 1, 2, 3
local MAX_TERMS, LARGEST = 8, 2 ^ 1023
find.MAX_TERMS = MAX_TERMS
local BASES = types.BASES
local SIMPLE = { ref = true, bool = true, string = true }
local SIMPLE_OPTIONS = { near = true, within = true, limit = true }
local COUNT, DISTANCE = types.parse("int>=0"), types.parse("number>=0")
local RANGE = types.parse({ record = { min = "number?", max = "number?" } })
-- By the name of an indexed field, its kinds that may stand on the map, with its number in each.
local placed_columns = {} ---@type table<string, integer[]>

---@class marchland.Search
---@field kind marchland.Kind
---@field options table For `native.find`.
---@field terms any[] Field numbers and values, in turn.
---@field instance? marchland.Entity That a bare place is in.
---@field count integer Of items in `terms`, some of which may be nil.

---@param kind marchland.Kind
---@param name any
---@return marchland.Field?
local function field_named(kind, name)
  return kind.fields[name] or kind.aliases[name]
end

---What reads a filter, for any function that takes one as `ml.find` does.
---@param what string How messages name that function.
---@return fun(search: marchland.Search, field: marchland.Field, name: string, wanted: any) add_term
---@return fun(expected: marchland.Type, name: string, value: any): any checked
function find.filter_readers(what)
  ---@param expected marchland.Type
  ---@param name string
  ---@param value any
  ---@return any
  local function checked(expected, name, value)
    local result, problem = types.check(expected, value, fields.resolve)
    if problem then fail("%s: %s%s", what, name, problem) end
    return result
  end

  ---@param search marchland.Search
  ---@param field marchland.Field
  ---@param name string
  ---@param wanted any
  local function add_term(search, field, name, wanted)
    local base = field.type.base
    if not BASES[base].scalar then
      fail("%s cannot filter by %s, which is a %s", what, name, base)
    end
    if type(wanted) == "table" and BASES[base].numeric then
      local range, ranges = checked(RANGE, name, wanted), search.options.ranges or {}
      search.options.ranges = ranges
      ranges[#ranges + 1], ranges[#ranges + 2], ranges[#ranges + 3] =
        field.number, range.min or -LARGEST, range.max or LARGEST
      return
    end
    if BASES[base].refers and wanted == false then
      wanted = nil
    elseif BASES[base].refers then
      if not native.kind(wanted) then fields.expect(wanted, what .. ": " .. name) end
    elseif not (BASES[base].numeric and type(wanted) == "number") then
      checked(field.type, name, wanted)
    end
    if field.alias == "state" and wanted == "waiting" then wanted = nil end
    search.terms[search.count + 1], search.terms[search.count + 2] = field.number, wanted
    search.count = search.count + 2
  end

  return add_term, checked
end

local add_term, checked = find.filter_readers("ml.find")

---@type table<string, fun(search: marchland.Search, value: any)>
local OPTIONS = {}

function OPTIONS.near(search, place)
  local options = search.options
  options.x, options.y, options.instance = places.locate(place, "ml.find: near", search.instance)
  options.radius, options.order = options.radius or math.huge, options.order or NEAREST
end

function OPTIONS.within(search, radius)
  search.options.radius = checked(DISTANCE, "within", radius)
end

function OPTIONS.limit(search, limit)
  search.options.limit = checked(COUNT, "limit", limit)
end

function OPTIONS.after(search, last)
  search.options.after = type(last) == "userdata" and native.id(last)
    or checked(COUNT, "after", last)
end

function OPTIONS.order_by(search, order)
  local sign, name = tostring(order):match("^(%-?)(.*)$")
  local field = field_named(search.kind, name)
  if name == "id" and sign == "" then
    search.options.order = 0
  elseif field and BASES[field.type.base].numeric and field.number >= #kinds.BUILTIN then
    search.options.order, search.options.order_field =
      sign == "" and LOWEST or HIGHEST, field.number
  else
    local wanted = ('a number field of %s, as in "-power"'):format(search.kind.name)
    fail("ml.find: order_by must name %s for the highest first, not %s", wanted, types.show(order))
  end
end

---@param search marchland.Search
---@param name any
---@param wanted any
local function add_filter(search, name, wanted)
  local field = field_named(search.kind, name)
  if name == "x" or name == "y" then
    fail("ml.find: for a place, use near = { x = 3, y = 4 }, within = 0")
  end
  if field then return add_term(search, field, name, wanted) end
  if OPTIONS[name] then return OPTIONS[name](search, wanted) end
  local hint = fields.hint(search.kind, name)
  fail("ml.find: %s has no field %s.%s", search.kind.name, types.show(name), hint)
end

---How `native.find_simply` can take a filter of this name, if it can.
---@param kind marchland.Kind
---@param name string
---@return string
local function simple_type(kind, name)
  local field = field_named(kind, name)
  if not field then return name end
  local parsed = field.type
  if name == "x" or name == "y" or field.name == "$instance" then return "unknown" end
  if BASES[parsed.base].numeric then return "number" end
  return SIMPLE[parsed.base] and not (parsed.min or parsed.max) and parsed.base or "unknown"
end

---Call it once the kinds have their numbers.
function find.bind()
  for _, kind in ipairs(kinds.placed) do
    for name, field in pairs(kind.fields) do
      local columns = field.index and (placed_columns[name] or {})
      if columns then
        columns[#columns + 1], columns[#columns + 2] = kind.number, field.number
        placed_columns[name] = columns
      end
    end
  end
  for number, kind in pairs(kinds.by_number) do
    for _, group in ipairs(kind.internal and {} or { SIMPLE_OPTIONS, kind.fields, kind.aliases }) do
      for name in pairs(group) do
        local field = field_named(kind, name)
        native.describe_member(
          number,
          "filter",
          name,
          simple_type(kind, name),
          field and field.number
        )
      end
    end
  end
end

---`ml.find`
---@param kind_name string
---@param filter? table
---@return marchland.Entity[]
function find.find(kind_name, filter)
  local kind = kinds.get(kind_name)
  if filter == nil then return native.find(kind.number) end
  local found = native.find_simply(kind.number, filter)
  if found then return found end
  if type(filter) ~= "table" then
    fail("ml.find takes a table such as { owner = player }, not %s", types.show(filter))
  end
  local search = { kind = kind, options = {}, terms = {}, count = 0 }
  local instance = kind.aliases.instance and filter.instance or filter["$instance"]
  if instance then search.instance = places.instance(instance, "ml.find: instance") end
  for name, wanted in pairs(filter) do
    add_filter(search, name, wanted)
  end
  if search.options.radius and not search.options.x then fail("ml.find: within needs near") end
  if search.count / 2 + #(search.options.ranges or "") / 3 > MAX_TERMS then
    fail("ml.find takes at most %d conditions", MAX_TERMS)
  end
  return native.find(kind.number, search.options, unpack(search.terms, 1, search.count))
end

---For the runtime: the entities of a kind whose field has a value.
---@param kind marchland.Kind
---@param field string
---@param value any
---@param options? table
---@return marchland.Entity[]
function find.where(kind, field, value, options)
  return native.find(kind.number, options, kind.fields[field].number, value)
end

---For the runtime: the same over every kind that may stand on the map.
---@param field string An indexed one.
---@param value any
---@return marchland.Entity[]
function find.placed_where(field, value)
  return native.find_in_kinds(placed_columns[field] or {}, value)
end

---For a reload, which must be quick: a few entities that cover all the values of a field.
---@param kind marchland.Kind
---@param field marchland.Field
---@return marchland.Entity[]
function find.samples(kind, field)
  if native.wrote() then return native.find(kind.number) end
  return native.samples(kind.number, field.number)
end

---For a reload: finds entities whose field names something that the rules have stopped declaring.
---@param kind marchland.Kind
---@param name string The field's.
---@param before? table<string, any>
---@param now table<string, any>
---@return integer? count
---@return string? gone
function find.holding_gone(kind, name, before, now)
  local field, gone = kind.fields[name], {}
  for declared in pairs(before or {}) do
    gone[declared] = not now[declared] or nil
  end
  for _, sample in ipairs(next(gone) and find.samples(kind, field) or {}) do
    local held = native.get(sample, field.number)
    if gone[held] then return #find.where(kind, name, held), held end
  end
end

return find
