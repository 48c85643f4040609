---One of a process's figures for memory, such as "Pss".
---@param field string
---@param process? integer This one, if left out.
---@return number
return function(field, process)
  local file = assert(io.open(("/proc/%s/smaps_rollup"):format(process or "self")))
  local kilobytes = file:read("*a"):match("\n" .. field .. ":%s*(%d+)")
  file:close()
  return kilobytes * 1024 / 1e6
end
