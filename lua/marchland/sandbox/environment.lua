-- The globals that a game sees. Its libraries are copies, so it cannot change the runtime's.
local builtins = require("marchland.sandbox.builtins")
local syntax_hints = require("marchland.sandbox.syntax_hints")
local suggest = require("marchland.util.suggest")

local environment = {}

local SHARED = "_VERSION assert error ipairs next pairs pcall print rawequal rawget select "
  .. "tonumber tostring type unpack xpcall"
local LIBRARIES = { "bit", "coroutine", "math", "string", "table" }

local NO_FILES = "Rules cannot reach files: put tables in data/ and read them with ml.data."
local NO_LOADING = "Put the code in lib/ and load it with require."
local NO_ESCAPE = "It would let a script out of the sandbox."
local NO_COLLECTOR = "The collector runs at different times on different workers."
local WITHHELD = {
  collectgarbage = NO_COLLECTOR,
  debug = NO_ESCAPE,
  dofile = NO_LOADING,
  ffi = NO_ESCAPE,
  gcinfo = NO_COLLECTOR,
  getfenv = NO_ESCAPE,
  io = NO_FILES .. " Use print to write to the log.",
  jit = NO_ESCAPE,
  load = NO_LOADING,
  loadfile = NO_LOADING,
  loadstring = NO_LOADING,
  module = NO_LOADING,
  newproxy = NO_COLLECTOR,
  os = "Rules cannot reach the machine or its clock: use ml.now() for the game's time.",
  package = NO_LOADING,
  setfenv = NO_ESCAPE,
}

---Why a standard name is missing, if it is one.
---@param name any
---@return string?
function environment.withheld(name)
  return WITHHELD[name] and ('"%s" is not available to rules. %s'):format(name, WITHHELD[name])
end

local function undefined(globals, name)
  local nearest = suggest.nearest(name, globals)
  local hint = " Declare it with `local`. What must last between handlers belongs in an "
    .. "entity's field: in a variable it would be hidden state."
  if name == "ml" then
    hint = (" Begin the file with: local ml = require(%q)"):format("marchland")
  elseif syntax_hints.hint(tostring(name)) ~= "" then
    hint = syntax_hints.hint(name):sub(2)
  elseif nearest then
    hint = (' Did you mean "%s"?'):format(nearest)
  end
  error(environment.withheld(name) or ('"%s" is not defined.%s'):format(name, hint), 0)
end

-- Only a near miss raises, so that `table.clone = table.clone or ...` works.
local function copy_library(name)
  local copy = {}
  for key, value in pairs(_G[name]) do
    copy[key] = value
  end
  return setmetatable(copy, {
    __watched = true,
    __index = function(_, key)
      local nearest = suggest.nearest(key, copy)
      if nearest then
        error(('%s has no "%s". Did you mean "%s"?'):format(name, key, nearest), 0)
      end
    end,
  })
end

local has_own_metatable = setmetatable({}, { __mode = "k" })

---A game may see and replace only the metatables that it set itself.
---@param value any
---@return any
function environment.own_metatable(value)
  return has_own_metatable[value] and getmetatable(value) or nil
end

local function set_own_metatable(value, metatable)
  if type(value) == "table" and not has_own_metatable[value] and getmetatable(value) then
    error("this table's metatable belongs to the runtime, and cannot be changed", 0)
  elseif type(metatable) == "table" and rawget(metatable, "__mode") then
    error("weak tables (__mode) are not available to rules. " .. NO_COLLECTOR, 0)
  end
  has_own_metatable[setmetatable(value, metatable)] = true
  return value
end

---False for the runtime's objects, known by their metatables, unless these say `__watched`.
---@param value table
---@return boolean
function environment.belongs_to_game(value)
  local metatable = getmetatable(value)
  if metatable == nil or metatable == "list" or has_own_metatable[value] then return true end
  return type(metatable) == "table" and rawget(metatable, "__watched") == true
end

---@return table globals
function environment.new()
  local globals = {}
  for name in SHARED:gmatch("%S+") do
    globals[name] = _G[name]
  end
  for _, name in ipairs(LIBRARIES) do
    globals[name] = copy_library(name)
  end
  for name, replacement in pairs(builtins.math) do
    globals.math[name] = replacement
  end
  globals._G, globals.rawset = globals, builtins.rawset
  globals.table.unpack = unpack
  function globals.table.pack(...)
    return { n = select("#", ...), ... }
  end
  globals.getmetatable, globals.setmetatable = environment.own_metatable, set_own_metatable
  return setmetatable(globals, { __index = undefined, __watched = true })
end

return environment
