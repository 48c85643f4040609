-- Erasing a player, in one transaction.
local codec = require("marchland.codec")
local current_event = require("marchland.rules.kernel.current_event")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local ownership = require("marchland.rules.features.ownership")
local presence = require("marchland.rules.kernel.presence")
local registry = require("marchland.rules.kernel.registry")
local timers = require("marchland.rules.kernel.timers")

---@class marchland.Erasure
---@field player integer The id that they had.
---@field removed table<string, integer> What they owned, by kind.
---@field teams integer[] Those that have other members, and are left with no owner.
---@field timers integer
---@field letters integer
---@field receipts integer

local erasure = {}

local MAX_ROUNDS = 16
local ERASED = {
  code = "erased",
  message = "this account has been erased",
  reason = "erased",
  params = {},
}

---Guests go before their hosts, and instances last, so that none is sent home only to be removed.
---@param owned marchland.Entity[]
local function remove_all(owned)
  local guests, placed, rest = {}, {}, {}
  for index = #owned, 1, -1 do
    local entity = owned[index]
    local is_placed = fields.kind_of(entity).placed
    table.insert(is_placed and (entity["$dock"] and guests or placed) or rest, entity)
  end
  for _, group in ipairs({ guests, placed, rest }) do
    for _, entity in ipairs(group) do
      if native.kind(entity) then entities.remove(entity) end
    end
  end
end

---A removal runs hooks such as `on_leave`, which may give the player more. So this goes round again.
---@param player marchland.Entity
---@param report marchland.Erasure
local function remove_owned(player, report)
  local owners = { player }
  for _ = 1, MAX_ROUNDS do
    local owned, shared = ownership.of(player, owners)
    for _, team in ipairs(shared) do
      team.owner = nil
      table.insert(report.teams, team.id)
    end
    owned[#owned + 1] = player
    for _, timer in ipairs(ownership.timers(owned)) do
      timer:cancel()
      report.timers = report.timers + 1
    end
    owned[#owned] = nil
    if #owned == 0 then return end
    ownership.count(owned, report.removed)
    for _, entity in ipairs(owned) do
      if entity["$owns"] then owners[#owners + 1] = entity end
    end
    remove_all(owned)
  end
  registry.fail("%s cannot be erased: the rules keep replacing what is removed", player)
end

---@param player? marchland.Entity
---@return boolean
function erasure.is_under_way(player)
  return (current_event().erasing or {})[player] == true
end

---@param player marchland.Entity
---@return marchland.Erasure
function erasure.erase(player)
  local report = { player = player.id, removed = {}, teams = codec.list(), timers = 0 }
  local event = current_event()
  event.erasing = event.erasing or {}
  event.erasing[player] = true
  presence.disconnect(player, ERASED)
  presence.log_out(player) -- first, so that the hook can scrub what `player_logout` writes
  timers.emit("player_erasing", player)
  fields.expect(player, "the player who is being erased")
  remove_owned(player, report)
  report.letters, report.receipts = #ownership.letters(player), player["$receipts"]
  native.drop_receipts(player)
  native.set(player, kinds.by_name.player.fields["$login"].number, "")
  entities.remove(player)
  return report
end

return erasure
