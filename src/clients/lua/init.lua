-- The Marchland client, in plain Lua 5.1 to 5.4. It logs in, keeps a copy of the view, sends
-- commands, and outlives connections. This folder needs nothing else. docs/clients.md is its
-- manual.
local Clock = require("marchland.client.clock")
local Commands = require("marchland.client.commands")
local Draft = require("marchland.client.draft")
local Instances = require("marchland.client.instances")
local Link = require("marchland.client.link")
local Maps = require("marchland.client.maps")
local Mirror = require("marchland.client.mirror")
local Motion = require("marchland.client.motion")
local Pulls = require("marchland.client.pulls")
local Queries = require("marchland.client.queries")
local Structures = require("marchland.client.structures")
local Systems = require("marchland.client.systems")
local json = require("marchland.client.json")

---@class marchland.client.Options
---@field transport marchland.client.Transport
---@field http? marchland.client.Http With it, the client keeps its maps current.
---@field map? marchland.client.Map The main map, if you have it already.
---@field layout? marchland.client.Layout The main map's; enough for positions.
---@field now fun(): number A monotonic clock, in milliseconds.
---@field structures? marchland.client.Structure[] From `client.structures:save()`.
---@field session? string Begins every command's id; unique by default.

---@class marchland.Client
---@field status "closed"|"connecting"|"online"|"reconnecting"
---@field player? integer Nobody, for a spectator.
---@field schema? table
---@field granted? table Of the view.
---@field entities table<integer, marchland.client.Entity> The view, with predictions applied.
---@field confirmed table<integer, marchland.client.Entity> The view as the server last said.
---@field blocks table<string, table> On the farthest layer.
---@field block_grid { size: integer, origin: integer[] }
---@field map? marchland.client.Map The main map.
---@field instances table<integer, marchland.client.Entity> Those that may be looked into.
---@field instance? integer The one that the view is in. Whatever is elsewhere has no place.
---@field instance_map? marchland.client.Map That instance's map, with its own terrain.
---@field clock marchland.client.Clock
---@field motion marchland.client.Motion
---@field structures marchland.client.Structures
---@field package link marchland.client.Link
---@field package mirror marchland.client.Mirror
---@field package commands marchland.client.Commands
---@field package queries marchland.client.Queries
---@field package pulls marchland.client.Pulls
---@field package maps marchland.client.Maps
---@field package layout? marchland.client.Layout
---@field package known marchland.client.Instances
---@field package early? table[] A new connection's syncs, until the view is back in its instance.
---@field package view_instance? integer
---@field package systems marchland.client.Systems
---@field package confirmed_time number Of the latest sync.
---@field package step_at number The game time at which the systems next run.
---@field package listeners table<string, function[]>
---@field package credentials? table|fun(): table
---@field package logging_in? fun(player: integer?, error: marchland.client.Error?)
---@field package view? string As JSON.
---@field package view_changed? boolean
---@field package view_at number
---@field package sweep_at number
---@field package replay_at number
---@field package arrivals table[] The player's own that the latest sync brought.
local Client = {}
Client.__index = Client

Client.Layout = require("marchland.client.layout")
Client.Map = require("marchland.client.map")
Client.json = json
Client.plan_along = Motion.plan_along

local OPTIONS = {
  transport = "needed",
  http = "optional",
  map = "optional",
  layout = "optional",
  now = "needed",
  structures = "optional",
  session = "optional",
}
-- Those that it asks for, of a server that has them.
local FEATURES = { patch = true }
-- After these the server closes the connection, and the client must not come back by itself.
local FINAL_ERRORS = { replaced = true, kicked = true, banned = true, erased = true }
local PASSING_ERRORS = { busy = true, shutdown = true, timeout = true }
local VIEW_MS = 200
-- How long a resumed view may stay silent before what it has not repeated is dropped.
local RESUME_MS = 1000
-- A result follows its sync closely. Replaying between the two would apply a command twice.
local RESULT_MS = 50
local NEVER = math.huge

---Calls the game's own code. An error there is reported, and does not stop the client.
---@param self marchland.Client
---@param callback? function
local function call(self, callback, ...)
  if not callback then return end
  local ok, problem = pcall(callback, ...)
  if ok then return end
  for _, listener in ipairs(self.listeners.error or { print }) do
    pcall(listener, problem)
  end
end

---@param self marchland.Client
---@param event string
local function emit(self, event, ...)
  for _, listener in ipairs(self.listeners[event] or {}) do
    call(self, listener, ...)
  end
end

---@param self marchland.Client
local function publish(self)
  for _, change in ipairs(self.mirror:publish()) do
    local state = self.known:note(change)
    if not change.before then
      emit(self, "enter", change.after)
    elseif change.after then
      self.motion:ease(change.before, change.after)
      emit(self, "change", change.after, change.names, change.before)
    else
      self.motion:forget(change.id)
      emit(self, "leave", change.before, change.gone)
    end
    if state then emit(self, "instance", change.after or change.before, state) end
  end
end

---@param self marchland.Client
local function show(self)
  self.mirror:predict(self.commands.draft.changes)
  publish(self)
end

---@param self marchland.Client
local function replay(self)
  local now = self.clock:now()
  self.replay_at, self.step_at = NEVER, self.systems:next_after(now)
  if not self.commands:in_doubt() then
    self.systems:replay(self.commands, self.confirmed, self.confirmed_time, now)
  end
  show(self)
end

---@param self marchland.Client
local function take_maps(self)
  local maps = self.maps
  self.map, self.instance = maps:get(), maps.instance
  self.instance_map = maps.instance and maps:get(maps.instance)
  local present = maps:get(maps.instance)
  self.motion.layout = not maps.instance and self.layout or present and present.layout
end

---@param self marchland.Client
---@param instance? integer
---@param unavailable? integer
local function move_to(self, instance, unavailable)
  local moved = instance ~= self.maps.instance
  if moved then
    local summarised = next(self.blocks)
    self.mirror:forget_places()
    self.pulls:forget_places()
    replay(self)
    self.maps:enter(instance)
    take_maps(self)
    if summarised then emit(self, "summary") end
  end
  if moved or unavailable then emit(self, "view", instance, unavailable) end
end

---@param self marchland.Client
local function flush(self)
  if self.status ~= "online" then return end
  local now = self.clock.local_now()
  local due = self.view_changed and now >= self.view_at
  -- The server answers for an instance that is not known.
  if due and self.maps:prepare(self.instances[self.view_instance]) then
    local message = json.decode(self.view)
    message.op, self.view_changed, self.view_at = "view", false, now + VIEW_MS
    self.link:send(message)
  end
  for _, message in ipairs(self.commands:due(now)) do
    self.link:send(message)
  end
  for _, message in ipairs(self.queries:due(now)) do
    self.link:send(message)
  end
end

---@param self marchland.Client
---@param status string
---@param problem? marchland.client.Error
local function set_status(self, status, problem)
  if status == self.status then return end
  self.status = status
  emit(self, "status", status, problem)
end

---@param self marchland.Client
---@param problem marchland.client.Error
local function finish(self, problem)
  local logging_in, abandoned = self.logging_in, self.commands:abandon()
  self.logging_in = nil
  self.link:close()
  if self.status ~= "closed" then self.maps:doubt() end -- another client may be given the map
  replay(self)
  set_status(self, "closed", problem)
  self.pulls:abandon()
  self.queries:abandon({ code = "closed", message = problem.message })
  for _, command in ipairs(abandoned) do
    call(self, command.done, nil, { code = "closed", message = problem.message })
  end
  call(self, logging_in, nil, problem)
end

---Lets each real entity start from where its predicted stand-in is drawn.
---@param self marchland.Client
---@param command marchland.client.Command
local function hand_over(self, command)
  for _, stand_in in ipairs(command.spawned) do
    for index, arrival in ipairs(self.arrivals) do
      local real = self.entities[arrival.id]
      if real and real.kind == stand_in.kind then
        self.motion:ease(self.entities[stand_in.id] or stand_in, real)
        table.remove(self.arrivals, index)
        break
      end
    end
  end
end

---@param self marchland.Client
---@param offered string[]
local function enable_features(self, offered)
  local features = {}
  for _, name in ipairs(offered) do
    if FEATURES[name] then features[#features + 1] = name end
  end
  if features[1] then self.link:send({ op = "enable", features = features }) end
end

---What to do with each op.
---@type table<string, fun(client: marchland.Client, message: table)>
local receivers = {}

function receivers.welcome(client, welcome)
  enable_features(client, welcome.features or {})
  local clock, resumed = client.clock, welcome.player == client.player
  local returns = resumed and client.instance_map and client.view_instance == client.instance
  -- Under --dev, this may be a new world. Release 0.1.0 has no revisions, and one map for good.
  if client.schema and client.schema.dev then client.maps:doubt() end
  if welcome.revision or not client.map then
    client.maps:require({ revision = welcome.revision or 0 })
  end
  if not returns then move_to(client, nil) end
  client.early = returns and {} or nil
  client.link:trust()
  clock:reset(welcome.time, clock.rate)
  client.mirror:suspect()
  if not resumed then client.mirror:sweep() end
  client.sweep_at = clock.local_now() + (resumed and RESUME_MS + clock.round_trip or 0)
  client.player, client.view_changed, client.view_at = welcome.player, client.view ~= nil, -NEVER
  client.commands.draft.player = welcome.player
  client.commands:restart()
  client.queries:restart()
  client.pulls:restart()
end

function receivers.schema(client, schema)
  local logging_in = client.logging_in
  client.schema, client.logging_in = schema, nil
  client.systems:learn(schema)
  client.known:learn(schema)
  emit(client, "schema", schema)
  set_status(client, "online")
  flush(client)
  call(client, logging_in, client.player)
end

function receivers.sync(client, sync)
  if client.early then return table.insert(client.early, sync) end
  local now = client.clock.local_now()
  if sync.more and client.sweep_at < NEVER then client.sweep_at = now + RESUME_MS end
  client.arrivals = {}
  for _, given in ipairs(sync.enter or {}) do
    if given.owner == client.player and not client.confirmed[given.id] then
      table.insert(client.arrivals, given)
    end
  end
  -- A new connection brings whole values.
  if not client.mirror:apply(sync) then client.link:retry() end
  client.structures:fill(sync)
  client.confirmed_time = sync.time
  if not client.commands.pending[1] then return replay(client) end
  client.replay_at = math.min(client.replay_at, now + RESULT_MS)
  publish(client)
end

function receivers.result(client, result)
  if client.queries:finish(result, client.clock.local_now()) then return end
  if not client.commands:owns(result.id) then return emit(client, "message", result) end
  local command = client.commands:finish(result, client.clock.local_now())
  if not command then return end
  if result.ok then hand_over(client, command) end
  -- Results come in runs, and the later ones of this run are in the confirmed world already.
  if client.replay_at == NEVER or not client.commands.pending[1] then replay(client) end
  if result.value == json.null then result.value = nil end
  emit(client, "result", command, result.error)
  call(client, command.done, result.value, result.error)
end

function receivers.view(client, granted)
  local layer = client.schema and client.schema.layers[granted.layer]
  -- In an instance, everything is sent again.
  local early = not granted.instance and client.early or {}
  client.granted, client.early = granted, nil
  if granted.unavailable and granted.unavailable == client.view_instance then
    client.view, client.view_instance, client.view_changed = nil, nil, false
  end
  move_to(client, granted.instance, granted.unavailable)
  for _, sync in ipairs(early) do
    receivers.sync(client, sync)
  end
  if (layer and layer.summary) or not next(client.blocks) then return end
  client.mirror:forget_blocks()
  emit(client, "summary")
end

function receivers.map(client, message)
  client.maps:require(message)
end

function receivers.terrain(client, message)
  if not client.maps:receive(message) then client.link:retry() end
end

function receivers.summary(client, summary)
  client.block_grid = { size = summary.size, origin = summary.origin }
  client.mirror:summarise(summary)
  emit(client, "summary")
end

function receivers.pulled(client, pulled)
  client.pulls:receive(pulled)
  publish(client)
end

function receivers.pong(client, pong)
  client.clock:sample(pong.id, pong.time, pong.rate)
end

function receivers.clock(client, clock)
  client.clock:reset(clock.time, clock.rate)
end

function receivers.notice(client, notice)
  emit(client, "notice", notice)
end

function receivers.fault(client, fault)
  emit(client, "fault", fault)
end

function receivers.error(client, message)
  if client.queries:finish(message, client.clock.local_now()) then return end
  local code, online = message.error.code, client.status == "online"
  if FINAL_ERRORS[code] or client.logging_in or not (online or PASSING_ERRORS[code]) then
    return finish(client, message.error)
  end
  if not online then return client.link:retry() end
  client.pulls:fail(message.id)
  -- A view has no id, so one that was turned away cannot be told from other messages.
  if code == "busy" and not message.id then client.view_changed = client.view ~= nil end
  emit(client, "error", message.error)
end

---@param self marchland.Client
---@return marchland.client.Events
local function link_events(self)
  return {
    open = function()
      local given = self.credentials
      if type(given) == "function" then given = given() end
      ---@cast given table
      self.link:send({
        op = "login",
        name = given.name,
        token = given.token,
        spectate = given.spectate,
      })
    end,
    message = function(message)
      if receivers[message.op] then return receivers[message.op](self, message) end
      emit(self, "message", message)
    end,
    close = function()
      if not self.logging_in then return set_status(self, "reconnecting") end
      finish(self, { code = "unreachable", message = "the server cannot be reached" })
    end,
  }
end

---@param options table
local function check_options(options)
  for name in pairs(options) do
    if not OPTIONS[name] then
      local known = "http, layout, map, now, session, structures, transport"
      error(('"%s" is not an option. There are: %s'):format(tostring(name), known), 3)
    end
  end
  for name, need in pairs(OPTIONS) do
    if need == "needed" and not options[name] then
      error("a client needs the option " .. name, 3)
    end
  end
  if not (options.layout or options.map or options.http) then
    error("a client needs the option layout, map or http", 3)
  end
end

---math.random may never have been seeded, so the time and a table's address are mixed in.
---@param self marchland.Client
---@return string
local function new_session(self)
  local address = tostring(self):match("%x+$") or ""
  return ("%x.%s.%x.%.0f"):format(
    os.time(),
    address:sub(-12),
    math.random(0xffffff),
    self.clock.local_now() % 1e6
  )
end

---@param options marchland.client.Options
---@return marchland.Client
function Client.new(options)
  check_options(options)
  local self = setmetatable({ status = "closed", listeners = {}, arrivals = {} }, Client)
  self.view_at, self.sweep_at, self.replay_at = -NEVER, NEVER, NEVER
  self.clock, self.mirror, self.pulls = Clock.new(options.now), Mirror.new(), Pulls.new(options.now)
  self.entities, self.confirmed, self.blocks =
    self.mirror.entities, self.mirror.confirmed, self.mirror.blocks
  self.systems, self.confirmed_time, self.step_at = Systems.new(), 0, -NEVER
  self.block_grid = { size = 32, origin = { 0, 0 } }
  self.motion, self.layout, self.known =
    Motion.new(nil, self.clock), options.layout, Instances.new()
  self.instances = self.known.open
  self.maps = Maps.new(options, function(event, ...)
    take_maps(self)
    emit(self, event, ...)
  end)
  take_maps(self)
  local session = options.session or new_session(self)
  self.queries = Queries.new(session)
  self.commands = Commands.new(session, Draft.new(self.confirmed), function(problem)
    emit(self, "error", problem)
  end)
  self.structures = Structures.new(self.mirror, self.pulls, options.structures or {})
  self.link = Link.new(options.transport, options.now, link_events(self))
  return self
end

---@param event string
---@param listener function
---@return fun() stop
function Client:on(event, listener)
  -- The list is replaced and never changed, since it may be being walked.
  local function relist(added)
    local kept = {}
    for _, other in ipairs(self.listeners[event] or {}) do
      if other ~= listener then kept[#kept + 1] = other end
    end
    kept[#kept + 1] = added
    self.listeners[event] = kept[1] and kept or nil
  end
  relist(listener)
  return function()
    relist(nil)
  end
end

---Connects, and from then on reconnects until `close`, a refused login, a login elsewhere, a kick
---or a ban.
---The credentials have a `name`, `token` or `spectate`. A function is asked at each connection.
---@param credentials table|fun(): table
---@param done? fun(player: integer?, error: marchland.client.Error?)
function Client:login(credentials, done)
  self:close()
  self.credentials, self.logging_in = credentials, done or function() end
  self.link:connect()
  set_status(self, "connecting")
end

---Commands that have no result fail with the code `closed`, and may or may not have run.
function Client:close()
  finish(self, { code = "closed", message = "the client was closed" })
end

---Says what the camera sees. Call it as often as you like.
---@param view table
function Client:set_view(view)
  if view.instance and not self.maps.http then
    error("to look into an instance, a client needs the option http", 2)
  end
  local text = json.encode(view)
  self.view_instance = view.instance
  self.view_changed, self.view = self.view_changed or text ~= self.view, text
end

---@param entity marchland.client.Entity
---@return integer? id Of the instance that it is in.
function Client:instance_of(entity)
  return self.known:of(entity)
end

---@param self marchland.Client
---@return number
local function tick_ms(self)
  return self.schema and self.schema.tick_ms or 100
end

---The first tick that a command sent now can reach, and that is at least `delay_ms` away.
---@param delay_ms number
---@return integer
function Client:tick_after(delay_ms)
  local travel = self.clock.round_trip / 2 * self.clock.rate
  return math.floor((self.clock:now() + math.max(delay_ms, travel)) / tick_ms(self)) + 1
end

---Runs a command exactly once, however often the connection drops.
---@param name string
---@param args? table
---@param done? fun(value: any, error: marchland.client.Error?)
---@param options? { tick: integer? } A tick to run in, such as `tick_after` gives.
function Client:command(name, args, done, options)
  if self.status == "closed" then
    return call(self, done, nil, { code = "closed", message = "log in first" })
  end
  if #self.commands.pending == Commands.MAX_PENDING then
    local message = Commands.MAX_PENDING .. " commands await their results"
    return call(self, done, nil, { code = "busy", message = message })
  end
  local tick = options and options.tick
  local time = math.max(tick or 0, self:tick_after(0)) * tick_ms(self)
  args = json.decode(json.encode(args or {}))
  local command, problem =
    self.commands:add({ name = name, args = args, tick = tick, time = time, done = done })
  if not command then return call(self, done, nil, problem) end
  self.commands:foresee(command)
  show(self)
  emit(self, "windup", command)
  flush(self)
end

---Asks one of the game's queries, and asks again if the connection drops.
---@param name string
---@param args? table
---@param done fun(value: any, error: marchland.client.Error?)
function Client:query(name, args, done)
  if self.status == "closed" then
    return call(self, done, nil, { code = "closed", message = "log in first" })
  end
  self.queries:add(name, json.decode(json.encode(args or {})), function(value, problem)
    if value == json.null then value = nil end
    call(self, done, value, problem)
  end)
  flush(self)
end

---Shows a command's effect at once. The prediction runs again whenever the server's state changes,
---until the result is in, so it must change nothing but the draft.
---@param name string
---@param prediction marchland.client.Prediction
function Client:predict(name, prediction)
  self.commands.predictions[name] = prediction
end

---Runs one of the game's systems on the player's own entities, from the server's latest word up to
---the present.
---@param definition table The one that the rules give to `ml.system`.
function Client:system(definition)
  table.insert(self.systems.definitions, definition)
  self.step_at = -NEVER
end

---@param id integer
---@param aspect? string
---@param done marchland.client.Listener Gets nothing if it does not exist or may not be seen.
function Client:pull(id, aspect, done)
  if self.status == "closed" then return call(self, done, nil) end
  self.pulls:get(id, aspect, function(details)
    call(self, done, details)
  end)
end

---Keeps pulling, about as often as the aspect changes.
---@param id integer
---@param aspect? string
---@param listener marchland.client.Listener Is called with the first answer and each change.
---@return fun() stop
function Client:watch(id, aspect, listener)
  return self.pulls:watch(id, aspect, function(details)
    call(self, listener, details)
  end)
end

---Sends a message of another op, if there is a connection. Answers come as `message` events.
---@param message table
function Client:send(message)
  self.link:send(message)
end

---Does whatever is due. Call it every frame.
function Client:update()
  self.link:update()
  if self.status ~= "online" then return end
  local now = self.clock.local_now()
  self.maps:update()
  if now >= self.sweep_at and not self.early then
    self.sweep_at, self.replay_at = NEVER, now
    self.mirror:sweep()
  end
  local stepping = self.replay_at == NEVER and self.clock:now() >= self.step_at
  if stepping or now >= self.replay_at then replay(self) end
  flush(self)
  local pull = self.pulls:next()
  if pull then self.link:send(pull) end
end

return Client
