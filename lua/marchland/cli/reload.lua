local Rules = require("marchland.host.rules")
local channel = require("marchland.host.channel")
local operator = require("marchland.cli.operator")
local text = require("marchland.host.text")

local function describe(swap)
  if not swap.watch then return Rules.describe(swap) end
  local notice = "%s\nit will be rolled back if errors jump within %s"
  return notice:format(Rules.describe(swap), text.duration(swap.watch))
end

---@type marchland.cli.Command
return {
  summary = "Swap a running server's rules for those in the game's folder.",
  declare = function(command)
    command:description(
      [[
Loads the rules and tables in the game's folder, and swaps them in between two ticks as a new
version. No client is dropped. If they do not load, the old rules go on and the exit status is 1.]]
    )
    operator.declare_world(command)
    command
      :option("--watch", "Roll back if errors jump within this time, such as 5m.")
      :argname("TIME")
      :convert(operator.duration("--watch"))
    command:flag("--json", "Print the outcome as JSON.")
  end,
  run = function(args)
    local request = { action = "reload", watch = args.watch }
    return operator.conclude(args, describe, channel.ask(operator.folder(args), request))
  end,
}
