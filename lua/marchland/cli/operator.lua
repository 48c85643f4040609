-- What the operators' commands share: their common options, finding the data folder, asking its
-- server, and printing.
local admin_socket = require("marchland.host.admin.admin_socket")
local codec = require("marchland.codec")
local lfs = require("lfs")
local location = require("marchland.host.storage.location")
local need = require("marchland.util.problems").need
local options = require("marchland.host.options")
local system = require("marchland.system")
local text = require("marchland.host.text")

local operator = {}

local CLOCK_SKEW_MS = 60000

---@param args table argparse's.
---@return string
function operator.folder(args)
  local folder = args.data or args.game or options.from_environment("data") or "."
  local is_game = folder == "." or lfs.attributes(folder .. "/game.lua")
  if not is_game or location.is_in_use(folder) then return folder end
  return folder:gsub("/+$", "") .. "/.marchland"
end

---Where the world is stored: the data folder, a backup, or a URL.
---@param args table argparse's.
---@return string
function operator.place(args)
  local mistyped = args.game and not lfs.attributes(args.game)
  local inherited = not mistyped and options.from_environment("store") or nil
  return args.store or location.find(operator.folder(args), inherited)
end

---An argparse converter for a whole number from `least` up.
---@param name string
---@param least integer
---@return fun(written: string): integer?, string?
function operator.whole(name, least)
  return function(written)
    local number = written:find("^%d+$") and #written < 16 and tonumber(written)
    if number and number >= least then return number end
    return nil, ('%s must be a whole number from %d up, not "%s"'):format(name, least, written)
  end
end

---Declares an option that is a whole number from 1 up.
---@param command table argparse's.
---@param flag string
---@param help string
---@param default? string
---@return table option
function operator.count_option(command, flag, help, default)
  return command:option(flag, help, default):argname("N"):convert(operator.whole(flag, 1))
end

---Declares an option that is a length of time, and gives seconds.
---@param command table argparse's.
---@param flag string
---@param help string
---@param default? string
---@return table option
function operator.duration_option(command, flag, help, default)
  return command:option(flag, help, default):argname("TIME"):convert(function(written)
    local seconds, problem = options.check_duration(written)
    return seconds, problem and flag .. problem
  end)
end

local function to_url(written)
  if location.is_url(written) then return written end
  return nil, "--store must be a URL that begins with mongodb://"
end

local function to_moment(written)
  local wall_ms = text.parse_moment(written)
  if wall_ms and wall_ms > system.wall_ms() + CLOCK_SKEW_MS then
    return nil, ("--at is in the future: it is now %s"):format(text.moment(system.wall_ms()))
  end
  if wall_ms then return wall_ms end
  local forms = '2025-03-01T08:30:00Z or "2025-03-01 16:30 +08:00"'
  return nil, ('--at must be a time with its zone, such as %s, not "%s"'):format(forms, written)
end

---Declares the arguments that many commands share, in the order given. "game" stands in for --data
---in a command with no argument of its own, "store" is for one that opens the store itself, and
---"moment" chooses a point in the history.
---@param command table argparse's.
---@param ... "game"|"data"|"store"|"moment"|"cache"|"displace"|"json"
function operator.declare(command, ...)
  for _, name in ipairs({ ... }) do
    if name == "game" then
      command:argument("game", "A game that is served from its default data folder."):args("?")
    elseif name == "data" then
      local help = "The server's data folder. (default: $MARCHLAND_DATA, or ./.marchland)"
      command:option("--data", help):argname("DIR")
    elseif name == "store" then
      local help = "The world's mongodb:// URL. (default: $MARCHLAND_STORE, or the folder's)"
      command:option("--store", help):argname("URL"):convert(to_url)
    elseif name == "cache" then
      local help = "Where routers' tables are kept. (default: as for `serve`)"
      command:option("--cache", help):argname("DIR")
    elseif name == "displace" then
      command:flag("--displace", "Move what the map would leave on blocked ground to a free tile.")
    elseif name == "moment" then
      local help = "As it was at this time, such as 2025-03-01T08:30:00Z."
      command:mutex(
        command:option("--at", help):argname("TIME"):convert(to_moment),
        operator.duration_option(command, "--ago", "As it was this long ago, such as 15m."),
        operator.count_option(command, "--tick", "As it was after this tick.")
      )
    else
      command:flag("--json", "Print the outcome as JSON.")
    end
  end
end

---@param args table argparse's.
---@return marchland.host.Moment
function operator.moment(args)
  return { tick = args.tick, wall_ms = args.at or args.ago and system.wall_ms() - args.ago * 1000 }
end

---@param args table argparse's.
---@param flags table<string, any> By name. They exclude each other.
---@return string? # The one that was given.
function operator.chosen(args, flags)
  for flag in pairs(flags) do
    if args[flag] then return flag end
  end
end

---Asks the server on the command's data folder, or raises; see marchland.host.admin.admin_socket.
---@param args table argparse's.
---@param request table
---@param on_progress? fun(value: any)
---@return any value
function operator.ask(args, request, on_progress)
  return need(admin_socket.ask(operator.folder(args), request, on_progress))
end

---Prints a command's outcome: as JSON under --json, or else as `describe` words it.
---@param args table argparse's.
---@param describe fun(value: any, args: table): string
---@param value any
function operator.print(args, describe, value)
  print(args.json and codec.to_json(value) or describe(value, args))
end

return operator
