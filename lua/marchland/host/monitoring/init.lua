-- Watches a running server: gathers its status, keeps /metrics current, and logs the store's health.
local game_time = require("marchland.host.game_time")
local location = require("marchland.host.storage.location")
local metrics = require("marchland.host.monitoring.metrics")
local system = require("marchland.system")

---@class marchland.host.Monitor
---@field store table The store's status, as of its last change of health.
---@field recent_tallies marchland.host.Tally[] One a second, oldest first.
---@field private host marchland.Host
---@field private started number
local Monitor = {}
Monitor.__index = Monitor

local RECENT_SECONDS = 300 -- over which the rate of errors before a reload is taken

---@param host marchland.Host
---@return marchland.host.Monitor
function Monitor.new(host)
  local self = { host = host, store = {}, recent_tallies = {}, started = system.now() }
  return setmetatable(self, Monitor)
end

---@return table # What `marchland status --json` prints.
function Monitor:status()
  local host, server = self.host, self.host.server
  local status = server:engine_stats()
  for _, part in ipairs({ server:tick_stats(), system.usage() }) do
    for key, value in pairs(part) do
      status[key] = value
    end
  end
  status.store, status.gateway = server:store_status(), server:gateway_stats()
  status.game, status.url, status.workers = host.game, host.url, host.options.workers
  status.uptime_seconds = math.floor((system.now() - self.started) * 1000) / 1000
  status.faults, status.rules_problem = host.alerts.total, host.rules.problem
  status.cluster = host.term and host.term.node:status()
  status.handlers, status.paused = metrics.by_name(status.handlers or {}), host.paused
  status.delivery = host.events and host.events:status()
  status.service_key_bytes = host.services.key_bytes
  status.event_table = host.events and host.events:table_status()
  if host.options.store then
    local store = status.store
    store.url = location.redact(host.place)
    store.documents_behind = math.max(store.durable_sequence - (store.documents_tick or 0), 0)
  end
  return status
end

---Logs what has changed in the store's health, and stops the server if it can never write again.
function Monitor:check_store()
  if self.host.stopping then return end -- the drain reports what it cannot store
  local log, before, store = self.host.log, self.store, self.host.server:store_status()
  self.store = store
  if store.deposed or store.refused then return self.host:stop(store.problem) end
  if store.documents_problem and not before.documents_problem and not store.problem then
    log:write("error", "store", "the documents are falling behind: " .. store.documents_problem)
  end
  if store.problem and not before.problem then
    local message = "the store is failing, so nothing is acknowledged until it recovers: "
    log:write("error", "store", message .. store.problem)
  elseif before.problem and not store.problem then
    log:write("info", "store", "the store has recovered")
  end
  if store.checkpoint_problem and store.checkpoint_problem ~= before.checkpoint_problem then
    log:write("error", "store", "a checkpoint failed: " .. store.checkpoint_problem)
  end
end

---Takes a sample each second, for as long as the server runs.
---@async
function Monitor:run()
  local host, tallies = self.host, self.recent_tallies
  while true do
    local status = self:status()
    host.server:set_metrics(metrics.render(status))
    host.alerts:check_ticks(status)
    local events = status.events + status.queries.answered
    tallies[#tallies + 1] = { faults = status.faults, events = events }
    if #tallies > RECENT_SECONDS then table.remove(tallies, 1) end
    if not host.stopping then host.tasks:spawn(game_time.sync_date, host) end
    host.tasks:sleep(1)
  end
end

return Monitor
