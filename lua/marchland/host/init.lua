-- The Lua half of `marchland serve`: it starts the world, and then routes the C half's messages.
-- What stops a server from starting, or from going on, is raised.
local lfs = require("lfs")
local Alerts = require("marchland.host.monitoring.alerts")
local Events = require("marchland.host.events")
local Host = require("marchland.host.context")
local Log = require("marchland.host.log")
local Monitor = require("marchland.host.monitoring")
local Rules = require("marchland.host.reload")
local Services = require("marchland.host.services")
local Tasks = require("marchland.host.tasks")
local admin_socket = require("marchland.host.admin.admin_socket")
local crypto = require("marchland.crypto")
local dispatch = require("marchland.host.admin.dispatch")
local game = require("marchland.game")
local game_time = require("marchland.host.game_time")
local listening = require("marchland.host.listening")
local location = require("marchland.host.storage.location")
local problems = require("marchland.util.problems")
local records = require("marchland.host.storage.records")
local servers = require("marchland.server")
local system = require("marchland.system")
local watch = require("marchland.host.reload.watch")

local server = {}

local need = problems.need

---@param host marchland.Host
local function check_cluster(host)
  local failure = host.term.drain_log()
  if failure or host.term.node:is_deposed() then host:stop(failure) end
end

---The node posts no message before the engine exists, so it is polled while the server starts.
---@async
---@param host marchland.Host
local function poll_cluster(host)
  while not (host.url or host.stopping) do
    check_cluster(host)
    host.tasks:sleep(0.1)
  end
end

---What to do with each of the messages of src/host/mailbox.h. A handler runs as a task.
---@type table<string, async fun(host: marchland.Host, number: integer, body: any)>
local ON = {
  request = admin_socket.answer,
  panel = dispatch.answer_panel,
  hangup = watch.on_hangup,
  cluster = check_cluster,
}

function ON.fault(host, entity, fault)
  host.alerts:add(entity, fault)
end

function ON.overload(host, _, overload)
  host.alerts:add_overload(overload)
end

function ON.log(host, _, entry)
  host.log:write(entry.level or "info", entry.event or "print", entry.message)
end

function ON.service(host, ticket, call)
  host.services:answer(ticket, call)
end

function ON.store(host)
  host.monitor:check_store()
end

function ON.spawned(host)
  host.events:wake_log()
end

function ON.stop(host, _, failure)
  if host.term then host.term.stopped = true end
  host:stop(failure)
end

---@async
---@param host marchland.Host
local function start(host)
  host.tasks:sleep(0) -- until the loop runs
  if host.term then host.tasks:spawn(poll_cluster, host) end
  host.stamp_read = watch.stamp(host.game)
  local _, problem = problems.try(host.rules.start, host.rules)
  if host.stopping then return end
  need(not problem, problem)
  game_time.catch_up(host)
  if host.options.store then location.remember(host.options.data, host.place) end
  host.services:recover()
  host.events = Events.start(host)
  local ports = need(host.server:listen(host.options))
  host.url = listening.url(host.options, ports)
  host.tasks:spawn(Monitor.run, host.monitor)
  listening.announce(host.options, ports)
  if host.options.dev then host.tasks:spawn(watch.files, host) end
  if host.hangup then host.tasks:spawn(watch.reload_for_hangups, host) end
end

-- Links are not followed: a deployment may point one at each new release.
local function absolute(dir)
  local path = dir:find("^/") and dir or (lfs.currentdir() .. "/" .. dir)
  return ((path .. "/"):gsub("/%./", "/"):gsub("(.)/+$", "%1"))
end

---@param options table From marchland.host.options.
---@return table
function server.store_options(options)
  return {
    folder = options.data,
    url = options.store,
    history_ms = options.history * 1000,
    checkpoint_bytes = options.checkpoint_kb * 1024,
  }
end

---@return marchland.Host
local function open(dir, options, term)
  local host = setmetatable({ game = dir, options = options, term = term, queues = {} }, Host)
  host.server = need(servers.open(server.store_options(options)))
  -- If the folder goes back to its cluster, what it does now must not pass for the cluster's ticks.
  local cluster_file = options.data .. "/cluster"
  if not term and lfs.attributes(cluster_file, "mode") == "file" then
    need(system.append(cluster_file, "alone\n"))
  end
  host.place, host.log = options.store or options.data, Log.new(options.log_format)
  local last_entry = need(records.newest(host.place, "audit", 1))[1]
  host.server:continue_audit(last_entry and last_entry.number or 0)
  host.tasks = Tasks.new(host.server, function(message)
    if not host.url then return host:stop(message) end
    host.log:write("error", "internal", message)
  end)
  host.alerts, host.monitor = Alerts.new(host), Monitor.new(host)
  host.rules, host.services = Rules.new(host), Services.new(host)
  return host
end

---Refuses a mistyped name before it gets a data folder, and finds where the store is. Keys are read
---now, or a standby would find a bad one only when it takes over.
---@param dir? string The game's folder, if a new world would begin on it.
---@param options table From marchland.host.options.
function server.check(dir, options)
  if dir and not lfs.attributes(dir .. "/game.lua") and not location.is_in_use(options.data) then
    need(game.read(dir))
  end
  need(servers.check_keys(options))
  if options.webhook_key then need(crypto.hmac(options.webhook_key, "")) end
  location.prepare(options)
end

---Runs the loop, with `first` as its first task, until it is stopped and all is stored.
---@param host marchland.Host
---@param first async fun(host: marchland.Host)
---@return boolean stored False if it was deposed.
local function run(host, first)
  host.tasks:spawn(function()
    local _, failure = problems.try(first, host)
    if failure then host:stop(failure) end
  end)
  local drained, fault = host.server:run(function(name, number, body)
    if ON[name] then host.tasks:spawn(ON[name], host, number, body) end
    host.tasks:on_message(name, number, body)
  end)
  host.alerts:flush()
  need(not host.failure, host.failure)
  if host.term and host.term.node:is_deposed() then return false end
  if not drained then
    problems.raise("the last ticks were not stored, nor acknowledged: %s", fault)
  end
  return true
end

---Opens a stored world for one task, and lets no client in. The task starts the rules.
---@param options table As from marchland.host.options.
---@param task async fun(host: marchland.Host)
function server.run_once(options, task)
  run(open(nil, options), function(host)
    host.tasks:sleep(0) -- until the loop runs
    task(host)
    host:stop()
  end)
end

---Serves a game until it is told to stop, or is deposed.
---@param dir string
---@param options table From marchland.host.options.
---@param term? marchland.host.Term
function server.serve(dir, options, term)
  if not term then server.check(dir, options) end
  local host = open(absolute(dir), options, term)
  if run(host, start) then host.log:write("info", "stop", "stopped; the world is stored") end
end

return server
