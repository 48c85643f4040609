local options = require("marchland.host.options")

local USAGE = 2

---@type marchland.cli.Command
return {
  summary = "Serve a cluster's world to clients.",
  declare = function(command)
    command:description(
      [[
Copies the world from the primary at --nats, follows it, and prints "listening on http://HOST:PORT"
once clients can connect. It answers their views and pulls itself, and forwards their commands.]]
    )
    options.declare(command, "edge")
  end,
  run = function(args)
    local settings, mistake = options.resolve(args, "edge")
    if not settings then return USAGE, mistake end
    local ok, problem = require("marchland.host.cluster").edge(settings)
    return ok and 0 or nil, problem
  end,
}
