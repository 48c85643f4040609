-- Turns the patches of a sync into whole values. docs/protocol.md has their form.
local json = require("marchland.client.json")

---Keeps its own copy of each list and map that is held, since the game may sort or otherwise change
---the one that it is given.
---@class marchland.client.Patches
---@field private bases table<integer, table<string, table>> By entity, and by field.
local Patches = {}
Patches.__index = Patches

local NONE = {}

---@param value any
---@return boolean
local function is_container(value)
  return type(value) == "table" and value ~= json.null
end

---@param value table
---@return table
local function copy(value)
  local result = {}
  for key, item in pairs(value) do
    result[key] = is_container(item) and copy(item) or item
  end
  return setmetatable(result, getmetatable(value)) -- which may mark it as a list
end

local apply

---@param list any[]
---@param steps any[]
---@return any[]?
local function patch_list(list, steps)
  local patched, count, passed = {}, 0, 0
  local function add(items, first, last)
    for index = first, last do
      patched[count + index - first + 1] = items[index]
    end
    count = count + last - first + 1
  end
  for _, step in ipairs(steps) do
    if type(step) == "number" then
      if passed + math.abs(step) > #list then return nil end
      if step > 0 then add(list, passed + 1, passed + step) end
      passed = passed + math.abs(step)
    elseif type(step) ~= "table" then
      return nil
    elseif step.edit then
      passed, count = passed + 1, count + 1
      patched[count] = apply(list[passed], step.edit)
      if not patched[count] then return nil end
    else
      add(step, 1, #step)
    end
  end
  add(list, passed + 1, #list)
  return patched
end

---@param map table<string, any>
---@param steps table<string, any>
---@return table<string, any>?
local function patch_map(map, steps)
  local patched = {}
  for key, value in pairs(map) do
    patched[key] = value
  end
  for key, step in pairs(steps) do
    if type(step) ~= "table" then return nil end
    if step.edit then
      patched[key] = apply(map[key], step.edit)
      if not patched[key] then return nil end
    elseif step[1] == nil and map[key] == nil then
      return nil
    else
      patched[key] = step[1]
    end
  end
  return patched
end

---@param value any
---@param steps any
---@return table? patched A new list or map; nil if the patch does not fit.
function apply(value, steps)
  if not (is_container(value) and is_container(steps)) then return nil end
  if next(steps) == nil then return value end
  local is_list = steps[1] ~= nil
  if next(value) ~= nil and is_list ~= (value[1] ~= nil) then return nil end
  local patched = (is_list and patch_list or patch_map)(value, steps)
  return patched and setmetatable(patched, getmetatable(value))
end

---@return marchland.client.Patches
function Patches.new()
  return setmetatable({ bases = {} }, Patches)
end

---@param id integer Of an entity that has left, or is about to enter.
function Patches:forget(id)
  self.bases[id] = nil
end

---@private
---@param id integer
---@param name string
---@param value? table
function Patches:keep(id, name, value)
  if value and not self.bases[id] then self.bases[id] = {} end
  if self.bases[id] then self.bases[id][name] = value end
end

---Gives an enter or an update whole `fields` in place of its `patch`.
---@param record table
---@return boolean fitted
function Patches:resolve(record)
  local id = record.id
  for name, value in pairs(record.fields or NONE) do
    self:keep(id, name, is_container(value) and copy(value) or nil)
  end
  for _, name in ipairs(record.drop or NONE) do
    self:keep(id, name, nil)
  end
  for name, steps in pairs(record.patch or NONE) do
    local value = apply((self.bases[id] or NONE)[name], steps)
    if not value then return false end
    self:keep(id, name, value)
    record.fields = record.fields or {}
    record.fields[name] = copy(value)
  end
  record.patch = nil
  return true
end

return Patches
