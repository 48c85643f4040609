-- The engine's way into the rules: it loads them once, then hands over one event at a time.
local error_hints = require("marchland.rules.kernel.error_hints")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local handlers = require("marchland.rules.kernel.handlers")
local hooks = require("marchland.rules.kernel.hooks")
local inputs = require("marchland.rules.kernel.inputs")
local instances = require("marchland.rules.features.instances")
local journey = require("marchland.rules.march.journey")
local kinds = require("marchland.rules.kernel.kinds")
local manifest = require("marchland.rules.kernel.manifest")
local migrations = require("marchland.rules.kernel.migrations")
local ml = require("marchland")
local native = require("marchland.native")
local presence = require("marchland.rules.kernel.presence")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local suggest = require("marchland.util.suggest")
local systems = require("marchland.rules.kernel.systems")
local tables = require("marchland.rules.kernel.tables")
local timers = require("marchland.rules.kernel.timers")
local triggers = require("marchland.rules.features.triggers")
local types = require("marchland.schema.types")

require("marchland.rules.features").install()

local runtime = {}

local previous = {}

---A game's own copy of a part of the API, which knows its names.
---@param name string
---@param api table
---@return table
local function facade(name, api)
  local copy = {}
  for key, value in pairs(api) do
    copy[key] = type(value) == "table" and facade(name .. "." .. key, value) or value
  end
  return setmetatable(copy, {
    __index = function(_, key)
      registry.fail("%s has no %s.%s", name, types.show(key), suggest.hint(key, api))
    end,
  })
end

---@param bundle marchland.Bundle
---@param stored? table The world's manifest.
---@param watch_state boolean
---@return table program
---@return marchland.Bundle bundle For the other workers' states: its tables are parsed.
function runtime.load(bundle, stored, watch_state)
  previous = stored or {}
  registry.settings = bundle.settings
  registry.zones, registry.measuring = bundle.zones or {}, bundle.measuring or false
  tables.open(bundle)
  presence.read_sources(bundle.files)
  sandbox.run_game(bundle.files, facade("ml", ml))
  bundle.tables, bundle.maps, bundle.parsed_tables = nil, nil, tables.finish()
  instances.declare()
  kinds.finish()
  local final, interim = manifest.build(previous)
  registry.loading = false
  fields.bind()
  find.bind()
  if watch_state then sandbox.watch_state() end
  return {
    manifest = final,
    interim = interim,
    systems = systems.plans(),
    handlers = handlers.describe(),
    queues = timers.queues(),
  },
    bundle
end

runtime.forget, runtime.advise = fields.forget, fields.advise

---The engine's own events, by name. The rest are inputs.
---@type table<string, fun(subject: any, payload: any)>
local EVENTS = {
  timer = timers.fire,
  system = systems.step,
  routed = journey.routed,
  cut = journey.cut,
  triggered = triggers.fired,
}

---@param adoption marchland.Adoption
function EVENTS.adopt(_, adoption)
  manifest.check_world(migrations.run(previous))
  if adoption.is_new then timers.emit("world_created") end
  hooks.adopt(previous, adoption)
end

---@param name string
---@param subject any An entity, or nil.
---@param payload any
---@param is_input boolean
---@param advice? string From `advise`, if the event is being run again.
function runtime.handle(name, subject, payload, is_input, advice)
  if advice then fields.forget(advice) end
  if is_input then
    inputs.run(name, subject, payload)
  else
    EVENTS[name](subject, payload)
  end
  fields.flush(true)
end

---Runs after a handler has failed and been undone: answers the input, or parks the event.
---@param name string
---@param subject any An entity, or nil.
---@param payload any
---@param is_input boolean
---@param raised any
---@param message string
---@param label integer
function runtime.fail(name, subject, payload, is_input, raised, message, label)
  fields.forget()
  local problem, parked = refusals.of(raised), false
  message = registry.with_location(message, label)
  if not problem or not is_input then message = error_hints.explain(message) end
  problem = problem or { code = "error", message = message }
  if is_input then
    local is_fault
    is_fault, parked = inputs.fail(name, subject, payload, problem)
    if not is_fault then return end
  end
  local timer = not is_input
    and (name == "timer" and subject or name == "routed" and journey.abandon_search(subject))
  timer = native.kind(timer) and timer
  if timer then subject = timer.entity end
  local kind = not is_input and fields.kind_of(subject)
  if kind and not kind.internal then message = error_hints.naming(message, tostring(subject)) end
  if timer then
    parked = timers.park(timer, message, registry.labels[label + 1])
    if not parked and problem.code ~= "error" then return end
  end
  local owner = fields.kind_of(subject) and subject.owner
  native.note("fault", subject, {
    handler = registry.labels[label + 1],
    message = message,
    parked = parked,
    player = owner and owner.id,
    where = registry.declared_at[label],
  })
end

runtime.changed = sandbox.changed

return runtime
