-- A server's status, for people: totals, or rates when there is an earlier status to compare with.
local text = require("marchland.host.text")

local dashboard = {}

local MB = 2 ^ 20

---@class marchland.host.Meter
---@field unit string "/s" for rates.
---@field read fun(now: number, earlier: number?): number

---@return marchland.host.Meter
local function meter_for(status, before)
  local seconds = before and math.max(status.uptime_seconds - before.uptime_seconds, 0.001)
  return {
    unit = before and "/s" or "",
    read = function(now, earlier)
      if not seconds then return now end
      return (now >= (earlier or 0) and now - (earlier or 0) or now) / seconds -- reloads reset some
    end,
  }
end

local function add(lines, format, ...)
  lines[#lines + 1] = format:format(...)
end

local function overview(status, before, meter)
  local function count(key, part)
    local now, earlier = status[part] or status, before and (before[part] or before)
    return ("%.0f%s"):format(meter.read(now[key], earlier and earlier[key]), meter.unit)
  end
  local cpu = meter.read(status.cpu_seconds, before and before.cpu_seconds)
  local store, gateway = status.store, status.gateway
  -- stylua: ignore
  return {
    ("server   %s at %s, pid %d"):format(text.plain(status.game), status.url, status.pid),
    ("process  up %s, %s, %.0f MB, CPU %s"):format(
      text.duration(status.uptime_seconds), text.count(status.workers, "worker"),
      status.memory_bytes / MB, before and ("%.0f%%"):format(cpu * 100) or text.duration(cpu)),
    ("world    time %s, tick %d, rules version %d, state hash %s"):format(
      text.duration(status.time / 1000), status.sequence, status.rules_version, status.state_hash),
    ("holds    %s, %s, %s, %d parked%s"):format(
      text.count(status.entities, "entity", "entities"),
      text.count(status.marches, "march", "marches"), text.count(status.timers, "timer"),
      status.parked,
      status.instances > 0 and ", " .. text.count(status.instances, "open instance") or ""),
    ("events   %s run, %s rerun, %s failed"):format(count("events"), count("reruns"), count("faults")),
    ("queries  %s answered, %s interrupted, %s refused, %d waiting"):format(
      count("answered", "queries"), count("interrupted", "queries"), count("refused", "queries"),
      status.queries.waiting),
    ("ticks    every %d ms, taking %.2f ms (p99 %.2f, max %.2f), %d ms behind"):format(
      status.tick_ms, status.tick_p50_ms, status.tick_p99_ms, status.tick_max_ms, status.lag_ms),
    ("store    %s commits of %.1f ms, %s waiting, %s"):format(
      count("commits", "store"), 1000 * store.commit_seconds / math.max(store.commits, 1),
      text.count(store.queued_ticks, "tick"), text.count(store.checkpoints, "checkpoint")),
    ("clients  %d connected, %d logged in, %s commands, %s busy"):format(
      gateway.connections, gateway.players, count("commands", "gateway"), count("busy", "gateway")),
  }
end

local function add_databases(lines, status)
  local store, events = status.store, status.event_table
  if store.url then
    local lag = store.documents_tick and text.count(store.documents_behind, "tick") .. " behind"
    add(lines, "mongodb  %s, documents %s", text.plain(store.url), lag or "being checked")
  end
  if events then
    add(lines, "mysql    %s, %s waiting", events.url, text.count(events.backlog_bytes, "byte"))
  end
end

local function add_warnings(lines, status)
  local delivery = status.delivery or {}
  local dead = (delivery.dead_letters or 0) > 0 and text.count(delivery.dead_letters, "event")
    or nil
  for _, warning in ipairs({
    { "the store is failing", status.store.problem },
    { "the last checkpoint failed", status.store.checkpoint_problem },
    { "the documents are falling behind", status.store.documents_problem },
    { "the event table is failing", status.event_table and status.event_table.problem },
    { "a webhook is failing", delivery.webhook_problem },
    { "set aside, for `marchland events`", dead },
    { "the rules on disk are not running", status.rules_problem },
  }) do
    if warning[2] then add(lines, "WARNING  %s: %s", warning[1], text.plain(warning[2])) end
  end
end

local function add_held_handlers(lines, status)
  if status.paused then lines[#lines + 1] = "WARNING  the world is paused" end
  for _, handler in ipairs(status.handlers) do
    local state = handler.disabled and "disabled" or handler.throttled and "throttled"
    if state then
      local waiting = handler.waiting > 0
        and ", with " .. text.count(handler.waiting, "timer") .. " waiting"
      add(lines, "WARNING  %s is %s%s", handler.name, state, waiting or "")
    end
  end
end

-- The rows with the most `weight` come first.
local function add_table(lines, headings, rows, most)
  if #rows == 0 then return end
  table.sort(rows, function(a, b)
    if a.weight ~= b.weight then return a.weight > b.weight end
    return a[1] < b[1]
  end)
  lines[#lines + 1] = "\n" .. text.columns(headings, { unpack(rows, 1, math.min(#rows, most)) })
  if #rows > most then lines[#lines + 1] = ("and %d more"):format(#rows - most) end
end

local function add_cluster(lines, status, most)
  local cluster, rows = status.cluster, {}
  local form, lag =
    'cluster  primary of "%s", epoch %d, %s unpublished, %s', text.count(cluster.lag_ticks, "tick")
  local guard = cluster.guarded and "guarded for a standby" or "no standby"
  add(lines, form, cluster.world, cluster.epoch, lag, guard)
  if not cluster.connected then lines[#lines + 1] = "WARNING  there is no connection to NATS" end
  for index, node in ipairs(cluster.nodes or {}) do
    local clients = node.role == "edge" and node.connections or ""
    rows[index] = { text.plain(node.name), node.role, node.lag_ticks, node.silent_ms, clients }
    rows[index].weight = math.floor(node.silent_ms / 1000) + math.floor(node.lag_ticks / 10)
  end
  add_table(lines, { "NODE", "ROLE", ">TICKS BEHIND", ">SILENT MS", ">CLIENTS" }, rows, most)
end

local function describe_standby(status)
  local cluster = status.cluster
  local contact = cluster.in_touch
      and text.count(cluster.lag_ticks, "tick") .. " behind the primary"
    or cluster.connected and "no primary answers"
    or "there is no connection to NATS"
  local form = "standby  %s, pid %d, %s\nworld    tick %d; %s"
  return form:format(cluster.node, status.pid, cluster.state, cluster.sequence, contact)
end

local function area_rows(status)
  local rows, total = {}, 0
  for _, area in ipairs(status.areas) do
    total = total + area.work
  end
  for index, area in ipairs(status.areas) do
    local place = ("%g,%g"):format(area.x, area.y)
    local share = ("%.0f%%"):format(100 * area.work / math.max(total, 1))
    rows[index] =
      { area.id, place, ("%gx%g"):format(area.width, area.height), area.entities, area.work, share }
    rows[index].weight = area.work + area.entities
  end
  return rows
end

local function handler_rows(status, before, meter)
  local rows, earlier = {}, {}
  for _, handler in ipairs(before and before.handlers or {}) do
    earlier[handler.name] = handler
  end
  for index, handler in ipairs(status.handlers) do
    local was = earlier[handler.name] or {}
    local events, seconds =
      meter.read(handler.events, was.events), meter.read(handler.seconds, was.seconds)
    rows[index] = {
      handler.name,
      ("%.0f"):format(events),
      ("%.0f"):format(meter.read(handler.failures, was.failures)),
      ("%.1f"):format(seconds * 1000),
      events > 0 and ("%.1f"):format(seconds * 1e6 / events) or "",
      weight = seconds,
    }
  end
  return rows
end

---@param status table
---@param before? table An earlier status of the same process.
---@param most integer Rows of areas, and of handlers.
---@return string
function dashboard.render(status, before, most)
  if not status.store then return describe_standby(status) end
  before = before and before.store and before or nil -- it may have taken over since
  local meter = meter_for(status, before)
  local lines, unit = overview(status, before, meter), meter.unit:upper()
  add_databases(lines, status)
  add_warnings(lines, status)
  add_held_handlers(lines, status)
  if status.cluster then add_cluster(lines, status, most) end
  local area_headings = { ">AREA", "AT", "SIZE", ">ENTITIES", ">WORK", ">SHARE" }
  add_table(lines, area_headings, area_rows(status), most)
  local headings = { "HANDLER", ">EVENTS" .. unit, ">FAILED" .. unit, ">MS" .. unit, ">US EACH" }
  add_table(lines, headings, handler_rows(status, before, meter), most)
  return table.concat(lines, "\n")
end

return dashboard
