-- Whether fog or a `hidden` rule keeps an entity from a player, by the world's own state. Views
-- decide the same from their copy, in src/view/visibility.c.
local fields = require("marchland.rules.kernel.fields")
local queries = require("marchland.rules.kernel.queries")

---The policy fills it in, as it builds the manifest.
---@class marchland.Visibility
---@field hidden table<string, table<string, true>> Relations, by kind.
---@field vision? table<string, number> By kind; only under fog.
---@field landmarks table<string, true>
local visibility = { hidden = {}, landmarks = {} }

local is_listed = fields.is_listed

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
    if queries.find(kind, filter)[1] then return true end
  end
  return false
end

---@param player marchland.Entity
---@param entity marchland.Entity
---@return boolean
function visibility.conceals(player, entity)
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

return visibility
