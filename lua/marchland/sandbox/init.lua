-- Runs a game's code, apart from the runtime's. Loads only inside a sandbox, which holds one game.
local environment = require("marchland.sandbox.environment")
local native = require("marchland.sandbox.native")
local suggest = require("marchland.util.suggest")
local syntax_hints = require("marchland.sandbox.syntax_hints")

local sandbox = { where = native.where, allow = native.allow }

local INSTRUCTIONS_PER_BYTE = 100 -- of source, to compile it

local globals = environment.new()
local sources, modules, loading, loaded = {}, {}, {}, false

-- What a game adds to its `string` works as a method, but replaces none that the runtime uses.
local game_string = globals.string
setmetatable(string, {
  __index = function(_, name)
    return rawget(game_string, name)
  end,
})

local lines_by_file = {}

local function compile(source, name, scope)
  local lines = {}
  for line in source:gsub("\r\n?", "\n"):gmatch("([^\n]*)\n?") do
    lines[#lines + 1] = line
  end
  lines_by_file[name] = lines
  local chunk, problem = native.load(source, name, scope)
  local line = problem and lines[tonumber(problem:match(":(%d+): "))]
  return chunk, line and problem .. syntax_hints.hint(line) or problem
end

local function load_file(path)
  native.allow(#sources[path] * INSTRUCTIONS_PER_BYTE)
  local chunk, problem = compile(sources[path], path, globals)
  return chunk or error(problem, 0)
end

local function path_of(name)
  local stem = "lib/" .. name:gsub("%.", "/")
  if sources[stem .. ".lua"] then return stem .. ".lua" end
  return sources[stem .. "/init.lua"] and stem .. "/init.lua"
end

local function no_such_module(name)
  local names = { "marchland" }
  for path in pairs(sources) do
    local stem = path:match("^lib/(.*)%.lua$")
    names[#names + 1] = stem and (stem:gsub("/init$", ""):gsub("/", "."))
  end
  local stem = name:gsub("^lib[./]", "")
  return environment.withheld(name)
    or ('there is no module "%s" in lib/.%s'):format(name, suggest.hint(stem, names))
end

function globals.require(name)
  if type(name) ~= "string" then error("require takes the name of a module", 0) end
  if modules[name] ~= nil then return modules[name] end
  local path = path_of(name) or error(no_such_module(name), 0)
  if modules[path] ~= nil then return modules[path] end
  if loading[path] then error(('"%s" requires itself, by way of this file'):format(name), 0) end
  if loaded then
    error(('"%s" was not loaded with the rules. Require it at the top of a file'):format(name), 0)
  end
  loading[path] = true
  local module = load_file(path)(name)
  modules[path] = module == nil or module
  return modules[path]
end

---For searching a script's text. It takes no account of strings.
---@param source string
---@return string
function sandbox.without_comments(source)
  return (source:gsub("%-%-%[(=*)%[.-%]%1%]", ""):gsub("%-%-[^\n]*", ""))
end

-- A module that first loaded inside a handler would load on some workers and not on others.
local function load_modules_named_in(path, seen)
  if seen[path] then return end
  seen[path] = true
  local code = sandbox.without_comments(sources[path])
  for name in code:gmatch("require%s*%(?%s*[\"']([^\"'\n]+)") do
    if path_of(name) then
      globals.require(name)
      load_modules_named_in(path_of(name), seen)
    end
  end
end

---Runs every file in rules/, in name order.
---@param files table<string, string> Sources, by path in the game's folder.
---@param api table What `require("marchland")` gives the game.
function sandbox.run_game(files, api)
  sources, modules.marchland = files, api
  local rules, seen = {}, {}
  for path in pairs(files) do
    if path:find("^rules/.*%.lua$") then rules[#rules + 1] = path end
  end
  for _, path in ipairs(rules) do
    load_file(path)()
  end
  for _, path in ipairs(rules) do
    if sources[path]:find("require", 1, true) then load_modules_named_in(path, seen) end
  end
  loaded = true
end

---Compiles a snippet that sees the game's globals and `ml`. Globals that it sets are its own.
---@param source string
---@param name string Stands for the file in errors.
---@param print? function Stands in for the one that writes to the log.
---@return function? chunk
---@return string? problem
function sandbox.compile(source, name, print)
  local own = { ml = modules.marchland, print = print }
  return compile(source, name, setmetatable(own, { __index = globals }))
end

---@param file string
---@param number? number
---@return string text Empty if the game has no such line.
function sandbox.line(file, number)
  return (lines_by_file[file] or {})[number] or ""
end

---Whether the game's line that is running spells a key out, as `.name` or `["name"]`.
---@param name string
---@return boolean
function sandbox.is_written_out(name)
  local file, number = (sandbox.where() or ""):match("^(.*):(%d+)$")
  local line = file and lines_by_file[file][tonumber(number)]
  if not (line and line:find(name, 1, true)) then return false end
  local literal = name:gsub("%W", "%%%0")
  return (line:find("%." .. literal .. "%f[^%w_]") or line:find("%[[\"']" .. literal .. "[\"']%]"))
    ~= nil
end

---Names each line that would keep state outside the runtime, without running anything.
---@param files table<string, string>
---@return string[] messages
function sandbox.inspect(files)
  return require("marchland.sandbox.state_lint").messages(files)
end

local watcher, known_writes

---Copies all that the game's functions can reach. Call it once the game has loaded.
function sandbox.watch_state()
  watcher = require("marchland.sandbox.state_watcher")
  watcher.start(globals, modules.marchland)
end

local function first_line_with(file, pattern)
  for number, line in ipairs(lines_by_file[file] or {}) do
    if line:gsub("%-%-.*", ""):find(pattern) then return file .. ":" .. number end
  end
end

-- The line that writes it, if one plainly does, and otherwise where it is declared.
local function line_of(change, writes)
  local file = change.defined_at and change.defined_at:match("^(.*):")
  for _, write in ipairs(writes) do
    local same_scope = file == (write.target.owner and write.file)
    if same_scope and write.target.name == change.name then
      return write.file .. ":" .. write.line
    end
  end
  local word = "%f[%w_]" .. change.name:gsub("%W", "%%%0") .. "%f[^%w_]"
  if file then return first_line_with(file, "local%s[%w_,%s]-" .. word) or change.defined_at end
  for path in pairs(sources) do
    local where = first_line_with(path, word)
    if where then return where end
  end
  return "rules/"
end

---Names something that differs from that copy, with its file and line. Each change comes once.
---@return string?
function sandbox.changed()
  local change = watcher.changed()
  if not change then return nil end
  local state_lint = require("marchland.sandbox.state_lint")
  local scope = change.defined_at and "local" or "global"
  local what = ('the %s "%s" changed after the rules had loaded'):format(scope, change.path)
  known_writes = known_writes or state_lint.writes(sources)
  return state_lint.message(line_of(change, known_writes), what)
end

return sandbox
