-- Describes a game's own entities, tables, commands and marches for the Lua language server.
local codec = require("marchland.codec")
local suggest = require("marchland.util.suggest")

local annotations = {}

local PLAIN = {
  any = "any",
  bool = "boolean",
  int = "integer",
  number = "number",
  string = "string",
  tile = "marchland.Place",
}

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
  local base, text = parsed.base, PLAIN[parsed.base]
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
  for _, name in ipairs(suggest.names(kinds)) do
    local kind = kinds[name]
    add_class(add, class_of("kind", name) .. ": marchland.EntityBase", kind.fields)
    for _, member in ipairs(kind.members) do
      local described = base:find("@field " .. member .. "%f[? ]")
        or base:find(":" .. member .. "%(")
      if not (kind.fields[member] or described) then add("---@field %s any", member) end
    end
  end
  local names = suggest.names(kinds)
  add("\n---@alias game.Kind %s", union(names, codec.to_json))
  add(
    "---@alias marchland.Entity marchland.Timer|%s",
    union(names, function(name)
      return class_of("kind", name)
    end)
  )
  add("\n---@class marchland.Timer: marchland.EntityBase\n---@field remaining? number Seconds.")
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

---A function with one form for each name.
---@param add marchland.LineWriter
---@param head string Such as "ml.spawn(kind, values)".
---@param form string Its type, with `NAME` and `CLASS` to fill in.
---@param group string
---@param names table
local function add_forms(add, head, form, group, names)
  for _, name in ipairs(suggest.names(names)) do
    local filled = { NAME = codec.to_json(name), CLASS = class_of(group, name) }
    add("---@overload %s", (form:gsub("%u%u+", filled)))
  end
  add("function %s end", head)
end

---@param add marchland.LineWriter
---@param declared marchland.Declarations
local function add_api(add, declared)
  add("\n---@class game.Rules: marchland\nlocal ml = {}")
  add("\n---Makes an entity from its fields, with `owner`, `team`, and `at` or `near`.")
  add("---@param kind game.Kind\n---@param values? table")
  add_forms(
    add,
    "ml.spawn(kind, values)",
    "fun(kind: NAME, values?: table): CLASS",
    "kind",
    declared.kinds
  )
  add("\n---Entities of a kind, in id order unless the filter gives another.")
  add("---@param kind game.Kind\n---@param filter? table")
  add_forms(
    add,
    "ml.find(kind, filter)",
    "fun(kind: NAME, filter?: table): CLASS[]",
    "kind",
    declared.kinds
  )
  add("\n---A table from data/, checked against the types of its columns.")
  add("---@param name string\n---@param columns? table")
  add_forms(
    add,
    "ml.data(name, columns)",
    "fun(name: NAME, columns?: table): CLASS",
    "data",
    declared.tables
  )
  add("\n---@alias game.Run fun(player: kind.player, args: game.Args): any")
  add("\n---Declares something that players can ask for.")
  add("---@param name string\n---@param definition { args?: table, about?: string, run: game.Run }")
  add("function ml.command(name, definition) end")
  add("\n---Declares the handler of an event, a timer or a message.")
  add("---@param name string\n---@param run function")
  add_forms(
    add,
    "ml.on(name, run)",
    "fun(name: NAME, run: fun(player: kind.player))",
    "",
    { "player_created", "player_login" }
  )
  add(
    "\n---@param place marchland.Place\n---@return %s",
    declared.kinds.tile and "kind.tile" or "nil"
  )
  add("function ml.tile(place) end\n\nreturn ml")
end

---@param add marchland.LineWriter
---@param commands table<string, table<string, marchland.Type>>
local function add_arguments(add, commands)
  local by_name = {}
  for _, command in ipairs(suggest.names(commands)) do
    for name, parsed in pairs(commands[command]) do
      by_name[name] = by_name[name] or {}
      by_name[name][(type_of(parsed):gsub("%?$", ""))] = true
    end
  end
  add("\n---The arguments of every command.\n---@class game.Args")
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
  add_arguments(add, declared.commands)
  add_api(add, declared)
  return table.concat(lines, "\n") .. "\n"
end

return annotations
