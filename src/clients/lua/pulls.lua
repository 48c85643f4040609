-- Details on request: batched, never asked for twice at once, and asked for again only as often as
-- the server says that they change.

---@alias marchland.client.Listener fun(details: table?)

---@class marchland.client.Item
---@field id integer
---@field aspect? string
---@field details? table
---@field answered? boolean
---@field elsewhere? boolean Its place is on another map, which its version does not tell.
---@field fresh_until number On the local clock.
---@field waiting marchland.client.Listener[] For the next answer.
---@field watchers table<marchland.client.Listener, true> For every change.

---@class marchland.client.Pulls
---@field private local_now fun(): number
---@field private items table<string, marchland.client.Item>
---@field private wanted table<marchland.client.Item, true> Awaited or watched.
---@field private added integer Since the cache was last emptied.
---@field private request? string The id of the request that is out.
---@field private serial integer
---@field private quiet_until number
local Pulls = {}
Pulls.__index = Pulls

local MAX_BATCH, MAX_CACHED = 256, 5000
-- The server allows 1,000 items a second.
local MS_PER_ITEM = 1.25
local MIN_FRESH_MS, MISSING_MS, RETRY_MS = 500, 5000, 1000
local STALE = -math.huge

---@param id integer
---@param aspect? string
---@return string
local function key_of(id, aspect)
  return ("%.0f %s"):format(id, aspect or "")
end

---@param item marchland.client.Item
---@param details? table
local function answer(item, details)
  local waiting = item.waiting
  item.waiting = {}
  for _, listener in ipairs(waiting) do
    listener(details)
  end
end

---@param set table
---@return any[] keys A copy, which listeners cannot disturb.
local function list_keys(set)
  local keys = {}
  for key in pairs(set) do
    keys[#keys + 1] = key
  end
  return keys
end

---@param local_now fun(): number
---@return marchland.client.Pulls
function Pulls.new(local_now)
  return setmetatable(
    { local_now = local_now, items = {}, wanted = {}, added = 0, serial = 0, quiet_until = STALE },
    Pulls
  )
end

---@private
---@param id integer
---@param aspect? string
---@return marchland.client.Item
function Pulls:want(id, aspect)
  local key = key_of(id, aspect)
  if self.added == MAX_CACHED then
    self.added = 0
    for old_key, old in pairs(self.items) do
      if not self.wanted[old] then self.items[old_key] = nil end
    end
  end
  if not self.items[key] then
    self.added = self.added + 1
    self.items[key] = { id = id, aspect = aspect, fresh_until = STALE, waiting = {}, watchers = {} }
  end
  self.wanted[self.items[key]] = true
  return self.items[key]
end

---@param id integer
---@param aspect? string
---@param listener marchland.client.Listener Is called once.
---@param current? boolean Whether to ask even if the last answer is recent.
function Pulls:get(id, aspect, listener, current)
  local item = self:want(id, aspect)
  if current then item.fresh_until = STALE end
  if self.local_now() < item.fresh_until then return listener(item.details) end
  table.insert(item.waiting, listener)
end

---@param id integer
---@param aspect? string
---@param listener marchland.client.Listener
---@return fun() stop
function Pulls:watch(id, aspect, listener)
  local item = self:want(id, aspect)
  item.watchers[listener] = true
  if item.answered then listener(item.details) end
  return function()
    item.watchers[listener] = nil
  end
end

---@return table? message To send now.
function Pulls:next()
  local now, due, items = self.local_now(), {}, {}
  if self.request or now < self.quiet_until then return nil end
  for item in pairs(self.wanted) do
    if not (item.waiting[1] or next(item.watchers)) then
      self.wanted[item] = nil
    elseif now >= item.fresh_until then
      due[#due + 1] = item
    end
  end
  if not due[1] then return nil end
  table.sort(due, function(a, b)
    if a.fresh_until ~= b.fresh_until then return a.fresh_until < b.fresh_until end
    return a.id < b.id
  end)
  for index = 1, math.min(#due, MAX_BATCH) do
    local item = due[index]
    local version = item.details and not item.elsewhere and item.details.version or nil
    items[index] = { id = item.id, aspect = item.aspect, version = version }
  end
  self.serial = self.serial + 1
  self.request, self.quiet_until = "p" .. self.serial, now + #items * MS_PER_ITEM
  return { op = "pull", id = self.request, items = items }
end

---@private
---@param item marchland.client.Item
---@param given table
function Pulls:store(item, given)
  local changed = not item.answered or not (given.unchanged or (given.missing and not item.details))
  local fresh_ms = given.missing and MISSING_MS or math.max(MIN_FRESH_MS, given.changes_ms)
  given.aspect, given.changes_ms, given.fields = nil, nil, given.fields or {}
  if not given.unchanged then item.details = not given.missing and given or nil end
  item.answered, item.elsewhere, item.fresh_until = true, false, self.local_now() + fresh_ms
  answer(item, item.details)
  for _, listener in ipairs(changed and list_keys(item.watchers) or {}) do
    listener(item.details)
  end
end

---@param pulled table
function Pulls:receive(pulled)
  self.request = nil
  for _, given in ipairs(pulled.items) do
    local item = self.items[key_of(given.id, given.aspect)]
    if item and not (given.unchanged and item.elsewhere) then self:store(item, given) end
  end
end

---@param id any Of a message that failed. If it was the pull, that is tried again.
function Pulls:fail(id)
  if id and id == self.request then
    self.request, self.quiet_until = nil, self.local_now() + RETRY_MS
  end
end

---A new connection begins, perhaps as another player: every answer must be checked again.
function Pulls:restart()
  self.request = nil
  for _, item in pairs(self.items) do
    item.fresh_until = STALE
  end
end

---Places are about to be those of another map, so every answer must be given again.
function Pulls:forget_places()
  for _, item in pairs(self.items) do
    item.fresh_until, item.elsewhere = STALE, true
  end
end

---Answers all who are waiting with nothing.
function Pulls:abandon()
  for _, item in ipairs(list_keys(self.wanted)) do
    answer(item, nil)
  end
end

return Pulls
