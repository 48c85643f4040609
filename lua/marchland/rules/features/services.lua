-- Service commands: what the studio's own servers may ask of a world, once for each key.
--
-- A call's `at` is the Unix time in milliseconds of its first run, made to rise with every call.
-- Keys are forgotten oldest first, so a call that has no key is lost only if it is newer than the
-- last that was forgotten.
local audit = require("marchland.rules.features.audit")
local codec = require("marchland.codec")
local commands = require("marchland.rules.kernel.commands")
local deadlines = require("marchland.rules.kernel.deadlines")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local problems = require("marchland.util.problems")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.ServiceCall
---@field key string
---@field name string
---@field args table
---@field at? integer
---@field forgotten? integer The newest call that had been forgotten by then.
---@field only_support? boolean Its caller's key is not for the game's own services.

local services = { inputs = {} }

local PAGE_KEYS, PAGE_BYTES, OVERHEAD_BYTES = 500, 512 * 1024, 64
local by_name = {} ---@type table<string, marchland.Command>
local builtin = {} ---@type table<string, marchland.Command>
local reads = {} ---@type table<string, boolean?> Of those.
local KEY = kinds.declare_internal("$key", {
  key = { "string", index = true },
  call = "any", -- { name, args }
  value = "any",
  at = "int", -- this and the next three are 0 in a key that 0.1.0 made
  forgotten = "int",
  time = "int",
  bytes = "int",
})
local LEDGER = kinds.declare_internal("$ledger", { -- one entity
  mark = "any", -- how much of the host's ledger the world is known to have been through
  latest = "int", -- the `at` of the newest call
  forgotten = "int", -- and of the newest whose key has gone
  bytes = "int", -- of all keys
  upgraded = "any", -- { at, time }, which stand in for those that 0.1.0's keys lack
})
local NO_LEDGER = { latest = 0, forgotten = 0, bytes = 0 }

---@class marchland.ServiceDefinition
---@field args? table<string, string|table>
---@field about? string
---@field run fun(args: table): any

---`ml.service`
---@param name string
---@param definition marchland.ServiceDefinition|table<string, string|table> With `run`, its `args`.
---@param run? function
function services.declare(name, definition, run)
  definition = commands.definition(definition, run)
  local where = registry.declare("ml.service", name, by_name)
  by_name[name] = commands.parse(name, definition, where, "service")
  for arg, parsed in pairs(by_name[name].args) do
    if types.has_ref(parsed) then
      local why = "after a restore, an id may name another entity. Take an account, for ml.account"
      registry.fail('ml.service "%s": %s cannot be a ref: %s', name, arg, why)
    end
  end
end

---A service that every game has, unless it declares its own of that name. Only the input
---"support_service" reaches it, and the host sends that only for one of --support-keys.
---@param name string
---@param args table<string, string>
---@param run fun(args: table, at: integer?, is_redo: boolean?): any
---@param only_reads? boolean Then a call keeps no key, and a repeat reads again.
function services.declare_builtin(name, args, run, only_reads)
  builtin[name] = commands.parse(name, { args = args, run = run }, nil, "service")
  reads[name] = only_reads
end

---@param name string
---@param known table<string, marchland.Command>
---@return any # It never returns.
local function reject_unknown(name, known)
  local message = problems.unknown("service", name, known)
  return refusals.reject("unknown_service", message, nil, { name = name })
end

---@param call marchland.ServiceCall
---@param at? integer
---@param is_redo? boolean
---@return any value
local function run(call, at, is_redo)
  local own = by_name[call.name]
  local service = own or builtin[call.name] or reject_unknown(call.name, by_name)
  native.label(service.label)
  local args = commands.check_args(service, call.args)
  if own then return deadlines.of_data(own.run(args)) end
  return service.run(args, at, is_redo)
end

---@return table
local function read_ledger()
  return native.find(LEDGER.number)[1] or NO_LEDGER
end

---@return marchland.Entity
local function open_ledger()
  return native.find(LEDGER.number)[1] or native.spawn(LEDGER.number)
end

---@param used marchland.Entity
---@return { at: integer, time: integer }? # Nil for a key of 0.1.0's, until the first `forget`.
local function age_of(used)
  return used.at > 0 and used or read_ledger().upgraded
end

-- A restored world may hold a key's earlier use as well.
---@param key string
---@return marchland.Entity?
local function find_key(key)
  local uses = find.where(KEY, "key", key)
  return uses[#uses]
end

---@param used marchland.Entity
---@param value any
local function count_bytes(used, value)
  if used.at == 0 then return end
  local ledger, bytes = open_ledger(), #native.encode(value) + OVERHEAD_BYTES
  used.bytes, ledger.bytes = used.bytes + bytes, ledger.bytes + bytes
end

---@param call marchland.ServiceCall
---@return marchland.Entity
local function record(call)
  local used = native.spawn(KEY.number)
  used.key, used.call = call.key, { name = call.name, args = call.args }
  if call.at then
    local ledger = open_ledger()
    used.at, used.forgotten, used.time = call.at, call.forgotten or 0, native.now()
    ledger.latest = math.max(ledger.latest, call.at)
  end
  count_bytes(used, { call.key, call.name, call.args })
  return used
end

---@param used marchland.Entity
---@param call marchland.ServiceCall
---@param is_redo? boolean After a restore.
---@return any value The key does not keep one that may hold a player's data.
local function run_for(used, call, is_redo)
  local value = run(call, used.at > 0 and used.at or nil, is_redo)
  if audit.has_disclosed() then return value end
  used.value = value
  count_bytes(used, value)
  return used.value
end

---A failure undoes the key with the rest, so the caller may try again.
---@param call marchland.ServiceCall|table
---@return table
local function run_once(call)
  local used, ledger = find_key(call.key), read_ledger()
  local repeated, value = used ~= nil, used and used.value
  if not used then
    if ledger.bytes >= (call.max_bytes or math.huge) then
      refusals.reject("too_many_keys", "the keys of earlier calls have filled --calls-mb")
    end
    call.at, call.forgotten = call.at and math.max(call.at, ledger.latest + 1), ledger.forgotten
    used = record(call)
    value = run_for(used, call)
  elseif native.encode(used.call) ~= native.encode({ name = call.name, args = call.args }) then
    refusals.reject("key_reused", "this key was used for another request")
  end
  if call.mark then open_ledger().mark = call.mark end
  local at = (age_of(used) or call).at
  return { value = value, repeated = repeated, at = at, forgotten = used.forgotten }
end

---@param name string
---@param flag string
local function forbid(name, flag)
  local message = ("%s needs one of the server's %s"):format(types.show(name), flag)
  refusals.reject("forbidden", message, nil, { name = name })
end

function services.inputs.service(_, call)
  if builtin[call.name] and not by_name[call.name] then forbid(call.name, "--support-keys") end
  return run_once(call)
end

function services.inputs.support_service(_, call)
  local name = call.name
  if not builtin[name] and not by_name[name] then
    reject_unknown(name, builtin)
  elseif by_name[name] and call.only_support then
    forbid(name, "--service-keys")
  elseif reads[name] and not by_name[name] then
    return { value = run(call), repeated = false, keyless = true }
  end
  return run_once(call)
end

-- A call that was acknowledged must not be lost, so here a failure is parked.
timers.define("$service", function(used)
  run_for(used, used.call, true)
end, "restored service call")

---@param call marchland.ServiceCall
---@return boolean
local function is_lost(call)
  local used = find_key(call.key)
  if call.at and call.at <= read_ledger().forgotten then return false end
  if not used then return true end
  local forgotten = call.forgotten or 0 -- the key may have been, and then used again
  return forgotten > 0 and forgotten >= used.at and call.at > used.at
end

local ACTIONS = {}

---Runs again those of `calls` that the world has lost, and gives its state.
function ACTIONS.redo(payload)
  local redone = 0
  for _, call in ipairs(payload.calls or {}) do
    call.at = tonumber(call.at) -- 0.1.0's ticks have text
    if is_lost(call) then
      redone = redone + 1
      if call.at then
        timers.at(timers.next_tick(), record(call), "$service")
      else -- as in a replay of 0.1.0's ticks
        timers.at(timers.next_tick(), nil, "$service", record(call))
      end
    end
  end
  if payload.mark then open_ledger().mark = payload.mark end
  local ledger = read_ledger()
  return {
    redone = redone,
    mark = ledger.mark,
    latest = ledger.latest,
    forgotten = ledger.forgotten,
    bytes = ledger.bytes,
    has_keys = native.find(KEY.number, { limit = 1 })[1] ~= nil,
  }
end

---The positions in `calls` of those that the world has lost.
function ACTIONS.find_lost(payload)
  local positions = codec.list()
  for index, call in ipairs(payload.calls) do
    if is_lost(call) then positions[#positions + 1] = index end
  end
  return positions
end

---The next calls after the entity `from`.
function ACTIONS.list(payload)
  local page, bytes = codec.list(), 0
  for index, used in ipairs(native.find(KEY.number, { after = payload.from, limit = PAGE_KEYS })) do
    local call, at = used.call, (age_of(used) or {}).at
    page[index] = { entity = used.id, key = used.key, name = call.name, args = call.args }
    page[index].at, page[index].forgotten = at, used.forgotten
    bytes = bytes + #native.encode(page[index])
    if bytes > PAGE_BYTES then break end
  end
  return page
end

---The keys of restored calls that have yet to run. 0.1.0 made them their timers' arguments.
---@param page marchland.Entity[]
---@return table<marchland.Entity, boolean>
local function waiting_keys(page)
  local waiting, TIMER = {}, kinds.by_name["$timer"]
  for _, used in ipairs(page) do
    waiting[used] = find.where(TIMER, "entity", used)[1] ~= nil
  end
  for _, timer in ipairs(page[1].at == 0 and find.where(TIMER, "parked", true) or {}) do
    if timer.name == "$service" and timer.args then waiting[timer.args[1]] = true end
  end
  return waiting
end

---Forgets the next keys after the entity `from` that are `keep_ms` old. That is in game time, which
---a wrong system clock cannot hurry. Gives where to go on from, if there may be more.
function ACTIONS.forget(payload)
  local page = native.find(KEY.number, { after = payload.from, limit = PAGE_KEYS })
  local changed, waiting = false, nil
  for _, used in ipairs(page) do
    if not age_of(used) then
      local ledger = open_ledger()
      ledger.latest = math.max(ledger.latest + 1, payload.at)
      ledger.upgraded, changed = { at = ledger.latest, time = native.now() }, true
    end
    local age = assert(age_of(used))
    if native.now() - age.time < payload.keep_ms then return { changed = changed } end
    waiting = waiting or waiting_keys(page)
    if not waiting[used] then
      local ledger = open_ledger()
      ledger.forgotten, ledger.bytes = math.max(ledger.forgotten, age.at), ledger.bytes - used.bytes
      native.remove(used)
      changed = true
    end
  end
  return { changed = changed, from = #page == PAGE_KEYS and page[#page].id or nil }
end

function services.inputs.ledger(_, payload)
  return ACTIONS[payload.act or "redo"](payload)
end

return services
