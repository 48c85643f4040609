-- Checks, audits and runs a request for one of marchland.host.admin.actions.
local actions = require("marchland.host.admin.actions")
local codec = require("marchland.codec")
local suggest = require("marchland.util.suggest")
local text = require("marchland.host.text")
local types = require("marchland.schema.types")

---@class marchland.host.Caller
---@field by string A user, or what else set the action off.
---@field pid? integer
---@field has_token? boolean A page that gave the admin token.
---@field is_offline? boolean This process, which has opened a stopped world only for that.
---@field progress? fun(value: any): boolean Sends word ahead of the result; false if nobody hears.

local dispatch = {}

local AUDITED_BYTES = 4096 -- of each argument

local FOR_OWNER, FOR_PANEL = {}, {} -- by name
for _, row in ipairs(actions) do
  local name, permission, specs, run = unpack(row)
  row.permission, row.run = permission, run
  if permission == "owner" then
    FOR_OWNER[name] = row
    row.args = types.options(specs --[[@as table]], {
      no_table = "args must be a table, not %s",
      unknown = name .. " takes no %s.",
      missing = "%s is missing; it must be a %s",
      wrong = "%s",
    })
  else
    FOR_PANEL[name], row.args = row, types.parse({ record = specs })
  end
end

---The entry is stored no later than anything that the action does, and again with its outcome.
---@async
local function run_audited(host, name, action, args, caller)
  local number = host.server:number_audit()
  local entry = { action = name, args = {}, by = caller.by, pid = caller.pid }
  for key, value in pairs(args) do
    entry.args[key] = type(value) == "string" and text.shorten(value, AUDITED_BYTES) or value
  end
  host.server:attach("audit", number, codec.encode(entry))
  local value, problem = action.run(host, args, caller)
  entry.ok, entry.error = not problem, problem
  host.server:attach("audit", number, codec.encode(entry))
  if action.awaits_audit then host:await_durable() end
  return value, problem
end

---@async
---@param host marchland.Host
---@param offered table<string, table> The actions that this caller can name.
---@param caller marchland.host.Caller
---@return any value
---@return string? problem
---@return string? code The protocol's, unless that is "refused".
local function run(host, offered, name, given, caller)
  local action = offered[name]
  if not action then
    local hint = suggest.hint(name, offered)
    return nil, ("%s is not an action.%s"):format(types.show(name), hint), "bad_request"
  elseif action.permission == "operator" and not caller.has_token then
    return nil, name .. " needs the admin token", "unauthorized"
  elseif action.permission == "designer" and not host.options.dev then
    return nil, name .. " needs a server started with --dev", "unauthorized"
  end
  local args, problem = types.check(action.args, given)
  if not args then return nil, (offered == FOR_PANEL and "args" or "") .. problem, "bad_request" end
  if host.stopping then return nil, "the server is stopping", "shutdown" end
  if not (host.url or caller.is_offline) then return nil, "the server is still starting" end
  if action.unaudited then return action.run(host, args, caller) end
  local failure = not action.while_failing and host:store_failure()
  if failure then return nil, "busy: " .. failure end
  return run_audited(host, name, action, args, caller)
end

---Carries out an owner's action: for the admin socket, or for the server itself.
---@async
---@param host marchland.Host
---@param request table Its `action`, which is taken out of it, and that action's arguments.
---@param caller marchland.host.Caller
---@return any value
---@return string? problem
function dispatch.perform(host, request, caller)
  local name = request.action
  request.action = nil
  return run(host, FOR_OWNER, name, request, caller)
end

---Answers the protocol's `admin` op, which the viewer's panels send.
---@async
---@param host marchland.Host
---@param ticket integer The gateway's.
---@param asked { action: string, args: table?, operator: boolean }
function dispatch.answer_panel(host, ticket, asked)
  local caller = { by = "viewer", has_token = asked.operator }
  local value, problem, code = run(host, FOR_PANEL, asked.action, asked.args or {}, caller)
  local failure = problem and { code = code or "refused", message = problem }
  host.server:reply(ticket, codec.encode({ ok = not problem, value = value, error = failure }))
end

return dispatch
