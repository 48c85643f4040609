-- Arriving, and what an army does when its target has moved, gone or changed sides.
local armies = require("marchland.rules.march.army")
local entities = require("marchland.rules.kernel.entities")
local find = require("marchland.rules.kernel.find")
local journey = require("marchland.rules.march.journey")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local routes = require("marchland.rules.march.routes")
local solids = require("marchland.rules.march.solids")
local teams = require("marchland.rules.features.teams")
local timers = require("marchland.rules.kernel.timers")

local reactions = { hooks = {} }

local CONTACT = 1 -- how near counts as having caught what moves
local MESH_MARGIN = 0.05

kinds.declare_builtin(entities.is_placed, { ["$relation"] = "string?" })

---Records its relation to its host or target, if its march cares.
---@param army marchland.Entity
---@return marchland.Entity? other If that has changed.
function reactions.note_relation(army)
  local other = armies.definition(army).on_relation and (army["$dock"] or army["$target"])
  if not other or not army["$dock"] and army["$order"].to_tile then return nil end
  local before, relation = army["$relation"], teams.relation(army, other)
  army["$relation"] = relation
  return relation ~= before and other or nil
end

---Calls a hook, and tells whether the army is still there, on the same order.
---@param army marchland.Entity
---@param hook function
---@param ... any
---@return boolean
local function keeps_order(army, hook, ...)
  local orders = army["$orders"]
  hook(army, ...)
  return native.kind(army) ~= nil and army["$orders"] == orders
end

---Tells its march what has changed.
---@param army marchland.Entity
---@return boolean goes_on It is still on its way, by the same order.
---@return boolean? goal_moved
local function tell_march(army)
  local definition, other = armies.definition(army), reactions.note_relation(army)
  if other and not keeps_order(army, definition.on_relation, other, army["$relation"]) then
    return false
  end
  if not army["$leg"] or armies.active_state(army) == "fighting" then return false end
  local order = army["$order"]
  local target = journey.target(army, order)
  if not target then
    journey.lose(army)
    return false
  end
  local goal = army["$goal"]
  local moved = goal ~= nil and goal["$moves"] ~= army["$seen"]
  if order.homeward then armies.note_home(army, target) end
  armies.set_goal(army, target)
  local hook = moved and not order.homeward and definition.on_target_moved
  if hook and not keeps_order(army, hook, target) then return false end
  return army["$leg"] ~= "paused", moved
end

---Brings it up to date, and sets it on its way again if it should be.
---@param army marchland.Entity
function reactions.review(army)
  local goes_on, goal_moved = tell_march(army)
  if not goes_on then return end
  if army["$arrival"] then
    if goal_moved then journey.reroute(army, native.route_ahead(army)) end
  elseif not army["$search"] or goal_moved and not journey.awaits_pursuit(army) then
    journey.reroute(army)
  end
end

timers.define("$review", function(army)
  native.label(armies.definition(army).label or 0)
  if army["$state"] ~= "parked" then reactions.review(army) end
end)

---@param army marchland.Entity
---@param target marchland.Place
---@param shortfall number How far off other units have kept it.
---@return boolean
local function is_at(army, target, shortfall)
  local distance = places.distance(army, target) - shortfall
  if armies.is_moving(target) then return distance <= CONTACT end
  return distance
    < (places.map_of(native.instance(army)).tiled and routes.clearance(target) or MESH_MARGIN)
end

---@param army marchland.Entity
---@param order marchland.Order
---@return marchland.Place? target Nil if it has not arrived after all.
local function reached(army, order)
  local pending = army["$review"]
  local goal_moved
  if pending and not pending.parked then
    local goes_on
    native.remove(pending)
    goes_on, goal_moved = tell_march(army)
    -- A hook that pauses and resumes it gives it a new plan, with an arrival of its own.
    if not goes_on or army["$arrival"] then return nil end
  end
  local target = journey.target(army, order)
  local shortfall = not solids.group_of(army) and 0 or army["$shortfall"]
  if not shortfall then return journey.reroute(army) end -- there may be room nearer by now
  if order.goal or (target and is_at(army, target, shortfall)) then return target end
  if target and order.nearest and not (goal_moved or armies.is_moving(target)) then
    return target
  end
  journey.reroute(army)
  return nil
end

timers.define("$arrive", function(army)
  local definition, order = armies.definition(army), army["$order"]
  native.label(definition.label or 0)
  armies.finish_plan(army)
  if solids.group_of(army) and army["$solid_from"] > native.now() then hooks.halted(army) end
  local target = reached(army, order)
  if not target then return end
  armies.set_state(army, nil)
  if order.homeward then
    armies.cancel_order(army)
    army["$march"], army["$order"] = nil, nil
    if definition.on_home then definition.on_home(army, army.owner) end
  else
    army["$leg"], army["$goal"] = nil, nil
    if definition.on_arrive then definition.on_arrive(army, journey.as_given(order, target)) end
  end
end)

---@param army marchland.Entity
local function review_if_it_cares(army)
  if armies.definition(army).on_relation then armies.schedule_review(army) end
end

function reactions.hooks.side_changed(entity)
  review_if_it_cares(entity)
  for _, guest in ipairs(armies.guests(entity)) do
    review_if_it_cares(guest)
  end
  for _, army in ipairs(entity["$moves"] > 0 and find.placed_where("$target", entity) or {}) do
    review_if_it_cares(army)
  end
end

function reactions.hooks.relation_set(team)
  for _, entity in ipairs(find.placed_where("team", team)) do
    review_if_it_cares(entity)
  end
end

return reactions
