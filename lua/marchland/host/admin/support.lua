-- The actions behind `marchland player`. The work is done in the world: rules/features/support.
local codec = require("marchland.codec")
local retention = require("marchland.host.storage.retention")

local support = {}

---A read is no input, so the history has nothing of it. Its value is JSON text, so that it arrives
---exactly as it was.
---@param act string
---@return marchland.host.Run
function support.reader(act)
  return function(host, args)
    local value, problem = host:peek("support", { act = act, args = args })
    return value and codec.to_json(value), problem
  end
end

---@param act string
---@return marchland.host.Run
function support.writer(act)
  ---@async
  return function(host, args)
    return host:submit("support", { act = act, args = args })
  end
end

---@type marchland.host.Run
function support.erase(host, args)
  local request = { act = "erase", args = { account = args.account, reason = args.reason } }
  local report, problem = (args.dry_run and host.peek or host.submit)(host, "support", request)
  if not report then return nil, problem end
  report.retention = retention.of(host)
  return report
end

return support
