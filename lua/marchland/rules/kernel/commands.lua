-- Commands and their arguments.
local deadlines = require("marchland.rules.kernel.deadlines")
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local problems = require("marchland.util.problems")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---@class marchland.Command
---@field args table<string, marchland.Type>
---@field guard table The metatable of its arguments, which catches a misspelt one.
---@field options marchland.Type That of the table of them all.
---@field has_ref boolean
---@field run fun(...): any
---@field about? string
---@field label integer
---@field where? string

local commands = {
  by_name = {}, ---@type table<string, marchland.Command>
  hooks = {},
}

local DEFINITION =
  types.options({ args = "lua table?", about = "lua string?", run = "lua function" })
local WORDING = {
  no_table = "args must be an object",
  unknown = "there is no argument %s.",
  missing = "%s is missing",
  wrong = "%s",
}
local MAX_NAME_BYTES = 64
local builtin = {} ---@type table<string, marchland.Command>

---Commands, queries and services may be declared by their `args` and `run` alone.
---@param given table The definition, or with `run` its `args`.
---@param run? function
---@return table definition
function commands.definition(given, run)
  return type(run) == "function" and { args = given, run = run } or given
end

---@param name string
---@param definition table
---@param where? string
---@param noun? "service"|"query" If it is no player's command.
---@return marchland.Command
function commands.parse(name, definition, where, noun)
  local label = (noun or "command") .. " " .. name
  local what = ('ml.%s "%s"'):format(noun or "command", name)
  types.expect(DEFINITION, definition, what)
  local args = {}
  for arg, spec in pairs(definition.args or {}) do
    if type(arg) ~= "string" then registry.fail('%s: args look like { troops = "int>0" }', what) end
    local ok, parsed = pcall(types.parse, spec)
    if not ok then registry.fail("%s: %s: %s", what, arg, parsed) end
    args[arg] = parsed
  end
  local options = types.options(args, WORDING)
  return {
    args = args,
    options = options,
    has_ref = types.has_ref(options),
    guard = {
      __index = function(_, arg)
        if args[arg] or type(arg) ~= "string" or not sandbox.is_written_out(arg) then return end
        registry.fail('%s has no argument "%s".%s', what, arg, suggest.hint(arg, args))
      end,
    },
    run = definition.run,
    about = definition.about,
    label = registry.label(label),
    where = where,
  }
end

---@class marchland.CommandDefinition
---@field args? table<string, string|table>
---@field about? string
---@field run fun(player: marchland.Entity, args: table): any

---`ml.command`
---@param name string
---@param definition marchland.CommandDefinition|table<string, string|table> With `run`, its `args`.
---@param run? function
function commands.declare(name, definition, run)
  definition = commands.definition(definition, run)
  local where = registry.declare("ml.command", name, commands.by_name)
  commands.by_name[name] = commands.parse(name, definition, where)
end

---A command that every game has, unless it declares its own of that name.
---@param name string
---@param args table<string, string|table>
---@param run fun(player: marchland.Entity, args: table): any
function commands.declare_builtin(name, args, run)
  builtin[name] = commands.parse(name, { args = args, run = run })
end

---@param name any
---@return marchland.Command? command The game's own, or else the runtime's.
function commands.find(name)
  return commands.by_name[name] or builtin[name]
end

---Clients name entities by id. What a player may not know of is as good as absent.
---@param player? marchland.Entity
---@return marchland.Resolver
local function resolver(player)
  return function(value)
    local entity = type(value) == "number" and native.entity(value) or value
    local kind = fields.kind_of(entity)
    if not kind or kind.internal or (player and hooks.conceals(player, entity)) then return nil end
    return entity, kind.name
  end
end

---@param command marchland.Command
---@param problem string
---@param name? string Of the argument at fault.
---@param wrong? marchland.Type That of the part of it that is wrong; nil if it is missing.
---@param player? marchland.Entity
local function reject_argument(command, problem, name, wrong, player)
  local expected, reason, params = command.args[name], "bad_argument", { argument = name }
  if not expected then
    reason = name and "unknown_argument" or reason
    if #tostring(name) > MAX_NAME_BYTES then params.argument = nil end
  elseif not wrong then
    reason = "missing_argument"
  elseif wrong.base ~= "ref" then
    params.type, params.min, params.max = wrong.base, wrong.min, wrong.max
    params.above, params.below = wrong.above, wrong.below
  else
    -- All this stays the same whatever the id names, which the player may not know.
    reason, params.kind = "unknown_entity", wrong.kind
    if expected == wrong then
      local wanted = wrong.kind and "a " .. wrong.kind or "an entity"
      problem = ("%s must be the id of %s"):format(name, wanted)
    end
    local causes = player and not native.of_first_release() and hooks.concealment(wrong.kind)
    if causes then
      problem = ("%s. You can only name what you can see: %s"):format(problem, causes)
    end
  end
  refusals.reject("bad_argument", problem, reason, params)
end

---@param command marchland.Command
---@param given any
---@param player? marchland.Entity The sender, unless it is a service call.
---@return table
function commands.check_args(command, given, player)
  local resolve = command.has_ref and resolver(player) or nil
  local args, problem, wrong, name = types.check(command.options, given, resolve)
  if problem then reject_argument(command, problem, name, wrong, player) end
  return setmetatable(args, command.guard)
end

---@param player marchland.Entity
---@param name any
---@param args any
---@return any value
function commands.run(player, name, args)
  local command = commands.find(name)
  if not command then
    local message = problems.unknown("command", name, commands.by_name)
    return refusals.reject("unknown_command", message, nil, { name = name })
  end
  native.label(command.label)
  args = commands.check_args(command, args == nil and {} or args, player)
  return deadlines.of_data(command.run(player, args))
end

---For the manifest, once all kinds are declared.
---@param by_name table<string, marchland.Command>
---@param noun "command"|"query"
---@return table<string, { args: table, about: string? }>
function commands.describe(by_name, noun)
  local described = {}
  for name, command in pairs(by_name) do
    for arg, parsed in pairs(command.args) do
      kinds.check_refs(parsed, command.where, ('ml.%s "%s": %s'):format(noun, name, arg))
    end
    described[name] = { args = command.args, about = command.about }
  end
  return described
end

function commands.hooks.manifest(manifest)
  manifest.commands = commands.describe(commands.by_name, "command")
end

return commands
