-- Declaring kinds of entity, their fields, and components.
local problems = require("marchland.util.problems")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---@class marchland.Field
---@field name string
---@field type marchland.Type
---@field see "owner"|"team"|"all"|"none"
---@field index? boolean
---@field alias? string How rules and clients know one of the runtime's fields.
---@field component? string
---@field layer? integer
---@field aspect? string
---@field was? string
---@field keep_last? integer Of a list's items.
---@field raw? boolean The runtime's own: never checked, and never watched for changes in place.
---@field fixed? boolean The engine trusts it, so no assignment may change it.
---@field marks_dirty? boolean The engine must hear of each write.
---@field where? string The game's line that declared it.
---@field has_any? boolean Somewhere in its type.
---@field has_refs? boolean Likewise; timers count.
---@field stored_name? string If it is not `name`.
---@field deadlines? marchland.Field If it keeps timers: the copy that clients get. See deadlines.lua.
---@field by_tile_key? marchland.Field Of a ref: where a tile that is not stored is named instead.
---@field written? fun(entity: marchland.Entity, field: marchland.Field) Must follow each write.
---@field number? integer Set by the manifest.

---@class marchland.Kind
---@field name string
---@field fields table<string, marchland.Field>
---@field components table<string, true?>
---@field aliases table<string, marchland.Field> The runtime's fields, as rules know them.
---@field placed boolean It may stand on the map.
---@field stored_name? string If it is not `name`.
---@field remove? fun(entity: marchland.Entity) If there is more to removing one that is not placed.
---@field internal? boolean
---@field ground? boolean The map's tiles, which take up no room on it.
---@field blocks? boolean
---@field radius? integer
---@field was? string
---@field drop? table<string, true>
---@field timer_fields? marchland.Field[]
---@field where? string The first of its declarations.
---@field number? integer Set by the manifest.

local kinds = {
  by_name = {}, ---@type table<string, marchland.Kind>
  by_number = {}, ---@type table<integer, marchland.Kind>
  instances = nil, ---@type marchland.Kind? Only in a game that has `maps`.
  has_timer_fields = false,
  placed = {}, ---@type marchland.Kind[] Those that may stand on the map, in number order.
  ---@type table<string, { bit: integer, fields: table, where: string? }>
  components = { position = { bit = 0, fields = {}, where = "the runtime" } },
  BUILTIN = { "owner", "team", "x", "y", "$plan" }, -- in the order of src/world/world.h
}

local MAX_KINDS, MAX_FIELDS, MAX_COMPONENTS = 500, 500, 64
local FIELD_OPTIONS = {
  see = types.parse("enum owner team all none?"),
  index = types.parse("bool?"),
  was = types.parse("string?"),
  layer = types.parse("int>=1<=16?"),
  aspect = types.parse("string>0<=64?"),
  keep_last = types.parse("int>=1?"),
}
local FIELD_OPTION_NAMES = suggest.names(FIELD_OPTIONS)
local RESERVED =
  { id = true, kind = true, owner = true, team = true, x = true, y = true, at = true, near = true }
local KIND_OPTIONS = types.options({
  blocks = "bool?",
  radius = "int>=0<=16?",
  components = "lua table?",
  was = "lua string?",
  drop = "lua table?",
})
local AGREED_OPTIONS = { "blocks", "radius", "was" }

local fail, fail_at = registry.fail, registry.fail_at
local declarations = {} ---@type { kind: marchland.Kind, options: table, where: string? }[]
local shared = {} ---@type { applies: marchland.KindTest, fields: table }[]
local component_count, kind_count = 1, 0

---@param field marchland.Field
---@return string? problem
local function keep_last_problem(field)
  local parsed = field.type
  if parsed.base ~= "list" then return ('is for a list, and this is "%s"'):format(parsed.text) end
  if parsed.min or parsed.max then
    return ('bounds the list\'s length, so its type, "%s", cannot too'):format(parsed.text)
  end
  local length = #(parsed.default or {})
  return length > field.keep_last and ("is less than the default's %d items"):format(length) or nil
end

---@param owner string
---@param name string
---@param spec any
---@return marchland.Field
local function parse_field(owner, name, spec)
  local ok, parsed = pcall(types.parse, spec, FIELD_OPTION_NAMES)
  if not ok then fail("%s.%s: %s", owner, name, parsed) end
  local field = { name = name, type = parsed, see = "owner", index = parsed.base == "ref" or nil }
  for option, expected in pairs(FIELD_OPTIONS) do
    local value, problem = types.check(expected, (type(spec) == "table" or nil) and spec[option])
    if problem then fail("%s.%s: %s%s", owner, name, option, problem) end
    if value ~= nil then field[option] = value end
  end
  local problem = field.keep_last and keep_last_problem(field)
  if problem then fail("%s.%s: keep_last %s", owner, name, problem) end
  if field.index and not types.BASES[parsed.base].scalar then
    fail("%s.%s: a %s cannot be indexed", owner, name, parsed.base)
  end
  return field
end

---@param kind marchland.Kind
---@param specs table
---@param where? string
---@param component? string
local function add_fields(kind, specs, where, component)
  for name, spec in pairs(specs) do
    if type(name) ~= "string" or #name > 64 or not name:find("^[%a_\128-\255][%w_\128-\255]*$") then
      local example = 'Fields look like { wood = "int>=0" }'
      fail("%s: %s is not a field's name. %s", kind.name, types.show(name), example)
    end
    if RESERVED[name] then
      fail('%s: "%s" is built in, so it cannot be declared', kind.name, name)
    end
    local earlier = kind.fields[name]
    if earlier then
      local message = '%s has the field "%s" twice: it is also declared at %s'
      fail_at(component and where, message, kind.name, name, earlier.where)
    end
    local field = parse_field(kind.name, name, spec)
    field.where, field.component, kind.fields[name] = where, component, field
  end
  if #suggest.names(kind.fields) > MAX_FIELDS then
    fail_at(component and where, "%s has more than %d fields", kind.name, MAX_FIELDS)
  end
end

---The runtime's fields: `{ type, see =, alias =, index =, component =, fixed = }`. A game's own
---come first.
---@param kind marchland.Kind
---@param specs table
local function add_runtime_fields(kind, specs)
  for name, spec in pairs(specs) do
    spec = type(spec) == "table" and spec or { spec }
    local parsed = types.parse(spec[1])
    kind.fields[name] = kind.fields[name]
      or {
        name = name,
        type = parsed,
        see = spec.see or "none",
        index = spec.index,
        component = spec.component,
        fixed = spec.fixed,
        alias = not kind.fields[spec.alias or name] and spec.alias or nil,
        raw = kind.internal or name:sub(1, 1) == "$" or nil,
      }
  end
end

---@param name string
---@return marchland.Kind
local function new_kind(name)
  kind_count = kind_count + 1
  if kind_count > MAX_KINDS then fail("there are more than %d kinds of entity", MAX_KINDS) end
  local internal = name:sub(1, 1) == "$" or nil
  local placed = not internal and name ~= "player" and name ~= "team"
  kinds.by_name[name] = {
    name = name,
    fields = {},
    aliases = {},
    components = { position = placed or nil },
    internal = internal,
    placed = placed,
  }
  return kinds.by_name[name]
end

---`ml.component`
---@param name string
---@param fields table<string, string|table>
function kinds.component(name, fields)
  local where, what = registry.declare("ml.component", name, kinds.components)
  if type(fields) ~= "table" then fail("%s needs a table of fields", what) end
  if component_count == MAX_COMPONENTS then
    fail("there are more than %d components", MAX_COMPONENTS - 1)
  end
  -- Tried on a scratch kind now, so that a mistake is reported at this line.
  add_fields({ name = name, fields = {}, aliases = {}, components = {}, placed = false }, fields)
  kinds.components[name] = { bit = component_count, fields = fields, where = where }
  component_count = component_count + 1
end

---Takes over the options that all declarations of a kind must agree on, if they give them.
---@param kind marchland.Kind
---@param options table
---@param what string
local function merge_options(kind, options, what)
  for _, name in ipairs(AGREED_OPTIONS) do
    local value = options[name]
    for _, earlier in ipairs(value ~= nil and declarations or {}) do
      local other = earlier.options[name]
      if earlier.kind == kind and other ~= nil and other ~= value then
        local message = "%s: %s is %s here, but %s at %s"
        fail(message, what, name, types.show(value), types.show(other), earlier.where)
      end
    end
    if value ~= nil then kind[name] = value end
  end
end

---Each declaration of a kind adds to the others, so their order does not matter.
---@param name string
---@param fields? table
---@param options? table
---@param ground? true It is `ml.tiles` that declares it.
local function declare(name, fields, options, ground)
  local where, what = registry.declare("ml.entity", name)
  options = types.expect(KIND_OPTIONS, options or {}, what)
  if type(fields or {}) ~= "table" then fail("%s needs a table of fields", what) end
  local kind = kinds.by_name[name] or new_kind(name)
  if kind.where and kind.ground ~= ground then
    local message = '"tile" is already declared with %s, at %s. Use that in both places'
    fail(message, kind.ground and "ml.tiles" or "ml.entity", kind.where)
  end
  if (options.blocks or (options.radius or 0) > 0) and not kind.placed then
    fail("%s: a %s is never on the map", what, name)
  end
  kind.where, kind.ground = kind.where or where, ground
  kind.radius, kind.drop = kind.radius or 0, kind.drop or {}
  merge_options(kind, options, what)
  for _, dropped in ipairs(options.drop or {}) do
    kind.drop[dropped] = true
  end
  add_fields(kind, fields or {}, where)
  options.components = { unpack(options.components or {}) }
  table.insert(declarations, { kind = kind, options = options, where = where })
end

---`ml.entity`
---@param name string
---@param fields? table<string, string|table>
---@param options? { blocks?: boolean, radius?: integer, components?: string[], was?: string, drop?: string[] }
function kinds.declare(name, fields, options)
  declare(name, fields, options)
end

---Declares the kind of the map's tiles.
---@param fields? table
---@param options? table
function kinds.declare_ground(fields, options)
  declare("tile", fields, options, true)
end

---Only once all files have run, since a later one may declare the component.
---@param kind marchland.Kind
---@param name any
---@param where? string The line that lists it.
local function add_component(kind, name, where)
  local component = kinds.components[name]
  if not component then
    fail_at(where, "%s", problems.unknown("component", name, kinds.components))
  end
  if kind.components[name] then return end
  add_fields(kind, component.fields, component.where, name)
  kind.components[name] = true
end

---Declares one of the runtime's kinds, whose name begins with `$`.
---@param name string
---@param fields table
---@return marchland.Kind
function kinds.declare_internal(name, fields)
  local kind = new_kind(name)
  add_runtime_fields(kind, fields)
  return kind
end

---Declares the kind of instances. It is public, and so counts against `limits.entities`. Rules know
---it as "instance", unless they have a kind of that name themselves.
---@param fields table
---@return marchland.Kind
function kinds.declare_instances(fields)
  local kind = new_kind(kinds.by_name.instance and "$instance" or "instance")
  kind.stored_name, kind.internal, kind.placed, kind.components = "$instance", nil, false, {}
  add_runtime_fields(kind, fields)
  kinds.instances = kind
  return kind
end

---Says which kinds something is for.
---@alias marchland.KindTest fun(kind: marchland.Kind): any

---@param name string
---@return marchland.KindTest
function kinds.named(name)
  return function(kind)
    return kind.name == name
  end
end

---Gives runtime fields to the kind of this name, or to each kind that passes a test.
---@param which string|marchland.KindTest
---@param fields table
function kinds.declare_builtin(which, fields)
  local applies = type(which) == "string" and kinds.named(which) or which
  table.insert(shared, { applies = applies, fields = fields })
end

---@param name any
---@return marchland.Kind
function kinds.get(name)
  local kind = kinds.by_name[name]
  if kind and not kind.internal then return kind end
  error(problems.unknown("kind of entity", name, kinds.by_name), 0)
end

---Raises if nobody declared the kind that a declaration names.
---@param name string
---@param where? string
---@param what string
function kinds.check_name(name, where, what)
  if kinds.by_name[name] then return end
  fail_at(where, "%s: %s", what, problems.unknown("kind of entity", name, kinds.by_name))
end

---@param parsed marchland.Type
---@param where? string
---@param what string
local function check_targets(parsed, where, what)
  if parsed.kind then kinds.check_name(parsed.kind, where, what) end
  for _, inner in pairs(parsed.fields or { parsed.item, parsed.key }) do
    check_targets(inner, where, what)
  end
end

---The same for the refs in an argument's type.
---@param parsed marchland.Type
---@param where? string
---@param what string
function kinds.check_refs(parsed, where, what)
  if types.has(parsed, "timer") then
    fail_at(where, "%s cannot be a timer. Take the entity whose field keeps it", what)
  end
  check_targets(parsed, where, what)
end

---Gives each field that keeps timers its second column, which takes over its stored name.
---@param kind marchland.Kind
local function add_deadlines(kind)
  for _, name in ipairs(suggest.names(kind.fields)) do
    local field = kind.fields[name]
    if types.has(field.type, "timer") then
      field.stored_name, field.deadlines =
        "$timers " .. name, {
          name = "$deadlines " .. name,
          stored_name = name,
          was = field.was and "$deadlines " .. field.was,
          type = field.type,
          see = field.see,
          layer = field.layer,
          aspect = field.aspect,
          component = field.component,
          where = field.where,
          raw = true,
          fixed = true,
        }
      kind.fields[field.deadlines.name] = field.deadlines
      kind.timer_fields, kinds.has_timer_fields = kind.timer_fields or {}, true
      table.insert(kind.timer_fields, field)
    end
  end
end

---@param parsed marchland.Type
local function keep_instances(parsed)
  if parsed.base == "tile" then parsed.instance = true end
  for _, inner in pairs(parsed.fields or { parsed.item }) do
    keep_instances(inner)
  end
end

---Completes every kind, once all are declared.
function kinds.finish()
  for _, declaration in ipairs(declarations) do
    for _, name in ipairs(declaration.options.components) do
      add_component(declaration.kind, name, declaration.where)
    end
  end
  for _, kind in pairs(kinds.by_name) do
    add_deadlines(kind)
  end
  for _, kind in pairs(kinds.by_name) do
    for _, entry in ipairs(shared) do
      if entry.applies(kind) then add_runtime_fields(kind, entry.fields) end
    end
    for name, field in pairs(kind.fields) do
      check_targets(field.type, field.where, kind.name .. "." .. name)
      if kinds.instances then keep_instances(field.type) end
      if field.alias then kind.aliases[field.alias] = field end
    end
  end
end

new_kind("player")
new_kind("team")
kinds.declare_builtin(function()
  return true
end, {
  owner = { "ref", see = "all", index = true },
  team = { "ref team", see = "all", index = true },
  x = { "number?", see = "all", component = "position" },
  y = { "number?", see = "all", component = "position" },
  ["$plan"] = { "any", component = "position" },
})

return kinds
