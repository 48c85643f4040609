-- The client's copy of its view: what the server has confirmed, under what is only predicted.
local Patches = require("marchland.client.patches")
local json = require("marchland.client.json")

---@alias marchland.client.Point { x: number, y: number }

---A change makes a new table, so one that you keep stays as it was.
---@class marchland.client.Entity
---@field id integer Negative for one that is only predicted.
---@field kind string
---@field owner? integer
---@field team? integer
---@field x? number Only while it stands on the map.
---@field y? number
---@field plan? table Only while it moves.
---@field fix? table
---@field tag? integer
---@field fields table<string, any>

---@class marchland.client.Mirror
---@field confirmed table<integer, marchland.client.Entity> As the server last said.
---@field entities table<integer, marchland.client.Entity> With predictions applied.
---@field blocks table<string, table> The farthest layer's summaries, by "x,y".
---@field private predicted table<integer, marchland.client.Entity|false>
---@field private touched table<integer, boolean> What to publish, and whether it was removed.
---@field private stale table<integer, true> From an earlier connection, and not yet sent again.
---@field private patches marchland.client.Patches
local Mirror = {}
Mirror.__index = Mirror

-- Each part, and whether a new place or plan makes it void.
local PARTS =
  { owner = false, team = false, tag = false, x = true, y = true, plan = true, fix = true }
local NONE = {}

---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if a == b or type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for key, value in pairs(a) do
    if not same(value, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end
Mirror.same = same

---@param entity marchland.client.Entity
---@param update table As in a sync.
---@return marchland.client.Entity merged A new one.
function Mirror.merge(entity, update)
  local merged, moved =
    { id = entity.id, kind = entity.kind, fields = entity.fields }, update.x or update.plan
  for part, voided in pairs(PARTS) do
    local value = update[part] or not (moved and voided) and entity[part]
    if value and value ~= json.null then merged[part] = value end
  end
  if not (update.fields or update.drop) then return merged end
  merged.fields = {}
  for _, source in ipairs({ entity.fields, update.fields }) do
    for name, value in pairs(source) do
      if value == json.null then value = nil end
      merged.fields[name] = value
    end
  end
  for _, name in ipairs(update.drop or NONE) do
    merged.fields[name] = nil
  end
  return merged
end

---@param before marchland.client.Entity
---@param after marchland.client.Entity
---@return string[] names The parts and fields that differ, in order.
local function differences(before, after)
  local names = {}
  for part in pairs(PARTS) do
    if not same(before[part], after[part]) then names[#names + 1] = part end
  end
  for name, value in pairs(before.fields) do
    if not same(value, after.fields[name]) then names[#names + 1] = name end
  end
  for name in pairs(after.fields) do
    if before.fields[name] == nil then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@return marchland.client.Mirror
function Mirror.new()
  local self = { confirmed = {}, entities = {}, blocks = {}, predicted = {}, touched = {} }
  self.stale, self.patches = {}, Patches.new()
  return setmetatable(self, Mirror)
end

---@param entity marchland.client.Entity
function Mirror:store(entity)
  self.confirmed[entity.id], self.stale[entity.id], self.touched[entity.id] = entity, nil, false
end

---@private
---@param id integer
---@param gone boolean
function Mirror:remove(id, gone)
  self.confirmed[id], self.touched[id] = nil, gone
  self.patches:forget(id)
end

---@param sync table
---@return boolean fitted False if a patch did not fit what is held, so its update was left out.
function Mirror:apply(sync)
  for _, id in ipairs(sync.leave or NONE) do
    self:remove(id, false)
  end
  for _, id in ipairs(sync.gone or NONE) do
    self:remove(id, true)
  end
  for _, given in ipairs(sync.enter or NONE) do
    self.patches:forget(given.id)
    self.patches:resolve(given)
    self:store(Mirror.merge({ id = given.id, kind = given.kind, fields = {} }, given))
  end
  local fitted = true
  for _, given in ipairs(sync.update or NONE) do
    local held = self.confirmed[given.id]
    if held and self.patches:resolve(given) then
      self:store(Mirror.merge(held, given))
    elseif held then
      fitted = false
    end
  end
  return fitted
end

---@param summary table
function Mirror:summarise(summary)
  local rect = summary.rect
  for _, block in ipairs(summary.blocks or NONE) do
    self.blocks[("%d,%d"):format(block.x, block.y)] = block
  end
  for key, block in pairs(self.blocks) do
    local outside = block.x < rect[1] or block.y < rect[2] or block.x > rect[3] or block.y > rect[4]
    if outside or not next(block.counts) then self.blocks[key] = nil end
  end
end

function Mirror:forget_blocks()
  for key in pairs(self.blocks) do
    self.blocks[key] = nil
  end
end

---Places are about to be those of another map.
function Mirror:forget_places()
  for id, entity in pairs(self.confirmed) do
    self.confirmed[id], self.touched[id] = Mirror.merge(entity, { x = json.null }), false
  end
  self:forget_blocks()
end

---A new connection begins. What is held stays on show until `sweep`, so nothing flickers.
function Mirror:suspect()
  for id in pairs(self.confirmed) do
    self.stale[id] = true
  end
  self:forget_blocks()
end

---Drops whatever has not been sent again since `suspect`.
function Mirror:sweep()
  for id in pairs(self.stale) do
    if self.confirmed[id] then self:remove(id, false) end
  end
  self.stale = {}
end

---@param predicted table<integer, marchland.client.Entity|false> Replaces all earlier predictions.
function Mirror:predict(predicted)
  for _, layer in ipairs({ self.predicted, predicted }) do
    for id in pairs(layer) do
      self.touched[id] = self.touched[id] or false
    end
  end
  self.predicted = predicted
end

---@class marchland.client.Change
---@field id integer
---@field before? marchland.client.Entity
---@field after? marchland.client.Entity
---@field names string[]
---@field gone boolean

---Brings `entities` up to date.
---@return marchland.client.Change[] changes In order of id.
function Mirror:publish()
  local changes = {}
  for id, gone in pairs(self.touched) do
    local layer = self.predicted[id] == nil and self.confirmed or self.predicted
    local before, after = self.entities[id], layer[id] or nil
    local names = before and after and differences(before, after) or NONE
    if names[1] or (before == nil) ~= (after == nil) then
      self.entities[id] = after
      changes[#changes + 1] =
        { id = id, before = before, after = after, names = names, gone = gone }
    end
  end
  self.touched = {}
  table.sort(changes, function(a, b)
    return a.id < b.id
  end)
  return changes
end

return Mirror
