-- The input behind `marchland eval`, the console and a spec's `world:eval`: Lua as one transaction.
local deadlines = require("marchland.rules.kernel.deadlines")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local tile_handles = require("marchland.rules.kernel.tile_handles")

local eval = { inputs = {} }

local MAX_SHOWN_FIELDS, MAX_PRINTED_LINES = 10000, 1000

---An entity as a plain table, in which other entities are ids.
---@param entity marchland.Entity
---@return table?
function eval.describe(entity)
  local kind = fields.kind_of(entity)
  if not kind then return nil end
  local described = { id = entity.id, kind = kind.name }
  for name, field in pairs(kind.fields) do
    local shown = field.alias or name
    if shown:sub(1, 1) ~= "$" then described[shown] = deadlines.of_field(field, entity[shown]) end
  end
  return described
end

---What an operator's chunk returns, with a table of fields in place of each entity.
---@param value any
---@param depth integer
---@return any
local function expand_entities(value, depth)
  if type(value) == "userdata" then
    return eval.describe(value) or native.tile_place(value) and value
  end
  if type(value) ~= "table" or depth > 3 or #value > MAX_SHOWN_FIELDS or next(value) == nil then
    return value
  end
  local copy = {}
  for key, inner in pairs(value) do
    copy[key] = expand_entities(inner, depth + 1)
  end
  return copy
end

---@param lines string[]
---@return fun(...: any) print
local function printer_to(lines)
  return function(...)
    if #lines == MAX_PRINTED_LINES then lines[#lines + 1] = "(and more)" end
    if #lines > MAX_PRINTED_LINES then return end
    local words = { ... }
    for index = 1, select("#", ...) do
      words[index] = tostring(words[index])
    end
    lines[#lines + 1] = table.concat(words, " ")
  end
end

function eval.inputs.eval(_, payload)
  local source, args = tostring(payload.source), payload.args or {}
  local printed = payload.printed and {}
  local print = printed and printer_to(printed)
  local chunk = sandbox.compile("return " .. source, "eval", print)
  local problem
  if not chunk then
    chunk, problem = sandbox.compile(source, "eval", print)
  end
  if payload.ids and kinds.by_name.tile then args = tile_handles.unpack(args) end
  local value = (chunk or error(problem, 0))(unpack(args, 1, args.n or #args))
  fields.flush()
  if payload.read_only and native.wrote() then
    registry.fail("this would change the world, but it was run read-only")
  end
  if payload.ids then return tile_handles.pack_for_spec(value) end
  value = expand_entities(value, 0)
  return printed and { value = value, printed = printed } or value
end

return eval
