-- What support staff are shown of a player.
local codec = require("marchland.codec")
local deadlines = require("marchland.rules.kernel.deadlines")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local mailboxes = require("marchland.rules.features.mailboxes")
local native = require("marchland.native")
local ownership = require("marchland.rules.features.ownership")

local summary = {}

local MOST_LISTED = 10 -- letters, and timers

---@param player marchland.Entity
---@return table<string, any> values Of the game's fields.
local function values_of(player)
  local values = {}
  for name, field in pairs(kinds.by_name.player.fields) do
    if field.number >= #kinds.BUILTIN and not field.raw then
      local value = fields.revive(field.type, native.get(player, field.number))
      -- As deep as it will be in an answer.
      local fits = type(value) ~= "table" or pcall(codec.encode, { { { { { value } } } } })
      if not fits then value = "(nested too deeply to be shown)" end
      values[name] = deadlines.of_field(field, value)
    end
  end
  return values
end

---@param player marchland.Entity
---@return table
local function mail_of(player)
  local newest, _, sum = codec.list(), mailboxes.counts(player)
  for index, letter in ipairs(mailboxes.page(player, nil, nil, MOST_LISTED)) do
    newest[index] = {
      id = letter.id,
      name = letter.name,
      folder = mailboxes.folder_of(letter),
      read = letter.read,
      age = (native.now() - letter.time) / 1000,
    }
  end
  return { count = sum.total, unread = sum.unread, newest = newest }
end

---@param entities marchland.Entity[]
---@return table
local function timers_of(entities)
  local all = codec.list()
  for index, timer in ipairs(ownership.timers(entities)) do
    local entity = timer.entity
    all[index] = {
      id = timer.id,
      name = timer.name,
      entity = entity and entity.id,
      kind = entity and entity.kind,
      remaining = timer.remaining,
      parked = timer.parked,
    }
  end
  table.sort(all, function(a, b) -- parked ones first
    if a.remaining == b.remaining then return a.id < b.id end
    return (a.remaining or -math.huge) < (b.remaining or -math.huge)
  end)
  return { count = #all, next = codec.list({ unpack(all, 1, math.min(#all, MOST_LISTED)) }) }
end

---@param player marchland.Entity
---@return table
function summary.of(player)
  local owned, shared = ownership.of(player)
  local owns, team = ownership.count(shared, ownership.count(owned)), player.team
  table.insert(owned, player)
  return {
    player = player.id,
    online = player["$online"],
    team = team and { id = team.id, name = team.name },
    fields = values_of(player),
    owns = owns,
    mail = mail_of(player),
    timers = timers_of(owned),
  }
end

return summary
