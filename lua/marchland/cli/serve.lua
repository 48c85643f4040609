-- The commands that run a server, or another node of a cluster, until it is stopped.
local game_argument = require("marchland.cli.game_argument")
local listening = require("marchland.host.listening")
local options = require("marchland.host.options")
local problems = require("marchland.util.problems")
local system = require("marchland.system")
local vm = require("marchland.vm")

local USAGE = 2

---Completes a command, whose own `declare`, if it has one, adds the game's argument.
---@param role? marchland.host.Role
---@param command table
---@return marchland.cli.Command
local function node_command(role, command)
  local declare_game = command.declare
  function command.declare(declared)
    if declare_game then declare_game(declared) end
    options.declare(declared, role)
  end
  function command.run(args)
    local settings, mistake = problems.try(options.resolve, args, role)
    if not settings then return USAGE, mistake end
    if settings.no_jit then vm.disable_jit() end
    system.prepare_to_serve(settings.watchdog, settings.log_format == "json")
    local host = require(settings.nats and "marchland.host.cluster" or "marchland.host")
    if settings.internal_port then listening.open_internal_port(settings) end
    local _, problem = problems.try(function()
      if not declare_game then return host[role](settings) end
      return host[role or "serve"](args.game or ".", settings)
    end)
    if settings.internal then settings.internal:close() end
    problems.need(not problem, problem)
  end
  return command
end

local commands = {}

commands.serve = node_command(nil, {
  summary = "Run a game's world, and serve it to clients.",
  description = [[
Runs a game's world, and prints "listening on http://HOST:PORT" once clients can connect. The world
is kept in the data folder, and resumes from there. SIGHUP reloads the rules; SIGTERM stops cleanly.

Each option may also be set in the environment, as MARCHLAND_PORT, MARCHLAND_TCP_PORT and so on.]],
  declare = game_argument.declare,
})

commands.edge = node_command("edge", {
  summary = "Serve a cluster's world to clients.",
  description = [[
Copies the world from the primary at --nats, follows it, and prints "listening on http://HOST:PORT"
once clients can connect. It answers their views and pulls itself, and forwards their commands.]],
})

commands.standby = node_command("standby", {
  summary = "Keep a copy of a cluster's world, and take over if its primary fails.",
  description = [[
Follows the primary at --nats into a data folder of its own, and prints "standing by". When the
primary stops or its lease lapses, it becomes the primary, as `serve` would with these options.]],
  declare = function(command)
    command:argument("game", "The game's folder, for reloads after a takeover."):args("?")
  end,
})

commands.worker = node_command("worker", {
  summary = "Run rules for a cluster's primary.",
  description = [[
Copies the world from the primary at --nats, prints "working", and runs the events that the primary
hands it. The results do not depend on it, and if it is late or stops the primary does the work.]],
})

return commands
