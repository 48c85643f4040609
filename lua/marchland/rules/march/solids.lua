-- Solid units: those of a strict `ml.separate`, which never come nearer each other than its
-- distance. Their plans are made to fit each other's (see src/engine/avoidance/steering.h). This
-- file holds what a unit has reserved, and makes the others give way to one that stops or appears.
local armies = require("marchland.rules.march.army")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local route_events = require("marchland.rules.march.route_events")
local routes = require("marchland.rules.march.routes")
local timers = require("marchland.rules.kernel.timers")

---The kinds of one `ml.separate`. Its list is for src/engine/native/avoidance.c.
---@class marchland.SolidGroup
---@field kinds string[]
---@field distance number
---@field strict? boolean If not, they are solid only where units cannot stand between tiles.
---@field where? string
---@field [integer] integer

---What `native.conflicts` gives. A time is nil for never.
---@class marchland.Conflicts
---@field [integer] { unit: marchland.Entity, time: integer }
---@field overlaps boolean It is too near another already.
---@field reserved_until? integer
---@field next_check? integer

---What `native.steer` gives.
---@class marchland.Steering
---@field route string
---@field held boolean It has found no way on, and the route ends short.
---@field pushes boolean Held units must make way for it.
---@field obstructs boolean It stops where another was to pass later.
---@field stays boolean It has found no place nearer its goal.
---@field solid_from? integer
---@field reserved_until? integer
---@field next_check? integer

local solids = {
  hooks = {},
  groups = {}, ---@type table<string, marchland.SolidGroup> By kind.
  exist = false, -- whether there is any
}

local groups = solids.groups
local NEVER = 2 ^ 52
local MOST_BRAKED = 256 -- by one handler; the rest have their turn a millisecond later
local COLUMNS = { "$dock", "$solid_from", "$reserved_until", "$held" }

kinds.declare_builtin(function(kind)
  return groups[kind.name]
end, {
  ["$solid_from"] = "int", -- until then it is moving off another unit, and passes through any
  ["$reserved_until"] = "int", -- the rest of its plan is unchecked; 0 if none is
  ["$held"] = "bool", -- its plan ends short of its goal
  ["$steer"] = "ref", -- the timer on which it will look at the others again
  ["$deferred"] = "bool", -- a busy handler has left its steering to that timer
  ["$jam"] = "any", -- a marchland.Jam
  ["$crowded_since"] = "int?", -- when it began to move off another unit, if it has no order
  ["$shortfall"] = "number?", -- of its plan from its goal; nil until it can get no nearer
})

---@param unit marchland.Entity
---@return marchland.SolidGroup? group Nil unless it is solid on the map that it is on.
function solids.group_of(unit)
  local group = solids.exist and groups[unit.kind]
  if not (group and unit.x) then return nil end
  return (group.strict or not places.map_of(native.instance(unit)).is_free) and group or nil
end

---Has it look at the others by a time.
---@param unit marchland.Entity
---@param due? integer By default, at once.
function solids.schedule(unit, due)
  local pending = unit["$steer"]
  due = math.max(due or 0, native.now() + 1)
  if pending and not pending.parked then
    if (pending.due or 0) <= due then return end
    native.remove(pending)
  end
  unit["$steer"] = timers.at(due, unit, "$steer")
end

---Records how much of its plan has been checked, and when to check more.
---@param unit marchland.Entity
---@param checked marchland.Conflicts|marchland.Steering
function solids.reserve(unit, checked)
  local ends, due = checked.reserved_until, checked.next_check
  unit["$reserved_until"] = ends or 0
  if ends then due = math.min(due or ends, ends - 2 * registry.settings.tick_ms) end
  if due then solids.schedule(unit, due) end
end

---It passes through others from now until its next plan.
---@param unit marchland.Entity
function solids.release(unit)
  unit["$solid_from"], unit["$held"], unit["$shortfall"] = NEVER, false, 0
end

local function is_void_once_braked(timer)
  return timer.name == "$arrive" or route_events.is_ahead(timer)
end

---@param unit marchland.Entity
---@param time integer When it would come too near another.
---@return boolean shortened
local function brake(unit, time)
  if not native.curtail(unit, time - 1) then return false end
  timers.cancel(unit, is_void_once_braked)
  unit["$reserved_until"], unit["$held"] = 0, unit["$leg"] == "going"
  armies.moved(unit)
  if unit["$solid_from"] <= native.now() then return true end
  solids.release(unit)
  return false
end

---Has every unit in `conflicts` plan again. One that is due before the next tick ends is braked
---now, and so are those behind it, since clients follow the plans of this tick until then.
---@param conflicts marchland.Conflicts
---@param group marchland.SolidGroup
local function give_way(conflicts, group)
  local imminent, braked = { by = native.tick_time() + registry.settings.tick_ms + 1 }, 0
  for _, conflict in ipairs(conflicts) do -- which grows
    local unit = conflict.unit
    if conflict.time <= imminent.by and braked < MOST_BRAKED and brake(unit, conflict.time) then
      local behind = native.conflicts(unit, group, imminent)
      table.move(behind, 1, #behind, #conflicts + 1, conflicts)
      braked = braked + 1
    end
    solids.schedule(unit)
  end
end

---Makes a unit that stands solid, unless it is on another.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@param by? integer Look only at what is due by then, which is much less work.
---@return boolean is_clear
function solids.stand(unit, group, by)
  local conflicts = native.conflicts(unit, group, { by = by })
  unit["$reserved_until"], unit["$held"] = 0, false
  unit["$solid_from"] = conflicts.overlaps and NEVER or 0
  if not conflicts.overlaps then give_way(conflicts, group) end
  return not conflicts.overlaps
end

---Whether another of its group stands too near a point for it to pass there.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@param point marchland.Place
---@return boolean
function solids.is_taken(unit, group, point)
  local near =
    { x = point.x, y = point.y, radius = group.distance * 0.999, instance = native.instance(unit) }
  for _, name in ipairs(group.kinds) do
    for _, other in ipairs(native.find(kinds.by_name[name].number, near)) do
      if other ~= unit and not (other["$dock"] or native.arrival(other)) then return true end
    end
  end
  return false
end

---Whether it has a whole tile to begin a tiled plan from.
---@param unit marchland.Entity
---@return boolean
local function is_on_tile(unit)
  local x, y = native.origin(unit)
  return x % 1 == 0 and y % 1 == 0
end

---How a solid unit is to go.
---@class marchland.Course
---@field route string
---@field speed number
---@field tiled boolean
---@field clearance? integer
---@field keep_walked? boolean
---@field keep_out? number How near the route's end it may not stop.
---@field via? marchland.Place[]
---@field may_push? boolean If there is no other way, held units are to make way for it.
---@field may_pass_push? boolean The same, but only if it must itself make way.
---@field start? integer

---Gives a unit a plan along a route that keeps it clear of the others.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@param course marchland.Course
---@return marchland.Steering
---@return integer arrival
function solids.follow(unit, group, course)
  local x, y, start = native.origin(unit)
  local instance, end_x, end_y = native.instance(unit), native.route_end(course.route)
  local options = { class = (unit["$order"] or {}).class }
  local request = routes.request(unit, x, y, instance, { x = end_x, y = end_y }, options)
  request.to_clearance = course.clearance or 0
  course.start, course.tiled = start, course.tiled and is_on_tile(unit)
  local steering = native.steer(unit, group, request, course.route, course)
  local arrival = native.follow(
    unit,
    steering.route,
    course.speed,
    course.tiled,
    course.clearance,
    course.keep_walked,
    false,
    true
  )
  local pending = unit["$steer"]
  if pending and not pending.parked then native.remove(pending) end
  unit["$solid_from"], unit["$held"] = steering.solid_from or NEVER, steering.held
  solids.reserve(unit, steering)
  if (steering.held or steering.pushes or steering.obstructs) and steering.solid_from then
    give_way(native.conflicts(unit, group, { since = steering.solid_from }), group)
  end
  return steering, arrival
end

---A rule has stopped it or put it somewhere. A system may change no other unit, so it leaves all
---to the timer.
---@param unit marchland.Entity
local function settle(unit)
  local group = solids.group_of(unit)
  if not group or unit["$dock"] then return end
  if native.in_system() then
    timers.at(native.now() + 1, unit, "$steer")
    return
  end
  solids.stand(unit, group, native.tick_time() + registry.settings.tick_ms + 1)
  solids.schedule(unit)
end

solids.hooks.halted, solids.hooks.placed = settle, settle
solids.hooks.spawned, solids.hooks.displaced = settle, settle

---@param group marchland.SolidGroup
---@return table entry For the manifest.
function solids.describe(group)
  return { kinds = group.kinds, distance = group.distance, strict = group.strict }
end

function solids.hooks.manifest(manifest)
  for name, group in pairs(groups) do
    kinds.check_name(name, group.where, "ml.separate")
    local kind = kinds.by_name[name]
    if not kind.placed or kind.ground then
      registry.fail_at(group.where, "ml.separate: a %s cannot move", name)
    end
    table.insert(group, kind.number)
    for _, field in ipairs(COLUMNS) do
      table.insert(group, kind.fields[field].number)
    end
    manifest.solids = manifest.solids or {}
    manifest.solids[name] = solids.describe(group)
  end
end

return solids
