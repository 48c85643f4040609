-- What can be asked of a world from outside. Each input is one transaction and gets one reply.
local commands = require("marchland.rules.kernel.commands")
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local native = require("marchland.native")
local players = require("marchland.rules.kernel.players")
local presence = require("marchland.rules.kernel.presence")
local receipts = require("marchland.rules.kernel.receipts")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

---@class marchland.Input
---@field run fun(player: marchland.Entity?, payload: table): any Gives the reply's value.
---@field label integer
---@field once boolean The payload's `id` keeps it from running twice.
---@field quiet boolean Its failure is only the caller's business.
---@field failed? marchland.InputFailure

---Runs after the input has failed and been undone. Gives true if it has parked an event.
---@alias marchland.InputFailure fun(player: marchland.Entity?, payload: table, problem: table): boolean?

local inputs = {
  by_name = {}, ---@type table<string, marchland.Input>
}

local NAME = types.parse("string>0<=256")

---Gives an input its function. src/world/input.c declares its source, budget and repeatability.
---@param name string
---@param run fun(player: marchland.Entity?, payload: table): any
---@param failed? marchland.InputFailure
function inputs.define(name, run, failed)
  local once, quiet = native.input_type(name)
  inputs.by_name[name] =
    { run = run, label = registry.label(name), once = once, quiet = quiet, failed = failed }
end

---@return integer
local function current_tick()
  return math.floor(native.tick_time() / registry.settings.tick_ms)
end

---@param input marchland.Input
---@param player marchland.Entity
---@param payload any
---@param reply table
local function answer(input, player, payload, reply)
  if type(payload) == "table" and payload.tick then reply.tick = current_tick() end
  native.note("reply", nil, reply)
  if input.once and type(payload) == "table" then receipts.spawn(player, payload.id) end
end

---@param name string
---@param player marchland.Entity
---@param payload any
function inputs.run(name, player, payload)
  if name == "repeated" then -- the engine has found a command's receipt, and this is its reply
    native.label(inputs.by_name.command.label)
    return native.note("reply", nil, payload)
  end
  local input = inputs.by_name[name]
    or refusals.reject("bad_request", ("there is no input %s"):format(types.show(name)))
  if type(payload) ~= "table" then
    refusals.reject("bad_request", "an input's payload must be a table")
  end
  native.label(input.label)
  answer(input, player, payload, { ok = true, value = input.run(player, payload) })
end

---@param name string
---@param player marchland.Entity
---@param payload any
---@param problem { code: string, message: string }
---@return boolean is_fault Whether an operator should hear of it.
---@return boolean parked It has left an event to be retried.
function inputs.fail(name, player, payload, problem)
  local input = inputs.by_name[name] or {}
  answer(input, player, payload, { ok = false, error = problem })
  local parked = input.failed and input.failed(player, payload, problem) or false
  return parked or problem.code == "error" and not input.quiet, parked
end

inputs.define("login", function(_, payload)
  local name, problem = types.check(NAME, payload.name)
  if problem then refusals.reject("bad_request", "name" .. problem) end
  local account = payload.account or name
  local player = players.find(account)
  hooks.logging_in(account, player)
  return presence.log_in(player or players.create(account, name), payload)
end)

inputs.define("logout", presence.run_logout, presence.logout_failed)

inputs.define("command", function(player, payload)
  if (fields.kind_of(player) or {}).name ~= "player" then
    refusals.reject("bad_request", "only a player can send a command")
  end
  hooks.acting(player --[[@as marchland.Entity]])
  -- The inbox holds a command for the tick that it names, but only for so long.
  if payload.tick and payload.tick > current_tick() then
    refusals.reject("bad_request", "tick must be at most 10 seconds ahead", "tick_too_far")
  end
  return commands.run(player --[[@as marchland.Entity]], payload.name, payload.args)
end)

-- The engine does the work, when it commits this.
inputs.define("expire_receipts", function() end)

return inputs
