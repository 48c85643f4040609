-- Schedules by the date. Each has an `$appointment`, which holds the date of its next run and has
-- one timer. As in marchland.rules.features.schedules, a run is an event of its own.
local codec = require("marchland.codec")
local dates = require("marchland.rules.features.dates")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local problems = require("marchland.util.problems")
local recurrence = require("marchland.rules.features.recurrence")
local registry = require("marchland.rules.kernel.registry")
local schedules = require("marchland.rules.features.schedules")
local suggest = require("marchland.util.suggest")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.ScheduleDefinition
---@field at? string|string[] Such as "20:00", "Sat 20:00", "Mon-Fri 8:00" or "1st 0:00".
---@field every? integer In place of `at`: seconds of real time. 3600 is on the hour.
---@field zone? string By default, game.lua's `time_zone`.
---@field missed? "once"|"skip"|"all" What to do about runs missed while the server was down.
---@field run fun(date: marchland.Date, missed: integer) It also stands for `missed` earlier runs.

local calendar = { hooks = {} }

local fail = registry.fail
local GRACE_SECONDS, MOST_MISSED, FAR_BACK_MS = 60, 1000, 86400 * 1000
local DEFINITION = types.options({
  at = "lua string or table?",
  every = "int>=1<=1e9?",
  zone = "lua string?",
  missed = { "enum once skip all", default = "once" },
  run = "lua function",
})
local APPOINTMENT = kinds.declare_internal("$appointment", {
  name = { "string", index = true },
  signature = "string",
  unix = "number?", -- nil until the date is known, and after the last run
})
local by_name = {}

---@param what string
---@param definition marchland.ScheduleDefinition
---@param zone marchland.TimeZone
---@return marchland.Recurrence
local function recurrence_of(what, definition, zone)
  if (definition.at == nil) == (definition.every == nil) then
    fail('%s needs either at = "Sat 20:00" or every = 3600', what)
  end
  if definition.every then return recurrence.every(definition.every) end
  local ok, result = pcall(recurrence.at, definition.at, zone)
  if not ok then fail("%s: %s", what, result) end
  return result
end

---Runs a function by the calendar. It needs `time_zone` in game.lua.
---@param name string
---@param definition marchland.ScheduleDefinition
function calendar.declare(name, definition)
  local where, what = registry.declare("ml.schedule", name, by_name)
  definition = types.expect(DEFINITION, definition, what)
  local zone, run = dates.zone(what, definition.zone), definition.run
  by_name[name] = {
    where = where,
    policy = definition.missed,
    step = recurrence_of(what, definition, zone),
    signature = codec.to_json({
      at = definition.at,
      every = definition.every,
      zone = definition.zone or registry.settings.time_zone,
    }),
  }
  timers.define("$calendar " .. name, function(unix, missed)
    run(dates.describe(unix, zone), missed)
  end, "schedule " .. name)
end

---@param appointment marchland.Entity
---@param afresh boolean Forget the date that it was waiting for.
local function arm(appointment, afresh)
  local ahead = dates.ahead()
  if not ahead then return end
  timers.cancel(appointment)
  if afresh then
    appointment.unix = by_name[appointment.name].step((native.now() + ahead) / 1000, 1)
  end
  if not appointment.unix then return end
  timers.at(math.max(native.now(), appointment.unix * 1000 - ahead), appointment, "$appointment")
end

-- After an outage it steps through the missed runs, one an event, so none overruns a budget.
timers.define("$appointment", function(appointment, passed)
  local name, now = appointment.name, (native.now() + dates.ahead()) / 1000
  local schedule, unix = by_name[name], appointment.unix
  local following = schedule.step(unix, 1)
  local is_latest = not following or following > now
  local is_wanted = is_latest and (schedule.policy == "once" or now - unix <= GRACE_SECONDS)
  if is_wanted or schedule.policy == "all" then
    local stands_for = schedule.policy == "once" and passed or 0
    timers.at(native.now(), nil, "$calendar " .. name, unix, stands_for)
  end
  appointment.unix = following
  if is_latest then return arm(appointment, false) end
  passed = (passed or 0) + 1
  if passed >= MOST_MISSED then appointment.unix = schedule.step(now + 0.001, -1) end
  timers.at(native.now() + 1, appointment, "$appointment", passed)
end)

function calendar.hooks.date_set(jump)
  for _, appointment in ipairs(native.find(APPOINTMENT.number)) do
    -- A small step back must not repeat a run, but a large one means that the date was wrong.
    arm(appointment, jump < -FAR_BACK_MS or (jump == 0 and not appointment.unix))
  end
end

---Seconds until a schedule next runs, whether `ml.schedule` or `ml.every` declared it.
---@param name string
---@return number? seconds Nil if it never will.
function calendar.next_run(name)
  if schedules.by_name[name] and not by_name[name] then return schedules.next_run(name) end
  if not by_name[name] then
    local names = suggest.names(by_name)
    for _, periodic in ipairs(suggest.names(schedules.by_name)) do
      table.insert(names, periodic)
    end
    error(problems.unknown("schedule", name, names), 0)
  end
  local now, appointment = dates.get().unix, find.where(APPOINTMENT, "name", name)[1]
  local unix = appointment and appointment.unix
  return unix and math.max(0, unix - now)
end

function calendar.hooks.adopt()
  schedules.sync_records(APPOINTMENT, by_name, function(appointment)
    arm(appointment, true)
  end)
end

return calendar
