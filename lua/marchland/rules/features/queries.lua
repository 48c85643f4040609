-- `ml.query`: what a player may ask that changes nothing. The engine runs one between two ticks,
-- and refuses its writes: see src/engine/query.c.
local commands = require("marchland.rules.kernel.commands")
local deadlines = require("marchland.rules.kernel.deadlines")
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local native = require("marchland.native")
local problems = require("marchland.util.problems")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local queries = {
  by_name = {}, ---@type table<string, marchland.Command> The game's own.
  hooks = {},
  inputs = {},
}

local CHANGED_IN_PLACE = "a query cannot change anything, and this would change %s. "
  .. "Work on a copy of the table"
local builtin = {} ---@type table<string, marchland.Command>

---`ml.query`
---@param name string
---@param definition marchland.CommandDefinition|table<string, string|table> With `run`, its `args`.
---@param run? function
function queries.declare(name, definition, run)
  definition = commands.definition(definition, run)
  local where = registry.declare("ml.query", name, queries.by_name)
  queries.by_name[name] = commands.parse(name, definition, where, "query")
end

---A query that every game has, unless it declares its own of that name.
---@param name string
---@param args table<string, string|table>
---@param run fun(player: marchland.Entity, args: table): any
function queries.declare_builtin(name, args, run)
  builtin[name] = commands.parse(name, { args = args, run = run }, nil, "query")
end

---@param name any
---@return marchland.Command? query The game's own, or else the runtime's.
function queries.find(name)
  return queries.by_name[name] or builtin[name]
end

---@param name any
function queries.reject_unknown(name)
  local message = commands.find(name) and types.show(name) .. " is a command, not a query"
    or problems.unknown("query", name, queries.by_name)
  return refusals.reject("unknown_query", message, nil, { name = name })
end

function queries.inputs.query(player, payload)
  if (fields.kind_of(player) or {}).name ~= "player" then
    refusals.reject("bad_request", "only a player can send a query")
  end
  hooks.acting(player)
  local query = queries.find(payload.name) or queries.reject_unknown(payload.name)
  native.label(query.label)
  local args = commands.check_args(query, payload.args == nil and {} or payload.args, player)
  local value = query.run(player, args)
  local changed, where = fields.find_changed_table()
  if changed then registry.fail_at(where, CHANGED_IN_PLACE, changed) end
  return deadlines.of_data(value)
end

function queries.hooks.manifest(manifest)
  if next(queries.by_name) then manifest.queries = commands.describe(queries.by_name, "query") end
end

return queries
