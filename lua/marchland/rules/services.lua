-- Service commands: what the studio's own servers may ask of a world, once for each key.
local commands = require("marchland.rules.commands")
local inputs = require("marchland.rules.inputs")
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")
local queries = require("marchland.rules.queries")
local registry = require("marchland.rules.registry")
local suggest = require("marchland.util.suggest")
local timers = require("marchland.rules.timers")
local types = require("marchland.schema.types")

---@class marchland.ServiceCall
---@field key string
---@field name string
---@field args table

local services = {}

local by_name = {} ---@type table<string, marchland.Command>
local KEY = kinds.declare_internal("$key", {
  key = { "string", index = true },
  call = "any", -- { name, args }
  value = "any",
})
-- One entity: how much of the host's ledger the world is known to have been through.
local LEDGER = kinds.declare_internal("$ledger", { mark = "any" })

---@param parsed marchland.Type
---@return boolean
local function has_ref(parsed)
  for _, inner in pairs(parsed.fields or { parsed.item, parsed.key }) do
    if has_ref(inner) then return true end
  end
  return parsed.base == "ref"
end

---`ml.service`
---@param name string
---@param definition { args?: table<string, string|table>, about?: string, run: fun(args: table): any }
function services.declare(name, definition)
  local where = registry.declare("ml.service", name, by_name)
  by_name[name] = commands.parse(name, definition, where, "service")
  for arg, parsed in pairs(by_name[name].args) do
    if has_ref(parsed) then
      local why = "after a restore, an id may name another entity. Take an account, for ml.account"
      registry.fail('ml.service "%s": %s cannot be a ref: %s', name, arg, why)
    end
  end
end

---@param call marchland.ServiceCall
---@return any value
local function run(call)
  local service = by_name[call.name]
  if not service then
    local hint = suggest.hint(call.name, by_name)
    commands.reject(
      "unknown_service",
      ("there is no service %s.%s"):format(types.show(call.name), hint)
    )
  end
  native.label(service.label)
  return service.run(commands.check_args(service, call.args))
end

---@param call marchland.ServiceCall
---@return marchland.Entity
local function record(call)
  local used = native.spawn(KEY.number)
  used.key, used.call = call.key, { name = call.name, args = call.args }
  return used
end

---@param mark? marchland.host.LedgerMark
local function mark_ledger(mark)
  if not mark then return end
  local ledger = native.find(LEDGER.number)[1] or native.spawn(LEDGER.number)
  ledger.mark = mark
end

-- A failure undoes the key with the rest, so the caller may try again.
inputs.define("service", function(_, call)
  local used = queries.where(KEY, "key", call.key)[1]
  local repeated = used ~= nil
  if not used then
    used = record(call)
    used.value = run(call)
  elseif native.encode(used.call) ~= native.encode({ name = call.name, args = call.args }) then
    commands.reject("key_reused", "this key was used for another request")
  end
  mark_ledger(call.mark)
  return { value = used.value, repeated = repeated }
end)

-- A call that was acknowledged must not be lost, so here a failure is parked.
timers.define("$service", function(used)
  used.value = run(used.call)
end, "restored service call")

---Gives `{ mark, redone }`, after taking up those of `calls` that the world has not seen.
inputs.define("ledger", function(_, payload)
  local redone = 0
  for _, call in ipairs(payload.calls or {}) do
    if not queries.where(KEY, "key", call.key)[1] then
      redone = redone + 1
      timers.at(timers.next_tick(), nil, "$service", record(call))
    end
  end
  mark_ledger(payload.mark)
  return { mark = (native.find(LEDGER.number)[1] or {}).mark, redone = redone }
end)

return services
