-- A game's world on a virtual clock, for the commands that run one without serving it.
local engine = require("marchland.engine")
local game = require("marchland.game")
local maps = require("marchland.game.maps")
local need = require("marchland.util.problems").need

local headless = {}

---@class marchland.HeadlessOptions
---@field seed? integer
---@field workers? integer
---@field shuffle? integer
---@field watch_state? boolean
---@field date? string At which it begins.
---@field measuring? boolean

---Raises if the game is broken.
---@param dir string
---@param options marchland.HeadlessOptions
---@return marchland.Engine engine With its world created.
---@return marchland.Bundle
function headless.start(dir, options)
  local bundle = need(game.read(dir))
  bundle.settings.seed, bundle.measuring = options.seed or bundle.settings.seed, options.measuring
  need(bundle.zones or not options.date, "a game has a date only if its game.lua sets time_zone")
  maps.attach(bundle, dir)
  local started = assert(engine.new(nil, {
    workers = options.workers,
    shuffle = options.shuffle,
    watch_state = options.watch_state,
  }))
  need(started:adopt(bundle))
  if bundle.zones then started:submit(0, 0, "date", { date = options.date, start = true }) end
  return started, bundle
end

---Puts a question to the runtime, which changes nothing.
---@param running marchland.Engine
---@param input string
---@param payload? table
---@return any value
---@return string? problem
function headless.ask(running, input, payload)
  local notes = running:peek(input, payload or {}, running:status().time)
  local reply = notes[#notes].body
  return reply.value, reply.error and reply.error.message
end

---@param dir string
---@return marchland.Declarations
function headless.declarations(dir)
  local started = headless.start(dir, {})
  local declarations = headless.ask(started, "declarations")
  started:close()
  return declarations
end

return headless
