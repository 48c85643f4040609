local Rules = require("marchland.host.reload")
local operator = require("marchland.cli.operator")
local dry_run = require("marchland.cli.admin.dry_run")
local map_changes = require("marchland.cli.admin.map_changes")
local options = require("marchland.host.options")
local replay = require("marchland.cli.store.replay")
local text = require("marchland.host.text")

local UNREPLAYED =
  "recent inputs were not replayed; try a shorter --recent. As the world was then: %s"

local function describe(swap)
  if not swap.watch then return Rules.describe(swap) end
  local notice = "%s\nit will be rolled back if errors jump within %s"
  return notice:format(Rules.describe(swap), text.duration(swap.watch))
end

---@param report marchland.cli.DryRun
local function describe_dry_run(report)
  local files = #report.changed > 0 and table.concat(report.changed, ", ") or "nothing"
  local lines = { ("against version %d, this changes: %s"):format(report.version, files) }
  for _, change in ipairs(report.changes) do
    lines[#lines + 1] = "  " .. change
  end
  for _, line in ipairs(map_changes.describe(report)) do
    lines[#lines + 1] = line
  end
  if report.stranded then return table.concat(lines, "\n") end
  lines[#lines + 1] = "a copy of the world accepts these rules\n"
  lines[#lines + 1] = (report.specs and report.specs.output or "the game has no specs") .. "\n"
  lines[#lines + 1] = report.replay and replay.describe(report.replay)
    or report.unreplayed and UNREPLAYED:format(report.unreplayed)
    or "no ticks to replay yet"
  return table.concat(lines, "\n")
end

local function run_dry(args)
  local request =
    { seconds = args.recent, displace = args.displace, cache = options.cache(args.cache) }
  local report = dry_run.run(operator.folder(args), operator.place(args), request)
  operator.print(args, describe_dry_run, report)
  if report.stranded then return 1, report.stranded end
  if report.specs and not report.specs.ok then return 1, "the game's specs fail" end
  if #report.faults > 0 then return 1, "handlers fail when recent inputs meet these rules" end
end

---@type marchland.cli.Command
return {
  summary = "Swap a running server's rules for those in the game's folder.",
  description = [[
Loads the rules, tables and maps in the game's folder, and swaps them in between two ticks as a new
version. No client is dropped. If they do not load, the old ones go on and the exit status is 1.]],
  declare = function(command)
    operator.declare(command, "game", "data", "store")
    operator.duration_option(
      command,
      "--watch",
      "Roll back if errors jump within this time, such as 5m."
    )
    operator.declare(command, "displace")
    command:flag("--dry-run", "Only show what would change, run the specs, and replay on a copy.")
    operator.duration_option(command, "--recent", "How much of the past a dry run replays.", "5m")
    operator.declare(command, "cache", "json")
  end,
  run = function(args)
    if args.dry_run then return run_dry(args) end
    local request = { action = "reload", watch = args.watch, displace = args.displace }
    operator.print(args, describe, operator.ask(args, request))
  end,
}
