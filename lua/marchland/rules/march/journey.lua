-- An order from its start to its goal: setting out, pausing, and finding another route.
--
--   waiting -> moving -> waiting -> docked or fighting -> returning -> waiting
--
-- An army whose event fails is parked where it stands, and goes on when the event is retried.
local armies = require("marchland.rules.march.army")
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local pursuit = require("marchland.rules.march.pursuit")
local registry = require("marchland.rules.kernel.registry")
local route_events = require("marchland.rules.march.route_events")
local routes = require("marchland.rules.march.routes")
local solids = require("marchland.rules.march.solids")
local steering = require("marchland.rules.march.steering")
local timers = require("marchland.rules.kernel.timers")

---@class marchland.Order: marchland.RouteOptions
---@field goal? { x: number, y: number, instance: marchland.Entity|false|nil } If the target is no entity.
---@field to_tile? boolean That was given as a tile, which was not stored.
---@field homeward? boolean
---@field chase? marchland.Chase

---A route, and how to set out on it.
---@class marchland.Departure
---@field route string
---@field clearance? integer Around its end. Without one, blockers do not concern it.
---@field until_time? integer It arrives no sooner than this.
---@field keep_walked? boolean
---@field append? boolean The route begins where the present plan ends.

local journey = { hooks = {} }

local fail = registry.fail
local NO_OPTIONS = {}
local REROUTES_A_TICK = 200
local PRIORITY_MS = 2000 -- of waiting that each level is worth, so that none starves
local SEARCH = kinds.declare_internal("$search", {
  army = "ref",
  rank = { "int", index = true },
  request = "any",
  credit = "int",
  restarts = "int",
})

---@param army marchland.Entity
---@param order marchland.Order
---@return marchland.Place? target Nil if it has gone, or is on another map.
function journey.target(army, order)
  local target = army["$target"]
  if order.homeward then
    target = armies.home(army)
  else
    target = order.goal or (target and target.x and target) or nil
  end
  return target and not places.is_elsewhere(target, army) and target or nil
end

---An order's target, for the rules.
---@param order marchland.Order
---@param target marchland.Place
---@return marchland.Place
function journey.as_given(order, target)
  local instance = order.to_tile and target.instance or nil
  if not order.to_tile or (instance and not native.kind(instance)) then return target end
  return hooks.tile_at(target.x, target.y, instance)
end

---@param army marchland.Entity
---@param target marchland.Place
---@param order marchland.RouteOptions
---@return table
function journey.request(army, target, order)
  local x, y = native.origin(army)
  if not x then fail("%s is not on the map, so it cannot march. Spawn it with at or near", army) end
  return routes.request(army, x, y, native.instance(army), target, order)
end

---@param army marchland.Entity
---@param arrival integer
local function schedule_arrival(army, arrival)
  army["$arrival"] = timers.for_order(math.max(arrival, native.now() + 1), army, "$arrive")
end

---Sets the timers of a new plan.
---@param army marchland.Entity
---@param x number Where it was before.
---@param y number
---@param arrival? integer Nil if the plan ends short.
local function schedule(army, x, y, arrival)
  if army["$leg"] == "going" then route_events.schedule(army, x, y) end
  if arrival then schedule_arrival(army, arrival) end
  armies.moved(army)
end

---@param map marchland.HeldMap
---@param order marchland.RouteOptions
---@return boolean
local function is_tiled(map, order)
  return map.tiled and not (order.free and map.is_free)
end

---Whether it goes from tile to tile.
---@param army marchland.Entity
---@param order marchland.RouteOptions
---@return boolean
function journey.is_tiled(army, order)
  return is_tiled(places.map_of(native.instance(army)), order)
end

---@param army marchland.Entity
---@param departure marchland.Departure
function journey.set_out(army, departure)
  local x, y, instance = native.position(army)
  local map, order = places.map_of(instance), army["$order"]
  local clearance = routes.can_be_cut(map) and departure.clearance or nil
  local route, keep_walked, append = departure.route, departure.keep_walked, departure.append
  local speed, tiled, group = army["$speed"], is_tiled(map, order), solids.group_of(army)
  army["$leg"] = departure.clearance and "going" or "straggling"
  armies.set_state(army, order.homeward and "returning" or "moving")
  local arrival
  if group and departure.clearance then
    local course = {
      route = route,
      speed = speed,
      tiled = tiled,
      clearance = clearance,
      keep_walked = keep_walked,
    }
    arrival = steering.set_out(army, group, course)
    if army["$deferred"] then return end
  else
    if group then solids.release(army) end
    arrival = native.follow(army, route, speed, tiled, clearance, keep_walked, append)
  end
  schedule(army, x, y, arrival and math.max(arrival, departure.until_time or 0))
end

local function belongs_to_plan(timer)
  return timer.name == "$arrive" or timer.name == "$reroute" or route_events.is_ahead(timer)
end

---Drops the timers and the search of its present route, and keeps the rules' own timers.
---@param army marchland.Entity
local function drop_route(army)
  timers.cancel(army, belongs_to_plan)
  armies.drop_search(army)
end

---Halts it, and keeps its order for `resume`.
---@param army marchland.Entity
function journey.pause(army)
  drop_route(army)
  armies.halt(army)
  if solids.group_of(army) then army["$jam"] = nil end
  army["$leg"] = "paused"
  armies.set_state(army, nil)
end

---@param army marchland.Entity
---@param request table
local function enqueue(army, request)
  local search = native.spawn(SEARCH.number)
  search.army, search.request = army, request
  search.rank = native.now() - (armies.definition(army).priority or 0) * PRIORITY_MS
  army["$search"], army["$leg"] = search, "going"
end

---@param army marchland.Entity
---@param request table
local function wait_for_search(army, request)
  armies.halt(army)
  armies.set_state(army, nil)
  request.from = { x = army.x, y = army.y }
end

---A pursuer that is under way walks on for as long as its last search took, and the next begins
---from there. If it stood for each search, a target that keeps turning would never be caught.
---@param army marchland.Entity
---@param request table
local function queue_pursuit(army, request)
  local order = army["$order"]
  local target = journey.target(army, order) --[[@as marchland.Entity]]
  if order.chase and armies.is_moving(army) and not solids.group_of(army) then
    if native.curtail(army, native.now() + order.chase.wait_ms) then armies.moved(army) end
    local x, y, instance = native.position(army)
    route_events.schedule(army, x, y)
    x, y = native.position(army, math.huge)
    request.from = { x = x, y = y }
    request.from_clearance = routes.clearance_at(x, y, instance, routes.side(army))
  else
    wait_for_search(army, request)
  end
  pursuit.aim(army, target, request, order.chase)
  enqueue(army, request)
end

---Leaves the search to the engine's queue.
---@param army marchland.Entity
---@param request table
local function queue_search(army, request)
  if request.pursuit then return queue_pursuit(army, request) end
  wait_for_search(army, request)
  enqueue(army, request)
end

---With no route home, it goes straight, at the speed of the map's slowest ground.
---@param army marchland.Entity
---@param request table
local function straggle(army, request)
  local from, to = request.from, request.to
  local steps = native.distance(from.x, from.y, to.x, to.y, request.instance)
  local cost = steps * places.map_of(request.instance).dearest
  journey.set_out(army, { route = (native.straight(from.x, from.y, to.x, to.y, cost)) })
end

---What an army does when its march has no handler for what befell it: it goes home, or if home is
---on another map, stops.
---@param army marchland.Entity
function journey.give_up(army)
  if select(2, journey.go_home(army)) then journey.stop(army) end
end

---`army:stop`
---@param army marchland.Entity
function journey.stop(army)
  if not armies.leave(army) then return end
  armies.cancel_order(army)
  armies.halt(army)
  local order = army["$order"]
  if order then order.goal = nil end
  army["$state"], army["$target"], army["$order"] = nil, nil, order
  armies.end_mission(army)
end

---Ends an order whose target or host has gone.
---@param army marchland.Entity
function journey.lose(army)
  local on_lost = armies.definition(army).on_lost
  armies.cancel_order(army)
  if not on_lost then return journey.give_up(army) end
  armies.halt(army)
  armies.set_state(army, nil)
  local orders = army["$orders"]
  on_lost(army)
  if native.kind(army) and army["$orders"] == orders then armies.end_mission(army) end
end

---Acts on an order that cannot go on.
---@param army marchland.Entity
function journey.block(army)
  local order, on_blocked = army["$order"], armies.definition(army).on_blocked
  local target = journey.target(army, order)
  if not target then return journey.lose(army) end
  if not on_blocked then return (order.homeward and journey.stop or journey.give_up)(army) end
  journey.pause(army)
  on_blocked(army, journey.as_given(order, target))
end

---Acts on a search that found no route.
---@param army marchland.Entity
---@param request table
---@param status any
function journey.no_route(army, request, status)
  if status == "over_budget" then return queue_search(army, request) end
  if army["$order"].homeward then return straggle(army, request) end
  journey.block(army)
end

---Searches from where the army is to its order's target.
---@param army marchland.Entity
---@param previous? string A route that is good but for its end, since the target has moved.
---@param direct? boolean Make for where the target is, even if it is moving.
---@return marchland.Departure?
---@return table? request Nil if the target has gone.
---@return any status
local function find_departure(army, previous, direct)
  local order = army["$order"]
  local target = journey.target(army, order)
  if not target then return nil end
  local request = journey.request(army, target, order)
  local via, route, meets, status
  if army["$via"] then
    steering.skip_taken_waypoints(army)
    via = route_events.waypoints_left(army)
  end
  if not via and armies.is_moving(target) then
    request.to_clearance = 0 -- or it would slip through gates behind its target
    ---@cast target marchland.Entity
    if not direct then
      route, meets, request.pursuit =
        pursuit.intercept(army, target, request, previous, order.chase)
    end
    if request.pursuit then return nil, request, "over_budget" end
  end
  if not route then
    route, status = routes.find(request, via and { via = via } or NO_OPTIONS, previous)
  end
  local clearance = request.to_clearance
  return route and { route = route, clearance = clearance, until_time = meets }, request, status
end

---Whether the plan that it has leads to the same place.
---@param army marchland.Entity
---@param departure marchland.Departure
---@return boolean
local function has_same_end(army, departure)
  if not (army["$leg"] == "going" and army["$arrival"]) then return false end
  local x, y = native.route_end(departure.route)
  return native.distance(x, y, native.position(army, math.huge)) == 0
end

local function is_arrival(timer)
  return timer.name == "$arrive"
end

---Finds a new route to the order's target from where the army is. Its plan keeps the part walked.
---@param army marchland.Entity
---@param previous? string
---@param direct? boolean
function journey.reroute(army, previous, direct)
  local departure, request, status = find_departure(army, previous, direct)
  if not request then return journey.lose(army) end
  -- Keeping the plan spares watchers an update, and lets two armies that chase each other meet.
  if departure and previous and has_same_end(army, departure) then
    timers.cancel(army, is_arrival)
    return schedule_arrival(army, math.max(native.arrival(army) or 0, departure.until_time or 0))
  end
  drop_route(army)
  if not departure then return journey.no_route(army, request, status) end
  departure.keep_walked = true
  journey.set_out(army, departure)
end

---Finds the first route of a new order.
---@param army marchland.Entity
---@param previous? string
function journey.start(army, previous)
  local departure, request, status = find_departure(army, previous)
  if not request then return journey.lose(army) end
  if departure then return journey.set_out(army, departure) end
  journey.no_route(army, request, status)
end

---Records an order, in place of the last. False if leaving its dock removed the army.
---@param army marchland.Entity
---@param name? string Of the march; nil to keep the one that it is on.
---@param order marchland.Order
---@param target? marchland.Entity
---@return boolean
function journey.take_order(army, name, order, target)
  if not armies.leave(army) then return false end
  armies.cancel_order(army)
  if not army["$home_x"] then armies.note_home(army, army) end
  armies.begin_mission(army, name)
  armies.set_order(army, order, target)
  if army["$via"] then route_events.set_waypoints(army, nil) end
  armies.set_goal(army, target)
  armies.update_speed(army)
  return true
end

---`army:go_home`
---@param army marchland.Entity
---@return boolean changed False if it was on its way home already, or cannot be.
---@return "other_map"? status
function journey.go_home(army)
  if kinds.instances and army["$home_x"] then
    local home = armies.home(army)
    if not home or army.x and places.is_elsewhere(home, army) then return false, "other_map" end
  end
  local last = army["$order"] or armies.definition(army)
  local leg = last.homeward and army["$state"] ~= "parked" and army["$leg"]
  if leg and leg ~= "paused" then return false end
  local order = {
    homeward = true,
    class = last.class,
    algo = last.algo,
    turn_cost = last.turn_cost,
    free = last.free,
  }
  if not journey.take_order(army, nil, order) then return true end
  local home = armies.home(army)
  if not home then
    if not army["$home_x"] then fail("%s has never been on the map", army) end
    journey.stop(army) -- its `on_leave` has closed the instance that its home was in
    return false, "other_map"
  end
  if not army.x then
    native.place(army, places.locate(home, "home"))
    if native.instance(army) then armies.carry_guests(army) end -- a plan alone brings no map
  end
  armies.note_home(army, home)
  armies.set_goal(army, home)
  journey.start(army)
  return true
end

---Changes its speed for the rest of its route.
---@param army marchland.Entity
---@param speed number
function journey.retime(army, speed)
  if army["$leg"] == "going" and solids.group_of(army) then
    army["$speed"] = speed
    return journey.reroute(army)
  end
  local x, y = native.position(army)
  local arrival = native.retime(army, army["$speed"] / speed)
  army["$speed"] = speed
  timers.cancel(army, function(timer)
    if timer.name == "$reroute" and not timer.waiting then
      timer.due = native.now() + 1 -- it can wait no longer
    end
    return is_arrival(timer) or route_events.is_ahead(timer)
  end)
  schedule(army, x, y, arrival)
  if army["$search"] then return journey.reroute(army) end
  local goal = army["$goal"]
  if goal and armies.is_moving(goal) then journey.reroute(army, native.route_ahead(army)) end
end

timers.define("$reroute", function(army)
  journey.reroute(army)
end)

---The engine has found marches whose route is cut. Rerouting is spread over ticks, but each gets
---its turn before it would reach the blocker.
---@param cuts { [1]: marchland.Entity, [2]: integer, [3]: integer }[]
function journey.cut(_, cuts)
  for _, cut in ipairs(cuts) do
    local army, reaches, place = unpack(cut)
    local turn = timers.next_tick()
      + math.floor(place / REROUTES_A_TICK) * registry.settings.tick_ms
    if army["$state"] ~= "parked" then
      timers.for_order(math.max(timers.next_tick(), math.min(turn, reaches)), army, "$reroute")
    end
  end
end

---Sets out for a meeting place at once, and looks for a better one on the way.
---@param army marchland.Entity
---@param request table
---@param result { status: string, route: string }
local function pursue(army, request, result)
  local order = army["$order"]
  local target = journey.target(army, order)
  if not target or result.status ~= "ok" then return journey.reroute(army, nil, true) end
  drop_route(army)
  journey.set_out(army, {
    route = result.route,
    clearance = request.to_clearance,
    until_time = request.pursuit.meets,
    keep_walked = true,
    append = true,
  })
  local is_final
  if armies.is_moving(target) then
    ---@cast target marchland.Entity
    order.chase, is_final = pursuit.judge(army, target, request, result.route, order.chase)
    army["$order"] = order
  end
  if not is_final then journey.reroute(army, native.route_ahead(army)) end
end

---Whether it has a search in the queue that is worth finishing though its target has changed course.
---@param army marchland.Entity
---@return boolean
function journey.awaits_pursuit(army)
  local search = army["$search"]
  return search ~= nil and search.request.pursuit ~= nil and armies.is_moving(army["$goal"])
end

---The engine has finished a search from its queue.
---@param search marchland.Entity
---@param result { status: string, route: string }
function journey.routed(search, result)
  local army, request = search.army, search.request
  native.remove(search)
  if request.side ~= routes.side(army) then return journey.reroute(army) end
  if request.pursuit then return pursue(army, request, result) end
  if result.status ~= "ok" then return journey.no_route(army, request, "unreachable") end
  journey.set_out(army, { route = result.route, clearance = request.to_clearance })
end

---@param search marchland.Entity
---@return marchland.Entity? timer That stands for the failed event, to be parked.
function journey.abandon_search(search)
  if fields.kind_of(search) ~= SEARCH then return nil end
  local army = search.army
  native.remove(search)
  return timers.for_order(native.now(), army, "$reroute")
end

local function is_pending_for_plan(timer)
  return not timer.parked and belongs_to_plan(timer)
end

function journey.hooks.displaced(army)
  armies.moved(army)
  if army["$leg"] ~= "going" or army["$state"] == "parked" then return end
  drop_route(army)
  timers.for_order(timers.next_tick(), army, "$reroute")
end

function journey.hooks.order_parked(army, timer)
  if army["$state"] ~= "parked" then
    army["$paused"], army["$state"] = army["$state"], "parked"
  end
  if is_arrival(timer) or not army["$leg"] then return end
  timers.cancel(army, is_pending_for_plan)
  armies.drop_search(army)
  armies.halt(army)
end

function journey.hooks.order_unparked(army, due)
  army["$state"], army["$paused"] = army["$paused"], nil
  armies.schedule_review(army, due)
end

return journey
