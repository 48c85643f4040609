-- Posts the next stretch of the event log to one webhook. The server calls it on another thread.
local cjson = require("cjson.safe")
local courier = require("marchland.courier")
local event_log = require("marchland.host.event_log")
local problems = require("marchland.util.problems")

local need = problems.need

local function hex(byte)
  return ("%02x"):format(byte:byte())
end

local function post(request, events)
  local body = '{"events":[' .. table.concat(events, ",") .. "]}"
  local headers = { "Content-Type: application/json" }
  if request.key then
    headers[2] = "Marchland-Signature: sha256="
      .. need(courier.hmac(request.key, body)):gsub(".", hex)
  end
  local status = need(courier.post(request.url, body, headers))
  need(status >= 200 and status < 300, "it answered " .. status)
end

---@param request { folder: string, url: string, key: string? }
---@return boolean sent False if it has had everything.
return function(request)
  return event_log.deliver(request.folder, request.url, function(lines)
    local events = {}
    for line in lines:gmatch("[^\n]+") do
      -- A line that was cut short is in the log again, whole.
      if cjson.decode(line) then events[#events + 1] = line end
    end
    if #events > 0 then post(request, events) end
  end)
end
