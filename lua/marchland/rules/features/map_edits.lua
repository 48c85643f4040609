-- What the adoption of edited maps does to what stands on them.
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local timers = require("marchland.rules.kernel.timers")

local map_edits = { hooks = {} }

local fail = registry.fail
local MOST_LISTED = 20

function map_edits.hooks.manifest(manifest, previous)
  manifest.maps = {}
  for name, map in pairs(places.maps) do
    local before = (previous.maps or {})[name]
    map.revision = before and before.revision
    if before and before.objects ~= map.objects then map.revision = (map.revision or 0) + 1 end
    manifest.maps[name] = { objects = map.objects, revision = map.revision }
  end
end

---@param entity marchland.Entity
---@return string
local function describe(entity)
  local x, y, instance = native.position(entity)
  return ("%s at (%g, %g)%s"):format(entity, x, y, instance and " in " .. tostring(instance) or "")
end

---@param standing marchland.Entity[]
local function refuse(standing)
  local listed = {}
  for index = 1, math.min(#standing, MOST_LISTED) do
    listed[index] = describe(standing[index])
  end
  if #standing > MOST_LISTED then
    table.insert(listed, ("%d more"):format(#standing - MOST_LISTED))
  end
  local message = "the edited map would leave these on blocked ground: %s. "
    .. "With --displace, each is moved to the nearest free tile"
  fail(message, table.concat(listed, ", "))
end

---@param entity marchland.Entity
local function displace(entity)
  local kind, x, y, instance = fields.expect(entity, "the entity"), native.position(entity)
  local free_x, free_y = places.nearest_free(x, y, instance, {
    radius = kind.radius,
    blocks = kind.blocks,
    class = (entity["$order"] or {}).class,
    mover = entity,
  })
  if not free_x then fail("the edited map has no free tile near %s", describe(entity)) end
  native.place(entity, free_x, free_y, instance)
  hooks.displaced(entity)
end

---@param entity marchland.Entity
---@return boolean
local function is_on_blocked_ground(entity)
  local x, y, instance = native.position(entity)
  local costs = registry.settings.classes[(entity["$order"] or {}).class] or {}
  local has_footprint = places.map_of(instance).tiled and not native.arrival(entity)
  for ring = 0, has_footprint and fields.expect(entity, "the entity").radius or 0 do
    for _, tile in ipairs(ring > 0 and native.ring(x, y, instance, ring) or { { x = x, y = y } }) do
      local name, cost = native.terrain(tile.x, tile.y, instance)
      if not name or (costs[name] or cost) == 0 then return true end
    end
  end
  return false
end

---The engine listed them before the migrations, which may have moved one or mended its ground.
---@param entity marchland.Entity
---@return boolean
local function is_still_stranded(entity)
  if not (native.kind(entity) and entity.x) then return false end
  return not entity["$dock"] and entity["$leg"] ~= "straggling" and is_on_blocked_ground(entity)
end

-- One that is only passing over such ground is set down beside it unasked, or a busy map could
-- never be edited. A guest goes where its host does, and a straggler crosses anything.
function map_edits.hooks.adopt(_, adoption)
  local stranded, standing = {}, {}
  for _, entity in ipairs(adoption.stranded or {}) do
    if is_still_stranded(entity) then
      stranded[#stranded + 1] = entity
      if not native.arrival(entity) then standing[#standing + 1] = entity end
    end
  end
  if #standing > 0 and not adoption.displace then refuse(standing) end
  for _, entity in ipairs(stranded) do
    displace(entity)
  end
  for name in pairs(adoption.edited) do
    timers.emit("map_changed", name ~= "" and name or nil)
  end
end

return map_edits
