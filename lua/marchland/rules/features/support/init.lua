-- Support: showing, kicking, banning, exporting and erasing a player. Each action is written once,
-- and is reached as `ml.support.NAME`, as the service "support.NAME", and by the input "support".
local audit = require("marchland.rules.features.audit")
local bans = require("marchland.rules.features.support.bans")
local codec = require("marchland.codec")
local erasure = require("marchland.rules.features.support.erasure")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local parcels = require("marchland.rules.features.parcels")
local players = require("marchland.rules.kernel.players")
local presence = require("marchland.rules.kernel.presence")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local services = require("marchland.rules.features.services")
local summary = require("marchland.rules.features.support.summary")
local types = require("marchland.schema.types")

---@class marchland.SupportOptions
---@field reason? string Why, for the audit log. A player who is kicked or banned is told it too.

---@class marchland.BanOptions: marchland.SupportOptions
---@field seconds? number Of real time.
---@field until? number Unix seconds.

---@class marchland.SupportRequest: marchland.BanOptions
---@field account? string Nil for a player who has none, such as a bot.
---@field player? marchland.Entity Nil for an account that has none.
---@field at? integer When a service was first called, in Unix milliseconds.
---@field is_redo? boolean That call is run again, after a restore.
---@field from_rules? boolean

local support = { hooks = bans.hooks, inputs = {} }

local MAX_ACCOUNT_BYTES, MAX_REASON_BYTES = 256, 800 -- the second must fit in a refusal
local READS = { show = true, export = true }
local BAN_OPTIONS = { seconds = "number>0<=3200000000?", ["until"] = "number>0<100000000000?" }

---@param argument string
---@param message string
---@param ... any
local function reject_argument(argument, message, ...)
  refusals.reject("bad_argument", message:format(...), nil, { argument = argument })
end

---@param request marchland.SupportRequest
---@return marchland.Entity
local function need_player(request)
  if request.player then return request.player end
  local message = "no player has the account " .. codec.to_json(request.account)
  return refusals.reject("unknown_account", message, nil, { account = request.account })
end

---@param request marchland.SupportRequest
---@return string
local function need_account(request)
  return request.account or registry.fail("%s has no account to ban", request.player)
end

---@type table<string, fun(request: marchland.SupportRequest): table>
local ACTIONS = {}

function ACTIONS.show(request)
  local ban = request.account and bans.get(request.account)
  local shown = (request.player or not ban) and summary.of(need_player(request)) or {}
  shown.account, shown.ban = request.account, ban
  return shown
end

function ACTIONS.kick(request)
  local player, reason = need_player(request), request.reason
  presence.disconnect(player, {
    code = "kicked",
    message = "you have been disconnected" .. (reason and ": " .. reason or ""),
    reason = "kicked",
    params = { reason = reason },
  })
  return { player = player.id, online = player["$online"] }
end

function ACTIONS.ban(request)
  local account, player, now = need_account(request), request.player, request.at or bans.now()
  if request.seconds and request["until"] then
    reject_argument("until", "a ban takes seconds or until, not both")
  end
  local ends = request.seconds and now + request.seconds * 1000
    or request["until"] and request["until"] * 1000
  if ends and ends <= now then reject_argument("until", "the end of the ban has already passed") end
  local terms = { reason = request.reason, since = now, ends = ends and math.ceil(ends) }
  local ban = bans.impose(account, player, terms)
  return { player = player and player.id, online = player ~= nil and player["$online"], ban = ban }
end

function ACTIONS.unban(request)
  local lifted = bans.lift(need_account(request))
  if not lifted then need_player(request) end -- it may be mistyped
  return { lifted = lifted }
end

function ACTIONS.export(request)
  return parcels.pack(need_player(request))
end

function ACTIONS.erase(request)
  local report = erasure.erase(need_player(request)) --[[@as table]]
  report.ban = request.account and bans.get(request.account)
  return report
end

---@param account any
---@return string
local function check_account(account)
  if type(account) == "number" and account % 1 == 0 and math.abs(account) < 2 ^ 53 then
    return ("%.0f"):format(account)
  end
  local is_text = type(account) == "string" and codec.is_utf8(account)
  if not is_text or account == "" or #account > MAX_ACCOUNT_BYTES then
    local message = "account must be text of 1 to %d bytes or a whole number, not %s"
    reject_argument("account", message, MAX_ACCOUNT_BYTES, types.show(account))
  end
  return account
end

---@param name string
---@param request marchland.SupportRequest
---@return boolean
local function has_nothing_to_do(name, request)
  -- A hook of an erasure may ask for the same one, as when `player_logout` erases guests.
  if name == "erase" and erasure.is_under_way(request.player) then return true end
  -- A restored world may be from before the account's first login.
  if not request.is_redo or request.player or name == "ban" then return false end
  return name ~= "unban" or not bans.get(need_account(request))
end

---@param name string
---@param request marchland.SupportRequest|table Its account may be unchecked, if it has no player.
---@param by? string Who, for the audit log; nil if the host writes the entry.
---@return table
local function perform(name, request, by)
  local what = "support." .. name
  audit.check_possible("ml." .. what)
  if READS[name] or name == "erase" then audit.extend_budget(request.from_rules) end
  if not request.player then
    request.account = check_account(request.account)
    request.player = players.find(request.account)
  end
  if #(request.reason or "") > MAX_REASON_BYTES then
    reject_argument("reason", "reason must have at most %d bytes", MAX_REASON_BYTES)
  end
  if has_nothing_to_do(name, request) then return {} end
  if request.reason == "" then request.reason = nil end
  local args = { account = request.account, reason = request.reason, seconds = request.seconds }
  args["until"], args.player = request["until"], not request.account and request.player.id or nil
  local outcome = ACTIONS[name](request)
  if by then audit.record(by, what, args, READS[name]) end
  return outcome
end

---@param name string
---@return table<string, string> specs
local function options_of(name)
  local specs = { reason = "string?" }
  for option, spec in pairs(name == "ban" and BAN_OPTIONS or {}) do
    specs[option] = spec
  end
  return specs
end

---@param name string
---@return fun(who: marchland.Entity|string|integer, options?: marchland.SupportOptions): table
local function for_rules(name)
  local what, expected = "ml.support." .. name, types.options(options_of(name))
  return function(who, options)
    local request = types.expect(expected, options == nil and {} or options, what)
    if type(who) == "userdata" then
      if fields.expect(who, what .. ": the player") ~= kinds.by_name.player then
        registry.fail("%s takes a player or an account, not %s. Did you mean its owner?", what, who)
      end
      ---@cast who marchland.Entity
      request.player, request.account = who, players.account_of(who)
    elseif type(who) == "string" or type(who) == "number" then
      request.account = who
    else
      registry.fail("%s takes a player or an account, not %s", what, types.show(who))
    end
    request.from_rules = true
    return perform(name, request, audit.rules())
  end
end

---`ml.support`
support.api = {
  show = for_rules("show"),
  kick = for_rules("kick"),
  ---@type fun(who: marchland.Entity|string|integer, options?: marchland.BanOptions): table
  ban = for_rules("ban"),
  unban = for_rules("unban"),
  export = for_rules("export"),
  erase = for_rules("erase"),
}

for name in pairs(ACTIONS) do
  local args = options_of(name)
  args.account, args.by = "any", "string>0<=100?"
  services.declare_builtin("support." .. name, args, function(given, at, is_redo)
    local request = setmetatable(given, nil)
    request.at, request.is_redo = at, is_redo
    local by = is_redo and "service, after a restore" or "service"
    return perform(name, request, request.by and by .. ", for " .. request.by or by)
  end, READS[name])
end

-- An operator's, which the host audits.
function support.inputs.support(_, payload)
  local args, act = payload.args, payload.act
  local specs = options_of(act)
  specs.account = "any"
  return perform(act, types.expect(types.options(specs), args, act))
end

return support
