-- Events along a route: entering a region, passing a gate, reaching a waypoint. Each is a timer,
-- worked out from the plan, so a march still costs nothing in between.
local armies = require("marchland.rules.march.army")
local definitions = require("marchland.rules.march.definitions")
local entities = require("marchland.rules.kernel.entities")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local timers = require("marchland.rules.kernel.timers")

local route_events = { hooks = {} }

local REFRESHES_A_TICK = 200
local LONGEST_PLAN_MS = 47 * 86400000
-- An entry's timer names an object by its number in one revision of its map's objects. Each edit
-- that renumbers them leaves one of these, for as long as such a timer may last.
local EDIT = kinds.declare_internal(
  "$map_edit",
  { map = "string", revision = "int", time = "int", renumbered = "any" }
)

kinds.declare_builtin(entities.is_placed, {
  ["$via"] = "any", -- the order's waypoints
  ["$passed"] = "int", -- how many of them are behind it
})

---@param army marchland.Entity
---@param via? { x: number, y: number }[]
function route_events.set_waypoints(army, via)
  army["$via"], army["$passed"] = via, 0
end

---@param army marchland.Entity
---@return { x: number, y: number }[]? via Nil if none is left.
function route_events.waypoints_left(army)
  local via = army["$via"]
  if not via or army["$passed"] == #via then return nil end
  return { unpack(via, army["$passed"] + 1) }
end

---@param army marchland.Entity
local function schedule_waypoints(army)
  local time, passed = native.now(), army["$passed"]
  for index, point in ipairs(route_events.waypoints_left(army) or {}) do
    local due = native.reaches(army, point.x, point.y, time) -- never, if it is blocked
    if due then
      time = due
      timers.for_order(math.max(due, native.now() + 1), army, "$waypoint", passed + index, point)
    end
  end
end

---Sets the timers of a new plan.
---@param army marchland.Entity
---@param x number Where it was just before it got that plan.
---@param y number
function route_events.schedule(army, x, y)
  local definition = armies.definition(army)
  local map = (definition.on_region or definition.on_gate) and places.map_of(native.instance(army))
  if map and (map.tiled or map.object_count > 0) then
    for _, entry in ipairs(native.entries(army, x, y, not definition.on_region)) do
      local hook = entry.passage and "on_gate" or "on_region"
      if definition[hook] then
        local due = math.max(entry.time, native.now() + 1)
        timers.for_order(due, army, "$entry", unpack({ hook, entry.object, map.revision }))
      end
    end
  end
  if army["$via"] then schedule_waypoints(army) end
end

---Whether a timer is for a route event that a new plan cancels. An entry that is due has happened.
---@param timer marchland.Entity
---@return boolean
function route_events.is_ahead(timer)
  local name, due = timer.name, timer.due
  if name == "$waypoint" then return (due or timer.waiting) ~= nil end
  return name == "$entry" and due ~= nil and due > native.now()
end

---@param map marchland.HeldMap
---@param number integer
---@param revision integer
---@return integer number In the present revision; 0 if the object has gone.
local function renumber(map, number, revision)
  for _, edit in ipairs(find.where(EDIT, "map", map.name)) do
    if edit.revision > revision then number = edit.renumbered[number] or number end
  end
  return number
end

timers.define("$entry", function(army, hook, number, revision)
  local definition, instance = armies.definition(army), native.instance(army)
  local map = places.map_of(instance)
  native.label(definition.label or 0)
  if revision ~= map.revision then number = renumber(map, number, revision or 0) end
  local object = definition[hook] and places.object_numbered(number, instance)
  if object then definition[hook](army, object) end
end)

---@param army marchland.Entity
local function refresh(army)
  if not native.arrival(army) or army["$state"] == "parked" then return end
  timers.cancel(army, route_events.is_ahead)
  local x, y = native.position(army)
  route_events.schedule(army, x, y)
end

-- Regions and gates have changed, so marches work out their events again, some in each tick.
timers.define("$refresh entries", function(kind_name, after)
  local kind, page = kinds.by_name[kind_name], { after = after, limit = REFRESHES_A_TICK }
  local found = kind and kind.placed and find.where(kind, "$leg", "going", page) or {}
  for _, army in ipairs(found) do
    refresh(army)
  end
  if #found < REFRESHES_A_TICK then return end
  timers.at(timers.next_tick(), nil, "$refresh entries", kind_name, found[#found].id)
end)

---@param name string The map's.
---@param numbers integer[] Old and new, in turn.
local function record_edit(name, numbers)
  for _, edit in ipairs(native.find(EDIT.number)) do
    if edit.time < native.now() - LONGEST_PLAN_MS then native.remove(edit) end
  end
  local edit, renumbered = native.spawn(EDIT.number), {}
  for index = 1, #numbers, 2 do
    renumbered[numbers[index]] = numbers[index + 1]
  end
  edit.map, edit.revision, edit.time = name, places.maps[name].revision, native.now()
  edit.renumbered = renumbered
end

function route_events.hooks.adopt(_, adoption)
  local is_heard, has_changed = false, false
  for _, definition in pairs(definitions.by_name) do
    is_heard = is_heard or (definition.on_region or definition.on_gate) ~= nil
  end
  for name, edit in pairs(adoption.edited) do
    has_changed = has_changed or edit.renumbered ~= nil
    if edit.renumbered and #edit.renumbered > 0 then record_edit(name, edit.renumbered) end
  end
  for _, kind in ipairs(is_heard and has_changed and kinds.placed or {}) do
    timers.at(timers.next_tick(), nil, "$refresh entries", kind.name, 0)
  end
end

timers.define("$waypoint", function(army, index, point)
  local definition = armies.definition(army)
  native.label(definition.label or 0)
  if index <= army["$passed"] then return end -- it was parked, and has since been passed again
  army["$passed"] = index
  if definition.on_waypoint then definition.on_waypoint(army, index, point) end
end)

return route_events
