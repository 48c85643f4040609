-- What sets off a reload: an operator, SIGHUP, or saving under --dev. And the watch that follows
-- one, which rolls it back if errors jump.
local editor = require("marchland.game.editor")
local map_sources = require("marchland.host.reload.map_sources")
local script_diff = require("marchland.host.reload.script_diff")
local system = require("marchland.system")
local text = require("marchland.host.text")

local watch = {}

local POLL_SECONDS = 0.1
local SAMPLE_SECONDS, LEAST_FAULTS, JUMP = 0.25, 3, 3
local NOT_BY_PLAYERS = { calendar = true, parallel = true, schedule = true, service = true }
local SOURCES = { "game.lua", "rules", "lib", "data" }

---A value that changes whenever one of a game's sources does.
---@param dir string
---@param others? string[] More files and folders to cover.
---@return string
function watch.stamp(dir, others)
  local stamps = {}
  for _, paths in ipairs({ SOURCES, others }) do
    for _, path in ipairs(paths) do
      local full = path:find("^/") and path or dir .. "/" .. path
      stamps[#stamps + 1] = ("%.0f"):format(system.stamp(full))
    end
  end
  return table.concat(stamps, " ")
end

---@param host marchland.Host
local function refresh_editor(host)
  local declarations = editor.is_set_up(host.game) and host:peek("declarations", {})
  if declarations then editor.refresh(host.game, declarations) end
end

---Reloads once the files have changed and then held still, so half a save is seldom read.
---@async
---@param host marchland.Host
function watch.files(host)
  local seen, tried
  while true do
    host.tasks:sleep(POLL_SECONDS)
    local stamp, maps_stamp, edited = watch.stamp(host.game), map_sources.poll(host.rules.sources)
    local both = stamp .. maps_stamp
    if both == seen and both ~= tried and (edited or stamp ~= host.stamp_read) then
      tried = both -- a reload that fails may not get as far as the maps
      if host:perform({ action = "reload" }, { by = "save" }) then refresh_editor(host) end
    end
    seen = both
  end
end

---However many signals come during a reload, one more reload follows it.
---@async
---@param host marchland.Host
function watch.reload_for_hangups(host)
  while host.hangup == "pending" do
    host.hangup = "running"
    host:perform({ action = "reload" }, { by = "SIGHUP" })
  end
  host.hangup = nil
end

---@async
---@param host marchland.Host
function watch.on_hangup(host)
  local idle = host.url and not host.hangup
  host.hangup = "pending"
  if idle then watch.reload_for_hangups(host) end
end

---@class marchland.host.Tally
---@field faults integer
---@field events integer With queries, since their faults count too.

---@param host marchland.Host
---@param start marchland.host.Tally
---@return marchland.host.Tally
local function tally_since(host, start)
  local events = host.server:engine_stats().events + host.server:tick_stats().queries.answered
  return { faults = host.alerts.total - start.faults, events = events - start.events }
end

---Whether errors have jumped: a few at least, and several times what the earlier rate would give.
---@param before marchland.host.Tally
---@param after marchland.host.Tally
---@return boolean
function watch.jumped(before, after)
  local expected = after.events * before.faults / math.max(before.events, 1)
  return after.faults >= LEAST_FAULTS and after.faults > JUMP * expected
end

---Who or what brought a fault about. Nil for one that no player can repeat at will.
---@param entity integer
---@param fault marchland.host.Fault
---@return string|integer|nil
local function source_of(entity, fault)
  if fault.player then return fault.player end
  if NOT_BY_PLAYERS[fault.handler:match("^%a+")] then return nil end
  return entity ~= 0 and entity or fault.handler
end

---Counts the faults that count against a reload. One in code that it rewrote always does. Of the
---others, only each source's first does, so that no player can undo it with an old bug.
---@param ranges marchland.host.Rewritten
---@return { faults: integer, add: fun(entity: integer, fault: marchland.host.Fault, is_known: boolean) }
function watch.counter(ranges)
  local counter, seen = { faults = 0 }, {}
  function counter.add(entity, fault, is_known)
    local is_new = script_diff.includes(ranges, fault.message)
      or script_diff.includes(ranges, fault.where)
    local source = (is_known or not is_new) and source_of(entity, fault)
    if not seen[source] then counter.faults = counter.faults + 1 end
    if source then seen[source] = true end
  end
  return counter
end

---Rolls a reload back if errors jump within its watch, unless other rules have come by then.
---@async
---@param host marchland.Host
---@param swap marchland.host.Swap
---@param before marchland.host.Tally What the version before it did lately.
---@param counter { faults: integer }
local function watch_errors(host, swap, before, counter)
  local deadline, start = system.now() + swap.watch, tally_since(host, { faults = 0, events = 0 })
  while system.now() < deadline do
    host.tasks:sleep(SAMPLE_SECONDS)
    if host.server:rules_version() ~= swap.version then return end
    local after = tally_since(host, start)
    after.faults = counter.faults
    if watch.jumped(before, after) then
      local message = "errors jumped under version %d, to %d in %s: rolling back"
      message = message:format(swap.version, after.faults, text.count(after.events, "event"))
      host.log:write("error", "watch", message, { version = swap.version })
      local request = { action = "rollback", version = swap.was, only_from = swap.version }
      request.displace = true -- nobody is there to ask
      host:perform(request, { by = "watch" })
      return
    end
  end
  host.log:write("info", "watch", ("version %d has passed its watch"):format(swap.version))
end

---The `reload` action.
---@type marchland.host.Run
function watch.reload(host, args, caller)
  host.stamp_read = host.options.dev and watch.stamp(host.game) or nil
  local before = tally_since(host, host.monitor.recent_tallies[1])
  local swap, problem = host.rules:reload(caller.by, args.displace)
  local seconds = args.watch or host.options.watch
  if not swap or swap.version == swap.was or seconds == 0 then return swap, problem end
  swap.watch = seconds
  host.tasks:spawn(function()
    local counter = watch.counter(host.rules.rewritten)
    host.alerts.listener = counter.add
    watch_errors(host, swap, before, counter)
    if host.alerts.listener == counter.add then host.alerts.listener = nil end
  end)
  return swap
end

return watch
