-- Instances: entities that each have a map of game.lua's `maps` to themselves.
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

local instances = {}

local fail = registry.fail
local MOST_ADMITTED = 10000
-- The runtime's own instructions, to clear each from an instance. Filling and closing one must cost
-- more than this gives back, or a loop of that would never end.
local ALLOWANCES = { entity = 100, tile = 300, terrain = 40 }
local names = {} ---@type table<string, true>
for name in pairs(places.maps) do
  names[name] = name ~= "" or nil
end

kinds.declare_builtin(places.may_be_in_instance, {
  ["$instance"] = { "ref", alias = "instance", index = true, component = "position", fixed = true },
})
fields.add_member("instance", {
  applies = entities.is_placed,
  get = native.instance,
  set = function(entity)
    fail("%s: to move it to another map, use :place({ instance = arena, x = 3, y = 4 })", entity)
  end,
})

---Takes all that is in an instance off the map, and removes its tiles that nothing is docked at.
---@param instance marchland.Entity
---@return marchland.Entity[] evicted Guests first, or a host that went home would take them along.
local function empty(instance)
  local guests, others = {}, {}
  for _, entity in ipairs(find.placed_where("$instance", instance)) do
    local is_tile = fields.kind_of(entity).ground
    sandbox.allow(is_tile and ALLOWANCES.tile or ALLOWANCES.entity)
    native.place(entity)
    if is_tile and entity["$guests"] == 0 then
      entities.remove(entity)
    else
      table.insert(entity["$dock"] and guests or others, entity)
    end
  end
  return table.move(others, 1, #others, #guests + 1, guests)
end

---All is out before any of the game's code runs, so that nothing can be put back in.
---@param instance marchland.Entity
local function close(instance)
  local evicted = empty(instance)
  for _, record in ipairs(find.where(kinds.by_name["$terrain"], "$instance", instance)) do
    sandbox.allow(ALLOWANCES.terrain)
    native.remove(record)
  end
  hooks.removing(instance, kinds.instances)
  native.remove(instance)
  for _, entity in ipairs(evicted) do
    local kind = fields.kind_of(entity)
    if kind and kind.ground then
      entities.remove(entity)
    elseif kind and not entity.x then
      hooks.evicted(entity)
    end
  end
end

---Call it once the game has declared its own kinds.
function instances.declare()
  if not next(names) then return end
  local kind = kinds.declare_instances({
    ["$map"] = { "string", alias = "map", index = true, see = "all", fixed = true },
    ["$shape"] = { "int?", fixed = true },
    ["$stagger"] = { "int?", fixed = true },
    ["$admitted"] = "list ref",
  })
  kind.remove = close
end

---`ml.instance`
---@param name string One of game.lua's `maps`.
---@param stray? nil
---@return marchland.Entity
function instances.open(name, stray)
  if stray ~= nil then
    fail("ml.instance takes only the name of a map. Set its owner afterwards")
  end
  if not names[name] then
    local example = ' Give it some: maps = { arena = "arena.tmj" }'
    local hint = next(names) and suggest.hint(name, names) or example
    fail("ml.instance: game.lua's `maps` has no %s.%s", types.show(name), hint)
  end
  if registry.loading then native.now() end -- which says that there is no world yet
  local kind, map = assert(kinds.instances), places.maps[name]
  local instance = native.spawn(kind.number)
  native.set(instance, kind.fields["$map"].number, name)
  native.set(instance, kind.fields["$shape"].number, map.shape)
  native.set(instance, kind.fields["$stagger"].number, map.stagger)
  return instance
end

---@param instance marchland.Entity
---@param side any
---@return marchland.Entity[] admitted Less that side.
local function others_admitted(instance, side)
  local kind = fields.expect(side, "who is admitted")
  if kind.name ~= "player" and kind.name ~= "team" then
    fail("only a player or a team can be admitted to an instance, not %s", side)
  end
  return fields.existing(instance["$admitted"], side)
end

local methods = {}

function methods.admit(instance, side)
  local admitted = others_admitted(instance, side)
  if #admitted == MOST_ADMITTED then
    fail("%s has admitted %d players and teams, which is as many as it may", instance, #admitted)
  end
  admitted[#admitted + 1] = side
  instance["$admitted"] = admitted
end

function methods.revoke(instance, side)
  instance["$admitted"] = others_admitted(instance, side)
end

---@param kind marchland.Kind
local function is_instance(kind)
  return kind == kinds.instances
end

for name, method in pairs(methods) do
  entities.add_method(name, is_instance, method)
end
fields.add_member("map", { applies = is_instance, reads = "$map" })
for _, name in ipairs({ "left", "top", "width", "height" }) do
  fields.add_member(name, {
    applies = is_instance,
    get = function(instance)
      return places.map_of(instance)[name]
    end,
  })
end

return instances
