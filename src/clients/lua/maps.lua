-- The maps that a client holds: the main one, and that of the instance which it looks into.
local LiveMap = require("marchland.client.live_map")

---@class marchland.client.Maps
---@field http? marchland.client.Http With none, nothing is kept current.
---@field instance? integer The one that places are in.
---@field private local_now fun(): number
---@field private listener marchland.client.MapListener
---@field private given? marchland.client.Map
---@field private copies table<integer, marchland.client.LiveMap> The main, present and next.
local Maps = {}
Maps.__index = Maps

-- No entity has this id.
local MAIN = 0

---@param options marchland.client.Options
---@param listener marchland.client.MapListener Hears of the main map and the present instance's.
---@return marchland.client.Maps
function Maps.new(options, listener)
  local http, now, map = options.http, options.now, options.map
  local copies = { [MAIN] = http and LiveMap.new(http, now, listener, { map = map }) }
  return setmetatable(
    { http = http, local_now = now, listener = listener, given = map, copies = copies },
    Maps
  )
end

---@param instance? integer
---@return marchland.client.Map?
function Maps:get(instance)
  local copy = self.copies[instance or MAIN]
  return copy and copy.map or not instance and self.given or nil
end

---@private
---@param instance integer
function Maps:drop(instance)
  if instance == MAIN or not self.copies[instance] then return end
  self.copies[instance]:stop()
  self.copies[instance] = nil
end

---@param message { instance: integer?, name: string?, revision: number }
function Maps:require(message)
  local instance = message.instance or MAIN
  if not self.http then return end
  local function listener(event, ...)
    if event == "error" or instance == self.instance then self.listener(event, ...) end
  end
  self.copies[instance] = self.copies[instance]
    or LiveMap.new(self.http, self.local_now, listener, { name = message.name })
  self.copies[instance]:require(message.revision)
end

---Fetches an instance's map ahead of its view, so that its places can be read as they come.
---@param instance? marchland.client.Entity
---@return boolean ready Whether the view can be sent.
function Maps:prepare(instance)
  local id = instance and instance.id
  for other in pairs(self.copies) do
    if other ~= self.instance and other ~= id then self:drop(other) end
  end
  if not instance then return true end
  if not self.copies[id] then
    self:require({ instance = id, name = instance.fields.map, revision = 0 })
  end
  return self:get(id) ~= nil
end

---@param instance? integer The one that places are in from now on.
function Maps:enter(instance)
  self:drop(self.instance or MAIN)
  self.instance = instance
end

---@param message table A `terrain` message.
---@return boolean kept False if too many wait for a map that has not come.
function Maps:receive(message)
  local copy = self.copies[message.instance or MAIN]
  return not copy or copy:receive(message)
end

function Maps:doubt()
  for _, copy in pairs(self.copies) do
    copy:doubt()
  end
end

function Maps:update()
  -- A listener may add a copy, which a table that is being walked does not allow.
  local copies = {}
  for _, copy in pairs(self.copies) do
    copies[#copies + 1] = copy
  end
  for _, copy in ipairs(copies) do
    copy:update()
  end
end

return Maps
