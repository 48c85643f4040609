-- What game.lua may set.
local algorithms = require("marchland.schema.route_algorithms")
local show = require("marchland.util.problems").show
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")
local vm = require("marchland.vm")

local settings = {}

---One row a setting, in the types of marchland.schema.types. A row with no default and no `?` is
---required.
---@type table<string, string|table>
settings.ROWS = {
  blocking_layers = { "list string", default = { "wall" } },
  catch_up = { "bool", default = false },
  encoding = "enum utf-8 gb18030 big5 shift_jis euc-kr windows-1250 windows-1251 windows-1252?",
  classes = { "map string map string number>=0<=1000000", default = {} },
  limits = {
    record = {
      instructions = { "int>=10000<=1000000000", default = 5000000 },
      instructions_per_tick = { "int>=10000", default = 100000000 },
      mb_per_tick = "int>=1<=128?",
      memory_mb = { "int>=1<=1024", default = 64 },
      entities = { "int>=100<=1000000000", default = 20000000 },
      instances = "int>=1<=1000000?",
      route_work_per_handler = { "int>=1", default = 100000 },
      route_work_per_tick = { "int>=1", default = 200000 },
      route_work_per_search = { "int>=1", default = 200000000 },
    },
    default = {},
  },
  mail = {
    record = {
      capacity = { "int>=1<=2000", default = 200 },
      keep_days = { "number>0<=36500", default = 30 },
      folders = {
        map = {
          "string",
          { record = { capacity = "int>=1<=2000?", keep_days = "number>0<=36500?" } },
        },
        optional = true,
      },
    },
    default = {},
  },
  map = "string>0",
  maps = "map<=255 string>0<=64 string>0?",
  routing = {
    record = {
      algo = algorithms.TYPE,
      astar_within = "int>=0<=16384?",
      exact_within = "int>=0<=16384?",
    },
    default = {},
  },
  name = "string>0<=100?",
  other_time_zones = "list<=32 string>0<=64?",
  seed = { "int>=0", default = 1 },
  start_date = "string?",
  terrains = "map<=255 string>0 number>=0<=1000000?",
  tick_ms = { "int>=1<=60000", default = 100 },
  time_zone = "string>0<=64?",
}

local SETTINGS = types.options(settings.ROWS, {
  no_table = 'it must return a table, such as: return { map = "world.tmj" }',
  unknown = "%s is not a setting.",
  missing = 'the setting "%s" is missing',
  wrong = "%s",
})

local UNUSABLE = "maps: %s cannot be a map's name, which clients use as part of a URL"

local MAX_FOLDERS, MAX_LETTERS = 32, 10000

local EVALUATE = [[
  local file = ...
  local chunk, problem = require("marchland.sandbox").compile(file.source, file.name)
  return ((chunk or error(problem, 0))())
]]

---Runs a file of settings, such as game.lua, in a sandbox of its own.
---@param source string
---@param name string
---@return { value: any, message: string?, printed: string }
function settings.evaluate(source, name)
  local sandbox = vm.new()
  local outcome = sandbox:run(EVALUATE, { source = source, name = name })
  sandbox:close()
  return outcome
end

---@param mail table
---@return string? problem
local function problem_with_folders(mail)
  local count, letters = 0, mail.folders.inbox and 0 or mail.capacity
  for name, folder in pairs(mail.folders) do
    if #name > 64 or not name:find("^[%a_\128-\255][%w_\128-\255]*$") then
      return ("%s is not a folder's name. Use up to 64 letters, digits and _"):format(show(name))
    end
    count, letters = count + 1, letters + (folder.capacity or mail.capacity)
  end
  if count > MAX_FOLDERS then return ("there are more than %d"):format(MAX_FOLDERS) end
  if letters <= MAX_LETTERS then return nil end
  return ("with the inbox they hold %d letters, and a player may have %d"):format(
    letters,
    MAX_LETTERS
  )
end

---Checks settings and fills in their defaults.
---@param given any
---@return table? settings
---@return string? problem
---@return any name Of the setting at fault.
function settings.check(given)
  local checked, problem, _, name = types.check(SETTINGS, given)
  for _, map in ipairs(suggest.names(checked and checked.maps or {})) do
    if map:find("^%.%.?$") or map:find("%c") then return nil, UNUSABLE:format(show(map)), "maps" end
  end
  local crowded = checked and checked.mail.folders and problem_with_folders(checked.mail)
  if crowded then return nil, "mail.folders: " .. crowded, "mail" end
  return checked, problem, name
end

return settings
