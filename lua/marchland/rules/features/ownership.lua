-- What is a player's own: all that they own, and all that those own in turn. A team that has other
-- members is theirs too, so it and what it owns are left out.
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local mailboxes = require("marchland.rules.features.mailboxes")
local native = require("marchland.native")

local ownership = {}

local NONE = {}
local PLAYER, TEAM, TIMER = kinds.by_name.player, kinds.by_name.team, kinds.by_name["$timer"]

---@param team marchland.Entity
---@param player marchland.Entity
---@return boolean
local function has_other_members(team, player)
  local members = find.where(PLAYER, "team", team, { limit = 2 })
  return #members > (members[1] == player and 1 or 0)
end

---@return marchland.Kind[]
local function ownable_kinds()
  local ownable = {}
  for _, kind in pairs(kinds.by_name) do
    if not kind.internal and kind ~= PLAYER then ownable[#ownable + 1] = kind end
  end
  return ownable
end

---@param player marchland.Entity
---@param owners? marchland.Entity[] Where to begin, if not at the player. They may have gone.
---@return marchland.Entity[] owned Each comes after its owner. Neither list has the player.
---@return marchland.Entity[] shared The teams that were left out.
function ownership.of(player, owners)
  local owned, shared, ownable = {}, {}, ownable_kinds()
  local function add_owned_by(owner)
    for _, kind in ipairs(ownable) do
      for _, entity in ipairs(find.where(kind, "owner", owner)) do
        table.insert(kind == TEAM and has_other_members(entity, player) and shared or owned, entity)
      end
    end
  end
  for _, owner in ipairs(owners or { player }) do
    add_owned_by(owner)
  end
  for _, entity in ipairs(owned) do -- which grows meanwhile
    if entity["$owns"] then add_owned_by(entity) end
  end
  return owned, shared
end

---@param entities marchland.Entity[]
---@param counts? table<string, integer> To add to.
---@return table<string, integer> counts By kind.
function ownership.count(entities, counts)
  counts = counts or {}
  for _, entity in ipairs(entities) do
    local name = kinds.by_number[native.kind(entity)].name
    counts[name] = (counts[name] or 0) + 1
  end
  return counts
end

---Adds the timers in a field's value that have no entity of their own.
---@param value any
---@param loose marchland.Entity[]
local function add_loose_timers(value, loose)
  if native.kind(value) == TIMER.number and not value.entity then loose[#loose + 1] = value end
  for _, inner in pairs(type(value) == "table" and value or NONE) do
    add_loose_timers(inner, loose)
  end
end

---@param timer marchland.Entity
---@param inside table<marchland.Entity, true>
---@return boolean
local function is_kept_outside(timer, inside)
  for _, holder in ipairs(timer["$holders"] or NONE) do
    if not inside[holder] and native.kind(holder) then return true end
  end
  return false
end

---The timers that the game has set on these entities, less those of their marches; and those of
---`ml.after` that only they keep in their fields.
---@param entities marchland.Entity[]
---@return marchland.Entity[]
function ownership.timers(entities)
  local found, loose, inside = {}, {}, {}
  for _, entity in ipairs(entities) do
    inside[entity] = true
    for _, field in ipairs(kinds.by_number[native.kind(entity)].timer_fields or NONE) do
      add_loose_timers(native.get(entity, field.number), loose)
    end
    for _, timer in ipairs(find.where(TIMER, "entity", entity)) do
      if timer.name:sub(1, 1) ~= "$" then found[#found + 1] = timer end
    end
  end
  for _, timer in ipairs(loose) do
    if not (inside[timer] or is_kept_outside(timer, inside)) then found[#found + 1] = timer end
    inside[timer] = true
  end
  return found
end

---@param player marchland.Entity
---@return marchland.Entity[] letters Newest first.
function ownership.letters(player)
  local _, sum = mailboxes.counts(player)
  return mailboxes.page(player, nil, nil, sum.total)
end

return ownership
