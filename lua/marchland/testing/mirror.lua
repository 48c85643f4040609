-- A client's copy of its view, kept from the protocol's JSON messages. It is strict: a message that
-- a server should never send raises.
local MapCopy = require("marchland.testing.map_copy")
local Patches = require("marchland.client.patches")
local cjson = require("cjson")

---@class marchland.Seen
---@field id integer
---@field kind string
---@field owner? integer
---@field team? integer
---@field x? number
---@field y? number
---@field plan? { start: integer, departed: integer?, points: number[][], partial: boolean? }
---@field fix? { time: integer, segment: integer, progress: number, pace: number }
---@field tag? integer
---@field fields table<string, any>

---@class marchland.Mirror
---@field entities table<integer, marchland.Seen>
---@field count integer
---@field schema? table
---@field instance? integer That of its map.
---@field maps table<integer, marchland.MapCopy> By instance, with the main one at 0.
---@field package scene? marchland.Scene
---@field package patches marchland.client.Patches
local Mirror = {}
Mirror.__index = Mirror

---@param scene? marchland.Scene Where it fetches maps. With none, it keeps no terrain.
---@return marchland.Mirror
function Mirror.new(scene)
  local maps = { [0] = scene and MapCopy.new(scene:map()) }
  local self = { entities = {}, count = 0, maps = maps, scene = scene, patches = Patches.new() }
  return setmetatable(self, Mirror)
end

---@param into table
---@param values table
local function merge(into, values)
  for key, value in pairs(values) do
    if value == cjson.null then value = nil end
    into[key] = value
  end
end

---@package
---@param entity marchland.Seen
---@param record table It is left with whole values for its patches.
function Mirror:update(entity, record)
  if not self.patches:resolve(record) then
    error(("a patch does not fit what is held of %d"):format(entity.id), 0)
  end
  if record.x or record.plan then
    entity.x, entity.y, entity.plan, entity.fix = nil, nil, nil, nil
  end
  local fields = entity.fields
  merge(entity, record)
  merge(fields, record.fields or {})
  for _, name in ipairs(record.drop or {}) do
    fields[name] = nil
  end
  merge(entity, { fields = fields, drop = cjson.null })
end

---@package
---@param id integer
---@return marchland.Seen
function Mirror:held(id)
  return self.entities[id] or error(("a sync names %d, which is not held"):format(id), 0)
end

---@package
---@param sync table
function Mirror:sync(sync)
  for _, list in ipairs({ sync.leave or {}, sync.gone or {} }) do
    for _, id in ipairs(list) do
      self.entities[self:held(id).id], self.count = nil, self.count - 1
      self.patches:forget(id)
    end
  end
  for _, record in ipairs(sync.enter or {}) do
    self.count = self.count + (self.entities[record.id] and 0 or 1)
    self.entities[record.id] = { id = record.id, kind = record.kind, fields = {} }
    self.patches:forget(record.id)
    self:update(self.entities[record.id], record)
  end
  for _, record in ipairs(sync.update or {}) do
    self:update(self:held(record.id), record)
  end
end

---@package
---@param instance? integer
function Mirror:change_map(instance)
  self.instance, self.maps = instance, { [0] = self.maps[0] }
  for _, entity in pairs(self.entities) do
    entity.x, entity.y, entity.plan, entity.fix = nil, nil, nil, nil
  end
end

---@package
---@param message table A `map` or a `terrain`.
function Mirror:keep_terrain(message)
  local key = message.instance or 0
  if key ~= 0 and key ~= self.instance then error("terrain came for another instance", 0) end
  if message.op == "terrain" then return self.maps[key]:apply(message) end
  self.maps[key] = MapCopy.new(self.scene:map(message.name))
end

---@param text string
---@return table message
function Mirror:receive(text)
  local message = cjson.decode(text)
  if message.op == "sync" then self:sync(message) end
  if message.op == "schema" then self.schema = message end
  if message.op == "view" and message.instance ~= self.instance then
    self:change_map(message.instance)
  end
  if self.scene and (message.op == "map" or message.op == "terrain") then
    self:keep_terrain(message)
  end
  return message
end

---Where it is at a time, in milliseconds: on a straight line between its plan's points.
---@param entity marchland.Seen
---@param time number
---@return number? x
---@return number? y
function Mirror.position(entity, time)
  local plan, fix = entity.plan, entity.fix
  if not plan then return entity.x, entity.y end
  local points, elapsed = plan.points, time - plan.start
  if fix then
    local from = points[fix.segment + 1]
    local to = points[fix.segment + 2] or from
    elapsed = from[3] + (to[3] - from[3]) * fix.progress + (time - fix.time) * fix.pace
  end
  for index = 2, #points do
    local from, to = points[index - 1], points[index]
    if elapsed < to[3] then
      local share = elapsed > from[3] and (elapsed - from[3]) / (to[3] - from[3]) or 0
      return from[1] + (to[1] - from[1]) * share, from[2] + (to[2] - from[2]) * share
    end
  end
  return points[#points][1], points[#points][2]
end

return Mirror
