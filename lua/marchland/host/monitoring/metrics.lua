-- A server's status, in Prometheus's text format.
local codec = require("marchland.codec")

local metrics = {}

-- Name (a counter's ends in _total), path in the status, help, and a factor if its unit differs.
-- stylua: ignore
local PLAIN = {
  { "ready", "ready", "1 while commands are accepted." },
  { "game_time_seconds", "time", "Game time at the last stored tick.", 0.001 },
  { "lag_seconds", "lag_ms", "How far the ticks are behind the clock.", 0.001 },
  { "rules_version", "rules_version", "The version of the rules that run." },
  { "rules_stale", "rules_problem", "1 if the rules on disk failed to load." },
  { "entities", "entities", "Entities in the world." },
  { "marches", "marches", "Entities that are moving." },
  { "instances", "instances", "Instances that are open." },
  { "terrain_generations_total", "generations", "Terrain generations adopted." },
  { "timers", "timers", "Pending timers and messages." },
  { "parked_events", "parked", "Failed events that wait for an operator." },
  { "waiting_timers", "waiting", "Those that are due, and wait for a throttled or disabled handler." },
  { "receipts", "receipts", "Results that are kept for commands that may be sent again." },
  { "paused", "paused", "1 while an operator has the world paused." },
  { "overloads_total", "overloads", "Times that the rules used up a tick's budget." },
  { "early_ticks_total", "early_ticks", "Ticks run between regular ones, for commands." },
  { "events_total", "events", "Events run." },
  { "queries_total", "queries.answered", "Queries run to their end." },
  { "queries_interrupted_total", "queries.interrupted", "Times that a query gave way to a tick." },
  { "queries_refused_total", "queries.refused", "Queries that found no room or time." },
  { "queries_waiting", "queries.waiting", "Queries that wait to run." },
  { "query_seconds_total", "queries.seconds", "Time spent on queries." },
  { "faults_total", "faults", "Errors in the rules." },
  { "reruns_total", "reruns", "Events run again after a conflict." },
  { "areas", "areas", "Areas that the map is split into." },
  { "store_queued_ticks", "store.queued_ticks", "Ticks waiting to be written." },
  { "store_failing", "store.problem", "1 while writes fail." },
  { "store_commits_total", "store.commits", "Commits to the database." },
  { "store_commit_seconds_total", "store.commit_seconds", "Time spent committing." },
  { "store_written_bytes_total", "store.written_bytes", "Bytes of change sets written." },
  { "store_write_failures_total", "store.write_failures", "Commits that failed." },
  { "store_checkpoints_total", "store.checkpoints", "Checkpoints written." },
  { "documents_behind_ticks", "store.documents_behind", "Stored ticks that MongoDB's entities lack." },
  { "documents_failing", "store.documents_problem", "1 while they cannot be written." },
  { "service_key_bytes", "service_key_bytes", "What the keys of service calls take." },
  { "outbox_bytes", "delivery.outbox_bytes", "Logged events that the world holds for their readers." },
  { "webhook_backlog_bytes", "delivery.webhook_backlog_bytes", "Of the event log, for the slowest webhook." },
  { "webhook_failing", "delivery.webhook_problem", "1 while any webhook fails." },
  { "dead_letters", "delivery.dead_letters", "Events that a webhook or MySQL refused." },
  { "event_table_backlog_bytes", "event_table.backlog_bytes", "Of the event log, not yet in MySQL." },
  { "event_table_failing", "event_table.problem", "1 while it cannot be written." },
  { "connections", "gateway.connections", "Open client connections." },
  { "max_connections", "gateway.max_connections", "The most players and spectators at once." },
  { "refused_connections_total", "gateway.refused", "Connections turned away for lack of room." },
  { "evicted_connections_total", "gateway.evicted", "Connections with no player, closed for room." },
  { "shed_connections_total", "gateway.shed", "Connections dropped when all buffers were full." },
  { "accept_failures_total", "gateway.accept_failures", "Accepts that lacked files or memory." },
  { "buffered_bytes", "gateway.buffered_bytes", "Memory that holds unsent and unread bytes." },
  { "players", "gateway.players", "Players who are logged in." },
  { "commands_total", "gateway.commands", "Commands received." },
  { "pulls_total", "gateway.pulls", "Pulls received." },
  { "busy_total", "gateway.busy", "Requests answered with busy." },
  { "bad_frames_total", "gateway.bad_frames", "Malformed messages received." },
  { "dropped_clients_total", "gateway.dropped", "Clients closed by the server." },
  { "sent_bytes_total", "gateway.bytes_sent", "Bytes sent to clients." },
  { "received_bytes_total", "gateway.bytes_received", "Bytes received from clients." },
  { "memory_bytes", "memory_bytes", "Resident memory." },
  { "cpu_seconds_total", "cpu_seconds", "Processor time of all threads." },
}

-- Of a node in a cluster. Each has those that its status does.
-- stylua: ignore
local CLUSTER = {
  { "nats_connected", "connected", "1 while there is a connection to NATS." },
  { "cluster_lag_ticks", "lag_ticks", "Durable ticks that the stream, or this edge, lacks." },
  { "cluster_epoch", "epoch", "Rises each time that a primary starts or takes over." },
  { "cluster_guarded", "guarded", "1 while results wait for NATS, for a standby's sake." },
  { "cluster_published_bytes_total", "published_bytes", "Bytes written to the stream." },
  { "cluster_seats", "seats", "Workers that are being given work." },
  { "cluster_answers_total", "answers", "Answers that workers gave in time." },
  { "cluster_late_answers_total", "late_answers", "Answers that workers did not give in time." },
  { "cluster_in_touch", "in_touch", "1 while the primary answers." },
  { "cluster_requests", "requests", "Logins, commands and queries that await their results." },
  { "cluster_snapshots_total", "snapshots", "Times that the world was copied from the primary." },
}

local BY_NODE = {
  { "node_lag_ticks", "lag_ticks", "Durable ticks that a node lacks." },
  { "node_silent_seconds", "silent_ms", "The time since a node last reported.", 0.001 },
  { "node_connections", "connections", "A node's open client connections." },
}

local ON_EDGES = { ready = true, memory_bytes = true, cpu_seconds = true }

local BY_HANDLER = {
  { "handler_events_total", "events", "Events run, by handler, since the last reload." },
  { "handler_failures_total", "failures", "Events that failed, by handler." },
  { "handler_seconds_total", "seconds", "Time spent, by handler." },
  { "handler_instructions_total", "instructions", "Instructions run, by handler." },
  { "handler_overloads_total", "overloads", "Times that a handler used up a tick's budget." },
  { "handler_throttled", "throttled", "1 while a handler runs only on what a tick has left." },
  { "handler_disabled", "disabled", "1 while a handler is switched off." },
  { "handler_waiting_timers", "waiting", "Timers that wait for a throttled or disabled handler." },
}

local LABEL_ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }

-- A list reads as its length, and anything else that is there as 1.
local function number_at(status, path)
  local value = status
  for key in path:gmatch("[^.]+") do
    value = value and value[key]
  end
  if type(value) == "table" then return #value end
  return type(value) == "number" and value or value and 1 or 0
end

local function add_family(lines, name, help, metric_type)
  metric_type = metric_type or name:find("_total$") and "counter" or "gauge"
  lines[#lines + 1] = ("# HELP marchland_%s %s"):format(name, help)
  lines[#lines + 1] = ("# TYPE marchland_%s %s"):format(name, metric_type)
end

local function add_sample(lines, name, value, label, label_value)
  if label then
    local safe = codec.is_utf8(label_value) and label_value or label_value:gsub("[\128-\255]", "?")
    name = ('%s{%s="%s"}'):format(name, label, (safe:gsub('[\\"\n]', LABEL_ESCAPES)))
  end
  lines[#lines + 1] = ("marchland_%s %.15g"):format(name, value)
end

local function add_plain(lines, row, status)
  add_family(lines, row[1], row[3])
  add_sample(lines, row[1], number_at(status, row[2]) * (row[4] or 1))
end

-- A node that was started again under its name is listed twice for a while, the newer last.
local function add_nodes(lines, nodes)
  local newest = {}
  for _, node in ipairs(nodes) do
    newest[node.role .. " " .. node.name] = node
  end
  for _, row in ipairs(BY_NODE) do
    add_family(lines, row[1], row[3])
    for _, node in ipairs(nodes) do
      local label = node.role .. " " .. node.name
      if newest[label] == node then
        add_sample(lines, row[1], node[row[2]] * (row[4] or 1), "node", label)
      end
    end
  end
end

local function add_cluster(lines, cluster)
  for _, row in ipairs(CLUSTER) do
    if cluster[row[2]] ~= nil then add_plain(lines, row, cluster) end
  end
  if cluster.nodes then add_nodes(lines, cluster.nodes) end
end

---@param status table An edge's, or that of a standby or a worker, which has no `gateway`.
---@return string
function metrics.render_edge(status)
  local lines = {}
  for _, row in ipairs(PLAIN) do
    if ON_EDGES[row[2]] or status.gateway and row[2]:find("^gateway%.") then
      add_plain(lines, row, status)
    end
  end
  add_cluster(lines, status.cluster)
  return table.concat(lines, "\n") .. "\n"
end

---@param status table
---@return string
function metrics.render(status)
  local lines = {}
  for _, row in ipairs(PLAIN) do
    add_plain(lines, row, status)
  end
  add_cluster(lines, status.cluster or {})
  add_family(lines, "tick_seconds", "How long ticks take.", "summary")
  add_sample(lines, "tick_seconds", status.tick_p50_ms / 1000, "quantile", "0.5")
  add_sample(lines, "tick_seconds", status.tick_p99_ms / 1000, "quantile", "0.99")
  add_sample(lines, "tick_seconds", status.tick_max_ms / 1000, "quantile", "1")
  add_sample(lines, "tick_seconds_sum", status.tick_seconds)
  add_sample(lines, "tick_seconds_count", status.ticks)
  for _, row in ipairs(BY_HANDLER) do
    add_family(lines, row[1], row[3])
    for _, handler in ipairs(status.handlers) do
      add_sample(lines, row[1], number_at(handler, row[2]), "handler", handler.name)
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---Adds up handlers that share a name, since Prometheus refuses a series that comes twice.
---@param handlers table[] Of a status.
---@return table[]
function metrics.by_name(handlers)
  local merged, first_of = codec.list(), {}
  for _, handler in ipairs(handlers) do
    local first = first_of[handler.name]
    if first then
      for _, key in ipairs({ "events", "failures", "seconds", "instructions", "overloads" }) do
        if handler[key] then first[key] = (first[key] or 0) + handler[key] end
      end
    else
      merged[#merged + 1], first_of[handler.name] = handler, handler
    end
  end
  return merged
end

return metrics
