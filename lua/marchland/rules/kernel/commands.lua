-- Commands and their arguments.
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local problems = require("marchland.util.problems")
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
local builtin = {} ---@type table<string, marchland.Command>

---Ends the handler, undoing all that it did, with an answer that is the player's to read.
---@param code string
---@param message any
---@return any # It never returns.
function commands.reject(code, message)
  error({ code = code, message = message })
end

---`ml.refuse`
---@param message string A format, if more arguments follow.
---@param ... any
function commands.refuse(message, ...)
  if type(message) ~= "string" then
    registry.fail("ml.refuse takes a message, not %s", types.show(message))
  end
  commands.reject("refused", select("#", ...) > 0 and message:format(...) or message)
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
---@param definition marchland.CommandDefinition
function commands.declare(name, definition)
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
---@param given any
---@param player? marchland.Entity The sender, unless it is a service call.
---@return table
function commands.check_args(command, given, player)
  local resolve = command.has_ref and resolver(player) or nil
  local args, problem, name = types.check(command.options, given, resolve)
  if args then return setmetatable(args, command.guard) end
  local expected = command.args[name]
  -- A ref's message stays the same whatever the id names, which the player may not know.
  if expected and expected.base == "ref" then
    local wanted = expected.kind and "a " .. expected.kind or "an entity"
    problem = ("%s must be the id of %s"):format(name, wanted)
  end
  return commands.reject("bad_argument", problem)
end

---@param player marchland.Entity
---@param name any
---@param args any
---@return any value
function commands.run(player, name, args)
  local command = commands.find(name)
    or commands.reject("unknown_command", problems.unknown("command", name, commands.by_name))
  native.label(command.label)
  return command.run(player, commands.check_args(command, args == nil and {} or args, player))
end

function commands.hooks.manifest(manifest)
  manifest.commands = {}
  for name, command in pairs(commands.by_name) do
    for arg, parsed in pairs(command.args) do
      kinds.check_refs(parsed, command.where, ('ml.command "%s": %s'):format(name, arg))
    end
    manifest.commands[name] = { args = command.args, about = command.about }
  end
end

return commands
