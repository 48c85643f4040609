-- Carries what the rules emit from the world to the event log, and from there to the webhooks and
-- to MySQL. Each step is forgotten only once the next has it, so an event may come twice, but is
-- never lost.
local codec = require("marchland.codec")
local courier = require("marchland.courier")
local event_log = require("marchland.host.event_log")
local event_table = require("marchland.host.event_table")
local lfs = require("lfs")
local system = require("marchland.system")
local text = require("marchland.host.text")

---@class marchland.host.Events
---@field private host marchland.Host
---@field private folder string
---@field private file string The newest of the log's.
---@field private writes integer
---@field private urls string[] Of all that read the log.
---@field private target? marchland.host.EventTable
---@field private problems table<string, string> By what is failing.
local Events = {}
Events.__index = Events

local PAGE_EVENTS, POLL_SECONDS, LONGEST_WAIT_SECONDS = 5000, 0.2, 60
local TABLE = "the event table"

---Runs `step` for as long as the server does, and waits ever longer while it fails.
---@private
---@async
---@param what string
---@param step async fun(): boolean?, string? Gives true if there may be more to do at once.
function Events:keep_trying(what, step)
  local host, failures = self.host, 0
  while not host.stopping do
    local more, problem = step()
    if problem and failures == 0 and not host.stopping then
      host.log:write(
        "error",
        "events",
        ("%s failed, and will be tried again: %s"):format(what, problem)
      )
    elseif failures > 0 and not problem then
      host.log:write("info", "events", what .. " works again")
    end
    self.problems[what] = problem
    failures = problem and failures + 1 or 0
    if not more then
      host.tasks:sleep(math.min(POLL_SECONDS * 2 ^ failures, LONGEST_WAIT_SECONDS))
    end
  end
end

---Removes the files that are past their time, and that every reader has had.
---@private
function Events:prune()
  local options = self.host.options
  local oldest = event_log.file_for(system.wall_ms() - options.keep_events * 1000)
  for _, url in ipairs(self.urls) do
    local reached = event_log.bookmark(self.folder, url).file
    if reached < oldest then oldest = reached end
  end
  for _, name in ipairs(event_log.files(self.folder)) do
    if name < oldest then os.remove(self.folder .. "/" .. name) end
  end
end

-- A restored world gives out entity ids again, but hardly at the same game time.
local function line_of(event, at)
  local id = ("%.0f-%.0f"):format(event.time, event.entity)
  return codec.to_json({ id = id, name = event.name, data = event.data, time = event.time, at = at })
end

---@package
---@async
---@return boolean? more
---@return string? problem
function Events:log_page()
  local host = self.host
  local page, problem = host:peek("events", { limit = PAGE_EVENTS })
  if not page or #page == 0 then return false, problem end
  host.tasks:await("settle") -- nothing leaves that a crash could still undo
  local lines, entities, now = {}, {}, system.wall_ms()
  local at = text.moment(now)
  for index, event in ipairs(page) do
    lines[index], entities[index] = line_of(event, at) .. "\n", event.entity
  end
  if event_log.file_for(now) > self.file then -- never back, even if the clock goes back
    self.file = event_log.file_for(now)
    self:prune()
  end
  lfs.mkdir(self.folder)
  local request = { path = self.folder .. "/" .. self.file, lines = table.concat(lines) }
  problem = select(2, host:call("marchland.host.append", request, "event log"))
  if problem then return false, problem end
  self.writes = self.writes + 1
  local reply, refusal = host:submit("logged", { entities = entities })
  return reply ~= nil, refusal
end

---@private
---@async
---@param name string
---@param module string Delivers the next stretch of the log, and says if there was one.
---@param request table
function Events:feed(name, module, request)
  local delivered
  self:keep_trying(name, function()
    local writes = self.writes
    if delivered == writes then return false end
    local sent, problem = self.host:call(module, request, name)
    if not (sent or problem) then delivered = writes end
    return sent, problem
  end)
end

---@return { url: string, backlog_bytes: integer, problem: string? }? # Nil without --events.
function Events:table_status()
  if not self.target then return nil end
  local url = self.target.name
  local backlog = event_log.backlog(self.folder, event_log.bookmark(self.folder, url))
  return { url = url, backlog_bytes = backlog, problem = self.problems[TABLE] }
end

---@param host marchland.Host
---@return string? problem
function Events.start(host)
  local key = host.options.webhook_key
  local problem = key and select(2, courier.hmac(key, ""))
  if problem then return problem end
  local folder = host.options.data .. "/events"
  local file = table.remove(event_log.files(folder)) or ""
  local self = setmetatable({ host = host, folder = folder, file = file, writes = 0 }, Events)
  self.urls, self.problems = { unpack(host.options.webhook or {}) }, {}
  self.target = host.options.events and event_table.parse(host.options.events)
  self.urls[#self.urls + 1] = self.target and self.target.name
  host.events = self
  self:prune()
  host.tasks:spawn(self.keep_trying, self, "the event log", function()
    return self:log_page()
  end)
  for number, url in ipairs(host.options.webhook or {}) do
    local request = { folder = folder, url = url, key = key }
    host.tasks:spawn(self.feed, self, "webhook " .. number, "marchland.host.webhook", request)
  end
  if self.target then
    local request = { folder = folder, target = self.target }
    host.tasks:spawn(self.feed, self, TABLE, "marchland.host.fill_table", request)
  end
end

return Events
