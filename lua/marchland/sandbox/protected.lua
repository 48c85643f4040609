-- Replaces the functions that catch errors, in every sandbox as it is made. Unwinding the stack
-- takes as long as a thousand instructions, so it is charged as that.
local charge = require("marchland.sandbox.native").charge
local raw_pcall, raw_resume = pcall, coroutine.resume

local ERROR_COST = 1000

local function charge_error(ok, ...)
  if not ok then charge(ERROR_COST) end
  return ok, ...
end

local function handle(handler, ok, ...)
  if ok then return ok, ... end
  local _, result = charge_error(raw_pcall(handler, (...)))
  return false, result
end

rawset(_G, "pcall", function(...)
  return charge_error(raw_pcall(...))
end)

-- A real message handler would run before the stack is unwound, where there may be no room for it.
rawset(_G, "xpcall", function(body, handler, ...)
  return handle(handler, charge_error(raw_pcall(body, ...)))
end)

rawset(coroutine, "resume", function(...)
  return charge_error(raw_resume(...))
end)

local function results_or_raise(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

rawset(coroutine, "wrap", function(body)
  local thread = coroutine.create(body)
  return function(...)
    return results_or_raise(charge_error(raw_resume(thread, ...)))
  end
end)
