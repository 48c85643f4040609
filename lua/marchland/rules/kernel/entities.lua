-- The life of an entity: spawning, placing, a change of owner or team, and removal.
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local types = require("marchland.schema.types")

local entities = { hooks = {} }

local fail = registry.fail
local OWNER, TEAM = 0, 1
local PLACEMENT = { at = true, near = true, x = true, y = true, owner = true, team = true }
PLACEMENT["$instance"] = true
local public_kinds = {} ---@type marchland.Kind[]
local initial_values = {} ---@type table<string, { field: marchland.Field, value: any, required: boolean }[]>

---@param kind marchland.Kind
---@return boolean
function entities.is_public(kind)
  return not kind.internal
end

---@param kind marchland.Kind
---@return boolean
function entities.is_placed(kind)
  return kind.placed
end

function entities.hooks.manifest()
  for name, kind in pairs(kinds.by_name) do
    initial_values[name] = {}
    if not kind.internal then table.insert(public_kinds, kind) end
    for _, field in pairs(kind.fields) do
      local parsed, initial = field.type, types.initial(field.type)
      local required = parsed.base ~= "ref"
        and select(2, types.check(parsed, initial, fields.resolve)) ~= nil
      local is_declared = not field.raw or field.stored_name
      if is_declared and (required or parsed.default ~= nil or parsed.base == "enum") then
        table.insert(initial_values[name], { field = field, value = initial, required = required })
      end
    end
  end
end

---@param kind marchland.Kind
---@param values table
---@param strict? boolean Fields whose type leaves out their empty value must be given.
---@return marchland.Entity
function entities.create(kind, values, strict)
  local entity = native.spawn(kind.number)
  for _, start in ipairs(initial_values[kind.name]) do
    local name = start.field.name
    if values[name] == nil and start.required and strict and not start.field.raw then
      local text = start.field.type.text
      fail('ml.spawn: a %s needs %s, since "%s" has no default', kind.name, name, text)
    end
    if not start.required then native.set(entity, start.field.number, start.value) end
  end
  return entity
end

---@param kind marchland.Kind
---@param values table
---@return number? x
---@return number? y
---@return marchland.Entity? instance
local function spawn_place(kind, values)
  local at = values.at or ((values.x or values.y) and { x = values.x, y = values.y })
  local given = kind.aliases.instance and values.instance
  if given == nil then given = values["$instance"] end
  if not (at or values.near) then
    if given then fail("ml.spawn: instance needs a place in it: at, near, or x and y") end
    return nil
  end
  if at and values.near then fail("ml.spawn takes at or near, not both") end
  if not kind.placed then fail("a %s is never on the map", kind.name) end
  local within = given and places.instance(given, "ml.spawn: instance") or nil
  local x, y, instance
  if at then
    x, y, instance = places.on_map(at, "ml.spawn: at", within)
  else
    local near_x, near_y
    near_x, near_y, instance = places.locate(values.near, "near", within)
    x, y = places.nearest_free(near_x, near_y, instance, kind)
    if not x then fail("ml.spawn: there is no free tile near (%g, %g)", near_x, near_y) end
  end
  if given ~= nil and instance ~= within then
    fail("ml.spawn: the place is not %s", within and "in " .. tostring(within) or "on the main map")
  end
  return x, y, instance
end

---`ml.spawn`
---@param kind_name string
---@param values? table Its fields, with `owner`, `team`, and `at` or `near`.
---@return marchland.Entity
function entities.spawn(kind_name, values)
  local kind = kinds.get(kind_name)
  if kind.ground then fail("tiles are not spawned: write to ml.tile(place)") end
  if kind == kinds.instances then fail('instances are not spawned: use ml.instance("name")') end
  values = values or {}
  if type(values) ~= "table" then
    fail("ml.spawn takes a table of fields, not %s", types.show(values))
  end
  local x, y, instance = spawn_place(kind, values)
  local entity = entities.create(kind, values, true)
  if kind_name == "player" then native.set(entity, OWNER, entity) end
  if kind_name == "team" then native.set(entity, TEAM, entity) end
  if values.owner ~= nil then entity.owner = values.owner end
  if values.team ~= nil then entity.team = values.team end
  if x then
    native.place(entity, x, y, instance)
    hooks.spawned(entity, values)
  end
  for name, value in pairs(values) do
    if not (PLACEMENT[name] or name == "instance" and kind.aliases.instance) then
      entity[name] = value
    end
  end
  return entity
end

---`ml.get`
---@param id any An id, or an entity that may have gone.
---@return marchland.Entity?
function entities.get(id)
  local entity = type(id) == "userdata" and id or native.entity(id)
  local kind = fields.kind_of(entity)
  return kind and not kind.internal and entity or nil
end

---@param entity marchland.Entity
---@param field integer OWNER or TEAM.
---@param side? marchland.Entity
local function change_side(entity, field, side)
  native.set(entity, field, side)
  if entity.x then hooks.side_changed(entity) end
end

---@param entity marchland.Entity
---@param team? marchland.Entity
local function set_team(entity, team)
  if native.get(entity, TEAM) == team then return end
  change_side(entity, TEAM, team)
  if not entity["$owns"] then return end
  for _, kind in ipairs(public_kinds) do
    for _, owned in ipairs(kind.name ~= "team" and find.where(kind, "owner", entity) or {}) do
      set_team(owned, team)
    end
  end
end

kinds.declare_builtin(entities.is_public, { ["$owns"] = "bool" })

---@param entity marchland.Entity
---@param team any
local function assign_team(entity, team)
  if entity.kind == "team" then fail("a team is always its own team") end
  if team ~= nil and fields.expect(team, "team").name ~= "team" then
    fail('%s: team must be an entity of kind team, from ml.spawn("team"), not %s', entity, team)
  end
  set_team(entity, team)
end

---@param entity marchland.Entity
---@param owner any
local function assign_owner(entity, owner)
  local kind = entity.kind
  if kind == "player" then fail("a player always owns itself") end
  if owner ~= nil and fields.expect(tile_handles.store(owner), "owner").internal then
    fail("%s cannot own anything", owner)
  end
  change_side(entity, OWNER, owner)
  if owner and not owner["$owns"] then owner["$owns"] = true end
  if kind ~= "team" then set_team(entity, owner and owner.team) end
end

---Puts an entity somewhere else at once, or with nil takes it off the map.
---@param entity marchland.Entity
---@param place? marchland.Place
---@param stray? nil
function entities.place(entity, place, stray)
  if stray then places.refuse_stray("place", stray) end
  local own, x, y, instance = native.instance(entity), nil, nil, nil
  if place ~= nil then
    x, y, instance = places.on_map(place, "the place", own)
  end
  hooks.placing(entity, instance ~= own)
  if not native.kind(entity) then return end
  if instance then places.instance(instance, "the place's instance") end -- a hook may remove it
  native.place(entity, x, y, instance)
  hooks.placed(entity)
end

local function refuse_coordinate(entity)
  fail("%s: to move it, use :place({ x = 3, y = 4 }) or :march(name, target)", entity)
end

---@param entity marchland.Entity
function entities.remove(entity)
  local kind = fields.expect(entity, "what is removed")
  if kind.name == "player" and entity["$login"] ~= "" then
    fail("%s has an account, so it cannot be removed", entity)
  end
  if kind.placed then
    hooks.vacating(entity)
  elseif kind.remove then
    return kind.remove(entity)
  end
  if not native.kind(entity) then return end
  hooks.removing(entity, kind)
  for _, other in ipairs(kind.name == "team" and public_kinds or {}) do
    for _, member in ipairs(find.where(other, "team", entity)) do
      change_side(member, TEAM, nil)
    end
  end
  native.remove(entity)
  fields.note_removal()
end

---`entity:add`: unlike `+`, it does not read the field, so many handlers can do it side by side.
---@param entity marchland.Entity
---@param name string
---@param amount number
local function add(entity, name, amount)
  local field = fields.expect(entity, "the entity").fields[name]
  if type(amount) ~= "number" then
    fail("add takes a field's name and a number, not %s", types.show(amount))
  end
  local is_declared = field and field.number >= #kinds.BUILTIN
  if is_declared and native.add(entity, field.number, amount) then return end
  entity[name] = entity[name] + amount -- which raises the usual error
end

---Adds a method, whose first argument is checked so that `.` for `:` gets a clear message.
---@param name string
---@param applies marchland.KindTest
---@param method function
function entities.add_method(name, applies, method)
  fields.add_member(name, {
    applies = applies,
    method = function(entity, ...)
      if type(entity) ~= "userdata" then
        fail("%s is a method: write entity:%s(...), with a colon", name, name)
      end
      return method(entity, ...)
    end,
  })
end

entities.add_method("remove", entities.is_public, entities.remove)
entities.add_method("add", entities.is_public, add)
entities.add_method("place", entities.is_placed, entities.place)
entities.add_method("fits", entities.is_placed, places.fits)
fields.add_member("team", { applies = entities.is_public, set = assign_team })
fields.add_member("owner", { applies = entities.is_public, set = assign_owner })
fields.add_member("x", { applies = entities.is_public, set = refuse_coordinate })
fields.add_member("y", { applies = entities.is_public, set = refuse_coordinate })

local function is_blocker(kind)
  return kind.blocks
end

local function set_open(entity, open)
  entity["$open"] = open
end

kinds.declare_builtin(is_blocker, { ["$open"] = { "bool", see = "all", alias = "open" } })
fields.add_member("open", { applies = is_blocker, reads = "$open", set = set_open })

return entities
