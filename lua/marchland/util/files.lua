-- Whole files.
local lfs = require("lfs")

local files = {}

---@param path string
---@return string? bytes
function files.read(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local bytes = file:read("*a")
  file:close()
  return bytes
end

---Writes a file, and makes the folders that lead to it.
---@param path string
---@param bytes string
---@return boolean? ok
---@return string? problem
function files.write(path, bytes)
  local folder = ""
  for name in path:gmatch("[^/]*/") do
    folder = folder .. name
    lfs.mkdir(folder)
  end
  local file, problem = io.open(path, "wb")
  if not file then return nil, problem end
  local written, fault = file:write(bytes)
  local closed, late_fault = file:close()
  if written and closed then return true end
  return nil, ("%s: %s"):format(path, fault or late_fault)
end

return files
