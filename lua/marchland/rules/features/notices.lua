-- `ml.notify`, which sends players a message at once, and `ml.snapshot`, which copies an entity.
local codec = require("marchland.codec")
local deadlines = require("marchland.rules.kernel.deadlines")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local notices = { hooks = {} }

local fail = registry.fail
local MAX_DATA_BYTES = 32 * 1024
local NAME = types.parse("string>0<=64")
local shown_fields = {} ---@type table<string, string[]> By kind: those that a snapshot has by default.

function notices.hooks.manifest()
  for kind_name, kind in pairs(kinds.by_name) do
    shown_fields[kind_name] = {}
    for name, field in pairs(kind.fields) do
      local is_shown = field.number >= #kinds.BUILTIN and not (field.raw or field.see == "none")
      if is_shown then table.insert(shown_fields[kind_name], name) end
    end
  end
end

---Raises unless these can be a notice or a letter.
---@param what string
---@param name any
---@param data any
---@return any data As it is to be sent.
function notices.check(what, name, data)
  local _, problem = types.check(NAME, name)
  if problem then
    fail('%s takes whom, a name such as "report" and data: the name%s', what, problem)
  end
  data = deadlines.of_data(data)
  local size = #native.encode(data)
  if size > MAX_DATA_BYTES then
    fail('%s: the data of "%s" is %d bytes, and at most %d fit', what, name, size, MAX_DATA_BYTES)
  end
  return data
end

---One entity or a list of them, as a list with no repeats.
---@param what string
---@param to any
---@return marchland.Entity[]
function notices.addressees(what, to)
  local list, seen = {}, {}
  for _, entity in pairs(type(to) == "table" and not to.x and to or { to or false }) do
    fields.expect(entity or nil, what .. ": the addressee")
    if not seen[entity] then list[#list + 1] = entity end
    seen[entity] = true
  end
  return list
end

---Tells those who are connected, once the handler's work is durable. Nothing is kept for others.
---It goes to a player, to a team's members, or to all who have an entity on the map in view.
---@param to marchland.Entity|marchland.Entity[]|"everyone"
---@param name string
---@param data? any
function notices.notify(to, name, data)
  local body = { name = name, data = notices.check("ml.notify", name, data) }
  if to == "everyone" then return native.note("notice", nil, body) end
  if type(to) == "string" then
    fail('ml.notify takes an entity, a list of them or "everyone", not %s', types.show(to))
  end
  for _, entity in ipairs(notices.addressees("ml.notify", to)) do
    native.note("notice", entity, body)
  end
end

---A copy of an entity's fields as they are now, whoever may see them.
---@param entity marchland.Entity
---@param names? string[] By default, all that the game declared, but for those with `see = "none"`.
---@return table copy With `id`, `kind`, `owner`, `team`, `x` and `y` too, and in a game with `maps`
---the `instance` that makes it a place on that map.
function notices.snapshot(entity, names)
  local kind = fields.expect(entity, "ml.snapshot: the first argument")
  if type(names or {}) ~= "table" then
    fail('ml.snapshot takes a list of fields such as { "troops" }, not %s', types.show(names))
  end
  local copy = { id = entity.id, kind = kind.name, x = entity.x, y = entity.y }
  copy.owner, copy.team = entity.owner, entity.team
  for _, name in ipairs(names or shown_fields[kind.name]) do
    copy[name] = deadlines.of_field(kind.fields[name], entity[name])
  end
  copy = codec.decode(native.encode(copy))
  if copy.x and places.may_be_in_instance(kind) then
    copy[kind.aliases.instance and "instance" or "$instance"] = native.instance(entity) or false
  end
  return copy
end

return notices
