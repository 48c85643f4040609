-- The commands that copy, check or replace a whole stored world; see marchland.host.storage.archive.
local archive = require("marchland.host.storage.archive")
local codec = require("marchland.codec")
local location = require("marchland.host.storage.location")
local operator = require("marchland.cli.operator")
local text = require("marchland.host.text")

local USAGE, MOST_UNDONE_LISTED = 2, 50

---@type table<string, marchland.cli.Command>
local commands = {}

---@param summary marchland.WorldSummary
---@return string
local function describe_world(summary)
  return ("tick %d%s: %s, rules version %d, state hash %s"):format(
    summary.sequence,
    summary.stored_at and " of " .. summary.stored_at or "",
    text.count(summary.entities, "entity", "entities"),
    summary.rules_version,
    summary.state_hash
  )
end

local function describe_file(summary, args)
  return ("%s holds %s"):format(args.file, describe_world(summary))
end

commands.backup = {
  summary = "Copy a world and its history into one file.",
  description = [[
Copies the world, its history, its rule versions and its audit log into a new file, and verifies
that. The server may be running. It holds the rules and the maps too.]],
  declare = function(command)
    command:argument("file", "The file to create.")
    operator.declare(command, "data", "store", "json")
  end,
  run = function(args)
    local summary = archive.backup(operator.folder(args), operator.place(args), args.file)
    operator.print(args, describe_file, summary)
  end,
}

local function describe_calls(summary)
  if summary.calls_unknown then
    return "\nwarning: only the service calls in this folder's services.jsonl will run again. Any "
      .. "that another machine took may be missing, since the world that was there cannot be read: "
      .. summary.calls_unknown
  end
  if (summary.lost_calls or 0) == 0 then return "" end
  local message = "\nit lacks %s, which its next start will run again from services.jsonl"
  return message:format(text.count(summary.lost_calls, "service call"))
end

local function describe_undone(entries)
  if #entries == 0 then return "" end
  local rows = {}
  for index = 1, math.min(#entries, MOST_UNDONE_LISTED) do
    local entry = entries[index]
    rows[index] = { entry.at, entry.by, entry.action, codec.to_json(entry.args) }
  end
  local more = #entries > #rows
    and ("\nand %d more, which `marchland audit` lists in the later world"):format(#entries - #rows)
  return "\nwarning: these are undone. Do again those that should hold, with `marchland player`:\n"
    .. text.columns({ "STORED", "BY", "ACTION", "DETAILS" }, rows)
    .. (more or "")
end

local function describe_restore(summary)
  local kept = summary.replaced and "\nthe world that was there is kept in " .. summary.replaced
  if summary.left_behind then
    kept = "\nthe world that was there cannot be read, so its history stays in the database: "
      .. summary.left_behind
  end
  local warnings = describe_calls(summary) .. describe_undone(summary.undone or {})
  return "restored " .. describe_world(summary) .. (kept or "") .. warnings
end

commands.restore = {
  summary = "Put a world back to a backup, or to a point in time.",
  description = [[
Replaces the world in the data folder with a backup, or with itself as it was earlier. Stop the
server first. The world that was there is kept in a subfolder.]],
  declare = function(command)
    command:argument("backup", "A backup, or another data folder. (default: this one)"):args("?")
    operator.declare(command, "data", "store", "moment", "json")
  end,
  run = function(args)
    local folder, moment = operator.folder(args), operator.moment(args)
    if not args.backup and not next(moment) then
      return USAGE, "name a backup, or a point in time with --at, --ago or --tick"
    end
    local place = operator.place(args)
    local source = args.backup and location.find(args.backup) or place
    operator.print(args, describe_restore, archive.restore(folder, place, source, moment))
  end,
}

local function describe_verify(summary)
  local start = summary.history_from
  local history = start and ("\nits history begins at %s"):format(start.stored_at) or ""
  return "sound, up to " .. describe_world(summary) .. history
end

commands.verify = {
  summary = "Check a stored world, or a backup, for damage.",
  description = [[
Checks the database's structure and every row's checksum, applies the whole history, and compares
every tick and checkpoint with its state hash. The server may be running.]],
  declare = function(command)
    command:argument("path", "A backup, a data folder or a game."):target("game"):args("?")
    operator.declare(command, "data", "store", "json")
  end,
  run = function(args)
    operator.print(args, describe_verify, archive.verify(operator.place(args)))
  end,
}

commands.export = {
  summary = "Write a world as JSON Lines.",
  description = [[
Writes the world as JSON Lines: its schema and rules, and then a line for each entity. The server
may be running. `marchland import` reads it back to the same state hash.]],
  declare = function(command)
    command:argument("file", "The file to create. (default: standard output)"):args("?")
    operator.declare(command, "data", "store", "moment")
  end,
  run = function(args)
    local path = args.file ~= "-" and args.file or nil
    local summary =
      archive.export(operator.folder(args), operator.place(args), path, operator.moment(args))
    if path then print(describe_file(summary, args)) end
  end,
}

local function describe_import(summary)
  local edited = summary.edited and "\nit differs from the world that was exported" or ""
  return "imported " .. describe_world(summary) .. edited
end

commands.import = {
  summary = "Make a world from JSON Lines.",
  description = [[
Reads what `marchland export` wrote into a data folder, or a database, that holds no world. If the
file was edited,
every value is checked against its declared type.]],
  declare = function(command)
    command:argument("file", 'The file, or "-" for standard input.')
    operator.declare(command, "data", "store", "json")
  end,
  run = function(args)
    local path = args.file ~= "-" and args.file or nil
    local folder, place = operator.folder(args), operator.place(args)
    operator.print(args, describe_import, archive.import(folder, place, path))
  end,
}

return commands
