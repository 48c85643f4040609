-- Copies the next stretch of the event log into MySQL. The server calls it on another thread.
local event_log = require("marchland.host.event_log")
local event_table = require("marchland.host.event_table")
local mysql = require("marchland.mysql")
local problems = require("marchland.util.problems")

local need = problems.need

---@param request { folder: string, target: marchland.host.EventTable }
---@return boolean sent False if it has had everything.
return function(request)
  local target = request.target
  return event_log.deliver(request.folder, target.name, function(lines)
    local connection = need(mysql.connect(target))
    need(event_table.add(connection, target, lines))
    connection:close()
  end)
end
