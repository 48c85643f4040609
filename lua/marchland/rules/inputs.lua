-- What can be asked of a world from outside. Each input is one transaction and gets one reply.
local commands = require("marchland.rules.commands")
local fields = require("marchland.rules.fields")
local native = require("marchland.native")
local players = require("marchland.rules.players")
local receipts = require("marchland.rules.receipts")
local registry = require("marchland.rules.registry")
local sandbox = require("marchland.sandbox")
local timers = require("marchland.rules.timers")
local types = require("marchland.schema.types")

---@class marchland.Input
---@field run fun(player: marchland.Entity?, payload: table): any Gives the reply's value.
---@field label integer
---@field once? boolean The payload's `id` keeps it from running twice.
---@field quiet? boolean Its failure is only the caller's business.

local inputs = {
  by_name = {}, ---@type table<string, marchland.Input>
}

local NAME = types.parse("string>0<=256")
local MAX_SHOWN_FIELDS, MAX_PRINTED_LINES = 10000, 1000

---@param name string
---@param run fun(player: marchland.Entity?, payload: table): any
---@return marchland.Input
function inputs.define(name, run)
  inputs.by_name[name] = { run = run, label = registry.label(name) }
  return inputs.by_name[name]
end

---@param input marchland.Input
---@param player? marchland.Entity
---@param payload any
---@return string? key Of its receipt, if it is to have one.
local function receipt_key(input, player, payload)
  local id = input.once and type(payload) == "table" and payload.id
  return id and native.kind(player) and native.id(player) .. " " .. id or nil
end

---@return integer
local function current_tick()
  return math.floor(native.tick_time() / registry.settings.tick_ms)
end

---@param player marchland.Entity
---@param key? string
---@param payload any
---@param reply table
local function answer(player, key, payload, reply)
  if type(payload) == "table" and payload.tick then reply.tick = current_tick() end
  local bytes = native.note("reply", nil, reply)
  if key then receipts.remember(player, key, reply, bytes) end
end

---@param name string
---@param player marchland.Entity
---@param payload any
function inputs.run(name, player, payload)
  local input = inputs.by_name[name]
    or commands.reject("bad_request", ("there is no input %s"):format(types.show(name)))
  if type(payload) ~= "table" then
    commands.reject("bad_request", "an input's payload must be a table")
  end
  native.label(input.label)
  local key = receipt_key(input, player, payload)
  local first = key and receipts.recall(key)
  if first then return native.note("reply", nil, first) end
  answer(player, key, payload, { ok = true, value = input.run(player, payload) })
end

---@param name string
---@param player marchland.Entity
---@param payload any
---@param problem { code: string, message: string }
---@return boolean is_fault Whether an operator should hear of it.
function inputs.fail(name, player, payload, problem)
  local input = inputs.by_name[name] or {}
  answer(player, receipt_key(input, player, payload), payload, { ok = false, error = problem })
  return problem.code == "error" and not input.quiet
end

inputs.define("login", function(_, payload)
  local name, problem = types.check(NAME, payload.name)
  if problem then commands.reject("bad_request", "name" .. problem) end
  local account = payload.account or name
  local player = players.find(account) or players.create(account, name)
  timers.emit("player_login", player)
  return { player = player.id }
end)

local command = inputs.define("command", function(player, payload)
  if (fields.kind_of(player) or {}).name ~= "player" then
    commands.reject("bad_request", "only a player can send a command")
  end
  -- The host keeps a command back for the tick that it names, but only for so long.
  if payload.tick and payload.tick > current_tick() then
    commands.reject("bad_request", "tick must be at most 10 seconds ahead")
  end
  return commands.run(player --[[@as marchland.Entity]], payload.name, payload.args)
end)
command.once = true

---An entity as a plain table, in which other entities are ids.
---@param entity marchland.Entity
---@return table?
function inputs.describe(entity)
  local kind = fields.kind_of(entity)
  if not kind then return nil end
  local described = { id = entity.id, kind = kind.name }
  for name, field in pairs(kind.fields) do
    local shown = field.alias or name
    if shown:sub(1, 1) ~= "$" then described[shown] = entity[shown] end
  end
  return described
end

---What an operator's chunk returns, with the entities in it spelt out.
---@param value any
---@param depth integer
---@return any
local function spelt_out(value, depth)
  if type(value) == "userdata" then return inputs.describe(value) end
  if type(value) ~= "table" or depth > 3 or #value > MAX_SHOWN_FIELDS or next(value) == nil then
    return value
  end
  local copy = {}
  for key, inner in pairs(value) do
    copy[key] = spelt_out(inner, depth + 1)
  end
  return copy
end

---@param lines string[]
---@return fun(...: any) print
local function printer_to(lines)
  return function(...)
    if #lines == MAX_PRINTED_LINES then lines[#lines + 1] = "(and more)" end
    if #lines > MAX_PRINTED_LINES then return end
    local words = { ... }
    for index = 1, select("#", ...) do
      words[index] = tostring(words[index])
    end
    lines[#lines + 1] = table.concat(words, " ")
  end
end

local eval = inputs.define("eval", function(_, payload)
  local source, args = tostring(payload.source), payload.args or {}
  local printed = payload.printed and {}
  local print = printed and printer_to(printed)
  local chunk = sandbox.compile("return " .. source, "eval", print)
  local problem
  if not chunk then
    chunk, problem = sandbox.compile(source, "eval", print)
  end
  local value = (chunk or error(problem, 0))(unpack(args, 1, args.n or #args))
  fields.flush()
  if payload.read_only and native.wrote() then
    registry.fail("this would change the world, but it was run read-only")
  end
  if payload.ids then return value end
  value = spelt_out(value, 0)
  return printed and { value = value, printed = printed } or value
end)
eval.quiet = true

return inputs
