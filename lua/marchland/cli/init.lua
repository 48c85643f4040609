-- The `marchland` command. Its subcommands are grouped by job: designer/ makes and tests a game,
-- serve.lua runs it, admin/ asks a running server, store/ reads or writes a stored world, load/ is
-- the load test, and routing/ works on maps.
local argparse = require("argparse")

---@class marchland.cli.Command
---@field summary string One line for the list of commands.
---@field description? string For its own help.
---@field declare? fun(command: table) Adds its arguments and options to argparse's.
---@field describe? fun(report: any): string For another command that shows the same report.
---@field run fun(args: table): integer?, string? Raises its problem, or gives a status (or 0) and why.

-- Each command, in the order of --help, and its module. That is the command itself, or a table of
-- several by name.
local COMMANDS = {
  { "new", "designer.new" },
  { "check", "designer.check" },
  { "test", "designer.test" },
  { "sim", "designer.sim" },
  { "types", "designer.types" },
  { "serve", "serve" },
  { "edge", "serve" },
  { "standby", "serve" },
  { "worker", "serve" },
  { "reload", "admin.reload" },
  { "status", "admin.action_commands" },
  { "top", "admin.top" },
  { "eval", "admin.eval" },
  { "console", "admin.eval" },
  { "parked", "admin.parked" },
  { "events", "admin.action_commands" },
  { "pause", "admin.action_commands" },
  { "resume", "admin.action_commands" },
  { "disable", "admin.action_commands" },
  { "enable", "admin.action_commands" },
  { "purge", "admin.action_commands" },
  { "job", "admin.job" },
  { "player", "admin.player" },
  { "token", "admin.token" },
  { "versions", "store.records" },
  { "rollback", "admin.action_commands" },
  { "audit", "store.records" },
  { "replay", "store.replay" },
  { "backup", "store.archive" },
  { "restore", "store.archive" },
  { "verify", "store.archive" },
  { "compact", "store.compact" },
  { "export", "store.archive" },
  { "import", "store.archive" },
  { "bots", "load.bots" },
  { "route", "routing.route" },
  { "map", "routing.map" },
  { "completion", "manual" },
  { "manual", "manual" },
}

-- The nodes of a cluster run rules too, and have the flag among their settings.
local RUN_RULES = { check = true, test = true, sim = true, types = true, replay = true }

local FAILURE, USAGE = 1, 2
local cli = {}

-- argparse would take the "-4,2" of `--from -4,2` for an option.
local function attach_negative_points(argv)
  local words = {}
  for _, word in ipairs(argv) do
    if word:find("^%-[%d.]+,") and (words[#words] or ""):find("^%-%-[%w-]+$") then
      words[#words] = words[#words] .. "=" .. word
    else
      words[#words + 1] = word
    end
  end
  return words
end

---@param name string
---@return marchland.cli.Command?
local function find_command(name)
  for _, row in ipairs(COMMANDS) do
    if row[1] == name then
      local module = require("marchland.cli." .. row[2])
      return module.summary and module or module[name]
    end
  end
end

---@param only? string The one command that it is to know; by default all.
---@return table parser argparse's.
function cli.parser(only)
  local parser = argparse("marchland", "A server runtime for big-world strategy games.")
  parser:command_target("command"):help_max_width(100)
  parser:flag("--version", "Show the version and exit."):action(function()
    print("marchland " .. MARCHLAND_VERSION)
    os.exit(0, true)
  end)
  -- argparse calls this with the subcommand at fault, and would exit with 1.
  function parser.error(at_fault, message)
    io.stderr:write(at_fault:get_usage(), "\n\nError: ", message, "\n")
    os.exit(USAGE, true)
  end
  for _, row in ipairs(only and { { only } } or COMMANDS) do
    local command = assert(find_command(row[1]))
    local declared = parser:command(row[1]):summary(command.summary)
    if command.description then declared:description(command.description) end
    if command.declare then command.declare(declared) end
    if RUN_RULES[row[1]] then declared:flag("--no-jit", "Interpret rules; compile nothing.") end
  end
  return parser
end

-- A problem is for the user. Only a mistake in the command itself has a position in our source.
local function trace_if_ours(problem)
  problem = tostring(problem)
  return problem:find("^lua/marchland/[%w_/]+%.lua:%d+: ") and debug.traceback(problem, 2)
    or problem
end

---@param argv string[]
---@return integer status
function cli.run(argv)
  -- Loading every command takes longer than most take to run, so only the help does.
  local args = cli.parser(find_command(argv[1]) and argv[1]):parse(attach_negative_points(argv))
  if args.no_jit then require("marchland.vm").disable_jit() end
  local ran, outcome, problem = xpcall(assert(find_command(args.command)).run, trace_if_ours, args)
  local status = ran and outcome
  if not ran then problem = tostring(outcome) end
  io.stdout:flush() -- so that in a pipe, too, the problem comes last
  if problem then io.stderr:write("marchland: ", problem, "\n") end
  return status or problem and FAILURE or 0
end

return cli
