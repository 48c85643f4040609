-- Parallel timers: a step for each entity of a kind or each block of the map, then one finish that
-- gets their results in a fixed order. Each step is an event, so the workers share them, and a
-- long run is spread over ticks, a batch at a time.
local codec = require("marchland.codec")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local schedules = require("marchland.rules.features.schedules")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.ParallelDefinition
---@field over string A kind, or "blocks".
---@field every? number Seconds between runs. Without it, only `ml.start` runs it.
---@field per_tick? integer
---@field step fun(subject: any): any
---@field finish? fun(results: { subject: any, value: any }[])

local parallel = { hooks = {} }

local BLOCK = 32
local INSTRUCTIONS_A_STEP = 500 -- the runtime's own, to start one and to take its result
local DEFINITION = types.options({
  over = "lua string",
  every = "number?",
  per_tick = { "int>=1<=10000", default = 1000 },
  step = "lua function",
  finish = "lua function?",
})
local map = places.maps[""]
local COLUMNS, ROWS = math.ceil(map.width / BLOCK), math.ceil(map.height / BLOCK)
local by_name = {}

local RUN = kinds.declare_internal(
  "$run",
  { name = { "string", index = true }, cursor = "int", last = "int" }
)
-- A step's result. Each batch's are gathered into one, so that the finish has few to read.
local RESULT =
  kinds.declare_internal("$result", { run = { "int", index = true }, place = "int", value = "any" })
local BATCH = kinds.declare_internal("$batch", { run = { "ref", index = true }, results = "any" })

---@param number integer From 1, in reading order.
---@return { x: number, y: number, width: number, height: number }
local function block(number)
  local x, y = (number - 1) % COLUMNS * BLOCK, math.floor((number - 1) / COLUMNS) * BLOCK
  return {
    x = map.left + x,
    y = map.top + y,
    width = math.min(BLOCK, map.width - x),
    height = math.min(BLOCK, map.height - y),
  }
end

---@param run marchland.Entity
local function gather_batch(run)
  local results = {}
  local by_place = find.lowest_first(RESULT.fields.place)
  for index, result in ipairs(find.where(RESULT, "run", run.id, by_place)) do
    results[index] = result.value
    native.remove(result)
  end
  if #results == 0 then return end
  local batch = native.spawn(BATCH.number)
  batch.run, batch.results = run, results
end

---@param run marchland.Entity
---@param definition table
---@param handler string
---@return integer count
local function start_steps(run, definition, handler)
  local due, cursor, count = timers.next_tick(), run.cursor, 0
  if definition.over == "blocks" then
    count = math.min(definition.per_tick, COLUMNS * ROWS - cursor)
    for number = cursor + 1, cursor + count do
      timers.at(due, nil, handler, false, run.id, number)
    end
    run.cursor = cursor + count
    return count
  end
  local page = { after = cursor, limit = definition.per_tick }
  for _, entity in ipairs(native.find(kinds.get(definition.over).number, page)) do
    if entity.id > run.last then break end
    timers.at(due, entity, handler, run.id, entity.id)
    run.cursor, count = entity.id, count + 1
  end
  return count
end

---@param name string
---@param definition table
local function define_handlers(name, definition)
  local prefix = "$parallel " .. name
  timers.define(prefix .. " step", function(entity, run_id, place)
    local subject = entity or block(place)
    local value = definition.step(subject)
    if value == nil or not definition.finish or not native.entity(run_id) then return end
    local packed, has_tiles = tile_handles.pack({ subject = subject, value = value })
    packed.tiles = has_tiles
    local result = native.spawn(RESULT.number)
    result.run, result.place, result.value = run_id, place, packed
  end)
  timers.define(prefix, function(run)
    sandbox.allow(definition.per_tick * INSTRUCTIONS_A_STEP)
    gather_batch(run)
    local more = start_steps(run, definition, prefix .. " step") > 0
    if more then return timers.at(timers.next_tick() + 1, run, prefix) end
    timers.at(native.now(), run, prefix .. " finish")
  end)
  timers.define(prefix .. " finish", function(run)
    local results = codec.list()
    for _, batch in ipairs(find.where(BATCH, "run", run)) do
      local listed = batch.results
      for index, result in ipairs(kinds.by_name.tile and listed or {}) do
        if result.tiles then
          result.tiles = nil
          listed[index] = tile_handles.unpack(result)
        end
      end
      table.move(listed, 1, #listed, #results + 1, results)
      native.remove(batch)
    end
    native.remove(run)
    if definition.finish then definition.finish(results) end
  end)
  timers.share_queue(prefix, prefix .. " step", prefix .. " finish")
end

---`ml.start`
---@param name string
---@return boolean started False while the last run is still under way.
function parallel.start(name)
  registry.lookup("parallel timer", name, by_name)
  for _, run in ipairs(find.where(RUN, "name", name)) do
    if timers.is_pending(run) then return false end
  end
  local run = native.spawn(RUN.number)
  run.name, run.last = name, run.id
  timers.at(native.now() + 1, run, "$parallel " .. name)
  return true
end

---`ml.parallel`
---@param name string
---@param definition marchland.ParallelDefinition
function parallel.declare(name, definition)
  local where, what = registry.declare("ml.parallel", name, by_name)
  by_name[name] = types.expect(DEFINITION, definition, what)
  by_name[name].where = where
  define_handlers(name, by_name[name])
  if not definition.every then return end
  schedules.define("parallel " .. name, definition.every, where, function()
    parallel.start(name)
  end)
end

function parallel.hooks.manifest()
  for name, definition in pairs(by_name) do
    if definition.over ~= "blocks" then
      kinds.check_name(definition.over, definition.where, ('ml.parallel "%s"'):format(name))
    end
  end
end

return parallel
