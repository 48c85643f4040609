-- Worlds for specs: the real engine on a virtual clock, with no network and no store.
if not jit then error("Marchland's specs need LuaJIT: run busted --lua=luajit", 0) end
jit.off() -- for plain busted, as in src/bind/modules.c

local World = require("marchland.testing.world")
local game = require("marchland.game")
local lfs = require("lfs")
local matchers = require("marchland.testing.matchers")
local game_settings = require("marchland.game.settings")
local types = require("marchland.schema.types")

---@class marchland.WorldOptions
---@field game? string A game's folder. By default the one under test, unless `rules` is given.
---@field rules? string|table<string, string> A rules file, or sources by path, beside `game`'s.
---@field tables? table<string, string> CSV text by name, in place of the game's tables.
---@field settings? table As in game.lua, in place of the game's.
---@field map? string[]|marchland.Map Rows, as `marchland.path.from_rows` draws them, or a map.
---@field shape? marchland.Shape Of the rows.
---@field stagger? marchland.Stagger
---@field legend? table
---@field objects? table[]
---@field maps? table<string, marchland.DrawnMap> For instances, beside the game's `maps`.
---@field workers? integer
---@field shuffle? integer Seeds forced splits, which must change nothing.
---@field allow_faults? boolean Without it, a parked event or hidden state fails the spec.

local testing = {}

-- Only the names are checked here. Each value is checked by what it is passed to.
local OPTIONS = types.options({
  game = "any",
  rules = "any",
  tables = "any",
  settings = "any",
  map = "any",
  shape = "any",
  stagger = "any",
  legend = "any",
  objects = "any",
  maps = "any",
  workers = "any",
  shuffle = "any",
  allow_faults = "any",
})

---The game that the calling spec lies in, wherever busted was started.
---@return string
local function game_under_test()
  local level, frame = 3, debug.getinfo(3, "S")
  while frame do
    local folder = frame.source:match("^@(.*)/")
    while folder do
      if lfs.attributes(folder .. "/game.lua") then return folder end
      folder = folder:match("^(.*)/")
    end
    level = level + 1
    frame = debug.getinfo(level, "S")
  end
  return "."
end

---Creates a world. Raises if its rules do not load.
---@param options? marchland.WorldOptions
---@return marchland.TestWorld
function testing.world(options)
  options = options or {}
  local _, mistake = types.check(OPTIONS, options)
  if mistake then error("a world" .. mistake, 2) end
  local folder = options.game or (not options.rules and game_under_test()) or nil
  local bundle = folder and assert(game.read(folder))
    or { settings = assert(game_settings.check({ map = "drawn" })), files = {}, tables = {} }
  return World.new(folder, bundle, options)
end

if package.loaded.busted then matchers.register(require("luassert")) end

return testing
