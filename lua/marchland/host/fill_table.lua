-- Copies the next stretch of the event log into MySQL. The server calls it on another thread.
local event_log = require("marchland.host.event_log")
local event_table = require("marchland.host.event_table")
local mysql = require("marchland.mysql")
local problems = require("marchland.util.problems")

local MOST_BYTES = 1024 * 1024 -- an event's 64 KB can swell elevenfold in JSON

local need = problems.need

---@param request { folder: string, target: marchland.host.EventTable }
---@return boolean sent False if it has had everything.
return function(request)
  local folder, target = request.folder, request.target
  local lines, mark = event_log.read(folder, event_log.bookmark(folder, target.name), MOST_BYTES)
  if not (lines and mark) then return false end
  local connection = need(mysql.connect(target))
  need(event_table.add(connection, target, lines))
  connection:close()
  event_log.save_bookmark(folder, target.name, mark)
  return true
end
