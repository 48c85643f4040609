-- Asking for routes: the requests that marches make, and previews for rules.
local algorithms = require("marchland.schema.route_algorithms")
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---@class marchland.RouteOptions
---@field class? string A movement class from game.lua.
---@field algo? marchland.Algo
---@field free? boolean On squares, go in straight lines between exact points, as on a navmesh.
---@field turn_cost? number
---@field nearest? boolean If the goal cannot be reached, go as near as can be.
---@field via? string|marchland.Place[] Waypoints, or the name of a line drawn on the map.
---@field path? marchland.Place[] Every step, as a client proposes it.
---@field tolerance? number How much dearer than the best `path` may be: 0.1 is a tenth.

---@class marchland.MarchOptions: marchland.RouteOptions
---@field wait? boolean Take the order, but set out only at `resume`.

local routes = {}

local fail = registry.fail
local MAX_POINTS = 4096
local DISC_REACH = 1.05 -- times its radius: a blocker on a navmesh is a polygon around its disc

---The type of a table of route options, with those of a caller's own.
---@param more table<string, string>
---@return marchland.Type
function routes.option_types(more)
  local known = {
    class = "lua string?",
    algo = algorithms.TYPE .. "?",
    turn_cost = "number>=0<=1000000?",
    nearest = "bool?",
    free = "bool?",
  }
  for name, expected in pairs(more) do
    known[name] = expected
  end
  return types.options(known)
end

---@param what string
---@param expected marchland.Type From `option_types`.
---@param given any
function routes.check_options(what, expected, given)
  local options = types.expect(expected, given, what)
  if options.tolerance and not options.path then fail("%s: tolerance needs a path", what) end
  if options.via and options.path then fail("%s takes via or path, but not both", what) end
  if options.free then places.need_free_movement(what .. ": free") end
  local classes = registry.settings.classes
  if options.class and not classes[options.class] then
    local hint = suggest.hint(options.class, classes)
    fail('%s: game.lua has no movement class "%s".%s', what, options.class, hint)
  end
end

---How far around a place blockers are ignored, so that a building can be left or entered.
---@param place any
---@return integer
function routes.clearance(place)
  local kind = type(place) == "userdata" and fields.kind_of(place)
  return kind and kind.radius and kind.radius + 1 or 1
end

---@param who? marchland.Entity
---@return marchland.Entity? side Whose blockers let it through.
function routes.side(who)
  return who and (who.team or who.owner)
end

local has_terrains = {} ---@type table<string, boolean> By map.
for name in pairs(places.maps) do
  has_terrains[name] = #native.terrains(name) > 1
end

---Whether a route on a map can ever be closed. If not, its plan is not watched for that, and so is
---the same as in release 0.1.0.
---@param map marchland.HeldMap
---@return boolean
function routes.can_be_cut(map)
  if map.tiled or has_terrains[map.name] or map.object_count > 0 then return true end
  for _, kind in ipairs(kinds.placed) do
    if kind.blocks then return not native.of_first_release() end
  end
  return false
end

-- On a navmesh, only the blockers that hold a spot are ignored, so a wide clearance opens no more.
local function clearance_on_mesh(x, y, instance)
  local clearance = 1
  for _, kind in ipairs(kinds.placed) do
    local near = kind.blocks
      and kind.radius > 0
      and not native.of_first_release()
      and { x = x, y = y, instance = instance, radius = kind.radius * DISC_REACH }
    if near and native.find(kind.number, near)[1] then
      clearance = math.max(clearance, kind.radius + 1)
    end
  end
  return clearance
end

---As `clearance`, for a spot that may lie inside the footprints of other sides.
---@param x number
---@param y number
---@param instance? marchland.Entity
---@param side? marchland.Entity
---@return integer
function routes.clearance_at(x, y, instance, side)
  local clearance = 1
  if not native.bars(x, y, instance, side) then return clearance end
  if not places.map_of(instance).tiled then return clearance_on_mesh(x, y, instance) end
  for _, kind in ipairs(kinds.placed) do
    if kind.blocks and kind.radius > 0 then
      local near = { x = x, y = y, instance = instance, radius = kind.radius }
      for _, building in ipairs(native.find(kind.number, near)) do
        local off_centre = native.distance(x, y, native.position(building))
        clearance = math.max(clearance, kind.radius + 1 + off_centre)
      end
    end
  end
  return clearance
end

---@param who? marchland.Entity Whose blockers let the mover through.
---@param x number
---@param y number
---@param instance? marchland.Entity
---@param to marchland.Place
---@param options marchland.RouteOptions
---@return table request It has `other_map` if the target is on one.
function routes.request(who, x, y, instance, to, options)
  local to_x, to_y, to_instance = places.locate(to, "the target", instance)
  local class = options.class
  local is_army = type(to) == "userdata" and to["$orders"] > 0 -- and so may be in a building
  -- A gate on a navmesh may be one face, so a march into it and another out would pass it.
  local map, side = places.map_of(instance), routes.side(who)
  local is_spot = type(to) ~= "userdata" and not map.tiled and routes.can_be_cut(map)
  return {
    from = { x = x, y = y },
    to = { x = to_x, y = to_y },
    instance = instance,
    other_map = to_instance ~= instance or nil,
    side = side,
    from_clearance = routes.clearance_at(x, y, instance, side),
    to_clearance = math.max(
      is_spot and 0 or routes.clearance(to),
      is_army and routes.clearance_at(to_x, to_y, to_instance, side) or 0
    ),
    class = class and registry.settings.classes[class] and class, -- a reload may drop one
    algo = options.algo,
    free = options.free and map.is_free,
    turn_cost = options.turn_cost,
    nearest = options.nearest,
  }
end

---@param list any
---@param what string
---@param instance? marchland.Entity
---@return marchland.Place[]? points Nil if one is on another map.
function routes.points(list, what, instance)
  if type(list) == "string" then
    list = places.object(list, instance).points
      or fail('%s: the map\'s "%s" is not a line', what, list)
  end
  if #list > MAX_POINTS then fail("%s has more than %d points", what, MAX_POINTS) end
  local points = {}
  for index, place in ipairs(list) do
    local x, y, within = places.locate(place, "each place in " .. what, instance)
    if within ~= instance then return nil end
    points[index] = places.at(x, y, instance)
  end
  return points
end

---@param request table
---@param via { x: number, y: number }[]
---@return string? route
---@return number|string cost_or_status
local function legs_on_mesh(request, via)
  local goal, route, cost = request.to, "", 0
  local clearance = request.to_clearance
  for index = 1, #via + 1 do
    request.to, request.to_clearance = via[index] or goal, via[index] and 0 or clearance
    local leg, status = native.search(request)
    if not leg then return nil, status end
    route, cost = native.join(route, leg)
    request.from = request.to
  end
  return route, cost
end

---@param request table
---@param options marchland.RouteOptions
---@param previous? string The route last found to a goal that has since moved.
---@return string? route
---@return any cost_or_status
---@return boolean? partial
function routes.find(request, options, previous)
  if request.other_map then return nil, "other_map" end
  local through = options.path or options.via
  if not through then return native.search(request, previous) end
  local points = routes.points(through, options.path and "path" or "via", request.instance)
  if not points then return nil, "other_map" end
  if options.path then return native.check(request, points, options.tolerance or math.huge) end
  if places.map_of(request.instance).tiled then return native.search_via(request, points) end
  return legs_on_mesh(request, points)
end

local PREVIEW_OPTIONS = routes.option_types({
  as = "lua userdata?",
  via = "lua string or table?",
  path = "lua table?",
  tolerance = "number>=0?",
  speed = "number>0?",
  tiles = "bool?",
})

---@param what string
---@param from marchland.Place
---@param to marchland.Place
---@param options table
---@return table
local function preview_request(what, from, to, options)
  routes.check_options(what, PREVIEW_OPTIONS, options)
  from, to = places.plain(from), places.plain(to)
  local who = options.as or (type(from) == "userdata" and from or nil) --[[@as marchland.Entity?]]
  local x, y, instance = places.locate(from, "the start", places.bare_in(to, who))
  if who then fields.expect(who, what .. ": as") end
  return routes.request(who, x, y, instance, to, options)
end

---@class marchland.Preview
---@field cost number
---@field seconds? number
---@field waypoints table[]
---@field tiles? table[]
---@field regions string[]
---@field gates string[]
---@field partial boolean

---`ml.route`: a route without marching it, or with `path`, the check of a client's.
---@param from marchland.Place
---@param to marchland.Place
---@param options? marchland.RouteOptions|{ as?: marchland.Entity, speed?: number, tiles?: boolean }
---@return marchland.Preview?
---@return string? status
function routes.preview(from, to, options)
  options = options or {}
  local request = preview_request("ml.route", from, to, options)
  local route, cost, partial = routes.find(request, options)
  if not route then return nil, cost end
  local instance = request.instance
  local waypoints = places.all_in(native.route_points(route), instance)
  local preview = { cost = cost, waypoints = waypoints, partial = partial or false }
  preview.seconds = options.speed and cost / options.speed
  preview.regions, preview.gates = codec.list(), codec.list()
  local map = places.map_of(instance)
  if not map.tiled and map.object_count == 0 then return preview end
  local crossings, tiles = native.route_crossings(route, options.tiles, instance)
  for _, number in ipairs(crossings) do
    local object = native.map_object(number, instance) --[[@as table]]
    table.insert(object.role == "region" and preview.regions or preview.gates, object.name)
  end
  preview.tiles = tiles and places.all_in(tiles, instance)
  return preview
end

---`ml.reachable`: every tile within a cost, cheapest first. On a navmesh, a place on each face.
---@param from marchland.Place
---@param cost number
---@param options? { as?: marchland.Entity, class?: string }
---@return { x: number, y: number, cost: number }[]?
---@return string? status
function routes.reachable(from, cost, options)
  if type(cost) ~= "number" or cost ~= cost then
    fail("ml.reachable takes a place and a cost, not %s", types.show(cost))
  end
  local request = preview_request("ml.reachable", from, from, options or {})
  local tiles, status = native.reach(request, cost)
  if not tiles then return nil, status end
  return places.all_in(tiles, request.instance)
end

return routes
