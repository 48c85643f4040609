-- Bans. One names an account and not a player, so it may come before the first login, and it
-- outlives an erasure. It ends in real time, which goes on while the server is down.
local civil = require("marchland.util.civil")
local current_event = require("marchland.rules.kernel.current_event")
local dates = require("marchland.rules.features.dates")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local presence = require("marchland.rules.kernel.presence")
local refusals = require("marchland.rules.kernel.refusals")
local timers = require("marchland.rules.kernel.timers")

---@class marchland.Ban
---@field reason? string
---@field since number Unix seconds.
---@field until? number Likewise; nil if it is for ever.

local bans = { hooks = {} }

local MAX_BANS = 100000
local BAN = kinds.declare_internal("$ban", {
  account = { "string", index = true },
  reason = "string?",
  since = "int", -- this and the next are Unix milliseconds
  ends = "int?",
})
kinds.declare_builtin("player", { ["$ban"] = "ref" }) -- so that a command needs no search

---@param account string
---@return marchland.Entity?
local function stored(account)
  return find.where(BAN, "account", account)[1]
end

-- This and the count are read once an event, since each reading goes through all that it has written.
---@return integer milliseconds Since 1970.
function bans.now()
  local event = current_event()
  event.real_ms = event.real_ms or dates.real_ms()
  return event.real_ms
end

---Call it before one is spawned or removed.
---@param change 1|-1
local function count(change)
  local event = current_event()
  local total = (event.bans or native.count(BAN.number)) + change
  if change > 0 and total > MAX_BANS then
    local message = ("a world holds at most %d bans. Lift some first"):format(MAX_BANS)
    refusals.reject("too_many_bans", message, nil, { limit = MAX_BANS })
  end
  event.bans = total
end

---@param ban marchland.Entity
---@return boolean
local function has_ended(ban)
  return ban.ends ~= nil and ban.ends <= bans.now()
end

---@param ban marchland.Entity
local function remove(ban)
  count(-1)
  timers.cancel(ban)
  native.remove(ban)
end

---Game time may run slower or faster than real time, so the timer only has it looked at again.
---@param ban marchland.Entity
local function await_end(ban)
  timers.at(native.now() + math.max(ban.ends - bans.now(), 1), ban, "$ban ends")
end

timers.define("$ban ends", function(ban)
  if has_ended(ban) then return remove(ban) end
  await_end(ban)
end)

---@param ban marchland.Entity
---@return marchland.Ban
local function describe(ban)
  return { reason = ban.reason, since = ban.since / 1000, ["until"] = ban.ends and ban.ends / 1000 }
end

---@param ban marchland.Entity
---@return marchland.Refusal
local function refusal_for(ban)
  local ends, message = ban.ends and ban.ends / 1000, "this account is banned"
  if ends then
    local days, time = math.floor(ends / civil.DAY), ends % civil.DAY
    local date = ("%04d-%02d-%02d"):format(civil.date(days))
    message = ("%s until %s %02d:%02d UTC"):format(message, date, time / 3600, time / 60 % 60)
  end
  return {
    code = "banned",
    message = ban.reason and message .. ": " .. ban.reason or message,
    reason = "banned",
    params = { reason = ban.reason, ["until"] = ends },
  }
end

---@param account string
---@return marchland.Ban? ban If it is in force.
function bans.get(account)
  local ban = stored(account)
  return ban and not has_ended(ban) and describe(ban) or nil
end

---Takes the place of any ban that the account has.
---@param account string
---@param player? marchland.Entity
---@param terms { reason: string?, since: integer, ends: integer? } In Unix milliseconds.
---@return marchland.Ban
function bans.impose(account, player, terms)
  local ban = stored(account)
  if ban then remove(ban) end
  count(1)
  ban = native.spawn(BAN.number)
  ban.account, ban.reason, ban.since, ban.ends = account, terms.reason, terms.since, terms.ends
  if ban.ends then await_end(ban) end
  if player then
    player["$ban"] = ban
    presence.disconnect(player, refusal_for(ban))
  end
  return describe(ban)
end

---@param account string
---@return boolean lifted Whether one was in force.
function bans.lift(account)
  local ban = stored(account)
  local in_force = ban ~= nil and not has_ended(ban)
  if ban then remove(ban) end
  return in_force
end

function bans.hooks.logging_in(account)
  local ban = stored(account)
  if not ban then return end
  if not has_ended(ban) then error(refusal_for(ban)) end
  remove(ban)
end

-- A ban that has ended is removed by the next login, so this needs no clock.
function bans.hooks.acting(player)
  local ban = player["$ban"]
  if ban then error(refusal_for(ban)) end
end

return bans
