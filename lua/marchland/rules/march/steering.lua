-- The orders of solid units: setting out among the others, and knowing when there is no way.
local armies = require("marchland.rules.march.army")
local fields = require("marchland.rules.kernel.fields")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local route_events = require("marchland.rules.march.route_events")
local solids = require("marchland.rules.march.solids")

---A unit's lack of progress since it first found no way on.
---@class marchland.Jam
---@field orders integer Its `$orders` then.
---@field since integer
---@field cost number Of its route then.
---@field retry integer When it next tries, and may ask others to make way.
---@field has_pushed? boolean Once for each try, or it and one that cannot move would take turns.

local steering = {}

-- Each is a time, or that of a number of steps if that is longer.
local PATIENCE_MS, PATIENCE_STEPS = 20000, 40
local RETRY_MS, RETRY_STEPS = 1000, 2
local PROGRESS_STEPS = 2
local SPREAD_MS = 1000 -- over which a crowd that one handler orders sets out
local EXACT = 0.02

---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@return number
local function step_ms(unit, group)
  return math.min(math.max(1, group.distance) * 1000 / unit["$speed"], 1e9)
end

---@param unit marchland.Entity
---@return marchland.Jam?
local function jam_of(unit)
  local jam = unit["$jam"]
  return jam and jam.orders == unit["$orders"] and jam or nil
end

---Whether it has been held for so long that its order is blocked.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@return boolean
function steering.is_blocked(unit, group)
  local jam = unit["$held"] and jam_of(unit)
  local patience = math.max(PATIENCE_MS, PATIENCE_STEPS * step_ms(unit, group))
  return jam and native.now() - jam.since >= patience or false
end

---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@param route string
---@param found marchland.Steering
---@return marchland.Jam?
local function note_progress(unit, group, route, found)
  local jam, now, is_stuck = jam_of(unit), native.now(), found.held or found.pushes
  if not (jam or is_stuck) then return nil end
  local points = native.route_points(route)
  local cost = points[#points].cost
  if jam and cost < jam.cost - PROGRESS_STEPS * math.max(1, group.distance) then jam = nil end
  if not is_stuck and armies.is_moving(unit["$goal"]) then jam = nil end
  if is_stuck then
    jam = jam or { orders = unit["$orders"], since = now, cost = cost, retry = 0 }
  end
  if jam and jam.retry <= now then
    jam.retry = now + math.ceil(math.max(RETRY_MS, RETRY_STEPS * step_ms(unit, group)))
    jam.has_pushed = nil
  end
  if jam and found.pushes then jam.has_pushed = true end
  unit["$jam"] = jam
  return jam
end

---A unit stops outside a building, and beside the way of another that it is to meet.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@param route_end marchland.Place
---@return number? keep_out
local function keep_out(unit, group, route_end)
  local goal = unit["$goal"]
  if not (goal and goal.x) then return nil end
  if armies.is_moving(goal) then return solids.group_of(goal) == group and group.distance or nil end
  local kind = fields.expect(goal, "the target")
  return kind.blocks and places.distance(goal, route_end) < 0.5 and kind.radius + 0.5 or nil
end

---Gives a unit its plan for a route, unless the handler has done much already. Then the unit keeps
---to what it was doing until its own timer, a moment later.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@param course marchland.Course
---@return integer? arrival Nil if the plan does not take it there.
function steering.set_out(unit, group, course)
  local is_deferred = native.is_busy() and not unit["$deferred"]
  unit["$deferred"] = is_deferred
  if is_deferred then
    local delay = armies.is_moving(unit) and 0 or math.random(SPREAD_MS)
    return solids.schedule(unit, native.now() + delay)
  end
  local jam, x, y = jam_of(unit), native.route_end(course.route)
  local route_end = { x = x, y = y }
  course.keep_out, course.via = keep_out(unit, group, route_end), route_events.waypoints_left(unit)
  course.may_push = jam and jam.retry <= native.now()
  course.may_pass_push = not (jam and jam.has_pushed)
  local found, arrival = solids.follow(unit, group, course)
  jam = note_progress(unit, group, course.route, found)
  if found.held then
    ---@cast jam -nil
    return solids.schedule(unit, found.stays and jam.retry or arrival)
  end
  local shortfall = native.distance(x, y, native.position(unit, math.huge))
  local is_final = found.stays or armies.is_moving(unit["$goal"])
  is_final = is_final or shortfall < EXACT and not course.keep_out
  unit["$shortfall"] = is_final and shortfall or nil
  return arrival
end

---Leaves out the next waypoints of a solid unit's order, while another stands on them.
---@param unit marchland.Entity
function steering.skip_taken_waypoints(unit)
  local group = solids.group_of(unit)
  for _, point in ipairs(group and route_events.waypoints_left(unit) or {}) do
    ---@cast group -nil
    if not solids.is_taken(unit, group, point) then return end
    unit["$passed"] = unit["$passed"] + 1
  end
end

return steering
