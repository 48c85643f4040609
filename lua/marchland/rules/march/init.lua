-- The orders that rules give an army, and what they can read of it.
require("marchland.rules.march.avoidance") -- for its timers, which share a queue with these
local armies = require("marchland.rules.march.army")
local codec = require("marchland.codec")
local definitions = require("marchland.rules.march.definitions")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local journey = require("marchland.rules.march.journey")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local reactions = require("marchland.rules.march.reactions")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local route_events = require("marchland.rules.march.route_events")
local routes = require("marchland.rules.march.routes")
local solids = require("marchland.rules.march.solids")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

local march = { declare = definitions.declare, hooks = { placed = armies.moved } }

local fail = registry.fail
local ORDER_OPTIONS = routes.option_types({
  via = "lua string or table?",
  path = "lua table?",
  tolerance = "number>=0?",
  wait = "bool?",
})
local NO_OPTIONS = {}
local WIDEST_WANDER = 4096
local REASONS = {
  off_map = "it is off the map",
  start_blocked = "the start is on ground that nobody can cross",
  goal_blocked = "it is on ground that cannot be entered",
  unreachable = "every way there is blocked",
  other_map = "it is on another map (other_map)",
  over_budget = "the search is too long",
  straggling = "the army is cut off, and takes no orders until it is home",
}

---@param definition marchland.MarchDefinition
---@param options table
---@return marchland.Order
local function new_order(definition, options)
  local nearest = options.nearest
  if nearest == nil then nearest = definition.nearest end
  return {
    class = options.class or definition.class,
    algo = options.algo or definition.algo,
    free = options.free or definition.free,
    turn_cost = options.turn_cost or definition.turn_cost,
    nearest = nearest,
  }
end

---@param army marchland.Entity
---@param name string
---@param order marchland.Order
---@param target marchland.Place
---@param instance? marchland.Entity That the target is in.
---@return boolean exists
local function take_order(army, name, order, target, instance)
  local entity = type(target) == "userdata" and target or nil --[[@as marchland.Entity?]]
  if not entity then order.goal = places.at(target.x, target.y, instance) end
  if not journey.take_order(army, name, order, entity) then return false end
  reactions.note_relation(army)
  return true
end

---Sets out by the search that was made before the order was taken, if that still holds: leaving a
---host can shift the army, and its `on_leave` can do anything.
---@param army marchland.Entity
---@param request table
---@param route? string Nil if the search was too long.
local function depart(army, request, route)
  local x, y = native.origin(army)
  local target = journey.target(army, army["$order"])
  if not target or x ~= request.from.x or y ~= request.from.y or armies.is_moving(target) then
    journey.start(army, route)
  elseif route then
    journey.set_out(army, { route = route, clearance = request.to_clearance })
  else
    journey.no_route(army, request, "over_budget")
  end
end

---@param army marchland.Entity
---@param name string
---@param target marchland.Place
local function run_on_start(army, name, target)
  local on_start = definitions.by_name[name].on_start
  if on_start and native.kind(army) and army["$leg"] then on_start(army, target) end
end

---@param army marchland.Entity
---@param name string
---@param target marchland.Place
---@param options? marchland.MarchOptions
---@return boolean started If not, nothing has changed.
---@return string? status
local function try_march(army, name, target, options)
  local definition = definitions.get(name)
  if options ~= nil then routes.check_options("march", ORDER_OPTIONS, options) end
  options = options or NO_OPTIONS
  if army["$leg"] == "straggling" then return false, "straggling" end
  local order, given = new_order(definition, options), target
  target = places.plain(given)
  if target ~= given then order.to_tile = tile_handles.is_unstored(given) or nil end
  local request = journey.request(army, target, order)
  local route, status = routes.find(request, options)
  if not route and (status ~= "over_budget" or options.via or options.path) then
    return false, status
  end
  if not take_order(army, name, order, target, request.instance) then return true end
  if options.via then
    route_events.set_waypoints(army, routes.points(options.via, "via", request.instance))
  end
  if options.wait then
    journey.pause(army)
    -- Its `on_leave` may have removed the target.
    if not journey.target(army, order) then armies.schedule_review(army) end
  else
    depart(army, request, route)
  end
  run_on_start(army, name, given)
  return true
end

local methods = { try_march = try_march, go_home = journey.go_home, stop = journey.stop }

function methods.march(army, name, target, options)
  local started, status = try_march(army, name, target, options)
  if started then return end
  local x, y = places.locate(target, "the target")
  local reason = REASONS[status] or ("the path is not allowed (%s)"):format(status)
  local message = ("there is no route to (%g, %g): %s"):format(x, y, reason)
  refusals.reject("refused", message, "no_route", { x = x, y = y, status = status })
end

function methods.wander(army, name, radius)
  local order = new_order(definitions.get(name), NO_OPTIONS)
  if type(radius) ~= "number" or not (radius > 0 and radius <= WIDEST_WANDER) then
    fail("wander takes a march and a radius up to %d, not %s", WIDEST_WANDER, types.show(radius))
  end
  if army["$leg"] == "straggling" or not armies.leave(army) then return end
  local home = armies.home(army)
  local request =
    journey.request(army, home and not places.is_elsewhere(home, army) and home or army, order)
  local route = native.wander(request, radius, math.random(2 ^ 30))
  local x, y = native.route_end(route)
  take_order(army, name, order, { x = x, y = y }, request.instance)
  -- Boxed in, it still takes a step's time, or wandering again on arrival would spin.
  local until_time = native.now() + math.ceil(1000 / army["$speed"])
  journey.set_out(army, { route = route, clearance = 0, until_time = until_time })
  run_on_start(army, name, places.at(x, y, request.instance))
end

function methods.resume(army)
  if army["$leg"] ~= "paused" then return false end
  army["$leg"] = "going"
  armies.set_state(army, nil)
  armies.update_speed(army)
  if army["$state"] ~= "parked" then reactions.review(army) end
  return true
end

---@param army marchland.Entity
---@return boolean idle It is still there, and `on_leave` has given it no order.
local function undock(army)
  armies.cancel_order(army) -- first, so that an order from `on_leave` stands
  return armies.leave(army) and not army["$leg"]
end

function methods.leave(army)
  if not army["$dock"] then return false end
  if undock(army) then armies.end_mission(army) end
  return true
end

---@param army marchland.Entity
---@param host marchland.Entity
local function check_dock(army, host)
  local distance = places.distance(army, host)
  if distance == math.huge then
    fail("%s cannot dock at %s, which is on another map", army, host)
  end
  local is_target = solids.group_of(army) and (army["$target"] == host or army["$home"] == host)
  local kept_off = is_target and army["$shortfall"] or 0
  if distance > math.max((fields.expect(host, "the host").radius or 0) + 1, kept_off + 0.05) then
    fail("%s cannot dock at %s, which is %g away", army, host, distance)
  end
  local carrier = host
  while carrier do
    if carrier == army then fail("%s cannot dock at itself, or at what it carries", army) end
    carrier = carrier["$dock"]
  end
end

function methods.dock(army, host)
  fields.expect(tile_handles.store(host), "the host")
  if army["$dock"] == host then return end
  check_dock(army, host)
  if army["$dock"] then
    if not armies.leave(army) then return end
    check_dock(army, host) -- its `on_leave` may have moved either of them
  end
  if army["$leg"] then
    armies.cancel_order(army)
    if army["$target"] ~= host then armies.end_mission(army) end
  end
  armies.enter(army, host)
  reactions.note_relation(army)
end

function methods.set_speed(army, speed)
  definitions.check_speed(nil, speed)
  local state = armies.state(army)
  if state ~= "moving" and state ~= "returning" then return false end
  if speed == army["$speed"] or not armies.is_moving(army) then return false end
  journey.retime(army, speed)
  return true
end

for name, method in pairs(methods) do
  entities.add_method(name, entities.is_placed, method)
end

local getters = { state = armies.state, home = armies.home }
local setters = {}

function setters.state(army, state)
  if state ~= "fighting" and state ~= "waiting" then
    local rest = "the rest follow from its orders"
    fail('%s: a rule may set the state to "fighting" or "waiting"; %s', army, rest)
  end
  if army["$leg"] then journey.pause(army) end
  -- It had no reviews while it was fighting.
  if army["$leg"] and state == "waiting" then armies.schedule_review(army) end
  armies.set_state(army, state == "fighting" and state or army["$dock"] and "docked" or nil)
end

function setters.home(army, home)
  home = places.plain(home)
  places.on_map(home, "home", native.instance(army))
  army["$home"] = type(home) == "userdata" and home or nil
  armies.note_home(army, home)
  if not (army["$leg"] and army["$order"].homeward) then return end
  armies.set_goal(army, home)
  if army["$leg"] ~= "paused" and army["$state"] ~= "parked" then journey.reroute(army) end
end

function getters.waypoints(army)
  local points = native.timetable(army)
  return points and places.all_in(points, native.instance(army))
end

function getters.target(army)
  local order = army["$order"]
  return army["$target"] or (order and order.goal and journey.as_given(order, order.goal))
end

function getters.guests(host)
  return codec.list(host["$guests"] > 0 and armies.guests(host) or nil)
end

function getters.speed(army)
  return native.arrival(army) and army["$speed"] or 0
end

function getters.arrives_in(army)
  local arrival = native.arrival(army)
  return arrival and math.max(0, arrival - native.now()) / 1000
end

for name, get in pairs(getters) do
  fields.add_member(name, { applies = entities.is_placed, get = get, set = setters[name] })
end
fields.add_member("mission", { applies = entities.is_placed, reads = "$march" })
fields.add_member("host", { applies = entities.is_placed, reads = "$dock" })

function march.hooks.spawned(entity, values)
  if native.kind(values.at) then entity["$home"] = values.at end
  armies.note_home(entity, entity)
end

function march.hooks.placing(entity, changes_map)
  local leg = entity["$leg"]
  local ends = leg and leg ~= "paused" or changes_map and entity["$order"]
  if entity["$dock"] or ends then methods.stop(entity) end
end

function march.hooks.evicted(entity)
  armies.review_followers(entity)
  if not (entity["$dock"] or entity["$leg"]) then
    return entity["$order"] and methods.stop(entity)
  end
  if not entity["$home_x"] then return methods.stop(entity) end -- a guest that has never marched
  if entity["$dock"] then undock(entity) end
  if native.kind(entity) and not entity.x then journey.lose(entity) end
end

---@param host marchland.Entity
local function undock_guests(host)
  for _, guest in ipairs(armies.guests(host)) do
    if native.kind(guest) and guest["$dock"] == host and undock(guest) then journey.lose(guest) end
    if not native.kind(host) then return end
  end
  if host["$guests"] > 0 then fail("nothing can dock at %s as it goes", host) end
end

function march.hooks.vacating(entity)
  undock_guests(entity)
  if not (native.kind(entity) and armies.leave(entity)) then return end
  if entity["$state"] == "parked" then armies.cancel_order(entity) end
  armies.drop_search(entity)
  armies.review_followers(entity)
end

function march.hooks.manifest(manifest)
  manifest.marches = {}
  for name in pairs(definitions.by_name) do
    manifest.marches[name] = true
  end
end

function march.hooks.adopt(previous)
  for _, kind in ipairs(kinds.placed) do
    local count, name = find.holding_gone(kind, "$march", previous.marches, definitions.by_name)
    if name then
      local remedy = "Keep it until they are home"
      fail('%d armies are on the march "%s", which these rules lack. %s', count, name, remedy)
    end
  end
end

timers.share_queue("$arrive", "$waypoint", "$entry", "$review", "$reroute", "$steer", "$jammed")

return march
