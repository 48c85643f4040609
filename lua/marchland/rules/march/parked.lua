-- The inputs behind `marchland parked`.
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local journey = require("marchland.rules.march.journey")
local native = require("marchland.native")
local timers = require("marchland.rules.kernel.timers")

local parked = { inputs = {} }

local SHOWN_IDS = 10

---What a message says after its file and line may hold ids or players' words.
---@param event table One of `ml.parked()`.
---@return string
local function cause_of(event)
  return event.handler
    .. " "
    .. (event.message:match("^[^:]+:%d+:") or event.message:gsub("%d+", "0"))
end

---@param event table
---@return boolean
local function holds_army(event)
  return native.entity(event.id).order
end

---@param wanted { cause: string?, id: integer? }
---@return table[] events In the order that they were due.
local function choose(wanted)
  local chosen = codec.list()
  for _, event in ipairs(timers.parked()) do
    local named = not wanted.cause
      or event.handler:find(wanted.cause, 1, true)
      or event.message:find(wanted.cause, 1, true)
    if named and (wanted.id or event.id) == event.id then chosen[#chosen + 1] = event end
  end
  return chosen
end

---@type table<string, fun(events: table[]): any>
local ACTIONS = { retry = timers.retry }

function ACTIONS.list(events)
  local groups, by_cause = codec.list(), {}
  for _, event in ipairs(events) do
    local cause = cause_of(event)
    local group = by_cause[cause]
    if not group then
      group = { handler = event.handler, message = event.message, first_due = event.due }
      group.count, group.armies, group.ids = 0, 0, {}
      groups[#groups + 1], by_cause[cause] = group, group
    end
    group.count, group.armies = group.count + 1, group.armies + (holds_army(event) and 1 or 0)
    if #group.ids < SHOWN_IDS then table.insert(group.ids, event.id) end
  end
  return groups
end

-- Gives the ids for "send_home", since each army's way home is a transaction of its own.
function ACTIONS.home(events)
  local ids = codec.list()
  for _, event in ipairs(events) do
    if holds_army(event) then ids[#ids + 1] = event.id end
  end
  return ids
end

-- An army's event is never discarded: that would strand it.
function ACTIONS.discard(events)
  local count = 0
  for _, event in ipairs(events) do
    if not holds_army(event) then
      native.entity(event.id):cancel()
      count = count + 1
    end
  end
  return count
end

function parked.inputs.parked(_, payload)
  return ACTIONS[payload.act](choose(payload))
end

function parked.inputs.send_home(_, payload)
  local timer = native.entity(payload.id)
  if not (timer and fields.kind_of(timer).name == "$timer" and timer.parked and timer.order) then
    return false
  end
  hooks.order_unparked(timer.entity, timers.next_tick())
  journey.give_up(timer.entity)
  return true
end

return parked
