-- Describes a game's own entities, tables, commands and marches for the Lua language server.
local codec = require("marchland.codec")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

local annotations = {}

-- A line that begins with `$group` is repeated for each name in that group.
local API = [[

---@class game.Rules: marchland
local ml = {}

---Makes an entity from its fields, with `owner`, `team`, and `at` or `near`.
---@param kind game.Kind
---@param values? table
$kind ---@overload fun(kind: NAME, values?: table): CLASS
function ml.spawn(kind, values) end

---Entities of a kind, in id order unless the filter gives another.
---@param kind game.Kind
---@param filter? table
$kind ---@overload fun(kind: NAME, filter?: table): CLASS[]
function ml.find(kind, filter) end

---How many entities `ml.find` would give.
---@param kind game.Kind
---@param filter? table
---@return integer
function ml.count(kind, filter) end

---A table from data/, checked against the types of its columns.
---@param name string
---@param columns? table
$data ---@overload fun(name: NAME, columns?: table): CLASS
function ml.data(name, columns) end

---@alias game.Run fun(player: kind.player, args: game.Args): any

---Declares something that players can ask for.
---@param name string
---@param definition { args?: table, about?: string, run: game.Run }
---@overload fun(name: string, args: table, run: game.Run)
function ml.command(name, definition) end

---Declares something that players can read. It changes and stores nothing.
---@param name string
---@param definition { args?: table, about?: string, run: game.Run }
---@overload fun(name: string, args: table, run: game.Run)
function ml.query(name, definition) end

---Declares the handler of an event, a timer or a message.
---@param name string
---@param run function
---@overload fun(name: "player_created", run: fun(player: kind.player))
---@overload fun(name: "player_login", run: fun(player: kind.player))
---@overload fun(name: "player_logout", run: fun(player: kind.player))
function ml.on(name, run) end

---@param place marchland.Place
---@return %s
function ml.tile(place) end

return ml]]

---@param group string
---@param name string
---@return string
local function class_of(group, name)
  return group .. "." .. name:gsub("[^%w_\128-\255]", "_")
end

---@param name string
---@return string
local function key_of(name)
  return name:find("^[%a_][%w_]*$") and name or "[" .. codec.to_json(name) .. "]"
end

---@param names string[]
---@param spell fun(name: string): string
---@return string
local function union(names, spell)
  local parts = {}
  for index, name in ipairs(names) do
    parts[index] = spell(name)
  end
  return #parts > 0 and table.concat(parts, "|") or "string"
end

---@param parsed marchland.Type
---@return string
local function type_of(parsed)
  local base, text = parsed.base, types.BASES[parsed.base].annotation
  if base == "ref" then
    return (parsed.kind and class_of("kind", parsed.kind) or "marchland.Entity") .. "?"
  elseif base == "enum" then
    text = "(" .. union(parsed.choices, codec.to_json) .. ")"
  elseif base == "list" then
    text = "(" .. type_of(parsed.item):gsub("%?$", "") .. ")[]"
  elseif base == "map" then
    text = ("table<%s, %s>"):format(type_of(parsed.key):gsub("%?$", ""), type_of(parsed.item))
  elseif base == "record" then
    local parts = {}
    for index, name in ipairs(suggest.names(parsed.fields)) do
      parts[index] = key_of(name) .. ": " .. type_of(parsed.fields[name])
    end
    text = "{ " .. table.concat(parts, ", ") .. " }"
  end
  return text .. (parsed.optional and "?" or "")
end

---@alias marchland.LineWriter fun(format: string, ...: any)

---@param add marchland.LineWriter
---@param class string
---@param fields table<string, marchland.Type>
local function add_class(add, class, fields)
  add("\n---@class %s", class)
  for _, name in ipairs(suggest.names(fields)) do
    add("---@field %s %s", key_of(name), type_of(fields[name]))
  end
end

---@param add marchland.LineWriter
---@param kinds table
---@param base string The source that describes what all entities have.
local function add_kinds(add, kinds, base)
  local names, classes = suggest.names(kinds), {}
  for index, name in ipairs(names) do
    local kind = kinds[name]
    classes[index] = class_of("kind", name)
    add_class(add, classes[index] .. ": marchland.EntityBase", kind.fields)
    for _, member in ipairs(kind.members) do
      local described = base:find("@field " .. member .. "%f[? ]")
        or base:find(":" .. member .. "%(")
      if not (kind.fields[member] or described) then add("---@field %s any", member) end
    end
  end
  add("\n---@alias game.Kind %s", union(names, codec.to_json))
  add("---@alias marchland.Entity marchland.Timer|%s", table.concat(classes, "|"))
  add("\n---@class marchland.Timer: marchland.EntityBase\n---@field remaining? number Seconds.")
  add("---@field shorten fun(timer: marchland.Timer, seconds: number)")
  add("---@field lengthen fun(timer: marchland.Timer, seconds: number)")
end

---@param add marchland.LineWriter
---@param tables table
local function add_tables(add, tables)
  for _, name in ipairs(suggest.names(tables)) do
    local row = class_of("row", name)
    add_class(add, row, tables[name].columns)
    add("\n---@class %s: { [string]: %s, [integer]: %s }", class_of("data", name), row, row)
    for _, key in ipairs(tables[name].keys or {}) do
      add("---@field %s %s", key_of(key), row)
    end
  end
end

---@param declared marchland.Declarations
---@return string
local function api_of(declared)
  local groups = { kind = declared.kinds, data = declared.tables }
  local api = API:format(declared.kinds.tile and "kind.tile" or "nil")
  return (
    api:gsub("%$(%a+) (.-\n)", function(group, line)
      local lines = {}
      for index, name in ipairs(suggest.names(groups[group])) do
        lines[index] =
          line:gsub("%u%u+", { NAME = codec.to_json(name), CLASS = class_of(group, name) })
      end
      return table.concat(lines)
    end)
  )
end

---@param add marchland.LineWriter
---@param declared marchland.Declarations
local function add_arguments(add, declared)
  local by_name = {}
  for _, group in ipairs({ declared.commands, declared.queries }) do
    for _, args in pairs(group) do
      for name, parsed in pairs(args) do
        by_name[name] = by_name[name] or {}
        by_name[name][(type_of(parsed):gsub("%?$", ""))] = true
      end
    end
  end
  add("\n---The arguments of every command and query.\n---@class game.Args")
  for _, name in ipairs(suggest.names(by_name)) do
    add("---@field %s %s", key_of(name), union(suggest.names(by_name[name]), tostring))
  end
end

---The source of the module `marchland`, as this game sees it.
---@param declared marchland.Declarations
---@param base string The source that describes what all entities have.
---@return string
function annotations.render(declared, base)
  local lines = { "---@meta marchland", "-- Written by `marchland types`, from the game's rules." }
  local function add(format, ...)
    lines[#lines + 1] = format:format(...)
  end
  add_kinds(add, declared.kinds, base)
  add("\n---@alias game.March %s", union(declared.marches, codec.to_json))
  add_tables(add, declared.tables)
  add_arguments(add, declared)
  add("%s", api_of(declared))
  return table.concat(lines, "\n") .. "\n"
end

return annotations
