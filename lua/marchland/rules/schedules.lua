-- Things that recur. Each has a `$schedule` entity with one timer, which only sets the next and
-- starts the run as an event of its own: so a run that fails is parked, and the schedule goes on.
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.registry")
local timers = require("marchland.rules.timers")

---@class marchland.Schedule
---@field signature string When it runs. A reload that leaves this alone keeps the next run's time.
---@field next fun(after: integer): integer? In game milliseconds.
---@field where? string

local schedules = {
  by_name = {}, ---@type table<string, marchland.Schedule>
}

local SCHEDULE = kinds.declare_internal("$schedule", { name = "string", signature = "string" })

---@param name string
---@param schedule marchland.Schedule
---@param run function
function schedules.define(name, schedule, run)
  schedules.by_name[name] = schedule
  timers.define("$schedule " .. name, run)
end

---@param seconds number
---@param where? string
---@return marchland.Schedule
function schedules.period(seconds, where)
  local period = timers.milliseconds(seconds)
  if period < registry.settings.tick_ms then
    registry.fail(
      "a period must be at least one tick, which is %g seconds",
      registry.settings.tick_ms / 1000
    )
  end
  return {
    signature = ("every %.0f"):format(period),
    next = function(after)
      return after + period
    end,
    where = where,
  }
end

---`ml.every`
---@param seconds number
---@param name string
---@param run fun()
function schedules.every(seconds, name, run)
  local where = registry.declare("ml.every", name, schedules.by_name)
  if type(run) ~= "function" then
    registry.fail('ml.every takes seconds, a name and a function: ml.every(60, "income", fn)')
  end
  schedules.define(name, schedules.period(seconds, where), run)
end

---@param record marchland.Entity
local function arm(record)
  local due = schedules.by_name[record.name].next(native.now())
  if due then timers.at(due, record, "$schedule") end
end

timers.define("$schedule", function(record)
  timers.at(native.now(), nil, "$schedule " .. record.name)
  arm(record)
end)

registry.on_adopt(function()
  local kept = {}
  for _, record in ipairs(native.find(SCHEDULE.number)) do
    if (schedules.by_name[record.name] or {}).signature == record.signature then
      kept[record.name] = true
    else
      timers.cancel(record)
      native.remove(record)
    end
  end
  for name, schedule in pairs(schedules.by_name) do
    if not kept[name] then
      local record = native.spawn(SCHEDULE.number)
      record.name, record.signature = name, schedule.signature
      arm(record)
    end
  end
end)

return schedules
