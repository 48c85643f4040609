-- Keeps a copy of one map current: it fetches the map when the server calls for that, and otherwise
-- applies the changes that the server sends.
local Map = require("marchland.client.map")
local Mirror = require("marchland.client.mirror")

---Is told "map" and the map, "terrain" with the tiles too, or "error" and the problem.
---@alias marchland.client.MapListener fun(event: string, ...: any)

---@class marchland.client.LiveMap
---@field map? marchland.client.Map
---@field private http marchland.client.Http
---@field private local_now fun(): number
---@field private listener marchland.client.MapListener
---@field private name? string
---@field private wanted? number The least revision that will do, while a copy is wanted.
---@field private held table[]
---@field private told? boolean Whether a server has named a revision yet.
---@field private fetching? boolean
---@field private failures integer
---@field private retry_at number
local LiveMap = {}
LiveMap.__index = LiveMap

local FIRST_RETRY_MS, MAX_RETRY_MS = 250, 8000
-- The most messages to keep while a map is fetched.
local MAX_HELD = 10000

---@param map marchland.client.Map
---@param changes table A `terrain` message.
---@return marchland.client.Point[] changed The tiles that differ now.
local function apply(map, changes)
  if (changes.revision or math.huge) > (map.revisions.description or -1) then
    local objects = changes.objects and {}
    for index, object in ipairs(changes.objects or {}) do
      objects[index] = type(object) == "number" and map.objects[object + 1] or object
    end
    map.terrains, map.objects = changes.terrains or map.terrains, objects or map.objects
  end
  map.revisions.tiles = nil
  local runs, changed = changes.tiles or {}, {}
  for at = 1, #runs, 4 do
    local y, terrain = runs[at + 1], runs[at + 3]
    for x = runs[at], runs[at] + runs[at + 2] - 1 do
      if map.tiles:set(y * map.width + x, terrain) then changed[#changed + 1] = { x = x, y = y } end
    end
  end
  return changed
end

---An edit may number the terrains anew, or change what one costs, and leave its tiles as they were.
---@param before table[]
---@param after table[]
---@return table<integer, integer> indexes The new one of each old one, from 0; -1 if it is gone.
local function renumbering(before, after)
  local indexes = {}
  for old, was in ipairs(before) do
    indexes[old - 1] = -1
    for new, terrain in ipairs(after) do
      if terrain.name == was.name and (terrain.cost == was.cost or indexes[old - 1] < 0) then
        indexes[old - 1] = new - 1
      end
    end
  end
  return indexes
end

---Makes a map like another, in place, since the game holds on to it.
---@param map marchland.client.Map
---@param fresh marchland.client.Map
---@return marchland.client.Point[] changed None if it is another map altogether.
local function adopt(map, fresh)
  local kept = map.width == fresh.width
    and map.tiles.count == fresh.tiles.count
    and Mirror.same(map.layout, fresh.layout)
    and Mirror.same(map.mesh, fresh.mesh)
  local indexes = renumbering(map.terrains, fresh.terrains)
  map.terrains, map.objects, map.revisions = fresh.terrains, fresh.objects, fresh.revisions
  if not kept then
    map.layout, map.width, map.height = fresh.layout, fresh.width, fresh.height
    map.tiles, map.mesh = fresh.tiles, fresh.mesh
    return {}
  end
  local row, changed = map.mesh and map.tiles.count or map.width, {}
  for at, index in ipairs(map.tiles:take(fresh.tiles, indexes)) do
    changed[at] = { x = index % row, y = math.floor(index / row) }
  end
  return changed
end

---@param map marchland.client.Map
---@param changes table A `terrain` message that has `terrains`.
---@return marchland.client.Point[] changed
local function edit(map, changes)
  local edited = {}
  for key, value in pairs(map) do
    edited[key] = value
  end
  edited.tiles = map.tiles:copy()
  apply(edited, changes)
  return adopt(map, edited)
end

---@param http marchland.client.Http
---@param local_now fun(): number
---@param listener marchland.client.MapListener
---@param which { name: string?, map: marchland.client.Map? } With no name, it is the main map.
---@return marchland.client.LiveMap
function LiveMap.new(http, local_now, listener, which)
  return setmetatable({
    http = http,
    local_now = local_now,
    listener = listener,
    name = which.name,
    map = which.map,
    held = {},
    failures = 0,
    retry_at = -math.huge,
  }, LiveMap)
end

---Fetches the map, unless the copy is just as it was at this revision. At first a later copy will
---do. Afterwards it may be of a world that has since been restored.
---@param revision number 0 for any.
function LiveMap:require(revision)
  local fetched = self.map and self.map.revisions or {}
  local has = math.min(fetched.description or -1, fetched.tiles or -1)
  self.held = {}
  self.wanted = (has < revision or has > revision and self.told) and revision or nil
  self.told = self.told or revision > 0
  self:update()
end

---The next server may count its revisions anew, so they say nothing of this copy.
function LiveMap:doubt()
  if self.map then self.map.revisions.tiles = nil end
end

---@private
---@param change fun(map: marchland.client.Map, with: any): marchland.client.Point[]
---@param with any
function LiveMap:change(change, with)
  local map = assert(self.map)
  local tiles, terrains, objects = map.tiles, map.terrains, map.objects
  local changed = change(map, with)
  local alike = Mirror.same(terrains, map.terrains) and Mirror.same(objects, map.objects)
  if tiles ~= map.tiles or not alike then self.listener("map", map) end
  if changed[1] then self.listener("terrain", map, changed) end
end

---@param changes table A `terrain` message.
---@return boolean kept False if there are too many to keep.
function LiveMap:receive(changes)
  if self.wanted then
    table.insert(self.held, changes)
  elseif self.map then
    self:change(changes.terrains and edit or apply, changes)
  end
  return #self.held <= MAX_HELD
end

---It fetches no more, and tells nothing of what is under way.
function LiveMap:stop()
  self.wanted, self.held = nil, {}
end

---@private
---@param fresh? marchland.client.Map
---@param problem? marchland.client.Error
function LiveMap:fetched(fresh, problem)
  self.fetching = false
  if not self.wanted then return end
  local has = fresh and fresh.revisions or {}
  if not fresh or math.min(has.description or math.huge, has.tiles or math.huge) < self.wanted then
    self.retry_at = self.local_now() + math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ^ self.failures)
    self.failures = self.failures + 1
    if problem then self.listener("error", problem) end
    return
  end
  for _, changes in ipairs(self.held) do
    apply(fresh, changes)
  end
  self.failures = 0
  self:stop()
  if self.map then return self:change(adopt, fresh) end
  self.map = fresh
  self.listener("map", fresh)
end

function LiveMap:update()
  if not self.wanted or self.fetching or self.local_now() < self.retry_at then return end
  self.fetching = true
  Map.load(self.http, self.name, function(fresh, problem)
    self:fetched(fresh, problem)
  end)
end

return LiveMap
