-- What a player's client would hold, for specs. Each question first lets every update arrive.
local Mirror = require("marchland.testing.mirror")
local codec = require("marchland.codec")
local view = require("marchland.view")

---@class marchland.Watcher
---@field messages table[] All that it has been sent.
---@field package world marchland.TestWorld
---@field package scene marchland.Scene
---@field package viewer marchland.Viewer
---@field package mirror marchland.Mirror
---@field package clock_ms integer
local Watcher = {}
Watcher.__index = Watcher

local LONGER_THAN_ANY_INTERVAL_MS = 3600001

---@param entity marchland.Entity|integer
---@return integer
local function id_of(entity)
  return type(entity) == "number" and entity or entity.id
end

---@param world marchland.TestWorld
---@param player? marchland.Entity Nil for a spectator.
---@return marchland.Watcher
function Watcher.new(world, player)
  local scene = view.scene()
  scene:step(0, 0, world.engine:snapshot())
  local self = setmetatable({
    world = world,
    scene = scene,
    viewer = scene:viewer(player and player.id or 0),
    mirror = Mirror.new(scene),
    messages = {},
    clock_ms = 0,
  }, Watcher)
  assert(self.viewer:enable({ features = { "patch" } }))
  table.insert(world.on_tick, function()
    scene:step(0, self.clock_ms, (world.engine:changes()))
  end)
  return self
end

---@package
---@return table? message The last.
function Watcher:receive()
  local message
  for _, text in ipairs((self.viewer:take())) do
    message = self.mirror:receive(text)
    table.insert(self.messages, message)
  end
  return message
end

---Lets all that is on its way arrive.
---@return table[] messages Those that just did.
function Watcher:catch_up()
  local first = #self.messages + 1
  self.clock_ms = self.clock_ms + LONGER_THAN_ANY_INTERVAL_MS
  self.scene:step(math.floor(self.world:now() * 1000 + 0.5), self.clock_ms)
  repeat
    local more, before = false, #self.messages
    self.viewer:update(true)
    self:receive()
    for index = before + 1, #self.messages do
      more = more or self.messages[index].more
    end
  until not more
  return { unpack(self.messages, first) }
end

---Moves the camera.
---@param request table The protocol's `view`, such as `{ rect = { 0, 0, 40, 30 } }`. Its
---`instance` may be an entity.
---@return table[] messages What that brought.
function Watcher:look(request)
  local sent = {}
  for key, value in pairs(request) do
    sent[key] = value
  end
  sent.instance = request.instance and id_of(request.instance) or nil
  local ok, problem = self.viewer:look(sent)
  if not ok then error(problem, 2) end
  return self:catch_up()
end

---@param entity marchland.Entity|integer
---@return marchland.Seen? seen Nil if the client does not hold it.
function Watcher:sees(entity)
  self:catch_up()
  return self.mirror.entities[id_of(entity)]
end

---@param kind? string
---@return marchland.Seen[] seen In id order.
function Watcher:all(kind)
  self:catch_up()
  local list = {}
  for _, entity in pairs(self.mirror.entities) do
    if entity.kind == (kind or entity.kind) then list[#list + 1] = entity end
  end
  table.sort(list, function(a, b)
    return a.id < b.id
  end)
  return list
end

---@param entity marchland.Entity|integer
---@param aspect? string
---@param version? integer
---@return table item Of the protocol's `pulled`.
function Watcher:pull(entity, aspect, version)
  self:catch_up()
  local items = codec.list({ { id = id_of(entity), aspect = aspect, version = version } })
  local ok, problem = self.viewer:pull({ items = items })
  if not ok then error(problem, 2) end
  return self:receive().items[1]
end

---The terrain that the client knows of, on the map that its view names.
---@param place { x: number, y: number }
---@return string? name Nil off the map.
---@return number? cost
function Watcher:terrain(place)
  self:catch_up()
  return self.mirror.maps[self.mirror.instance or 0]:terrain(place.x, place.y)
end

---@param entity marchland.Entity|integer
---@return boolean heard Whether a notice to this entity would reach the player.
function Watcher:hears(entity)
  self:catch_up()
  return self.viewer:hears(id_of(entity))
end

return Watcher
