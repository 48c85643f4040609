-- `marchland versions` and `marchland audit`, which list the store's records.
local codec = require("marchland.codec")
local need = require("marchland.util.problems").need
local operator = require("marchland.cli.operator")
local records = require("marchland.host.storage.records")
local text = require("marchland.host.text")

local VERSIONS_LISTED = 100

local function describe_versions(versions)
  local rows = {}
  for index, version in ipairs(versions) do
    rows[index] = {
      (index == #versions and "* " or "") .. version.number,
      version.at,
      version.restores and "rollback to " .. version.restores or version.action,
      version.by,
      text.shorten(table.concat(version.changed, " "), 100),
    }
  end
  return text.columns({ ">VERSION", "STORED", "ACTION", "BY", "CHANGED" }, rows)
end

local function describe_audit(entries)
  local rows = {}
  for index, entry in ipairs(entries) do
    local details = next(entry.args) and codec.to_json(entry.args) or ""
    if entry.error then details = details .. (details == "" and "" or " ") .. entry.error end
    local outcome = entry.ok and "ok" or entry.ok == false and "failed" or "unfinished"
    rows[index] =
      { entry.number, entry.at, entry.by, entry.action, outcome, text.shorten(details, 200) }
  end
  return text.columns({ ">ENTRY", "STORED", "BY", "ACTION", "OUTCOME", "DETAILS" }, rows)
end

---@type table<string, marchland.cli.Command>
local commands = {}

commands.versions = {
  summary = "List the stored versions of a world's rules.",
  description = "Lists the last 100 versions of the rules. The newest is the one in use.",
  declare = function(command)
    operator.declare(command, "game", "data", "store")
    command:flag("--json", "Print them as a JSON list.")
  end,
  run = function(args)
    local found = need(records.versions(operator.place(args), VERSIONS_LISTED))
    operator.print(args, describe_versions, found)
  end,
}

commands.audit = {
  summary = "List what operators have done to a world.",
  description = "Lists the newest admin and support actions: who asked for what, and how it went.",
  declare = function(command)
    operator.declare(command, "game", "data", "store")
    operator.count_option(command, "--last", "How many to list.", "50")
    command:flag("--json", "Print them as a JSON list.")
  end,
  run = function(args)
    pcall(operator.ask, args, { action = "settle" }) -- a server, if there is one, may hold newer entries
    local place = operator.place(args)
    operator.print(args, describe_audit, need(records.newest(place, "audit", args.last)))
  end,
}

return commands
