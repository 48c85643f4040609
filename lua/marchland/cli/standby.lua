local options = require("marchland.host.options")

local USAGE = 2

---@type marchland.cli.Command
return {
  summary = "Keep a copy of a cluster's world, and take over if its primary fails.",
  declare = function(command)
    command:description(
      [[
Follows the primary at --nats into a data folder of its own, and prints "standing by". When the
primary stops or its lease lapses, it becomes the primary, as `serve` would with these options.]]
    )
    command:argument("game", "The game's folder, with the map that the world is on.")
    options.declare(command, "standby")
  end,
  run = function(args)
    local settings, mistake = options.resolve(args, "standby")
    if not settings then return USAGE, mistake end
    local ok, problem = require("marchland.host.cluster").standby(args.game, settings)
    return ok and 0 or nil, problem
  end,
}
