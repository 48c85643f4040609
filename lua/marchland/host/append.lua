-- Appends lines to a file, durably. The server calls it on another thread.
local courier = require("marchland.courier")

---@param request { path: string, lines: string }
---@return integer size
return function(request)
  local size, problem = courier.append(request.path, request.lines)
  return size or error(problem, 0)
end
