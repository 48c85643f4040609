-- The rules API: what `require("marchland")` gives a game. It loads only inside the runtime.
local loaded, native = pcall(require, "marchland.native")
if not loaded then
  error('"marchland" is for a game\'s rules. From a spec, use require("marchland.testing")', 2)
end

local bots = require("marchland.rules.features.bots")
local calendar = require("marchland.rules.features.calendar")
local codec = require("marchland.codec")
local commands = require("marchland.rules.kernel.commands")
local dates = require("marchland.rules.features.dates")
local entities = require("marchland.rules.kernel.entities")
local figures = require("marchland.rules.features.figures")
local find = require("marchland.rules.kernel.find")
local follows = require("marchland.rules.sync.follows")
local instances = require("marchland.rules.features.instances")
local kinds = require("marchland.rules.kernel.kinds")
local mail = require("marchland.rules.features.mail")
local map = require("marchland.rules.features.map")
local march = require("marchland.rules.march")
local migrations = require("marchland.rules.kernel.migrations")
local notices = require("marchland.rules.features.notices")
local outbox = require("marchland.rules.features.outbox")
local parallel = require("marchland.rules.features.parallel")
local places = require("marchland.rules.kernel.places")
local players = require("marchland.rules.kernel.players")
local queries = require("marchland.rules.features.queries")
local refusals = require("marchland.rules.kernel.refusals")
local routes = require("marchland.rules.march.routes")
local schedules = require("marchland.rules.features.schedules")
local separation = require("marchland.rules.march.separation")
local services = require("marchland.rules.features.services")
local support = require("marchland.rules.features.support")
local sync = require("marchland.rules.sync.policy")
local systems = require("marchland.rules.kernel.systems")
local tables = require("marchland.rules.kernel.tables")
local teams = require("marchland.rules.features.teams")
local tiles = require("marchland.rules.features.tiles")
local timers = require("marchland.rules.kernel.timers")
local triggers = require("marchland.rules.features.triggers")

---@class marchland
local ml = {
  entity = kinds.declare,
  component = kinds.component,
  data = tables.declare,
  command = commands.declare,
  query = queries.declare,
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
  find = find.find,
  count = find.count,
  rank = find.rank,
  account = players.find,
  emit = outbox.emit,
  refuse = refusals.refuse,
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
  mail = {
    send = mail.send,
    list = mail.list,
    folders = mail.folders,
    read = mail.read,
    delete = mail.delete,
  },
  support = support.api,
  notify = notices.notify,
  snapshot = notices.snapshot,
  record = figures.record,

  map = map,
  instance = instances.open,
  tile = tiles.get,
  distance = places.distance,
  route = routes.preview,
  reachable = routes.reachable,
}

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
