-- What tools ask the runtime about a game: editors, `marchland check` and a spec's matchers.
local codec = require("marchland.codec")
local commands = require("marchland.rules.kernel.commands")
local definitions = require("marchland.rules.march.definitions")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local queries = require("marchland.rules.features.queries")
local suggest = require("marchland.util.suggest")
local tables = require("marchland.rules.kernel.tables")
local timers = require("marchland.rules.kernel.timers")

---@class marchland.Declarations
---@field kinds table<string, { fields: table<string, marchland.Type>, members: string[] }>
---@field commands table<string, table<string, marchland.Type>> Their arguments.
---@field queries table<string, table<string, marchland.Type>> Likewise.
---@field marches string[]
---@field tables table<string, { columns: table<string, marchland.Type>, keys: string[]? }>
---@field events string[] That the runtime sends.
---@field handlers { name: string, where: string }[] The game's own, from `ml.on`.

local introspection = { inputs = {} }

local STEPS_A_TILE, MOST_STEPS = 4, 100000

---@param kind marchland.Kind
local function describe_kind(kind)
  local declared = {}
  for name, field in pairs(kind.fields) do
    if field.number >= #kinds.BUILTIN and not field.raw then declared[name] = field.type end
  end
  return { fields = declared, members = suggest.names(fields.names(kind)) }
end

function introspection.inputs.declarations()
  local found = { kinds = {}, commands = {}, queries = {}, handlers = {}, events = timers.EVENTS }
  found.marches, found.tables = suggest.names(definitions.by_name), tables.describe()
  for _, name in ipairs(suggest.names(kinds.by_name)) do
    found.kinds[name] = describe_kind(kinds.by_name[name])
  end
  for name, command in pairs(commands.by_name) do
    found.commands[name] = command.args
  end
  for name, query in pairs(queries.by_name) do
    found.queries[name] = query.args
  end
  for name, handler in pairs(timers.handlers) do
    if handler.where and suggest.nearest(name, timers.EVENTS, 0) ~= name then
      table.insert(found.handlers, { name = name, where = handler.where })
    end
  end
  return found
end

-- The tiles of an entity's plan, or on a navmesh its whole-numbered places.
function introspection.inputs.trace(_, payload)
  local points, tiles = native.timetable(payload.entity) or {}, codec.list()
  local instance = native.instance(payload.entity)
  for index = 2, #points do
    local from, to = points[index - 1], points[index]
    local steps = math.ceil(native.distance(from.x, from.y, to.x, to.y, instance) * STEPS_A_TILE)
    steps = math.max(1, math.min(steps, MOST_STEPS))
    for step = 0, steps do
      local time = (from.time + (to.time - from.time) * step / steps) * 1000
      local x, y = native.position(payload.entity, math.floor(time + 0.5))
      local tile, last = { x = math.floor(x + 0.5), y = math.floor(y + 0.5) }, tiles[#tiles]
      if not (last and last.x == tile.x and last.y == tile.y) then tiles[#tiles + 1] = tile end
    end
  end
  return tiles
end

return introspection
