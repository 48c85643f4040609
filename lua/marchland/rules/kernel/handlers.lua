-- The inputs behind `marchland disable`, `enable` and `purge`. The engine does the rest, by the
-- `$handler` entities: see src/engine/throttle.c.
local codec = require("marchland.codec")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local problems = require("marchland.util.problems")
local registry = require("marchland.rules.kernel.registry")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

local handlers = { hooks = {}, inputs = {} }

local SCANNED_A_TICK = 20000 -- timers, by a purge
local BY_REQUEST_OR_PERIOD = { command = true, query = true, service = true, system = true }
local WITHIN_OTHERS =
  { world_created = true, player_created = true, player_login = true, player_erasing = true }
local HANDLER = kinds.declare_internal("$handler", {
  name = { "string", index = true }, -- as the log gives it
  disabled = "bool",
  -- Of one that timers run:
  queue = "int", -- its number, or 0 until a timer has waited
  timers = "int", -- how many the world had then
  -- Of a system:
  idle = "bool", -- between two passes, the last of which was too much for a tick
  cursor_kind = "int",
  cursor = "int", -- the id that the pass under way goes on with, or 0
  load = "number", -- of that pass so far, in ticks
})

---For the engine, by label.
---@return { name: string, where: string? }[]
function handlers.describe()
  local list = codec.list()
  for index, name in ipairs(registry.labels) do
    list[index] = { name = name, where = registry.declared_at[index - 1] }
  end
  return list
end

---The handlers that can be switched off, by the name that the log gives them.
---@return table<string, table<string, true>> timer_names Of the timers that wait for each.
local function switchable()
  local found = {}
  for _, name in ipairs(registry.labels) do
    if BY_REQUEST_OR_PERIOD[name:match("^(%a+) ")] then found[name] = {} end
  end
  for timer_name, label in pairs(timers.queues()) do
    local name = registry.labels[label + 1]
    if registry.declared_at[label] and not WITHIN_OTHERS[timer_name] then
      found[name] = found[name] or {}
      found[name][timer_name] = true
    end
  end
  return found
end

---Such a one needs its full name, so that a short one means the game's own handler.
---@param name string
---@return boolean
local function is_builtin_query(name)
  for index, label in ipairs(registry.labels) do
    if label == name and registry.declared_at[index - 1] then return false end
  end
  return name:find("^query ") ~= nil
end

---@param given string Such as "on ambush"; or "ambush", if only one handler is called that.
---@return string name
---@return table<string, true> timer_names
local function resolve(given)
  local found, meant = switchable(), {}
  if found[given] then return given, found[given] end
  for name in pairs(found) do
    if name:sub(-#given - 1) == " " .. given and not is_builtin_query(name) then
      meant[#meant + 1] = name
    end
  end
  if #meant == 1 then return meant[1], found[meant[1]] end
  if #meant > 1 then
    registry.fail('%s could be "%s". Say which', types.show(given), table.concat(meant, '" or "'))
  end
  for _, name in ipairs(registry.labels) do
    if name == given or name == "on " .. given or name == "march " .. given then
      local remedy = "Roll back, or disable the command or timer that leads to it"
      registry.fail('"%s" runs as a part of other events. %s', name, remedy)
    end
  end
  error(problems.unknown("handler", given, found), 0)
end

---Gives `{ name, changed }`. An enabled handler stays throttled until its queue is empty.
function handlers.inputs.disable(_, payload)
  local name = resolve(payload.name)
  local record = find.where(HANDLER, "name", name)[1]
  local changed = (record ~= nil and record.disabled) ~= payload.disabled
  if changed then
    record = record or native.spawn(HANDLER.number)
    record.name, record.disabled = name, payload.disabled
  end
  return { name = name, changed = changed }
end

---@return integer id That is above those of all timers of earlier ticks.
local function next_id()
  local probe = native.spawn(HANDLER.number)
  native.remove(probe)
  return native.id(probe)
end

---Removes a handler's timers from a stretch of ids, up to the `last` that there was at first.
---Gives `{ name, count, after?, last }`.
function handlers.inputs.purge(_, payload)
  local name, timer_names = resolve(payload.name)
  if not next(timer_names) then registry.fail('"%s" is not run by timers', name) end
  local options = { after = payload.after, limit = SCANNED_A_TICK }
  local page, count = native.find(kinds.by_name["$timer"].number, options), 0
  local last = payload.last or next_id()
  local after = #page == SCANNED_A_TICK and page[#page].id < last and page[#page].id or nil
  for _, timer in ipairs(page) do
    if native.kind(timer) and timer_names[timer.name] then
      if not payload.dry_run then timer:cancel() end
      count = count + 1
    end
  end
  return { name = name, count = count, after = after, last = last }
end

function handlers.hooks.adopt()
  local declared = {}
  for _, name in ipairs(registry.labels) do
    declared[name] = true
  end
  for _, record in ipairs(native.find(HANDLER.number)) do
    if not declared[record.name] then native.remove(record) end
  end
end

return handlers
