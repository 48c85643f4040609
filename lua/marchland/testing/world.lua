-- A world that a spec drives. Anything that changes it takes one tick; looking takes no time.
local Watcher = require("marchland.testing.watcher")
local engine = require("marchland.engine")
local game_settings = require("marchland.game.settings")
local maps = require("marchland.testing.maps")
local need = require("marchland.util.problems").need
local proxies = require("marchland.testing.proxies")
local time_zones = require("marchland.game.time_zones")

---@class marchland.TestWorld
---@field faults { handler: string, message: string, parked: boolean? }[] All so far.
---@field overloads { handler: string, message: string }[] Handlers that used up a tick.
---@field printed string[] What the rules have printed.
---@field notices { to: integer, name: string, data: any }[]
---@field disconnects { player: integer, error: marchland.Refusal }[] Kicks, bans and the like.
---@field on_tick fun(world: marchland.TestWorld)[] Called after each tick that did something.
---@field engine marchland.Engine
---@field map marchland.Map
---@field package bundle marchland.Bundle
---@field package folder? string
---@field package options marchland.WorldOptions
---@field package proxies table
---@field package time integer
---@field package tickets integer
---@field package replies table<integer, table>
local World = {}
World.__index = World

---@param original table
---@param changes? table
---@return table
local function merged(original, changes)
  local copy = {}
  for _, source in ipairs({ original, changes or {} }) do
    for key, value in pairs(source) do
      copy[key] = value or nil
    end
  end
  return copy
end

---Sources, tables or settings to replace; `false` takes one away.
---@class marchland.Changes
---@field rules? string|table<string, string|false> One more rules file, or sources by path.
---@field tables? table<string, string|false> CSV text by name.
---@field settings? table
---@field map? marchland.DrawnMap An edit of the main map.
---@field objects? table[] Of that map, in place of the world's.
---@field maps? table<string, marchland.DrawnMap|false>
---@field displace? boolean Move what an edited map leaves on blocked ground.

---@param bundle marchland.Bundle
---@param changes marchland.Changes|marchland.WorldOptions
---@return marchland.Bundle
local function amend(bundle, changes)
  local rules, tables = changes.rules, {}
  if type(rules) == "string" then rules = { ["rules/spec.lua"] = rules } end
  for name, text in pairs(changes.tables or {}) do
    tables[name] = text and { file = "data/" .. name .. ".csv", text = text }
  end
  local settings = merged(bundle.settings, changes.settings)
  for name, drawn in pairs(changes.maps or {}) do
    settings.maps = merged(settings.maps or {}, { [name] = drawn and "drawn" })
  end
  settings = assert(game_settings.check(settings))
  local named_zones, problem = time_zones.of(settings)
  if problem then error(problem, 0) end
  return {
    files = merged(bundle.files, rules --[[@as table?]]),
    tables = merged(bundle.tables, tables),
    settings = settings,
    zones = named_zones,
    maps = bundle.maps,
  }
end

---@package
---@param snapshot? string
function World:start(snapshot)
  local options = self.options
  self.engine = assert(engine.new(nil, {
    workers = options.workers,
    shuffle = options.shuffle,
    watch_state = true,
    snapshot = snapshot,
  }))
  need(self.engine:adopt(self.bundle))
end

---@param folder? string The game's.
---@param bundle marchland.Bundle
---@param options marchland.WorldOptions
---@return marchland.TestWorld
function World.new(folder, bundle, options)
  bundle = amend(bundle, options)
  local self = setmetatable({
    map = maps.attach(bundle, folder, options, options),
    folder = folder,
    bundle = bundle,
    options = options,
    time = 0,
    tickets = 0,
    replies = {},
    faults = {},
    overloads = {},
    printed = {},
    notices = {},
    disconnects = {},
    on_tick = {},
  }, World)
  self.proxies = proxies.new(self)
  self:start()
  if bundle.zones then self:submit("date", { start = true }) end
  self:tick()
  return self
end

---@package
---@param notes table[]
function World:take(notes)
  local unexpected, has_disconnected
  for _, note in ipairs(notes) do
    local body = note.body
    if note.type == "reply" then
      self.replies[note.to] = body
    elseif note.type == "log" then
      table.insert(self.printed, body.message)
    elseif note.type == "notice" then
      local data = self.proxies:wrap(body.data)
      table.insert(self.notices, { to = note.to, name = body.name, data = data })
    elseif note.type == "disconnect" then -- a gateway would close it, and report that
      table.insert(self.disconnects, { player = note.to, error = body })
      has_disconnected = self:submit("logout", {}, note.to)
    elseif note.type == "overload" then
      table.insert(self.overloads, body)
    elseif note.type == "fault" then
      body.player, body.where = nil, nil -- they are for the host
      table.insert(self.faults, body)
      unexpected = unexpected or ("%s: %s"):format(body.handler, body.message)
    end
  end
  if unexpected and not self.options.allow_faults then error(unexpected, 0) end
  if has_disconnected then self:tick() end
end

---@package
---@param time integer
function World:tick_at(time)
  self.time = time
  local notes = self.engine:tick(time)
  if not notes then return end
  for _, listener in ipairs(self.on_tick) do
    listener(self)
  end
  self:take(notes)
end

---@package
---@param time number
---@return number tick The first at or after `time` that is still to come.
function World:tick_after(time)
  local period = self.bundle.settings.tick_ms
  return math.ceil(math.max(time, self.time + 1) / period) * period
end

---Runs the next tick.
function World:tick()
  self:tick_at(self:tick_after(0))
end

---Skips ahead, running all that falls due. Quiet stretches cost nothing.
---@param seconds number
function World:advance(seconds)
  local goal = self:tick_after(self.time + math.floor(seconds * 1000 + 0.5))
  while seconds > 0 and self.time < goal do
    self:tick_at(math.min(self:tick_after(self.engine:next_due()), goal))
  end
end

---Skips from event to event until `done` returns a true value, and returns the seconds that took.
---@param done fun(): any
---@param limit? number Seconds; a day by default. Raises if it is reached.
---@return number seconds
function World:advance_until(done, limit)
  local began, last = self.time, self.time + (limit or 86400) * 1000
  while not done() do
    local due = self:tick_after(self.engine:next_due())
    if due > last then
      error(("it did not happen within %g seconds"):format((last - began) / 1000), 2)
    end
    self:tick_at(due)
  end
  return (self.time - began) / 1000
end

---@return number seconds
function World:now()
  return self.time / 1000
end

---@return number seconds
function World:tick_seconds()
  return self.bundle.settings.tick_ms / 1000
end

---Changes the date but not the game's time, as a spell of downtime does, and runs what was missed.
---@param date string|number Such as "2030-01-12 19:59" in the game's zone, or Unix seconds.
function World:set_date(date)
  local reply = self:submit("date", { date = date })
  self:tick()
  self:value_of(reply())
  self:tick()
end

---Plays on until the next such time in the game's zone.
---@param at string Such as "Sat 20:00", or anything else that `ml.schedule` takes.
function World:advance_to(at)
  self:advance(self:peek("seconds_until", { at = at }))
end

---Queues an input for the next tick.
---@param name string
---@param payload table
---@param player? integer
---@return fun(): table reply Gives the reply, once the tick has run.
function World:submit(name, payload, player)
  self.tickets = self.tickets + 1
  local ticket = self.tickets
  assert(self.engine:submit(ticket, player or 0, name, payload), "the input queue is full")
  return function()
    return self.replies[ticket] or error("the tick has not run yet", 2)
  end
end

---@package
---@param reply table
---@return any
function World:value_of(reply)
  if not reply.ok then error(reply.error.message, 0) end
  return self.proxies:wrap(reply.value)
end

---@package
---@param source string
---@param ... any
---@return table payload
function World:chunk(source, ...)
  return { source = source, args = self.proxies:unwrap({ n = select("#", ...), ... }), ids = true }
end

---Runs one of the runtime's inputs, and drops what it wrote.
---@param name string
---@param payload table
---@return any
function World:peek(name, payload)
  local notes = self.engine:peek(name, self.proxies:unwrap(payload), self.time)
  return self:value_of(notes[#notes].body)
end

---Runs Lua as one transaction, with `ml` in scope and the arguments as `...`. Raises if it fails.
---@param source string
---@param ... any
---@return any
function World:eval(source, ...)
  local reply = self:submit("eval", self:chunk(source, ...))
  self:tick()
  return self:value_of(reply())
end

---Like `eval`, but it changes nothing and takes no time.
---@param source string
---@param ... any
---@return any
function World:read(source, ...)
  return self:peek("eval", self:chunk(source, ...))
end

---Logs a player in, creating them the first time.
---@param name string
---@return marchland.Entity player
function World:login(name)
  local reply = self:submit("login", { name = name, gateway = 1, session = self.tickets })
  self:tick()
  return self:get(self:value_of(reply()).player) --[[@as marchland.Entity]]
end

---Ends a player's connection, if they have one.
---@param player marchland.Entity
function World:logout(player)
  self:submit("logout", {}, player.id)
  self:tick()
end

---Queues a command, so that several can share a tick.
---@param player marchland.Entity
---@param name string
---@param args? table Entities may stand for their ids.
---@param id? string|number To test sending it again.
---@return fun(): { ok: boolean, value: any, error: marchland.Refusal? }
function World:queue(player, name, args, id)
  local payload = { id = id, name = name, args = self.proxies:unwrap(args, true) }
  local reply = self:submit("command", payload, player.id)
  return function()
    return self.proxies:wrap(reply())
  end
end

---Runs a command, and gives its result as a client would get it.
---@param player marchland.Entity
---@param name string
---@param args? table
---@param id? string|number
---@return { ok: boolean, value: any, error: marchland.Refusal? }
function World:command(player, name, args, id)
  local result = self:queue(player, name, args, id)
  self:tick()
  return result()
end

---Runs a query, and gives its result as a client would get it. It takes no time.
---@param player marchland.Entity
---@param name string
---@param args? table Entities may stand for their ids.
---@return { ok: boolean, value: any, error: { code: string, message: string }? }
function World:query(player, name, args)
  local payload = { name = name, args = self.proxies:unwrap(args, true) }
  self.tickets = self.tickets + 1
  self:take(self.engine:query(self.tickets, player.id, payload, self.time))
  return self.proxies:wrap(self.replies[self.tickets])
end

---Calls a service, as the studio's servers would.
---@param name string
---@param args? table
---@param key? string Its idempotency key; by default a new one.
---@return { ok: boolean, value: any, error: marchland.Refusal? }
function World:service(name, args, key)
  local call = { name = name, args = args or {}, key = key or ("spec " .. self.tickets) }
  local reply = self:submit(name:find("^support%.") and "support_service" or "service", call)
  self:tick()
  local result = reply()
  result.value = result.value and result.value.value
  return self.proxies:wrap(result)
end

---@return { name: string, data: any, time: integer }[] events What `ml.emit` has sent, in order.
function World:emitted()
  return self:peek("events", {})
end

---@param id integer|marchland.Entity
---@return marchland.Entity?
function World:get(id)
  return proxies.call(self.read, self, "return ml.get(...)", id)
end

---@param kind string
---@param filter? table
---@return marchland.Entity[]
function World:find(kind, filter)
  return proxies.call(self.read, self, "return ml.find(...)", kind, filter)
end

---@param kind string
---@param filter? table
---@return integer
function World:count(kind, filter)
  return proxies.call(self.read, self, "return ml.count(...)", kind, filter)
end

---@param entity marchland.Entity
---@param order? string|string[]
---@param filter? table
---@return integer?
function World:rank(entity, order, filter)
  return proxies.call(self.read, self, "return ml.rank(...)", entity, order, filter)
end

---@param kind string
---@param values? table
---@return marchland.Entity
function World:spawn(kind, values)
  return proxies.call(self.eval, self, "return ml.spawn(...)", kind, values)
end

---The route that a march would take, with its `tiles`.
---@param from marchland.Place
---@param to marchland.Place
---@param options? table As for `ml.route`.
---@return table? route
function World:route(from, to, options)
  options = merged({ tiles = true }, options)
  return proxies.call(self.read, self, "return (ml.route(...))", from, to, options)
end

---Connects a client, to ask what it is sent.
---@param player? marchland.Entity Nil for a spectator.
---@param view? table The protocol's `view`, such as `{ rect = { 0, 0, 40, 30 } }`.
---@return marchland.Watcher
function World:watch(player, view)
  local watcher = Watcher.new(self, player)
  if view then watcher:look(view) end
  return watcher
end

---A player's latest 100 letters, newest first.
---@param player marchland.Entity
---@param folder? string By default, those of all.
---@return marchland.Letter[]
function World:mail(player, folder)
  local page = { folder = folder, limit = 100 }
  return proxies.call(self.read, self, "return (ml.mail.list(...))", player, page)
end

---Swaps in changed rules or maps, as an operator would.
---@param changes string|marchland.Changes A string is `rules`.
---@return boolean? ok
---@return string? problem
function World:reload(changes)
  if type(changes) == "string" then changes = { rules = changes } end
  local bundle = amend(self.bundle, changes)
  local map = maps.attach(bundle, self.folder, changes, self.options)
  local ok, problem = self.engine:adopt(bundle, changes.displace)
  if not ok then return nil, problem end
  if bundle.zones and not self.bundle.zones then self:submit("date", { start = true }) end
  self.bundle, self.map = bundle, map or self.map
  self:tick()
  return true
end

---Stops the engine, and starts another from nothing but the stored state.
function World:restart()
  local snapshot = self.engine:snapshot()
  self.engine:close()
  self:start(snapshot)
end

---@return table status As `marchland status --json` gives it.
function World:status()
  return self.engine:status()
end

---Frees the engine and its threads now, not at the next collection.
function World:close()
  self.engine:close()
end

return World
