-- Game time against real time: pausing, catching up after a stop, and telling the world the date.
local system = require("marchland.system")
local text = require("marchland.host.text")

local game_time = {}

local DATE_DRIFT_MS = 1000

---@param host marchland.Host
---@param paused boolean
---@return boolean changed
function game_time.set_paused(host, paused)
  if paused == (host.paused or false) then return false end
  host.paused = paused
  host.server:set_paused(paused)
  if host.options.is_offline then return true end
  local message = paused and "the world is paused, until `marchland resume`" or "the world goes on"
  host.log:write("warning", "pause", message)
  return true
end

---Tells a world that has a calendar the date, if its own has drifted. Game time stands still while
---the server is down or stalled, and the system's clock may be set.
---@async
---@param host marchland.Host
function game_time.sync_date(host)
  if not host.rules.settings.time_zone or host.paused then return end
  local offset_ms = system.wall_ms() - host.server:tick_stats().clock_ms
  if math.abs(offset_ms - (host.date_offset_ms or 0)) < DATE_DRIFT_MS then return end
  host.date_offset_ms = offset_ms
  local _, problem = host:submit("date", { ahead = offset_ms })
  if problem then host.date_offset_ms = nil end
end

---Waits until a world with `catch_up` has run the time for which the server was down.
---@async
---@param host marchland.Host
function game_time.catch_up(host)
  local lag_ms = host.server:tick_stats().lag_ms
  if host.paused or not host.rules.settings.catch_up or lag_ms < 1000 then return end
  host.log:write("info", "start", "catching up on " .. text.duration(lag_ms / 1000))
  repeat
    host.tasks:sleep(0.02)
  until host.server:tick_stats().lag_ms < 100
end

return game_time
