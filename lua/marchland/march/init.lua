-- The orders that rules give an army, and what they can read of it.
local armies = require("marchland.march.army")
local codec = require("marchland.codec")
local commands = require("marchland.rules.commands")
local definitions = require("marchland.march.definitions")
local entities = require("marchland.rules.entities")
local fields = require("marchland.rules.fields")
local journey = require("marchland.march.journey")
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.places")
local queries = require("marchland.rules.queries")
local registry = require("marchland.rules.registry")
local routes = require("marchland.march.routes")
local types = require("marchland.schema.types")

local fail = registry.fail
local ORDER_OPTIONS =
  routes.option_types({ via = "string or table?", path = "table?", tolerance = "number?" })
local NO_OPTIONS = {}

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

---Ends the last order and records the next. False if leaving its dock removed the army.
---@param army marchland.Entity
---@param name string
---@param order marchland.Order
---@param target marchland.Place
---@return boolean
local function take_order(army, name, order, target)
  local is_entity = type(target) == "userdata"
  if not is_entity then order.goal = { x = target.x, y = target.y } end
  if not armies.leave(army) then return false end
  armies.cancel_order(army)
  army["$march"], army["$order"], army["$target"] = name, order, is_entity and target or nil
  return true
end

---@param army marchland.Entity
---@param name string
---@param target marchland.Place
---@param options? marchland.RouteOptions
---@return boolean started If not, nothing has changed.
---@return string? status
local function try_march(army, name, target, options)
  local definition = definitions.get(name)
  if options ~= nil then
    registry.check_options("march", options, ORDER_OPTIONS)
    routes.check_values("march", options)
  end
  local order = new_order(definition, options or NO_OPTIONS)
  local request = journey.request(army, target, order)
  local way, status = routes.find(request, options or NO_OPTIONS)
  local sliced = status == "over_budget" and not (options and (options.via or options.path))
  if not (way or sliced) then return false, status end
  if not take_order(army, name, order, target) then return true end
  if way then
    journey.set_out(army, way, request.to_clearance)
  else
    journey.queue_search(army, request)
  end
  if definition.on_start then definition.on_start(army, target) end
  return true
end

local methods = { try_march = try_march, go_home = journey.go_home }

function methods.march(army, name, target, options)
  local started, status = try_march(army, name, target, options)
  if started then return end
  local x, y = places.locate(target, "the target")
  commands.refuse("there is no route to (%g, %g): %s", x, y, routes.reason(status --[[@as string]]))
end

---A short stroll, with no search, within `radius` of its home. `on_arrive` follows as usual.
function methods.wander(army, name, radius)
  local definition = definitions.get(name)
  if type(radius) ~= "number" or not (radius > 0 and radius <= 4096) then
    fail("wander takes a march and a radius from 1 to 4096, not %s", types.show(radius))
  end
  local order = new_order(definition, NO_OPTIONS)
  local way = native.wander(
    journey.request(army, armies.home(army) or army, order),
    radius,
    math.random(2 ^ 30)
  )
  local x, y = native.way_end(way)
  if take_order(army, name, order, { x = x, y = y }) then journey.set_out(army, way, 0) end
end

function methods.stop(army)
  if not armies.leave(army) then return end
  armies.cancel_order(army)
  armies.halt(army)
  army["$state"], army["$target"] = nil, nil
end

function methods.dock(army, host)
  local kind = fields.expect(host, "the host")
  if army["$dock"] == host then return end
  local distance = places.distance(army, host)
  if distance > (kind.radius or 0) + 1 then
    fail("%s cannot dock at %s, which is %g away", tostring(army), tostring(host), distance)
  end
  local carrier = host
  while carrier do
    if carrier == army then
      fail("%s cannot dock at itself, or at what it carries", tostring(army))
    end
    carrier = carrier["$dock"]
  end
  if not armies.leave(army) then return end
  if native.arrival(army) or army["$search"] then armies.cancel_order(army) end
  if not army["$home_place"] then army["$home_place"] = { x = army.x, y = army.y } end
  armies.enter(army, host)
end

function methods.leave(army)
  if army["$dock"] then methods.stop(army) end
end

---Changes its pace for the rest of the way. False, and no change, unless it is under way.
function methods.set_speed(army, speed)
  definitions.check_speed("set_speed", speed)
  local state = armies.state(army)
  if (state ~= "moving" and state ~= "returning") or speed == army["$speed"] then return false end
  local arrival = native.retime(army, army["$speed"] / speed)
  army["$speed"] = speed
  journey.retimed(army, arrival)
  return true
end

for name, method in pairs(methods) do
  entities.add_method(name, entities.is_placed, method)
end

local properties = {}

properties.state = {
  get = armies.state,
  set = function(army, state)
    local now = armies.state(army)
    if state ~= "fighting" and state ~= "waiting" then
      fail(
        '%s: a rule may set the state to "fighting" or "waiting"; the rest follow from its orders',
        tostring(army)
      )
    end
    if now == "moving" or now == "returning" or army["$search"] then methods.stop(army) end
    army["$state"] = state == "fighting" and state or army["$dock"] and "docked" or nil
  end,
}

properties.home = {
  get = armies.home,
  set = function(army, home)
    local x, y = places.on_map(home, "home")
    army["$home"], army["$home_place"] = type(home) == "userdata" and home or nil, { x = x, y = y }
    if army["$state"] == "returning" then journey.reroute(army) end
  end,
}

properties.target = {
  get = function(army)
    local order = army["$order"]
    return army["$target"] or (order and order.goal)
  end,
}

properties.guests = {
  get = function(host)
    return codec.list(armies.guests(host))
  end,
}

properties.speed = {
  get = function(army)
    return native.arrival(army) and army["$speed"] or 0
  end,
}

properties.arrives_in = {
  get = function(army)
    local arrival = native.arrival(army)
    return arrival and math.max(0, arrival - native.now()) / 1000
  end,
}

properties.waypoints = { get = native.timetable }

for name, stored in pairs({ mission = "$march", host = "$dock" }) do
  properties[name] = {
    get = function(army)
      return army[stored]
    end,
  }
end

for name, property in pairs(properties) do
  property.applies = entities.is_placed
  fields.add_member(name, property)
end

table.insert(entities.hooks.spawned, function(entity, values)
  if type(values.at) == "userdata" then entity["$home"] = values.at end
end)

table.insert(entities.hooks.placing, function(entity)
  if entity["$state"] or entity["$search"] then methods.stop(entity) end
end)

table.insert(entities.hooks.placed, armies.carry_guests)

-- First, so that what leaving starts is cancelled with the rest of its timers.
table.insert(entities.hooks.removing, 1, function(entity, kind)
  if not kind.placed then return end
  for _, guest in ipairs(armies.guests(entity)) do
    local state = native.kind(guest) and guest["$dock"] == entity and guest["$state"]
    if state and armies.leave(guest) and not guest["$state"] then
      journey.give_up(guest, "on_lost")
    end
    if not native.kind(entity) then return end
  end
  if armies.leave(entity) and entity["$search"] then native.remove(entity["$search"]) end
end)

registry.extend_manifest(function(manifest)
  manifest.marches = {}
  for name in pairs(definitions.by_name) do
    manifest.marches[name] = true
  end
end)

registry.on_adopt(function(_, previous)
  for name in pairs(previous.marches or {}) do
    for _, kind in ipairs(definitions.by_name[name] and {} or kinds.placed) do
      local count = #queries.where(kind, "$march", name)
      if count > 0 then
        fail(
          '%d armies are on the march "%s", which these rules lack. Keep it until they are home',
          count,
          name
        )
      end
    end
  end
end)

return { declare = definitions.declare }
