-- The rules API: what `require("marchland")` gives a game. It loads only inside the runtime.
local loaded, native = pcall(require, "marchland.native")
if not loaded then
  error('"marchland" is for a game\'s rules. From a spec, use require("marchland.testing")', 2)
end

local bots = require("marchland.rules.bots")
local calendar = require("marchland.rules.calendar")
local codec = require("marchland.codec")
local commands = require("marchland.rules.commands")
local dates = require("marchland.rules.dates")
local entities = require("marchland.rules.entities")
local figures = require("marchland.rules.figures")
local follows = require("marchland.sync.follows")
local kinds = require("marchland.rules.kinds")
local mail = require("marchland.rules.mail")
local march = require("marchland.march")
local notices = require("marchland.rules.notices")
local migrations = require("marchland.rules.migrations")
local outbox = require("marchland.rules.outbox")
local parallel = require("marchland.rules.parallel")
local places = require("marchland.rules.places")
local players = require("marchland.rules.players")
local queries = require("marchland.rules.queries")
local registry = require("marchland.rules.registry")
local routes = require("marchland.march.routes")
local schedules = require("marchland.rules.schedules")
local sync = require("marchland.sync.policy")
local separation = require("marchland.march.separation")
local services = require("marchland.rules.services")
local systems = require("marchland.rules.systems")
local teams = require("marchland.rules.teams")
local tiles = require("marchland.rules.tiles")
local timers = require("marchland.rules.timers")
local triggers = require("marchland.rules.triggers")

---@class marchland
local ml = {
  entity = kinds.declare,
  component = kinds.component,
  command = commands.declare,
  march = march.declare,
  on = timers.on,
  every = schedules.every,
  schedule = calendar.declare,
  tiles = tiles.declare,
  figure = figures.declare,
  system = systems.declare,
  parallel = parallel.declare,
  trigger = triggers.declare,
  separate = separation.declare,
  bot = bots.declare,
  migrate = migrations.declare,
  service = services.declare,
  sync = sync.declare,

  spawn = entities.spawn,
  get = entities.get,
  find = queries.find,
  account = players.find,
  emit = outbox.emit,
  refuse = commands.refuse,
  start = parallel.start,
  add_bots = bots.add,
  parked = timers.parked,
  retry = timers.retry,
  relation = teams.relation,
  list = codec.list,
  follow = follows.follow,
  unfollow = follows.unfollow,
  followed = follows.list,
  date = dates.get,
  next_run = calendar.next_run,
  mail = mail,
  notify = notices.notify,
  snapshot = notices.snapshot,
  record = figures.record,

  map = places.map,
  tile = tiles.get,
  distance = places.distance,
  route = routes.preview,
  reachable = routes.reachable,
}

---A designer's table from data/, checked against the types of its columns.
---@param name string
---@param columns table<string, string|table> `key` names the column that rows are found by.
---@return table
function ml.data(name, columns)
  if not registry.loading then registry.declare("ml.data", name) end
  return registry.tables:declare(name, columns)
end

---@return number seconds Of game time, as of when this event was due.
function ml.now()
  return native.now() / 1000
end

---Runs the handler that `ml.on` declared, later.
---@param seconds number
---@param name string
---@param ... any
---@return marchland.Entity timer
function ml.after(seconds, name, ...)
  return timers.after(nil, seconds, name, ...)
end

---Runs the handler in the next tick, as a transaction of its own.
---@param name string
---@param ... any
function ml.send(name, ...)
  timers.send(nil, name, ...)
end

return ml
