-- Finding, counting and ranking entities.
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local types = require("marchland.schema.types")

local find = {}

local fail = registry.fail
-- These are as in src/world/query.h and sort.h.
local BY_ID, NEAREST, BY_FIELDS = 0, 1, 2
local MAX_TERMS, MAX_KEYS, KEY_ID = 8, 6, 0xffff
local LARGEST, NEWEST_FIRST = 2 ^ 1023, { KEY_ID, -1 }
find.MAX_TERMS = MAX_TERMS
local BASES, OF_FIRST_RELEASE = types.BASES, native.of_first_release()
local SIMPLE = { ref = true, bool = true, string = true }
local SIMPLE_OPTIONS = { near = true, within = true, limit = true }
local COUNT, DISTANCE = types.parse("int>=0"), types.parse("number>=0")
local RANGE = types.parse({ record = { min = "number?", max = "number?" } })
local PREFIX = types.parse({ record = { prefix = "string?" } })
-- By the name of an indexed field, its kinds that may stand on the map, with its number in each.
local placed_columns = {} ---@type table<string, integer[]>

---@class marchland.Search
---@field kind marchland.Kind
---@field reader? marchland.FilterReader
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

---@param search marchland.Search
---@param field marchland.Field
---@param from number|string The least number, or a prefix.
---@param to number|false
local function add_range(search, field, from, to)
  local ranges = search.options.ranges or {}
  search.options.ranges = ranges
  ranges[#ranges + 1], ranges[#ranges + 2], ranges[#ranges + 3] = field.number, from, to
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
      local range = checked(RANGE, name, wanted)
      return add_range(search, field, range.min or -LARGEST, range.max or LARGEST)
    end
    if type(wanted) == "table" and base == "string" then
      local prefix = checked(PREFIX, name, wanted).prefix
      return add_range(search, field, prefix or "", false)
    end
    if BASES[base].refers and wanted == false then
      wanted = nil
    elseif BASES[base].refers then
      -- Nothing refers to a tile that is not stored, though an army may be marching to one.
      if not (native.kind(wanted) or tile_handles.is_unstored(wanted)) then
        fields.expect(wanted, what .. ": " .. name)
      elseif field.by_tile_key and not native.kind(wanted) then
        return add_term(
          search,
          field.by_tile_key,
          name,
          tile_handles.key(native.tile_place(wanted))
        )
      end
    elseif not (BASES[base].numeric and type(wanted) == "number") then
      checked(field.type, name, wanted)
    end
    if field.alias == "state" and wanted == "waiting" then wanted = nil end
    search.terms[search.count + 1], search.terms[search.count + 2] = field.number, wanted
    search.count = search.count + 2
  end

  return add_term, checked
end

---@class marchland.FilterReader
---@field what string
---@field add_term fun(search: marchland.Search, field: marchland.Field, name: string, wanted: any)
---@field checked fun(expected: marchland.Type, name: string, value: any): any

---@param what string
---@return marchland.FilterReader
local function reader_for(what)
  local add_term, checked = find.filter_readers(what)
  return { what = what, add_term = add_term, checked = checked }
end

local FIND, COUNTING, RANK = reader_for("ml.find"), reader_for("ml.count"), reader_for("ml.rank")

---@type table<string, fun(search: marchland.Search, value: any)>
local OPTIONS = {}

function OPTIONS.near(search, place)
  local options, what = search.options, search.reader.what .. ": near"
  options.x, options.y, options.instance = places.locate(place, what, search.instance)
  options.radius, options.order = options.radius or math.huge, options.order or NEAREST
end

function OPTIONS.within(search, radius)
  search.options.radius = search.reader.checked(DISTANCE, "within", radius)
end

function OPTIONS.limit(search, limit)
  search.options.limit = search.reader.checked(COUNT, "limit", limit)
end

function OPTIONS.after(search, last)
  if tile_handles.is_unstored(last) then fields.expect(last, search.reader.what .. ": after") end
  search.options.after = type(last) == "userdata" and native.id(last)
    or search.reader.checked(COUNT, "after", last)
end

---@param search marchland.Search
---@param key any Such as "-power".
---@return integer field
---@return 1|-1 direction
local function read_key(search, key)
  local what, kind = search.reader.what, search.kind
  if type(key) ~= "string" then
    local example = '"-power" or { "-power", "name" }'
    fail("%s: an order names fields, as in %s, not %s", what, example, types.show(key))
  end
  local direction = key:byte() == 45 and -1 or 1
  local name = direction < 0 and key:sub(2) or key
  if name == "id" then return KEY_ID, direction end
  if name == "x" or name == "y" then fail("%s: to order by place, use near", what) end
  local field = field_named(kind, name)
  if not field then
    local hint = fields.hint(kind, name)
    fail("%s: %s has no field %s to order by.%s", what, kind.name, types.show(name), hint)
  end
  ---@cast field marchland.Field
  if not BASES[field.type.base].scalar or field.type.base == "timer" then
    fail("%s cannot order by %s, which is a %s", what, name, field.type.base)
  end
  return field.number, direction
end

function OPTIONS.order_by(search, order)
  local keys, what = {}, search.reader.what
  if type(order) ~= "table" then
    keys[1], keys[2] = read_key(search, order)
  elseif #order == 0 or #order > MAX_KEYS or next(order, #order) then
    fail('%s: an order is a list of 1 to %d fields, such as { "-power", "name" }', what, MAX_KEYS)
  else
    for index = 1, #order do
      keys[2 * index - 1], keys[2 * index] = read_key(search, order[index])
    end
  end
  -- Ties go by id anyway.
  if keys[#keys - 1] == KEY_ID and keys[#keys] > 0 then
    keys[#keys - 1], keys[#keys] = nil, nil
  end
  search.options.order, search.options.keys = keys[1] and BY_FIELDS or BY_ID, keys
end

---@param search marchland.Search
---@param name any
---@param wanted any
local function add_filter(search, name, wanted)
  local field, reader = field_named(search.kind, name), search.reader
  ---@cast reader marchland.FilterReader
  if name == "x" or name == "y" then
    fail("%s: for a place, use near = { x = 3, y = 4 }, within = 0", reader.what)
  end
  if field then return reader.add_term(search, field, name, wanted) end
  if OPTIONS[name] then return OPTIONS[name](search, wanted) end
  local hint = fields.hint(search.kind, name)
  fail("%s: %s has no field %s.%s", reader.what, search.kind.name, types.show(name), hint)
end

---Unless the order is by id, `after` has its place in it by its fields, so it must have those.
---@param search marchland.Search
local function check_after(search)
  local options, what = search.options, search.reader.what
  local keys = options.order == BY_FIELDS and options.keys
  if options.after == 0 or (options.order or BY_ID) == BY_ID then return end
  if keys and #keys == 2 and keys[1] == KEY_ID then return end
  local kind = fields.kind_of(native.entity(options.after))
  if not kind then
    local message = "%s: after, entity %.0f, no longer exists, so it has no place in this order"
    fail(message, what, options.after)
  elseif kind ~= search.kind then
    fail("%s: after must be an entity of kind %s, not %s", what, search.kind.name, kind.name)
  end
end

---@param reader marchland.FilterReader
---@param kind marchland.Kind
---@param filter any
---@param order? any In place of the filter's.
---@return marchland.Search
local function read_filter(reader, kind, filter, order)
  local what = reader.what
  if type(filter) ~= "table" then
    fail("%s takes a table such as { owner = player }, not %s", what, types.show(filter))
  end
  local options = {}
  local search = { kind = kind, reader = reader, options = options, terms = {}, count = 0 }
  local instance = kind.aliases.instance and filter.instance or filter["$instance"]
  if instance then search.instance = places.instance(instance, what .. ": instance") end
  for name, wanted in pairs(filter) do
    add_filter(search, name, wanted)
  end
  if order ~= nil then
    if options.keys then fail("%s has an order, so its filter takes no order_by", what) end
    OPTIONS.order_by(search, order)
  end
  if options.radius and not options.x then fail("%s: within needs near", what) end
  if search.count / 2 + #(options.ranges or "") / 3 > MAX_TERMS then
    fail("%s takes at most %d conditions", what, MAX_TERMS)
  end
  if options.after and OF_FIRST_RELEASE and (options.order or BY_ID) ~= BY_ID then
    options.above, options.after = options.after, nil -- it compared ids, whatever the order
  end
  if options.after then check_after(search) end
  return search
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
  local search = read_filter(FIND, kind, filter)
  return native.find(kind.number, search.options, unpack(search.terms, 1, search.count))
end

---`ml.count`
---@param kind_name string
---@param filter? table As for `ml.find`.
---@return integer
function find.count(kind_name, filter)
  local kind = kinds.get(kind_name)
  if filter == nil then return native.count(kind.number) end
  local search = read_filter(COUNTING, kind, filter)
  return native.count(kind.number, search.options, unpack(search.terms, 1, search.count))
end

---`ml.rank`
---@param entity marchland.Entity
---@param order? string|string[] As `order_by`.
---@param filter? table As for `ml.find`.
---@return integer? rank From 1. Nil if the entity does not match.
function find.rank(entity, order, filter)
  local kind = kinds.get(fields.expect(entity, "ml.rank: the entity").name)
  local search = read_filter(RANK, kind, filter == nil and {} or filter, order)
  if not search.options.order then fail('ml.rank needs an order, such as "-power"') end
  search.options.of = native.id(entity)
  return (native.rank(kind.number, search.options, unpack(search.terms, 1, search.count)))
end

---For the runtime: options that put the lowest of a field first.
---@param field marchland.Field
---@return table
function find.lowest_first(field)
  return { order = BY_FIELDS, keys = { field.number, 1 } }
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

---For the runtime: a page of those, with the highest id first.
---@param kind marchland.Kind
---@param field string An indexed one.
---@param value any
---@param before? integer Only ids below this.
---@param limit integer
---@return marchland.Entity[]
function find.newest(kind, field, value, before, limit)
  local options = { order = BY_FIELDS, keys = NEWEST_FIRST, after = before, limit = limit }
  return find.where(kind, field, value, options)
end

---For the runtime: `where` over every kind that may stand on the map.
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
