local codec = require("marchland.codec")
local lfs = require("lfs")
local need = require("marchland.util.problems").need
local operator = require("marchland.cli.operator")
local options = require("marchland.host.options")
local replay = require("marchland.host.storage.replay")
local system = require("marchland.system")
local text = require("marchland.host.text")

local MAX_WORKERS, VALUE_BYTES = 64, 80
-- These of the runtime's own fields are shown. The rest are bookkeeping, which only --json shows.
local SHOWN_FIELDS = { ["$plan"] = true, ["$state"] = true }
local WHERE = { recorded = "only in the record", replayed = "only in the replay" }

local function show(value)
  if type(value) == "number" then return codec.to_json(value) end
  return text.plain(text.shorten(value, VALUE_BYTES))
end

local function describe_difference(difference)
  local entity = ("%s %d"):format(difference.kind, difference.entity)
  if difference.only then return entity .. " is " .. WHERE[difference.only] end
  local recorded, replayed = show(difference.recorded), show(difference.replayed)
  return ("%s, field %s: recorded %s, replayed %s"):format(
    entity,
    difference.field,
    recorded,
    replayed
  )
end

local function add_first_difference(lines, first)
  local heading = "tick %d, at %.3f s of game time, is the first that differs:"
  lines[#lines + 1] = heading:format(first.tick, first.time / 1000)
  for _, difference in ipairs(first.differences) do
    lines[#lines + 1] = "  " .. describe_difference(difference)
  end
  if #first.differences == 0 then lines[#lines + 1] = "  in names, ids or timers alone" end
end

local function add_outcome(lines, report)
  local rows = {}
  for _, group in ipairs(report.outcome) do
    local change = group.change and ("%+.14g"):format(group.change)
    local field = group.field or ("(%s)"):format(WHERE[group.only])
    local row = { group.kind, field, group.entities, change, describe_difference(group.example) }
    if SHOWN_FIELDS[field] or not field:find("^%$") then rows[#rows + 1] = row end
  end
  local headings = { "KIND", "FIELD", ">ENTITIES", ">CHANGE", "FOR EXAMPLE" }
  lines[#lines + 1] = #rows == 0 and "\nin the end, the game's entities are the same"
    or "\nin the end:\n" .. text.columns(headings, rows)
  rows = {}
  for index, trouble in ipairs(report.troubles) do
    rows[index] = { trouble.count, trouble.handler or trouble.code, trouble.message }
  end
  if #rows == 0 then return end
  lines[#lines + 1] = "\nfailed or refused under these rules:\n"
    .. text.columns({ ">TIMES", "WHAT", "WHY" }, rows)
end

local function describe(report)
  local inputs = text.count(report.inputs, "input")
  local lines = { ("replayed ticks %d to %d, with %s"):format(report.from, report.to, inputs) }
  if report.same then
    lines[2] = "every tick gave the recorded state; the last hash is " .. report.replayed.state_hash
  else
    add_first_difference(lines, report.first_difference)
  end
  if report.outcome and not report.same then add_outcome(lines, report) end
  return table.concat(lines, "\n")
end

local function print_hashes(state)
  local recorded = state.recorded
  local hashes = recorded.state_hash .. " " .. state.replayed.state_hash
  print(("%d %d %s"):format(recorded.sequence, recorded.time, hashes))
end

---@type marchland.cli.Command
return {
  describe = describe,
  summary = "Run a world's recorded inputs again, and compare.",
  description = [[
Runs the stored history again, and checks the state hash after every tick. If one differs, it names
the tick, entity and field, and the exit status is 1. With --rules, it shows what the same inputs
would have done under other rules. It changes nothing, and the server may be running.]],
  declare = function(command)
    operator.declare(command, "game", "data", "store")
    command
      :option("--rules", "A game whose rules and maps replace the recorded ones.")
      :argname("DIR")
    operator.count_option(command, "--from", "The first tick. (default: the oldest that is kept)")
    operator.count_option(command, "--to", "The last tick. (default: the newest)")
    local workers_help = "Threads that run rules. (default: the cores available)"
    operator.count_option(command, "--workers", workers_help)
    operator.declare(command, "cache")
    command:mutex(
      command:flag("--hashes", "Print each tick, its time, and its recorded and replayed hash."),
      command:flag("--json", "Print the report as JSON.")
    )
  end,
  run = function(args)
    local report = need(replay.run({
      place = operator.place(args),
      game = args.game and lfs.attributes(args.game .. "/game.lua") and args.game,
      rules = args.rules,
      from = args.from,
      to = args.to,
      workers = math.min(args.workers or system.cores(), MAX_WORKERS),
      cache = options.cache(args.cache),
      on_tick = args.hashes and print_hashes or nil,
    }))
    operator.print(args, describe, report)
    return (report.same or args.rules) and 0 or 1
  end,
}
