-- Whether an instance, fog or a `hidden` rule keeps an entity from a player, by the world's own
-- state. Views decide the same from their copy, in src/view/visibility.c.
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")

---The policy fills it in, as it builds the manifest.
---@class marchland.Visibility
---@field hidden table<string, table<string, true>> Relations, by kind.
---@field vision? table<string, number> By kind; only under fog.
---@field landmarks table<string, true>
local visibility = { hidden = {}, landmarks = {} }

local is_listed = fields.is_listed
local FIRST = { limit = 1 }

---@param player marchland.Entity
---@param entity marchland.Entity Not the player's own.
---@return string
local function relation_to(player, entity)
  local ours, theirs = player.team, entity.team
  if not theirs then return entity.owner and "neutral" or "unowned" end
  if not ours then return "neutral" end
  if ours == theirs then return "team" end
  if is_listed(ours["$allies"], theirs) then return "ally" end
  return is_listed(ours["$enemies"], theirs) and "enemy" or "neutral"
end

---@param vision table<string, number>
---@param player marchland.Entity
---@param entity marchland.Entity
---@return boolean
local function in_sight(vision, player, entity)
  if not entity.x then return false end
  local filter = { near = entity, limit = 1 }
  filter[player.team and "team" or "owner"] = player.team or player
  for kind, radius in pairs(vision) do
    filter.within = radius
    if find.find(kind, filter)[1] then return true end
  end
  return false
end

---@param player marchland.Entity
---@param entity marchland.Entity
---@return boolean
local function conceals_on_its_map(player, entity)
  local kind = fields.kind_of(entity) --[[@as marchland.Kind]]
  local hidden = visibility.hidden[kind.name]
  local fogged = visibility.vision and kind.placed and not visibility.landmarks[kind.name]
  if not (hidden or fogged) or entity.owner == player then return false end
  if is_listed(player["$follows"], entity) then return false end
  local relation = relation_to(player, entity)
  if hidden and hidden[relation] then return true end
  if not fogged or relation == "team" then return false end
  return not in_sight(visibility.vision, player, entity)
end

---@param player marchland.Entity
---@param instance marchland.Entity
---@return boolean
local function sees_into(player, instance)
  local admitted = instance["$admitted"]
  if is_listed(admitted, player) or player.team and is_listed(admitted, player.team) then
    return true
  end
  for _, kind in ipairs(kinds.placed) do
    local owner, inside = kind.fields.owner.number, kind.fields["$instance"].number
    if native.find(kind.number, FIRST, owner, player, inside, instance)[1] then return true end
  end
  return false
end

---An instance itself may be named by anyone, who can then ask to be let in.
---@param player marchland.Entity
---@param entity marchland.Entity
---@return boolean
local function conceals_anywhere(player, entity)
  local instance = entity.owner ~= player and native.instance(entity)
  if instance and not sees_into(player, instance) then return true end
  return conceals_on_its_map(player, entity)
end

visibility.conceals = conceals_on_its_map
for name in pairs(places.maps) do
  if name ~= "" then visibility.conceals = conceals_anywhere end
end

---@param name? string A kind's; nil for any.
---@return string? causes Nil if nothing can conceal one.
function visibility.causes(name)
  local causes, placed = {}, not name or kinds.by_name[name].placed
  if placed and visibility.vision and not visibility.landmarks[name] then
    local cure = "unless it is your team's, you follow it, or its kind is in fog.landmarks"
    table.insert(causes, "fog hides what is out of sight or off the map, " .. cure)
  end
  for kind, relations in pairs(visibility.hidden) do
    if relations and kind == (name or kind) then
      table.insert(causes, "a sync rule hides some")
      break
    end
  end
  if placed and kinds.instances then
    table.insert(causes, "an instance hides what is in it from outsiders")
  end
  return causes[1] and table.concat(causes, "; ")
end

return visibility
