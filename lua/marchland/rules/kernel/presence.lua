-- Who is online. A login records its session, and only that session's logout ends it, so a logout
-- that is late or repeated does nothing. Gateways send logouts (src/net/logouts.h), and so does the
-- host for a gateway that is lost (src/host/presence.c).
local current_event = require("marchland.rules.kernel.current_event")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local timers = require("marchland.rules.kernel.timers")

local presence = { hooks = {} }

local EVENT = "player_logout"
local PLAYER = kinds.by_name.player
local LOST = {
  code = "shutdown",
  message = "the server lost touch with this connection; connect again",
  reason = "connection_lost",
  params = {},
}
local OWN_HANDLER = '%s starts a timer or message called "%s", so logouts do not run that handler. '
  .. "To hear of them, give the timer another name"
local started_in = nil ---@type string? The first file that starts a timer called EVENT.

kinds.declare_builtin("player", {
  ["$online"] = { "bool", alias = "online", index = true, fixed = true },
  ["$gateway"] = { "int?", index = true, fixed = true },
  ["$session"] = { "int?", fixed = true },
})
fields.add_member("online", { applies = kinds.named("player"), reads = "$online" })

---@param player marchland.Entity
---@param gateway? integer
---@param session? integer
local function set_session(player, gateway, session)
  native.set(player, PLAYER.fields["$online"].number, gateway ~= nil)
  native.set(player, PLAYER.fields["$gateway"].number, gateway)
  native.set(player, PLAYER.fields["$session"].number, session)
end

---Whether the arguments of a call of `after` or `send` have EVENT as the handler's name.
---@param call string
---@param args string
---@return boolean
local function names_event(call, args)
  local outermost = args:sub(2):gsub("%b()", ""):gsub("%b{}", "")
  local before = call == "after" and "^[^,]*," or "^"
  return outermost:find(before .. "%s*[\"']" .. EVENT .. "[\"']%s*[,)]") ~= nil
end

---A game from before the event may have a timer or a message of that name. Its handler is then left
---to those, and logouts do not run it. Nothing but its source tells such a game from a new one.
---@param files table<string, string> The game's sources.
function presence.read_sources(files)
  for path, source in pairs(files) do
    local code = source:find(EVENT, 1, true) and sandbox.without_comments(source) or ""
    for call, at in code:gmatch("[.:](%a+)%s*()") do
      local starts_it = (call == "after" or call == "send")
        and names_event(call, code:match("^%b()", at) or "")
      if starts_it and not (started_in and started_in < path) then started_in = path end
    end
  end
end

function presence.hooks.adopt()
  if not (started_in and timers.handlers[EVENT]) then return end
  local message = OWN_HANDLER:format(started_in, EVENT)
  native.note("log", nil, { level = "warning", event = "presence", message = message })
end

---@return marchland.Handler?
local function logout_handler()
  return not started_in and timers.handlers[EVENT] or nil
end

---Closes the player's connection, on whichever node has it, once this tick is durable. That node
---then reports the logout.
---@param player marchland.Entity
---@param problem marchland.Refusal What the client is told.
function presence.disconnect(player, problem)
  native.note("disconnect", player, problem)
  local event = current_event()
  event.disconnected = event.disconnected or {}
  event.disconnected[player] = problem
end

---Runs a login. One that names no gateway, as in a history of 0.1.0, stores no presence.
---@param player marchland.Entity
---@param payload { gateway: integer?, session: integer? }
---@return { player: integer, error: marchland.Refusal? } value With an error, the game's handlers
---have disconnected the player, and the session must not begin.
function presence.log_in(player, payload)
  if payload.gateway then set_session(player, payload.gateway, payload.session) end
  timers.emit("player_login", player)
  local disconnected = current_event().disconnected
  return { player = player.id, error = disconnected and disconnected[player] }
end

---Takes a player offline, and runs `player_logout` in this transaction, unless they are already.
---@param player marchland.Entity
function presence.log_out(player)
  if not player["$online"] then return end
  set_session(player, nil, nil)
  local handler = logout_handler()
  if handler then handler.run(player) end
end

---@class marchland.Logout
---@field gateway? integer With `session`, the one that has ended. Without, whichever it is.
---@field session? integer
---@field lost? boolean Its gateway may still have the connection, and must close it if it returns.

---Whether the logout is of the player's present session. If so, closes what is left of that.
---@param player? marchland.Entity
---@param logout marchland.Logout
---@return boolean
local function ends_session(player, logout)
  if not (player and native.kind(player) == PLAYER.number and player["$online"]) then
    return false
  end
  local is_present = logout.gateway == player["$gateway"] and logout.session == player["$session"]
  if logout.gateway and not is_present then return false end
  if logout.lost then presence.disconnect(player, LOST) end
  return true
end

---The input "logout".
---@param player marchland.Entity
---@param logout marchland.Logout
function presence.run_logout(player, logout)
  if not ends_session(player, logout) then return end
  local handler = logout_handler()
  if handler then native.label(handler.label) end
  presence.log_out(player)
end

---When that has failed, the player goes offline all the same, and the event becomes a timer.
---@param player marchland.Entity
---@param logout marchland.Logout
---@param problem marchland.Refusal
---@return boolean parked If its handler is only disabled, the timer waits as that one's others do.
function presence.logout_failed(player, logout, problem)
  local handler = logout_handler()
  if not (handler and ends_session(player, logout)) then return false end
  set_session(player, nil, nil)
  local timer = timers.at(timers.next_tick(), player, EVENT)
  return problem.code ~= "disabled"
    and timers.park(timer, problem.message, registry.labels[handler.label + 1])
end

return presence
