-- Which rules run: starting, reloading and rolling back. Each change is a numbered, stored version.
-- The private methods raise their problems.
local codec = require("marchland.codec")
local game_time = require("marchland.host.game_time")
local map_sources = require("marchland.host.reload.map_sources")
local problems = require("marchland.util.problems")
local records = require("marchland.host.storage.records")
local system = require("marchland.system")

---@class marchland.host.Version
---@field action "start"|"reload"|"rollback"|"import"
---@field by string A user, or what else set it off.
---@field game? string The folder that the server was given.
---@field changed string[] Files.
---@field restores? integer The version that a rollback went back to.
---@field rejected? integer The version that the game's folder held before that rollback.
---@field previous? integer What a further rollback goes back to.
---@field sources? marchland.host.MapSources For the next start. Listings leave it out.

---@class marchland.host.Swap
---@field version integer
---@field was integer The version before; the same if nothing changed.
---@field changed string[]
---@field restores? integer
---@field watch? number For how many seconds errors will roll it back.
---@field unstored? boolean The store is failing, so a restart before it recovers undoes this.
---@field pause_ms number How long the ticks were held up.
---@field pause_cpu_ms number How much of that was work, and not waiting for a core.

---@alias marchland.host.Loaded { version: integer, candidate: marchland.host.Candidate, previous: integer? }

---@class marchland.host.Rules
---@field settings table Of the rules that run.
---@field current marchland.host.Version
---@field problem? string Why the rules in the game's folder are not the ones that run.
---@field rewritten marchland.host.Rewritten By the last reload.
---@field sources marchland.host.MapSources As the game's folder was last read.
---@field private running? marchland.host.Loaded
---@field private earlier? marchland.host.Loaded What ran before, for when the store cannot be read.
---@field private host marchland.Host
---@field private unstored integer Changes in a row that the store has not taken.
---@field private has_engine? boolean
---@field private exclusively async fun(run: function, ...): any, any
local Rules = {}
Rules.__index = Rules

local MOST_NAMED = 20
local MOST_UNSTORED = 8 -- versions, each of which holds a whole game in memory
local ROLLED_BACK = "they are version %d, which was rolled back"
local need = problems.need

---@param host marchland.Host
---@return marchland.host.Rules
function Rules.new(host)
  local current = records.find(host.place, "versions", host.server:rules_version()) or {}
  local self = { host = host, current = current, exclusively = host.tasks:mutex() }
  self.unstored, self.sources = 0, current.sources or {}
  return setmetatable(self, Rules)
end

---Reads the game's folder, or with `version` the store, on another thread. The bundle goes into
---the one of the server's three slots that `running` and `earlier` do not use.
---@private
---@async
---@param reading table The optional fields of a marchland.host.Reading.
---@return marchland.host.Candidate
function Rules:read(reading)
  local host, slot = self.host, 1
  local running, earlier = self.running, self.earlier
  while running and running.candidate.slot == slot or earlier and earlier.candidate.slot == slot do
    slot = slot + 1
  end
  reading.game, reading.place, reading.current = host.game, host.place, host.server:rules_version()
  reading.sources, reading.began_on = self.sources, host.server:map_fingerprint()
  local candidate =
    need(host:call("rules", "marchland.host.reload.reader", "read", { reading }, slot))
  candidate.slot, self.sources = slot, candidate.sources
  need(not candidate.problem, candidate.problem)
  return candidate
end

---Waits until all that has happened is durable, or until the store fails.
---@async
---@param host marchland.Host
---@return boolean stored
local function await_stored(host)
  local stored = false
  host.tasks:spawn(function()
    host:await_durable()
    stored = true
  end)
  host.tasks:wait_until(function()
    return stored or host.monitor.store.problem
  end)
  return stored
end

---Adds up the times between each `start` and `stop`, which gives them: in all, and of work alone.
---@return { start: fun(), stop: fun(): number, number }
local function stopwatch()
  local seconds, worked = 0, 0
  local function start()
    seconds, worked = seconds - system.now(), worked - system.thread_seconds()
  end
  local function stop()
    seconds, worked = seconds + system.now(), worked + system.thread_seconds()
    return math.floor(seconds * 1e6) / 1000, math.floor(worked * 1e6) / 1000
  end
  return { start = start, stop = stop }
end

---Stores the record of a new version, or at a start what has moved in that of the current one.
---@private
---@param candidate marchland.host.Candidate
---@param record table The beginnings of its marchland.host.Version.
---@param was integer The version before.
function Rules:record(candidate, record, was)
  local version, before = self.host.server:rules_version(), codec.encode(self.current)
  local is_start = record.action == "start"
  if version ~= was then
    record.changed = candidate.changed
    if candidate.takes_map_in and is_start then
      record.previous, record.rejected = self.current.previous, self.current.rejected
    elseif not record.restores and was > 0 then
      record.previous = was
    end
    self.current = record
  end
  self.current.game, self.current.sources = self.host.game, self.sources
  local encoded = codec.encode(self.current)
  if version ~= was or is_start and encoded ~= before then
    self.host.server:attach("versions", version, encoded)
  end
end

---Loads the candidate, swaps it in between two ticks, and waits until that is durable.
---@private
---@async
---@param candidate marchland.host.Candidate
---@param record table The beginnings of its marchland.host.Version.
---@param displace? boolean Move what its maps leave on blocked ground.
---@return marchland.host.Swap
function Rules:install(candidate, record, displace)
  local server, tasks = self.host.server, self.host.tasks
  need(not self.host.stopping, "the server is stopping")
  local pause = stopwatch()
  pause.start()
  need(server:prepare(candidate.slot, displace))
  pause.stop()
  local problem = tasks:await("load")
  need(not problem, problem)
  need(not self.host.stopping, "the server is stopping")
  local was = server:rules_version()
  pause.start()
  need(server:adopt())
  local version = server:rules_version()
  self.settings = candidate.settings
  self:record(candidate, record, was)
  if version ~= was or not self.running then
    self.earlier, self.rewritten = self.running, candidate.rewritten
    self.running = { version = version, candidate = candidate, previous = self.current.previous }
  end
  server:set_pace(self.settings.tick_ms, self.settings.catch_up)
  if self.host.options.paused then -- before the first tick, and not after a later takeover
    self.host.options.paused = nil
    game_time.set_paused(self.host, true)
  end
  local pause_ms, pause_cpu_ms = pause.stop()
  tasks:spawn(game_time.sync_date, self.host)
  local swap = { version = version, was = was, changed = candidate.changed, pause_ms = pause_ms }
  if record.action == "start" then
    self.host:await_durable()
  elseif not await_stored(self.host) then
    swap.unstored = true
  end
  self.unstored = swap.unstored and self.unstored + 1 or 0
  swap.restores, swap.pause_cpu_ms = record.restores, pause_cpu_ms
  return swap
end

---@param swap marchland.host.Swap
---@return string
function Rules.describe(swap)
  if swap.version == swap.was then
    return ("the rules are unchanged: version %d is running"):format(swap.version)
  end
  local files = table.concat(swap.changed, ", ", 1, math.min(#swap.changed, MOST_NAMED))
  if #swap.changed > MOST_NAMED then files = files .. " and more" end
  local what = swap.restores and ("rolled back to version %d"):format(swap.restores) or "reloaded"
  local line = ("%s: version %d is running (%s changed)"):format(what, swap.version, files)
  if not swap.unstored then return line end
  return line .. ". The store is failing: a restart before it recovers undoes this"
end

---Runs a change of rules in its turn, and logs how it went.
---@private
---@async
---@return marchland.host.Swap?
---@return string? problem
function Rules:change(action, run)
  local swap, problem = self.exclusively(problems.try, run)
  if swap then
    local details = { version = swap.version, pause_ms = swap.pause_ms }
    self.host.log:write("info", action, Rules.describe(swap), details)
    return swap
  end
  local version = self.host.server:rules_version()
  local message = ("the %s failed, and version %d is still running: "):format(action, version)
  self.host.log:write("error", action, message .. problem, { version = version })
  return nil, problem
end

---Swaps in the rules that are in the game's folder.
---@async
---@param by string
---@param displace? boolean
---@return marchland.host.Swap?
---@return string? problem
function Rules:reload(by, displace)
  return self:change("reload", function()
    local failure = self.host:store_failure()
    need(not failure, failure)
    local swap, problem = problems.try(function()
      return self:install(self:read({}), { action = "reload", by = by }, displace)
    end)
    self.problem = problem
    return need(swap, problem)
  end)
end

---@private
---@async
---@param version integer
---@return marchland.host.Loaded
function Rules:fetch(version)
  local earlier = self.earlier
  if earlier and earlier.version == version then
    earlier.candidate.changed = self.running.candidate.changed
    return earlier
  end
  local candidate = self:read({ version = version })
  local args = { self.host.place, "versions", version }
  local record = self.host:call("rules", "marchland.host.storage.records", "find", args) or {}
  return { version = version, candidate = candidate, previous = record.previous }
end

---Runs an earlier version again, under a new number.
---@async
---@param by string
---@param request { version: integer?, only_from: integer?, displace: boolean? } The version is the
---one before, unless given. It is refused unless `only_from`, if given, is the version that runs.
---@return marchland.host.Swap?
---@return string? problem
function Rules:rollback(by, request)
  local version, only_from = request.version, request.only_from
  return self:change("rollback", function()
    local current = self.host.server:rules_version()
    need(not only_from or only_from == current, "the rules have changed again")
    local target = need(version or self.current.previous, "there is no earlier version")
    local failure = self.unstored >= MOST_UNSTORED and self.host:store_failure()
    need(not failure, failure)
    local restored, rejected = self:fetch(target), self.current.rejected or current
    local swap = self:install(restored.candidate, {
      action = "rollback",
      by = by,
      restores = target,
      rejected = rejected,
      previous = restored.previous,
    }, request.displace)
    if swap.version ~= swap.was then
      self.problem = target ~= rejected and ROLLED_BACK:format(rejected) or nil
    end
    return swap
  end)
end

---Starts the engine, unless an earlier try has, and installs the candidate.
---@private
---@async
---@param candidate marchland.host.Candidate
---@return marchland.host.Swap
function Rules:start_with(candidate)
  local host = self.host
  need(not host.stopping, "the server is stopping") -- it may be closing already
  if not self.has_engine then
    host.server:start_engine(host.options)
    if host.term then host.term.node:serve(host.server, host.place) end
    self.has_engine = true
  end
  return self:install(candidate, { action = "start", by = system.user_name() })
end

---Starts on the version that last ran, and leaves its record as it is.
---@async
---@param check fun(candidate: marchland.host.Candidate) It may raise, before anything has changed.
function Rules:start_stored(check)
  self.host.game = self.current.game
  local candidate = self:read({ version = self.host.server:rules_version() })
  check(candidate)
  self:start_with(candidate)
end

---Starts on the rules in the game's folder, or failing that on the version that last ran. Raises
---if it can do neither.
---@async
function Rules:start()
  local stored, problem = self.host.server:rules_version(), nil
  if not (self.host.term and self.host.term.keeps_rules) then
    local swap
    swap, problem = problems.try(function()
      local candidate = self:read({ rejected = self.current.rejected })
      if candidate.rejected then problems.raise(ROLLED_BACK, self.current.rejected) end
      return self:start_with(candidate)
    end)
    if swap then return end
    need(stored > 0, problem)
  end
  local candidate = self:read({ version = stored })
  if not problem then -- a takeover, and the stored sources are another node's
    self.sources = map_sources.unread(self.host.game, candidate.settings)
  end
  self:start_with(candidate)
  if not problem then return end
  self.problem = problem
  local message = "starting on the last good version, %d, and not on the rules in %s: %s"
  self.host.log:write("warning", "start", message:format(stored, self.host.game, problem))
end

return Rules
