-- The way from an order to its end: setting out, rerouting, and arriving.
--
--   waiting -> moving -> waiting -> docked or fighting -> returning -> waiting
--
-- An army whose event fails is parked, and takes up its state again when the event is retried.
local armies = require("marchland.march.army")
local fields = require("marchland.rules.fields")
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.places")
local registry = require("marchland.rules.registry")
local routes = require("marchland.march.routes")
local timers = require("marchland.rules.timers")

---@class marchland.Order: marchland.RouteOptions
---@field goal? { x: number, y: number } If the target is no entity.
---@field homeward? boolean

local journey = {
  ---Told whenever an army has a new plan, with its way unless only the pace has changed.
  on_plan = {}, ---@type fun(army: marchland.Entity, way: string?)[]
}

local REROUTES_A_TICK = 200
local PRIORITY_MS = 2000 -- of waiting that each level is worth, so that none starves
local SEARCH = kinds.declare_internal(
  "$search",
  {
    army = "ref",
    rank = { "int", index = true },
    request = "any",
    credit = "int",
    restarts = "int",
  }
)

---@param army marchland.Entity
---@param order marchland.Order
---@return marchland.Place? target Nil if it has gone.
function journey.target(army, order)
  if order.homeward then return armies.home(army) end
  local target = army["$target"]
  return order.goal or (target and target.x and target) or nil
end

---The widest footprint that the army may be standing in.
---@param army marchland.Entity
---@param x number
---@param y number
---@return integer
local function exit_clearance(army, x, y)
  local clearance = 1
  for _, kind in ipairs(kinds.placed) do
    if kind.blocks and kind.radius > 0 then
      for _, building in ipairs(native.find(kind.number, { x = x, y = y, radius = kind.radius })) do
        local off_centre = native.distance(x, y, native.position(building))
        if building ~= army then clearance = math.max(clearance, kind.radius + 1 + off_centre) end
      end
    end
  end
  return clearance
end

---@param army marchland.Entity
---@param target marchland.Place
---@param options marchland.RouteOptions
---@return table
function journey.request(army, target, options)
  local x, y = native.origin(army)
  if not x then
    registry.fail(
      "%s is not on the map, so it cannot march. Spawn it with at or near",
      tostring(army)
    )
  end
  return routes.request(army, x, y, exit_clearance(army, x, y), target, options)
end

---Sets the timer of the plan's end.
---@param army marchland.Entity
---@param arrival integer
---@param way? string
function journey.await(army, arrival, way)
  timers.for_order(math.max(arrival, native.now() + 1), army, "$arrive")
  armies.carry_guests(army)
  for _, listener in ipairs(journey.on_plan) do
    listener(army, way)
  end
end

---@param army marchland.Entity
---@param way string
---@param clearance? integer Around its end. Without one, blockers do not concern it.
---@param rerouted? boolean The plan keeps the way already walked, and the army its speed.
function journey.set_out(army, way, clearance, rerouted)
  local speed = rerouted and army["$speed"] > 0 and army["$speed"] or armies.speed(army)
  if not army["$home_place"] then army["$home_place"] = { x = army.x, y = army.y } end
  local order = army["$order"]
  army["$speed"], army["$state"] = speed, order.homeward and "returning" or "moving"
  journey.await(
    army,
    native.follow(
      army,
      way,
      speed,
      places.tiled and not order.free,
      places.tiled and clearance or nil,
      rerouted
    ),
    way
  )
end

---Leaves the search to the engine's queue; the army waits where it is.
---@param army marchland.Entity
---@param request table
function journey.queue_search(army, request)
  local search = native.spawn(SEARCH.number)
  search.army, search.request = army, request
  search.rank = native.now() - (armies.definition(army).priority or 0) * PRIORITY_MS
  army["$search"], army["$state"] = search, nil
  if not native.arrival(army) then return end
  native.place(army, request.from.x, request.from.y)
  armies.carry_guests(army)
end

---With no route, it goes straight, at the pace of the map's slowest ground.
---@param army marchland.Entity
---@param request table
local function straggle_home(army, request)
  local from, to = request.from, request.to
  local cost = native.distance(from.x, from.y, to.x, to.y) * places.dearest
  journey.set_out(army, (native.straight(from.x, from.y, to.x, to.y, cost)))
end

---@param army marchland.Entity
---@param hook "on_blocked"|"on_lost"
---@param target? marchland.Place
function journey.give_up(army, hook, target)
  armies.cancel_order(army)
  armies.halt(army)
  army["$state"] = nil
  local handler = armies.definition(army)[hook]
  if handler then return handler(army, target) end
  journey.go_home(army)
end

---@param army marchland.Entity
---@param request table
---@param way? string
---@param status any
---@param rerouted? boolean
local function proceed(army, request, way, status, rerouted)
  local order = army["$order"]
  if way then return journey.set_out(army, way, request.to_clearance, rerouted) end
  if status == "over_budget" then return journey.queue_search(army, request) end
  if order.homeward then return straggle_home(army, request) end
  journey.give_up(army, "on_blocked", journey.target(army, order))
end

local function is_arrival(timer)
  return timer.name == "$arrive" or timer.name == "$reroute"
end

---Drops the timers that the present plan set, and keeps the rules' own.
---@param army marchland.Entity
function journey.cancel_arrival(army)
  timers.cancel(army, is_arrival)
end

---Moves the arrival after a change of pace. A reroute that was waiting its turn can wait no longer.
---@param army marchland.Entity
---@param arrival integer
function journey.retimed(army, arrival)
  timers.cancel(army, function(timer)
    if timer.name == "$reroute" then timer.due = native.now() + 1 end
    return timer.name == "$arrive"
  end)
  journey.await(army, arrival)
end

---Finds a new way to the present order's target, from where the army is.
---@param army marchland.Entity
---@param previous? string Its last way, if the target has only moved a little.
function journey.reroute(army, previous)
  local order = army["$order"]
  local target = journey.target(army, order)
  if not target then return journey.give_up(army, "on_lost") end
  journey.cancel_arrival(army)
  local request = journey.request(army, target, order)
  local way, status = routes.find(request, {}, previous)
  proceed(army, request, way, status, native.arrival(army) ~= nil)
end

---`army:go_home`
---@param army marchland.Entity
function journey.go_home(army)
  if not armies.leave(army) then return end
  armies.cancel_order(army)
  local last = army["$order"] or armies.definition(army)
  local order = {
    homeward = true,
    class = last.class,
    algo = last.algo,
    turn_cost = last.turn_cost,
    free = last.free,
  }
  army["$order"], army["$target"] = order, nil
  local request = journey.request(army, armies.home(army) or army, order)
  local way, status = routes.find(request, order)
  proceed(army, request, way, status)
end

---@param army marchland.Entity
---@param order marchland.Order
---@param target marchland.Place
---@return boolean
local function has_reached(army, order, target)
  if order.nearest or order.goal then return true end
  local x, y = native.position(army)
  local distance = native.distance(x, y, places.locate(target, "the target"))
  return distance < (places.tiled and routes.clearance(target) or 0.05)
end

timers.define("$arrive", function(army)
  local definition, order = armies.definition(army), army["$order"]
  native.label(definition.label or 0)
  native.place(army, native.position(army, math.huge))
  armies.carry_guests(army)
  local target = journey.target(army, order)
  if not target then return journey.give_up(army, "on_lost") end
  if not has_reached(army, order, target) then return journey.reroute(army) end
  army["$state"] = nil
  if not order.homeward then return definition.on_arrive and definition.on_arrive(army, target) end
  armies.cancel_order(army)
  army["$march"], army["$order"] = nil, nil
  if definition.on_home then definition.on_home(army, army.owner) end
end)

timers.define("$reroute", function(army)
  journey.reroute(army)
end)

---The engine has found marches whose way is cut. Rerouting is spread over ticks, but each gets its
---turn before it would reach the blocker.
---@param cuts { [1]: marchland.Entity, [2]: integer, [3]: integer }[]
function journey.cut(cuts)
  for _, cut in ipairs(cuts) do
    local army, reaches, place = unpack(cut)
    local turn = timers.next_tick()
      + math.floor(place / REROUTES_A_TICK) * registry.settings.tick_ms
    if army["$state"] ~= "parked" then
      timers.for_order(math.max(timers.next_tick(), math.min(turn, reaches)), army, "$reroute")
    end
  end
end

---The engine has finished a search from its queue.
---@param search marchland.Entity
---@param result { status: string, way: string }
function journey.routed(search, result)
  local army, request = search.army, search.request
  native.remove(search)
  if result.status == "ok" then return journey.set_out(army, result.way, request.to_clearance) end
  proceed(army, request, nil, "unreachable")
end

---@param search marchland.Entity
---@return marchland.Entity? timer That stands for the failed event, to be parked.
function journey.abandon_search(search)
  if fields.kind_of(search) ~= SEARCH then return nil end
  local army = search.army
  native.remove(search)
  return timers.for_order(native.now(), army, "$reroute")
end

return journey
