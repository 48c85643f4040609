-- Faults in the rules, logged so that thousands alike make one line.
local text = require("marchland.host.text")

local GATHER_SECONDS, QUIET_SECONDS = 0.25, 60
local MOST_CAUSES = 100

---@class marchland.host.Fault
---@field handler string
---@field message string
---@field parked? boolean

---@class marchland.host.Alerts
---@field total integer Faults since the server started.
---@field private host marchland.Host
---@field private causes table<string, table>
---@field private cause_count integer
local Alerts = {}
Alerts.__index = Alerts

---@param host marchland.Host
---@return marchland.host.Alerts
function Alerts.new(host)
  return setmetatable({ host = host, total = 0, causes = {}, cause_count = 0 }, Alerts)
end

-- What a message says after its file and line may hold ids or players' words.
local function cause_of(fault)
  local place = fault.message:match("^[^:]+:%d+:") or fault.message:gsub("%d+", "0")
  return fault.handler .. " " .. place
end

---@private
function Alerts:report(cause)
  local fault, count = cause.fault, cause.unreported
  if count == 0 then return end
  local times = cause.reported and " " .. text.count(count, "more time") or ""
  if count > 1 and not cause.reported then times = " " .. text.count(count, "time") end
  local parked = fault.parked and " (parked)" or ""
  local message = ("%s failed%s%s: %s"):format(fault.handler, times, parked, fault.message)
  self.host.log:write("error", "fault", message, {
    handler = fault.handler,
    count = count,
    parked = fault.parked or false,
    entity = cause.entity ~= 0 and cause.entity or nil,
  })
  cause.unreported, cause.reported = 0, true
end

---@private
---@async
function Alerts:follow(key, cause)
  self.host.tasks:sleep(GATHER_SECONDS)
  while cause.unreported > 0 do
    self:report(cause)
    self.host.tasks:sleep(QUIET_SECONDS)
  end
  self.causes[key], self.cause_count = nil, self.cause_count - 1
end

---@param entity integer Or 0.
---@param fault marchland.host.Fault
function Alerts:add(entity, fault)
  local key = self.host.server:rules_version() .. " " .. cause_of(fault)
  if not self.causes[key] and self.cause_count >= MOST_CAUSES then key = "others" end
  local cause = self.causes[key]
  if not cause then
    cause = { unreported = 0 }
    self.causes[key], self.cause_count = cause, self.cause_count + 1
    self.host.tasks:spawn(self.follow, self, key, cause)
  end
  if cause.unreported == 0 then
    cause.fault, cause.entity = fault, entity
  end
  cause.unreported, self.total = cause.unreported + 1, self.total + 1
end

---Logs what is being held back.
function Alerts:flush()
  for _, cause in pairs(self.causes) do
    self:report(cause)
  end
end

return Alerts
