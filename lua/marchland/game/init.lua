-- Reads a game's folder into a bundle: plain data, from which any number of sandboxes load it.
local encoding = require("marchland.game.encoding")
local files = require("marchland.files")
local lfs = require("lfs")
local problems = require("marchland.util.problems")
local settings = require("marchland.game.settings")
local table_files = require("marchland.game.table_files")
local time_zones = require("marchland.game.time_zones")

---@class marchland.Bundle
---@field settings table
---@field files table<string, string> The sources in rules/ and lib/, by path.
---@field tables table<string, marchland.Sheet> By path in data/, less the extension.
---@field maps? table<string, string> Packed, by name; the main one's is "". See src/world/maps.h.
---@field parsed_tables? marchland.ParsedTables In their place, after the first state of a load.
---@field zones? table<string, marchland.TimeZone> Those that the settings name.
---@field measuring? boolean The figures that the rules record are wanted.

local game = {}

local MB = 2 ^ 20
local MAX_SCRIPT_BYTES, MAX_TABLE_BYTES, MAX_GAME_BYTES = 2 * MB, 16 * MB, 48 * MB
local MAX_FILES, MAX_DEPTH = 2000, 8
local OTHER_SPREADSHEETS = { numbers = true, ods = true, xls = true, xlsb = true }

local fail = problems.raise

local function read_bytes(folder, path, max_bytes)
  local full = folder.dir .. "/" .. path
  if lfs.attributes(full, "mode") ~= "file" then fail("%s: it is not a readable file", path) end
  local bytes, cause = files.read(full, max_bytes)
  if not bytes then error(("%s: %s"):format(path, cause), 0) end
  if #bytes > max_bytes then fail("%s: it is larger than %d MB", path, max_bytes / MB) end
  folder.bytes = folder.bytes + #bytes
  if folder.bytes > MAX_GAME_BYTES then
    fail("%s: with it, the game is larger than %d MB", path, MAX_GAME_BYTES / MB)
  end
  return bytes
end

local function read_script(folder, path)
  local bytes = read_bytes(folder, path, MAX_SCRIPT_BYTES)
  if bytes:byte() == 27 then fail("%s: it is compiled Lua, and only source can be loaded", path) end
  local text, problem = encoding.decode_source(bytes, folder.encoding)
  return text or error(path .. ":" .. problem, 0)
end

-- Dotfiles, and the locks, backups and autosaves of editors and spreadsheets.
local function is_temporary(name)
  return name:find("^[.#~]") or name:find("~$")
end

---Appends the path of every file under `path`, in name order.
local function list_files(folder, path, found)
  if lfs.attributes(folder.dir .. "/" .. path, "mode") ~= "directory" then return found end
  if select(2, path:gsub("/", "")) >= MAX_DEPTH then
    fail("%s: folders are nested more than %d deep. Is a link in a loop?", path, MAX_DEPTH)
  end
  local names = {}
  for name in lfs.dir(folder.dir .. "/" .. path) do
    if not is_temporary(name) then names[#names + 1] = name end
  end
  folder.count = folder.count + #names
  if folder.count > MAX_FILES then fail("%s: the game has more than %d files", path, MAX_FILES) end
  table.sort(names)
  for _, name in ipairs(names) do
    local inner = path .. "/" .. name
    if lfs.attributes(folder.dir .. "/" .. inner, "mode") == "directory" then
      list_files(folder, inner, found)
    else
      found[#found + 1] = inner
    end
  end
  return found
end

local function line_of_setting(source, name)
  local at = type(name) == "string" and source:find("%f[%w_]" .. name:gsub("%W", "%%%0") .. "%s*=")
  return at and ":" .. encoding.line_at(source, at) or ""
end

local function read_settings(folder)
  if not lfs.attributes(folder.dir, "mode") then fail("%s: there is no such folder", folder.dir) end
  if not lfs.attributes(folder.dir .. "/game.lua", "mode") then
    fail("%s is not a game: it has no game.lua. `marchland new DIR` makes one", folder.dir)
  end
  local source = read_script(folder, "game.lua")
  local outcome = settings.evaluate(source, "game.lua")
  io.stderr:write(outcome.printed)
  if outcome.message then
    fail("%s%s", outcome.message:find("^game%.lua:") and "" or "game.lua: ", outcome.message)
  end
  local checked, problem, name = settings.check(outcome.value)
  if checked then
    folder.zones, problem, name = time_zones.of(checked)
  end
  if problem then fail("game.lua%s: %s", line_of_setting(source, name), problem) end
  return checked --[[@as table]]
end

local function read_scripts(folder)
  local sources = {}
  for _, path in ipairs(list_files(folder, "lib", list_files(folder, "rules", {}))) do
    if path:find("%.lua$") then sources[path] = read_script(folder, path) end
  end
  return sources
end

local function read_sheet(folder, path, extension)
  local bytes = read_bytes(folder, path, MAX_TABLE_BYTES)
  return table_files.READERS[extension](path, bytes, folder.encoding)
end

-- Used only if no other file is that table, and its problem is raised only if the rules ask for it.
-- A .txt may be a table or only notes, and an .ods the source of the .csv beside it.
local function read_fallback_sheet(folder, path, extension)
  if extension ~= "txt" then
    return { file = path, problem = path .. ": this format is not read. Save it as .xlsx or .csv" }
  end
  local ok, sheet = pcall(read_sheet, folder, path, extension)
  return ok and sheet or { file = path, problem = sheet }
end

local function read_tables(folder)
  local tables, fallbacks = {}, {}
  for _, path in ipairs(list_files(folder, "data", {})) do
    local name, extension = path:match("^data/(.+)%.(%w+)$")
    extension = name and extension:lower()
    if extension == "txt" or OTHER_SPREADSHEETS[extension] then
      fallbacks[name] = read_fallback_sheet(folder, path, extension)
    elseif table_files.READERS[extension] then
      if tables[name] then
        fail('%s and %s are both the table "%s". Keep one in data/', tables[name].file, path, name)
      end
      tables[name] = read_sheet(folder, path, extension)
    end
  end
  for name, sheet in pairs(fallbacks) do
    tables[name] = tables[name] or sheet
  end
  return tables
end

local function read_bundle(dir)
  local folder = { dir = dir, bytes = 0, count = 0 }
  local checked = read_settings(folder)
  folder.encoding = checked.encoding
  return {
    settings = checked,
    files = read_scripts(folder),
    tables = read_tables(folder),
    zones = folder.zones,
  }
end

---@param dir string
---@return marchland.Bundle? bundle
---@return string? problem Names the file and, where there is one, the line.
function game.read(dir)
  return problems.try(read_bundle, dir)
end

return game
