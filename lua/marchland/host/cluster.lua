-- Runs a process as a node of a cluster. An edge or a remote worker follows the primary until it is
-- stopped. A node with a data folder stands by until it is elected, serves until it is deposed, and
-- then stands by again. Each raises if the node cannot go on.
local Host = require("marchland.host")
local Log = require("marchland.host.log")
local admin_socket = require("marchland.host.admin.admin_socket")
local lfs = require("lfs")
local listening = require("marchland.host.listening")
local metrics = require("marchland.host.monitoring.metrics")
local nodes = require("marchland.cluster")
local problems = require("marchland.util.problems")
local reader = require("marchland.host.reload.reader")
local system = require("marchland.system")

local cluster = {}

local METRICS_SECONDS = 1
local NO_MAP = "a primary of release 0.1.0 sends no map, so without it this could not take over: %s"
local NOT_BUILT = "this marchland was built without NATS. Build it with libnats and -Dnats=enabled"
local need = problems.need

---@class marchland.host.Term
---@field node marchland.Node
---@field keeps_rules boolean Go on with the stored rules, whatever the game's folder has.
---@field stopped? boolean The server was told to stop, so it is not to stand by again.
---@field drain_log fun(): string? As a follower's.

---What takes the place of a marchland.Host while the node has no server.
---@class marchland.host.Follower
---@field server marchland.Node Under this name for marchland.host.admin.admin_socket.
---@field options table
---@field log marchland.host.Log
---@field stopping? boolean
local Follower = {}
Follower.__index = Follower

---Writes the node's log lines.
---@return string? failure Why the node must stop.
function Follower:drain_log()
  local drained = self.server:drain_log()
  for _, line in ipairs(drained.lines) do
    self.log:write(unpack(line))
  end
  return drained.failure
end

---@return table
function Follower:status()
  local status = system.usage() --[[@as table]]
  status.cluster = self.server:status()
  status.gateway, status.cluster.gateway = status.cluster.gateway, nil
  status.ready = status.cluster.ready
  return status
end

---Answers a request on a standby's admin socket.
---@param request table
---@return any value
---@return string? problem
function Follower:perform(request)
  if request.action == "status" then return self:status() end
  return nil, "this folder's server is a standby: ask the primary"
end

---Updates the internal port's /readyz and /metrics.
---@param ready boolean
function Follower:report(ready)
  if not self.options.internal then return end
  local status = self:status()
  status.ready = ready
  self.options.internal:report(ready, metrics.render_edge(status))
end

---Calls `step` whenever the node's state may have changed, and at least every METRICS_SECONDS,
---until it returns true, or a signal stops the process.
---@param step fun(state: string): boolean?
---@param ready_line? string Printed when the node first follows.
function Follower:follow(step, ready_line)
  ---@async
  local function on_message(name, number, body)
    if name == "stop" then self.stopping = true end
    if name == "request" then
      admin_socket.answer(self --[[@as marchland.Host]], number, body)
    end
  end
  while not self.stopping do
    local state = self.server:status().state
    local failure = self:drain_log()
    need(not failure, failure)
    if step(state) then return end
    if ready_line and state == "following" then
      io.stdout:write(ready_line, "\n")
      io.stdout:flush()
      ready_line = nil
    end
    self.server:wait(on_message, METRICS_SECONDS)
  end
end

---@param options table
---@param run fun(follower: marchland.host.Follower, node: marchland.Node)
local function with_node(options, run)
  need(nodes.open, NOT_BUILT)
  local node = need(nodes.open({
    url = options.nats,
    world = options.world,
    node = options.node,
    creds = options.nats_creds,
    ca = options.nats_ca,
    cert = options.nats_cert,
    key = options.nats_key,
    lease_ms = options.lease and math.floor(options.lease * 1000),
    replicas = options.stream_replicas,
    stream_bytes = options.stream_mb and options.stream_mb * 2 ^ 20,
  }))
  local log = Log.new(options.log_format)
  local follower = setmetatable({ server = node, options = options, log = log }, Follower)
  local _, problem = problems.try(run, follower, node)
  follower:drain_log()
  node:close()
  need(not problem, problem)
end

---@param options table From marchland.host.options.
function cluster.edge(options)
  with_node(options, function(follower, node)
    node:start_edge(options.dev)
    local ports, announced
    follower:follow(function(state)
      if state == "loaded" and not ports then ports = need(node:listen(options)) end
      if not ports or not (announced or state == "following") then return end
      node:set_metrics(metrics.render_edge(follower:status()))
      if not announced then listening.announce(options, ports) end
      announced = true
    end)
  end)
end

---@param options table From marchland.host.options.
function cluster.worker(options)
  with_node(options, function(follower, node)
    node:start_worker(options.workers, options.cache)
    follower:follow(function(state)
      follower:report(state == "following")
    end, "working")
  end)
end

---@param dir string
---@param options table
---@param standby table For `start_standby`, less its `store`.
local function stand_by_and_serve(dir, options, standby)
  standby.store = Host.store_options(options)
  local has_checked = false
  with_node(options, function(follower, node)
    while true do
      node:start_standby(standby)
      follower:follow(function(state)
        follower:report(false) -- a standby is never ready, so that no call is routed to it
        if state == "elected" then return true end
        if state == "following" and not has_checked then
          local problem = reader.why_mapless(options.store or options.data, dir)
          if problem then problems.raise(NO_MAP, problem) end
          has_checked = true
        end
        if state ~= "starting" then need(node:open_admin(options.data)) end
      end, "standing by")
      if follower.stopping then return end
      local term = { node = node, keeps_rules = node:promote() or not standby.may_bootstrap }
      function term.drain_log()
        return follower:drain_log()
      end
      local _, problem = problems.try(Host.serve, dir, options, term)
      local deposed = node:is_deposed()
      node:resign()
      need(not problem, problem)
      if not deposed or term.stopped then return end
      local message = "another primary has taken over; this is now a standby"
      follower.log:write("warning", "cluster", message)
      standby.force = false
    end
  end)
end

---`marchland serve --nats`
---@param dir string
---@param options table From marchland.host.options.
function cluster.serve(dir, options)
  Host.check(dir, options)
  options.world = options.world or "main"
  stand_by_and_serve(dir, options, { may_bootstrap = true, force = options.take_over })
end

---The world brings its rules and maps, so the game's folder serves only for reloads after a takeover.
---@param dir string
---@param options table From marchland.host.options.
function cluster.standby(dir, options)
  Host.check(nil, options)
  if not lfs.attributes(dir .. "/game.lua") then
    local message = "%s has no game.lua, so after a takeover there would be nothing to reload"
    Log.new(options.log_format):write("warning", "start", message:format(dir))
  end
  stand_by_and_serve(dir, options, {})
end

return cluster
