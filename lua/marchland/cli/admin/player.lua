-- `marchland player`: the commands of support staff.
local admin_socket = require("marchland.host.admin.admin_socket")
local codec = require("marchland.codec")
local files = require("marchland.files")
local lfs = require("lfs")
local location = require("marchland.host.storage.location")
local offline = require("marchland.host.offline")
local operator = require("marchland.cli.operator")
local options = require("marchland.host.options")
local problems = require("marchland.util.problems")
local replay = require("marchland.host.storage.replay")
local reports = require("marchland.cli.admin.player_reports")
local retention = require("marchland.host.storage.retention")
local store = require("marchland.store")
local system = require("marchland.system")
local text = require("marchland.host.text")

local STDIN = 0
local need = problems.need

---A problem may quote an account, or what the game's hook said.
---@generic T
---@param value T?
---@param problem? string
---@return T
local function need_plain(value, problem)
  return value or error(text.plain(problem or ""), 0)
end

---@param args table argparse's.
---@return boolean # There is a world, and no server on it.
local function is_stopped(args)
  local folder = operator.folder(args)
  local connection, why = system.connect(folder)
  if connection then connection:close() end
  return why == "absent" and (location.is_in_use(folder) or store.is_url(operator.place(args)))
end

---Asks the server, or else opens the stored world here.
---@param args table argparse's.
---@param request? table More arguments of the action.
---@return any value
local function ask(args, request)
  local folder = operator.folder(args)
  request = request or {}
  request.action, request.account = "support." .. args.action, args.account
  request.reason = args.reason
  if not is_stopped(args) then return need_plain(admin_socket.ask(folder, request)) end
  need(args.action ~= "kick", ("no server is running on %s, so nobody is online"):format(folder))
  local value = need_plain(offline.perform(folder, operator.place(args), request))
  if value.online then value.online = false end -- as a crash left it
  return value
end

---Runs the action on a copy of a stopped world. Nothing is shown unless it is audited.
---@param args table argparse's.
---@param dry_run? true
---@return table value
local function peek(args, dry_run)
  local folder, place = operator.folder(args), operator.place(args)
  local given = { account = args.account, reason = args.reason }
  local reply = replay.peek(place, options.cache(), "support", { act = args.action, args = given })
  local entry = { action = "support." .. args.action, args = given, by = system.user_name() }
  given.dry_run, entry.ok, entry.error = dry_run, reply.ok, reply.error and reply.error.message
  local url = store.is_url(place) and place or nil
  local audited, problem = store.audit_offline(folder, url, codec.encode(entry))
  need(audited, problem and "this must be audited, and cannot be: " .. problem)
  local value = need_plain(reply.value, entry.error)
  if value.online then value.online = false end
  return value
end

---@param args table argparse's.
---@return string json
local function read(args)
  return is_stopped(args) and codec.to_json(peek(args)) or ask(args)
end

---@param args table argparse's.
---@return table report Of what an erasure would do.
local function try_erasure(args)
  if not is_stopped(args) then return ask(args, { dry_run = true }) end
  local report = peek(args, true)
  report.retention = retention.of_folder(operator.folder(args), operator.place(args))
  return report
end

---@param json string
---@return table
local function decode(json)
  return need(codec.from_json((json:gsub("\\u0000", "\\ufffd")))) -- which our reader refuses
end

---@param written string
---@return number? unix
---@return string? problem
local function to_end(written)
  local is_day = written:find("^%d+%-%d+%-%d+$")
  local wall_ms = text.parse_moment(is_day and written .. "T00:00Z" or written)
  if wall_ms then return wall_ms / 1000 end
  local forms = '2025-03-01, 2025-03-01T08:30:00Z or "2025-03-01 16:30 +08:00"'
  return nil,
    ('--until must be a day or a time with its zone, such as %s, not "%s"'):format(
      forms,
      text.plain(written)
    )
end

---Shows what would go, and has the user agree.
---@param args table argparse's.
local function confirm(args)
  local preview = { account = args.account, dry_run = true }
  io.stderr:write(reports.erase(try_erasure(args), preview), "\n\n")
  io.stderr:write("This cannot be undone. Type yes to erase: ")
  local answer = (io.stdin:read("*l") or ""):lower():match("^%s*(.-)%s*$")
  need(answer == "yes" or answer == "y", "nothing was erased")
end

---@type { name: string, summary: string, description: string, is_told: true?, declare: function?, run: function? }[]
local ACTIONS = {
  {
    name = "show",
    summary = "Show a player at a glance.",
    description = [[
Shows whether they are online, any ban, their fields, what they own, their mail and their timers.]],
    run = function(args)
      local json = read(args)
      print(args.json and json or reports.show(decode(json)))
    end,
  },
  {
    name = "kick",
    is_told = true,
    summary = "Close a player's connection.",
    description = "Closes it on whichever node has it. They are told the reason, and may log in again.",
  },
  {
    name = "ban",
    is_told = true,
    summary = "Close an account's connection, and refuse its logins.",
    description = [[
The player is told the reason and the end. With no end it is for ever. The end is in real time,
which goes on while the server is down. It takes the place of any earlier ban, and the account need
have no player yet.]],
    declare = function(command)
      command:mutex(
        operator.duration_option(command, "--for", "End it after this long, such as 7d."),
        command
          :option("--until", "End it then, such as 2025-03-01T08:30:00Z. A day begins in UTC.")
          :argname("DATE")
          :convert(to_end)
      )
    end,
    run = function(args)
      need(args["for"] ~= 0, "--for must be longer than 0")
      operator.print(
        args,
        reports.ban,
        ask(args, { seconds = args["for"], ["until"] = args["until"] })
      )
    end,
  },
  { name = "unban", summary = "Lift a ban.", description = "Lets the account log in again." },
  {
    name = "export",
    summary = "Write a player and all that they own as JSON.",
    description = [[
Writes a parcel: the player and all that they own, with their timers, mail and receipts. It names
no entity of anyone else's.]],
    declare = function(command)
      command:option("--out", "The file to create. (default: standard output)"):argname("FILE")
    end,
    run = function(args)
      if not args.out then return print(read(args)) end
      local exists = lfs.symlinkattributes(args.out)
      need(not exists, args.out .. " already exists; remove it, or choose another name")
      local json = read(args)
      local saved, problem = files.save(args.out, json .. "\n")
      if not saved then os.remove(args.out) end
      need(saved, problem)
      if not args.json then print(reports.export(decode(json), args)) end
    end,
  },
  {
    name = "erase",
    summary = "Remove a player and all that they own, for good.",
    description = [[
Runs the game's player_erasing, and then removes the account, the player and all that they own, with
their timers, mail and receipts. It is all or nothing. It says where copies remain, and for how
long. On a terminal it asks first.]],
    declare = function(command)
      command:flag("--dry-run", "Only show what would go.")
      command:flag("--yes", "Do not ask.")
    end,
    run = function(args)
      if not (args.yes or args.dry_run) and system.terminal_size(STDIN) then confirm(args) end
      operator.print(args, reports.erase, args.dry_run and try_erasure(args) or ask(args))
    end,
  },
}

---@type marchland.cli.Command
return {
  summary = "Show, kick, ban, export or erase a player.",
  description = [[
What support staff need. Each use is written to the audit log, with its --reason. The server may be
running or stopped.]],
  declare = function(parent)
    parent:command_target("action")
    for _, action in ipairs(ACTIONS) do
      local command = parent:command(action.name)
      command:summary(action.summary):description(action.description)
      command:argument(
        "account",
        "A token's subject. If it begins with a dash, put it last, after --."
      )
      local told = action.is_told and " The player reads it." or ""
      command:option("--reason", "Why, for the audit log." .. told):argname("TEXT")
      if action.declare then action.declare(command) end
      operator.declare(command, "data", "json")
    end
  end,
  run = function(args)
    need(codec.is_utf8(args.account), "the account is not valid UTF-8")
    need(codec.is_utf8(args.reason or ""), "--reason is not valid UTF-8")
    for _, action in ipairs(ACTIONS) do
      if action.name == args.action and action.run then return action.run(args) end
    end
    operator.print(args, reports[args.action], ask(args))
  end,
}
