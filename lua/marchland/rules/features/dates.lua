-- The date. Game time pauses while the server is down, so the world is told the date by an input,
-- which is recorded like any other, and keeps the difference between the two.
local civil = require("marchland.util.civil")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local recurrence = require("marchland.rules.features.recurrence")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.Date
---@field year integer
---@field month integer
---@field day integer
---@field hour integer
---@field minute integer
---@field second integer
---@field weekday "Mon"|"Tue"|"Wed"|"Thu"|"Fri"|"Sat"|"Sun"
---@field days integer Since 1970-01-01; it changes at the zone's midnight.
---@field unix number Seconds.
---@field text string Such as "2030-01-12 20:00:00".

local dates = { inputs = {} }

local fail = registry.fail
local FIRST_DATE = "2030-01-07" -- a Monday
local UNIX = types.parse("number>=0<7258118400")
local CLOCK = kinds.declare_internal("$clock", { ahead = "int" })

---@param what string How a message names the caller.
---@param name? string By default, the game's.
---@return marchland.TimeZone
function dates.zone(what, name)
  if not registry.settings.time_zone then
    fail('%s needs a time zone. Add to game.lua: time_zone = "%s"', what, name or "Asia/Shanghai")
  end
  local zone = registry.zones[name or registry.settings.time_zone]
  if zone then return zone end
  local nearest = suggest.nearest(name, registry.zones, 2)
  local hint = nearest and suggest.hint(name, { nearest })
    or (" Add to it: other_time_zones = { %s }"):format(types.show(name))
  error(("%s: game.lua does not name the zone %s.%s"):format(what, types.show(name), hint), 0)
end

---@return integer? ahead Unix milliseconds less game milliseconds; nil until the date is known.
function dates.ahead()
  local clock = native.find(CLOCK.number)[1]
  return clock and clock.ahead
end

---The real time. A spec or a simulation has none, so there it is the calendar's.
---@return integer milliseconds Since 1970.
function dates.real_ms()
  return native.wall_time() or native.now() + (dates.ahead() or civil.parse(FIRST_DATE) * 1000)
end

---@return number unix
local function now()
  local ahead = not registry.loading and dates.ahead()
    or fail('the date is not known until the world has begun. Use ml.on("date_known", ...)')
  return (native.now() + ahead) / 1000
end

---@param unix number
---@param zone marchland.TimeZone
---@return marchland.Date
function dates.describe(unix, zone)
  local shown = math.floor(unix) + civil.offset(zone, unix)
  local days, time = math.floor(shown / civil.DAY), shown % civil.DAY
  local year, month, day = civil.date(days)
  local hour, minute, second = math.floor(time / 3600), math.floor(time / 60) % 60, time % 60
  return {
    year = year,
    month = month,
    day = day,
    hour = hour,
    minute = minute,
    second = second,
    weekday = civil.WEEKDAYS[civil.weekday(days)],
    days = days,
    unix = unix,
    text = ("%04d-%02d-%02d %02d:%02d:%02d"):format(year, month, day, hour, minute, second),
  }
end

---@param what string
---@param when number|string
---@param zone marchland.TimeZone
---@return number unix
local function unix_of(what, when, zone)
  if type(when) == "number" then return types.expect(UNIX, when, what) end
  local seconds, problem = civil.parse(when)
  return civil.instant(zone, seconds or fail("%s%s", what, problem))
end

---The date of this event, or of another moment. It needs `time_zone` in game.lua.
---@param when? number|string Unix seconds, or a date such as "2030-01-31 20:00".
---@param zone_name? string
---@return marchland.Date
function dates.get(when, zone_name)
  local zone = dates.zone("ml.date", zone_name)
  return dates.describe(when and unix_of("ml.date: the moment", when, zone) or now(), zone)
end

---@param payload { date?: number|string, start?: boolean } With `start`, it is that of game time 0.
---@return integer ahead
local function ahead_of(payload)
  local when = payload.date or registry.settings.start_date or FIRST_DATE
  local unix = unix_of("the date", when, dates.zone("setting the date"))
  return math.floor(unix * 1000 + 0.5) - (payload.start and 0 or native.now())
end

-- A server gives { ahead }, and specs and simulations a date.
function dates.inputs.date(_, payload)
  local before = dates.ahead()
  local clock = native.find(CLOCK.number)[1] or native.spawn(CLOCK.number)
  clock.ahead = payload.ahead or ahead_of(payload)
  hooks.date_set(clock.ahead - (before or clock.ahead))
  if not before and timers.handlers.date_known then timers.at(native.now(), nil, "date_known") end
end

function dates.inputs.seconds_until(_, payload)
  local zone = dates.zone("waiting for a date")
  local unix = recurrence.at(payload.at, zone)(now(), 1) or fail("%s has passed", payload.at)
  return unix - now()
end

return dates
