-- Carries what the rules emit from the world to the event log, and from there to the webhooks. Each
-- step is forgotten only once the next has it, so an event may come twice, but is never lost.
local codec = require("marchland.codec")
local courier = require("marchland.courier")
local event_log = require("marchland.host.event_log")
local lfs = require("lfs")
local system = require("marchland.system")
local text = require("marchland.host.text")

---@class marchland.host.Events
---@field private host marchland.Host
---@field private folder string
---@field private file string The newest of the log's.
---@field private writes integer
local Events = {}
Events.__index = Events

local PAGE_EVENTS, POLL_SECONDS, LONGEST_WAIT_SECONDS = 5000, 0.2, 60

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
    failures = problem and failures + 1 or 0
    if not more then
      host.tasks:sleep(math.min(POLL_SECONDS * 2 ^ failures, LONGEST_WAIT_SECONDS))
    end
  end
end

---Removes the files that are past their time, and that every webhook has had.
---@private
function Events:prune()
  local options = self.host.options
  local oldest = event_log.file_for(system.wall_ms() - options.keep_events * 1000)
  for _, url in ipairs(options.webhook or {}) do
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
function Events:feed(number, url)
  local request = { folder = self.folder, url = url, key = self.host.options.webhook_key }
  local name, delivered = ("webhook %d"):format(number), nil
  self:keep_trying(name, function()
    local writes = self.writes
    if delivered == writes then return false end
    local sent, problem = self.host:call("marchland.host.webhook", request, name)
    if not (sent or problem) then delivered = writes end
    return sent, problem
  end)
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
  self:prune()
  host.tasks:spawn(self.keep_trying, self, "the event log", function()
    return self:log_page()
  end)
  for number, url in ipairs(host.options.webhook or {}) do
    host.tasks:spawn(self.feed, self, number, url)
  end
end

return Events
