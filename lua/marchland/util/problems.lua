-- Between the two ways to fail: returning `nil, problem`, and raising the problem. What is raised
-- here is a message for the user, so it gets no file and line of ours.
local problems = {}

---@param format string
---@param ... any
function problems.raise(format, ...)
  error(format:format(...), 0)
end

---Raises the problem of a call that returned `nil, problem`.
---@generic T
---@param value T?
---@param problem? any
---@return T
function problems.need(value, problem)
  return value or error(problem, 0)
end

---Calls a function that raises its problems, and returns them instead.
---@param run function
---@param ... any
---@return any result
---@return string? problem
function problems.try(run, ...)
  local ok, result = pcall(run, ...)
  if ok then return result end
  return nil, tostring(result)
end

return problems
