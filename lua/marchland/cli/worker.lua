local options = require("marchland.host.options")

local USAGE = 2

---@type marchland.cli.Command
return {
  summary = "Run rules for a cluster's primary.",
  declare = function(command)
    command:description(
      [[
Copies the world from the primary at --nats, prints "working", and runs the events that the primary
hands it. The results do not depend on it, and if it is late or stops the primary does the work.]]
    )
    options.declare(command, "worker")
  end,
  run = function(args)
    local settings, mistake = options.resolve(args, "worker")
    if not settings then return USAGE, mistake end
    local ok, problem = require("marchland.host.cluster").worker(settings)
    return ok and 0 or nil, problem
  end,
}
