-- Smooth positions from plans. When the server corrects an entity, it glides to its new course.

---@class marchland.client.Motion
---@field layout? marchland.client.Layout While there is none, nothing has a position.
---@field private clock marchland.client.Clock
---@field private tracks table<marchland.client.Entity, marchland.client.Track>
---@field private offsets table<integer, { x: number, y: number, since: number }>
local Motion = {}
Motion.__index = Motion

---A plan and its correction, laid out on the plane.
---@class marchland.client.Track
---@field points { x: number, y: number, time: number }[] With the game time of reaching each.
---@field departure number
---@field arrival number

local EASE_MS = 300
-- A longer jump is a teleport, and is shown as one.
local MAX_EASED = 10

---@param layout? marchland.client.Layout
---@param clock marchland.client.Clock
---@return marchland.client.Motion
function Motion.new(layout, clock)
  return setmetatable(
    { layout = layout, clock = clock, tracks = setmetatable({}, { __mode = "k" }), offsets = {} },
    Motion
  )
end

---@param layout marchland.client.Layout
---@param plan table
---@param fix? table
---@return marchland.client.Track
local function lay_out(layout, plan, fix)
  local start, reached, pace = plan.start, 0, 1
  local from = fix and plan.points[fix.segment + 1]
  if fix and from then
    local to = plan.points[fix.segment + 2] or from
    -- At a pace of 0 it stands still, as if the rest of the way took for ever.
    start, reached, pace =
      fix.time, from[3] + (to[3] - from[3]) * fix.progress, math.max(fix.pace, 1e-12)
  end
  local points = {}
  for index, point in ipairs(plan.points) do
    local x, y = layout:to_plane(point[1], point[2])
    points[index] = { x = x, y = y, time = start + (point[3] - reached) / pace }
  end
  local departure = plan.departed and start + (plan.departed - plan.start - reached) / pace
  return { points = points, departure = departure or points[1].time, arrival = points[#points].time }
end

---@param entity marchland.client.Entity
---@return marchland.client.Track? track Nothing unless it is moving.
function Motion:track(entity)
  if entity.plan and self.layout and not self.tracks[entity] then
    self.tracks[entity] = lay_out(self.layout, entity.plan, entity.fix)
  end
  return self.tracks[entity]
end

---@private
---@param entity marchland.client.Entity
---@param time number
---@return number?, number?
function Motion:exact(entity, time)
  local track = self:track(entity)
  if not track then
    if entity.x and self.layout then return self.layout:to_plane(entity.x, entity.y) end
    return nil
  end
  local points, low, high = track.points, 1, #track.points
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if points[middle].time <= time then
      low = middle
    else
      high = middle - 1
    end
  end
  local from, to = points[low], points[low + 1]
  if not to or time <= from.time then return from.x, from.y end
  local share = (time - from.time) / (to.time - from.time)
  return from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share
end

---Where to draw an entity, on the plane. Nothing if it is off the map.
---@param entity marchland.client.Entity
---@param time? number Game time; the present by default.
---@return number? x
---@return number? y
function Motion:position(entity, time)
  local x, y = self:exact(entity, time or self.clock:now())
  local offset = x and self.offsets[entity.id]
  if not offset then return x, y end
  local left = math.max(0, 1 - (self.clock.local_now() - offset.since) / EASE_MS)
  if left == 0 then self:forget(entity.id) end
  return x + offset.x * left * left, y + offset.y * left * left
end

---The tile that an entity is on, or its point on a navmesh.
---@param entity marchland.client.Entity
---@param time? number
---@return number? x
---@return number? y
function Motion:tile(entity, time)
  local x, y = self:exact(entity, time or self.clock:now())
  if x and y then return self.layout:from_plane(x, y) end
  return nil
end

---Starts `after` from wherever `before` is drawn.
---@param before marchland.client.Entity
---@param after marchland.client.Entity
function Motion:ease(before, after)
  local same_course = before.plan == after.plan and before.fix == after.fix
  if same_course and before.x == after.x and before.y == after.y and before.id == after.id then
    self.tracks[after] = self.tracks[before]
    return
  end
  local time = self.clock:now()
  local from_x, from_y = self:position(before, time)
  local to_x, to_y = self:exact(after, time)
  self:forget(after.id)
  if not (from_x and to_x) then return end
  local x, y = from_x - to_x, from_y - to_y
  if x * x + y * y <= MAX_EASED ^ 2 then
    self.offsets[after.id] = { x = x, y = y, since = self.clock.local_now() }
  end
end

---@param id integer
function Motion:forget(id)
  self.offsets[id] = nil
end

---A plan along a route, for a prediction or a preview.
---@param route marchland.client.Route
---@param speed number A tile of cost c takes c / speed seconds.
---@param start number
---@return table
function Motion.plan_along(route, speed, start)
  local points = {}
  for index, tile in ipairs(route.tiles) do
    points[index] = { tile.x, tile.y, math.floor(route.costs[index] * 1000 / speed + 0.5) }
  end
  return { start = start, points = points }
end

return Motion
