-- The commands that send one request to a running server, and print its answer. Each is a row here
-- and in the list of cli/init.lua, and its action, of the same name, in host/admin/actions.lua.
local Rules = require("marchland.host.reload")
local dashboard = require("marchland.host.monitoring.dashboard")
local operator = require("marchland.cli.operator")
local text = require("marchland.host.text")

---@class marchland.cli.SimpleCommand
---@field summary string
---@field description string
---@field declare? fun(command: table) By default it takes a game or --data, and --json.
---@field request? fun(args: table): table The action's arguments; by default none.
---@field describe fun(answer: any, args: table): string

local STATUS_ROWS = 10

local function declare_world(command)
  operator.declare(command, "game", "data", "json")
end

local function declare_handler(command)
  command:argument("handler", 'As the log names it, such as "on ambush"; or just ambush.'):args("+")
  operator.declare(command, "data", "json")
end

local function handler_request(args)
  return { name = table.concat(args.handler, " "), dry_run = args.dry_run }
end

local EVENTS_DONE = {
  resend = "sending %s again",
  discard = "discarded %s",
  skip = "%s will be set aside if the next try fails too",
}

local function list_readers(readers)
  if #readers == 0 then return "the server has no --webhook and no --events" end
  local rows = {}
  for index, reader in ipairs(readers) do
    local file = reader.dead_letters > 0 and reader.dead_letter_file or ""
    rows[index] = { reader.name, reader.backlog_bytes, reader.dead_letters, text.plain(file) }
    table.insert(rows[index], text.plain(reader.problem or ""))
  end
  return text.columns({ "READER", ">BYTES WAITING", ">DEAD LETTERS", "IN", "PROBLEM" }, rows)
end

---@type table<string, marchland.cli.SimpleCommand>
local rows = {}

rows.status = {
  summary = "Show how a running server is doing.",
  description = "Shows the world's size, the ticks, the store, the clients, the areas and the handlers.",
  declare = function(command)
    operator.declare(command, "game", "data")
    command:flag("--json", "Print everything, as one JSON object.")
  end,
  describe = function(status)
    return dashboard.render(status, nil, STATUS_ROWS)
  end,
}

rows.pause = {
  summary = "Stop game time on a running server.",
  description = [[
No timer or system runs, and logins, commands and service calls get `busy`. Clients stay connected,
and operators' commands work. `marchland resume` or a restart ends it; `serve --paused` starts so.]],
  describe = function(outcome)
    return outcome.changed and "the world is paused" or "the world was paused already"
  end,
}

rows.resume = {
  summary = "Let a paused world go on.",
  description = [[
Game time goes on from where it stopped, or catches up if game.lua sets catch_up.]],
  describe = function(outcome)
    return outcome.changed and "the world is running" or "the world was not paused"
  end,
}

rows.disable = {
  summary = "Switch off one handler of a running server.",
  description = [[
A disabled command or service is refused, a system is skipped, and timers wait, with none lost. It
stays so through reloads and restarts, until `marchland enable`.]],
  declare = declare_handler,
  request = handler_request,
  describe = function(outcome)
    return outcome.name .. (outcome.changed and " is disabled" or " was disabled already")
  end,
}

rows.enable = {
  summary = "Switch a disabled handler on again.",
  description = "The timers that waited for it then run in order, as the ticks have time.",
  declare = declare_handler,
  request = handler_request,
  describe = function(outcome)
    return outcome.name .. (outcome.changed and " is enabled" or " was not disabled")
  end,
}

rows.purge = {
  summary = "Remove all of one handler's timers from a running server.",
  description = [[
Removes the handler's timers and messages, whether they are pending, waiting or parked. The world
goes on meanwhile. It cannot be undone, except by `marchland restore`.]],
  declare = function(command)
    declare_handler(command)
    command:flag("--dry-run", "Only count them.")
  end,
  request = handler_request,
  describe = function(outcome, args)
    return ("%s %s of %s%s"):format(
      args.dry_run and "would remove" or "removed",
      text.count(outcome.count, "timer"),
      outcome.name,
      outcome.disabled and ", which is still disabled" or ""
    )
  end,
}

rows.rollback = {
  summary = "Return a running server to an earlier version of its rules.",
  description = [[
Runs an earlier version of the rules, tables and maps again, under a new number. The world keeps its
state, and the game's folder is not touched. `marchland versions` lists the versions.]],
  declare = function(command)
    command
      :argument("number", "The version. (default: the one before this)")
      :args("?")
      :convert(operator.whole("the version", 1))
    operator.declare(command, "displace", "data", "json")
  end,
  request = function(args)
    return { version = args.number, displace = args.displace }
  end,
  describe = Rules.describe,
}

rows.events = {
  summary = "Show how webhooks and MySQL keep up, and send again what they refused.",
  description = [[
An event that a webhook or the event table can never take is set aside as a dead letter, and the
rest go on. This lists the readers of the event log. Mend the reader, and --resend them.]],
  declare = function(command)
    operator.declare(command, "game", "data")
    command:mutex(
      command:flag("--resend", "Send the dead letters again."),
      command:flag("--discard", "Forget the dead letters."),
      command:flag("--skip", "Set aside the event that each failing reader is held up by.")
    )
    operator.declare(command, "json")
  end,
  request = function(args)
    return { act = operator.chosen(args, EVENTS_DONE) or "list" }
  end,
  describe = function(readers, args)
    local act, count = operator.chosen(args, EVENTS_DONE), 0
    if not act then return list_readers(readers) end
    for _, reader in ipairs(readers) do
      count = count + reader.count
    end
    return EVENTS_DONE[act]:format(text.count(count, "event"))
  end,
}

---@type table<string, marchland.cli.Command>
local commands = {}
for name, row in pairs(rows) do
  commands[name] = {
    summary = row.summary,
    description = row.description,
    declare = row.declare or declare_world,
    run = function(args)
      local request = row.request and row.request(args) or {}
      request.action = name
      operator.print(args, row.describe, operator.ask(args, request))
    end,
  }
end

return commands
