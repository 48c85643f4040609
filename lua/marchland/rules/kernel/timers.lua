-- Timers and messages, which are data: a handler's name and its arguments. One that fails is
-- parked: it stays, with the reason and no due time, until it is retried.
local codec = require("marchland.codec")
local deadlines = require("marchland.rules.kernel.deadlines")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local types = require("marchland.schema.types")

---@class marchland.Handler
---@field run fun(...) Gets the timer's entity first, if it has one.
---@field label integer
---@field where? string
---@field queue? string The handler with whose timers its own stay in order, if they must wait.
---@field disposable? boolean If it fails, it is dropped like a command, not parked.

-- A released game may have a handler of its own with a name like that of any later event.
local FIRST_EVENTS = { "world_created", "player_created", "player_login", "date_known" }

local timers = {
  handlers = {}, ---@type table<string, marchland.Handler>
  hooks = {},
  EVENTS = {
    "world_created",
    "player_created",
    "player_login",
    "player_logout",
    "player_erasing",
    "date_known",
    "map_changed",
  },
}

local fail, select = registry.fail, select
local set_timer, take_timer, label_as = native.set_timer, native.take_timer, native.label
local MAX_SECONDS, MAX_ARGS = 1e10, 32
local NO_ARGS = {}
local handlers = timers.handlers

local TIMER = kinds.declare_internal("$timer", {
  entity = { "ref", index = true },
  due = { "int?", index = true },
  waiting = { "int?", index = true }, -- in place of `due`, in a throttled handler's queue
  name = "string",
  args = "any",
  order = "bool", -- a new order to its entity cancels it
  failure = "any", -- { message, due, handler }
  parked = { "bool?", index = true },
})

---For the runtime's handlers, whose names hold a `$`.
---@param name string
---@param run function
---@param label? string
---@return marchland.Handler
function timers.define(name, run, label)
  handlers[name] = { run = run, label = registry.label(label or name:sub(2)) }
  return handlers[name]
end

---Keeps the timers of several handlers in order, also when they are throttled.
---@param first string
---@param ... string
function timers.share_queue(first, ...)
  for _, name in ipairs({ ... }) do
    handlers[name].queue = first
  end
end

---For the engine.
---@return table<string, integer> labels Of the queue that each handler's timers wait in.
function timers.queues()
  local labels = {}
  for name, handler in pairs(handlers) do
    labels[name] = handlers[handler.queue or name].label
  end
  return labels
end

---`ml.on`. Several handlers of one name run in the order declared, as one transaction.
---@param name string
---@param run function
function timers.on(name, run)
  local where = registry.declare("ml.on", name)
  if type(run) ~= "function" then
    fail('ml.on("%s") needs a function, not %s', name, types.show(run))
  end
  local nearest = suggest.nearest(name, timers.EVENTS, 2)
  if nearest ~= name and suggest.nearest(name, FIRST_EVENTS, 2) then
    fail('ml.on: there is no event "%s". Did you mean "%s"?', name, nearest)
  end
  local earlier = handlers[name] and handlers[name].run
  if not earlier then
    timers.define(name, run, "on " .. name).where = where
    return
  end
  handlers[name].run = function(...)
    earlier(...)
    run(...)
  end
end

---Runs the game's handlers of an event, if it has any, in this transaction.
---@param name string
---@param ... any
function timers.emit(name, ...)
  if handlers[name] then handlers[name].run(...) end
end

---@param what string
---@param seconds any
local function refuse_seconds(what, seconds)
  fail("%s from 0 to %g seconds, not %s", what, MAX_SECONDS, types.show(seconds))
end

---@param seconds any
---@return integer milliseconds At least 1, and never less than asked.
function timers.milliseconds(seconds)
  if type(seconds) ~= "number" or not (seconds >= 0 and seconds <= MAX_SECONDS) then
    refuse_seconds("a delay must be", seconds)
  end
  return math.max(1, math.ceil(seconds * 1000 - 1e-6))
end

local function pack(...)
  local count = select("#", ...)
  local args = { ... } ---@type table
  if count > MAX_ARGS then fail("a timer or message takes at most %d arguments", MAX_ARGS) end
  for index = 1, count do
    if args[index] == nil then args.n = count end
  end
  if not kinds.by_name.tile then return args end
  local packed, has_tiles = tile_handles.pack(args)
  if has_tiles then
    packed.n, packed.tiles = count, true
  end
  return packed
end

---@param due integer
---@param entity? marchland.Entity The timer goes when it does.
---@param name string
---@param ... any
---@return marchland.Entity timer
function timers.at(due, entity, name, ...)
  return set_timer(due, entity, name, false, select("#", ...) > 0 and pack(...) or nil)
end

---Like `at`, for a timer that a new order to the entity cancels.
---@param due integer
---@param entity marchland.Entity
---@param name string
---@param ... any
---@return marchland.Entity timer
function timers.for_order(due, entity, name, ...)
  return set_timer(due, entity, name, true, select("#", ...) > 0 and pack(...) or nil)
end

---@return integer due Of something that belongs in the next tick.
function timers.next_tick()
  return native.tick_time() + 1
end

---@param due integer
---@param entity? marchland.Entity
---@param name any
---@param ... any
local function start(due, entity, name, ...)
  local is_placed = entity and fields.expect(entity, "the entity").placed
  if type(name) == "function" then
    fail('a timer takes the name of a handler, so that it lasts: ml.on("name", function() ... end)')
  end
  local of_order = entity and is_placed and hooks.order_handler(entity, name)
  if entity and of_order then return timers.for_order(due, entity, of_order, ...) end
  if not (handlers[name] and handlers[name].where) then
    local names = {}
    for known, handler in pairs(handlers) do
      names[#names + 1] = handler.where and known or known:match("^$march .* (.*)$")
    end
    local hint = "declare it with ml.on, or in the army's march." .. suggest.hint(name, names)
    fail("there is no handler %s: %s", types.show(name), hint)
  end
  return timers.at(due, entity, name, ...)
end

---@param entity? marchland.Entity
---@param seconds number
---@param name string
---@param ... any
---@return marchland.Entity timer
function timers.after(entity, seconds, name, ...)
  return start(native.now() + timers.milliseconds(seconds), entity, name, ...)
end

---@param entity? marchland.Entity
---@param name string
---@param ... any
function timers.send(entity, name, ...)
  start(timers.next_tick(), entity, name, ...)
end

---Lets an entity go on with its order, once none of that order's timers is parked.
---@param entity marchland.Entity
---@param due? integer
local function unpark(entity, due)
  for _, timer in ipairs(find.where(TIMER, "entity", entity)) do
    if timer.parked and timer.order then return end
  end
  hooks.order_unparked(entity, due)
end

---@param timer marchland.Entity
local function cancel(timer)
  local parked_entity = timer.parked and timer.order and timer.entity
  local holders = deadlines.holders_column and timer["$holders"]
  native.remove(timer)
  if holders then deadlines.refresh(holders) end
  if parked_entity then unpark(parked_entity) end
end

---`timer:shorten` and `timer:lengthen`. One that waits in a throttled handler's queue has no time
---left: it keeps its place there, unless it is lengthened.
---@param name string
---@param sign 1|-1
local function add_mover(name, sign)
  entities.add_method(name, kinds.named("$timer"), function(timer, seconds)
    if type(seconds) ~= "number" or not (seconds >= 0 and seconds <= MAX_SECONDS) then
      refuse_seconds(name .. " takes", seconds)
    end
    if not (timer.due or timer.waiting) then
      fail("%s has failed and is parked, so it has no time to %s. Retry it first", timer, name)
    end
    local now, change = native.now(), sign * math.floor(seconds * 1000 + 0.5)
    local before = math.max(timer.due or now, now)
    local due = math.min(math.max(before + change, now + 1), now + MAX_SECONDS * 1000)
    if change == 0 or (change < 0 and due >= before) then return end
    timer.due, timer.waiting = due, nil
    deadlines.moved(timer)
  end)
end

---Cancels an entity's timers, parked ones too, or those that `test` accepts.
---@param entity marchland.Entity
---@param test? fun(timer: marchland.Entity): any
---@return integer count
function timers.cancel(entity, test)
  local count = 0
  for _, timer in ipairs(find.where(TIMER, "entity", entity)) do
    if not test or test(timer) then
      cancel(timer)
      count = count + 1
    end
  end
  return count
end

---@param entity marchland.Entity
---@return boolean pending Whether it has a timer that is not parked.
function timers.is_pending(entity)
  for _, timer in ipairs(find.where(TIMER, "entity", entity)) do
    if timer.due or timer.waiting then return true end
  end
  return false
end

---@param timer marchland.Entity
function timers.fire(timer)
  local name, entity, args, holders = take_timer(timer, deadlines.holders_column)
  if not name then return end -- only in a speculative run that will be discarded
  if holders then deadlines.refresh(holders) end
  local handler = handlers[name] or fail('there is no handler "%s"', name)
  label_as(handler.label)
  if entity and not args then return handler.run(entity) end
  args = args or NO_ARGS
  local count = args.n or #args
  for index = 1, count do
    if type(args[index]) == "userdata" and not native.kind(args[index]) then args[index] = nil end
  end
  if args.tiles then args = tile_handles.unpack(args) end
  if entity then return handler.run(entity, unpack(args, 1, count)) end
  return handler.run(unpack(args, 1, count))
end

---@param timer marchland.Entity
---@param message string
---@param handler string As the log names it.
---@return boolean parked
function timers.park(timer, message, handler)
  if not native.kind(timer) then return false end
  if (handlers[timer.name] or {}).disposable then
    native.remove(timer)
    return false
  end
  timer.failure = { message = message, due = timer.due, handler = handler }
  timer.due, timer.parked = nil, true
  if timer.order then hooks.order_parked(timer.entity, timer) end
  return true
end

---`ml.parked`: in the order that they were first due.
---@return { id: integer, handler: string, entity: marchland.Entity?, message: string, due: number }[]
function timers.parked()
  local list = codec.list()
  for index, timer in ipairs(find.where(TIMER, "parked", true)) do
    local failure, handler = timer.failure, handlers[timer.name] -- 0.1.0's failures name none
    list[index] = {
      id = timer.id,
      handler = failure.handler or handler and registry.labels[handler.label + 1] or timer.name,
      entity = timer.entity,
      message = failure.message,
      due = failure.due / 1000,
    }
  end
  table.sort(list, function(a, b)
    return a.due < b.due or (a.due == b.due and a.id < b.id)
  end)
  return list
end

---`ml.retry`: one parked event by its id, a list of them, or all. They run in the order given.
---@param which? integer|integer[]|{ id: integer }[]
---@return integer count
function timers.retry(which)
  local list = type(which) == "number" and { which } or which or timers.parked()
  ---@cast list table
  for index, item in ipairs(list) do
    local id = type(item) == "table" and item.id or item
    local timer = native.entity(id) --[[@as marchland.Entity]]
    if fields.kind_of(timer) ~= TIMER or not timer.parked then
      fail("%s is not a parked event", types.show(id))
    end
    timer.due, timer.parked, timer.failure = native.tick_time() + index, nil, nil
    deadlines.moved(timer)
    if timer.order then unpark(timer.entity, timer.due) end
  end
  return #list
end

local is_timer = kinds.named("$timer")
entities.add_method("after", entities.is_public, timers.after)
entities.add_method("send", entities.is_public, timers.send)
entities.add_method("cancel", is_timer, cancel)
add_mover("shorten", -1)
add_mover("lengthen", 1)
entities.add_method("cancel", entities.is_public, function(entity, name)
  local full = fields.expect(entity, "the entity").placed and hooks.order_handler(entity, name)
    or name
  return timers.cancel(entity, function(timer)
    return timer.name == full
  end)
end)
fields.add_member("remaining", {
  applies = is_timer,
  get = function(timer)
    local due = timer.due
    return due and (due - native.now()) / 1000 or timer.waiting and 0
  end,
})

function timers.hooks.removing(entity)
  timers.cancel(entity)
end

function timers.hooks.manifest(manifest)
  manifest.handlers = {}
  for name in pairs(handlers) do
    manifest.handlers[name] = true
  end
end

-- Most reloads take no handler away, and so need not look at the timers at all.
function timers.hooks.adopt(previous)
  local waiting, name = find.holding_gone(TIMER, "name", previous.handlers, handlers)
  if not name then return end
  local handler = ('the handler "%s", which these rules lack'):format((name:gsub("^%$", "")))
  fail("%d pending events need %s. Keep it until they have run", waiting, handler)
end

return timers
