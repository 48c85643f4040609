-- Things that recur in game time. Each has a `$schedule` entity with one timer, which only sets the
-- next and starts the run as an event of its own: so a run that fails is parked, and the schedule
-- goes on.
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local timers = require("marchland.rules.kernel.timers")

---@class marchland.Schedule
---@field signature string When it runs. A reload that leaves this alone keeps the next run's time.
---@field where? string

local schedules = {
  by_name = {}, ---@type table<string, marchland.Schedule|table>
  hooks = {},
}

local SCHEDULE = kinds.declare_internal("$schedule", { name = "string", signature = "string" })

---@param name string
---@param seconds number
---@param where? string
---@param run fun()
function schedules.define(name, seconds, where, run)
  local period, tick = timers.milliseconds(seconds), registry.settings.tick_ms
  if period < tick then
    registry.fail("a period must be at least one tick, which is %g seconds", tick / 1000)
  end
  schedules.by_name[name] =
    { signature = ("every %.0f"):format(period), period = period, where = where }
  timers.define("$schedule " .. name, run)
end

---Runs a function at a period of game time, which pauses while the server is down.
---@param seconds number
---@param name string
---@param run fun()
function schedules.every(seconds, name, run)
  if type(seconds) ~= "number" or type(run) ~= "function" then
    registry.fail('ml.every takes seconds, a name and a function: ml.every(60, "income", fn)')
  end
  schedules.define(name, seconds, registry.declare("ml.every", name, schedules.by_name), run)
end

---@param name string
---@return number? seconds
function schedules.next_run(name)
  local record = find.where(SCHEDULE, "name", name)[1]
  if not record then return schedules.by_name[name].period / 1000 end -- it is being swapped in
  return find.where(kinds.by_name["$timer"], "entity", record)[1].remaining
end

---Keeps one entity of a kind for each schedule, as rules are swapped in.
---@param kind marchland.Kind With the fields `name` and `signature`.
---@param declared table<string, marchland.Schedule>
---@param start fun(record: marchland.Entity) For one that is new, or runs at other times.
function schedules.sync_records(kind, declared, start)
  local kept = {}
  for _, record in ipairs(native.find(kind.number)) do
    if (declared[record.name] or {}).signature == record.signature then
      kept[record.name] = true
    else
      timers.cancel(record)
      native.remove(record)
    end
  end
  for name, schedule in pairs(declared) do
    if not kept[name] then
      local record = native.spawn(kind.number)
      record.name, record.signature = name, schedule.signature
      start(record)
    end
  end
end

---@param record marchland.Entity
local function arm(record)
  timers.at(native.now() + schedules.by_name[record.name].period, record, "$schedule")
end

timers.define("$schedule", function(record)
  timers.at(native.now(), nil, "$schedule " .. record.name)
  arm(record)
end)

function schedules.hooks.adopt()
  schedules.sync_records(SCHEDULE, schedules.by_name, arm)
end

return schedules
