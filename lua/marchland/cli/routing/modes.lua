-- What `marchland route` does in place of a plain search: --via, --wander, --check and --reach.
local files = require("marchland.cli.routing.files")
local setup = require("marchland.cli.routing.setup")

local modes = {}

local NAMES = { "via", "wander", "check", "reach" }
local NEEDS = { seed = "wander", radius = "wander", tolerance = "check" }

local function to_waypoint(word)
  return setup.numbers("x", "y")(word) or word
end

---@param command table argparse's.
function modes.declare(command)
  local number = setup.number
  local fraction = number(0, 1e6, true)
  setup.declare(command, {
    { "--via", "X,Y|NAME", "Go by a waypoint, or a line on the map.", to_waypoint, many = true },
    { "--wander", "N", "Stroll N steps from --from, with no search.", number(0, 65536, true) },
    { "--seed", "N", "Which stroll to take.", number(0, 1e14 - 1) },
    { "--radius", "N", "Keep the stroll within N steps of its start.", number(1, 16384) },
    { "--check", "FILE", "Judge a path: a CSV of x,y for each step." },
    { "--tolerance", "N", "How much dearer than the best it may be: 0.1 is a tenth.", fraction },
    {
      "--reach",
      "COST",
      "List the tiles or faces within a cost of --from.",
      number(0, 1e15, true),
    },
  })
end

---@param args table
---@return string? mode Nil for plain searches.
---@return string? misuse
function modes.choose(args)
  local chosen
  for _, name in ipairs(NAMES) do
    if setup.given(args, name) then
      if chosen then return nil, ("give --%s or --%s, but not both"):format(chosen, name) end
      chosen = name
    end
  end
  for _, name in ipairs({ "seed", "radius", "tolerance" }) do
    if args[name] and chosen ~= NEEDS[name] then
      return nil, ("--%s goes with --%s"):format(name, NEEDS[name])
    end
  end
  for _, name in ipairs(chosen and { "queries", "chase", "tick_budget" } or {}) do
    if args[name] then
      return nil, ("--%s does not go with --%s"):format(name:gsub("_", "-"), chosen)
    end
  end
  if (chosen == "wander" or chosen == "reach") and (args.to or not args.from) then
    return nil, ("--%s takes --from X,Y, and no --to"):format(chosen)
  end
  return chosen
end

local function judged(cost, fault, step)
  local route = cost and { cost = cost }
  return { route = route, status = fault or "ok", refused = not cost, step = step }
end

local function routed(route, status, why)
  if why then error(why, 0) end
  return { route = route, status = status or "ok" }
end

---@class marchland.cli.RouteContext
---@field map marchland.Map
---@field router marchland.Router
---@field origin marchland.Tile What to take from the user's tiles to get the map's.

local function tile_at(context, point)
  return point and setup.tile(point.x - context.origin.x, point.y - context.origin.y)
end

local function drawn_line(map, name)
  return setup.call(map.object, map, name).points
    or error(('"%s" is not a polyline'):format(name), 0)
end

---@type table<string, fun(context: marchland.cli.RouteContext, args: table): marchland.cli.Answer>
modes.on_tiles = {}

function modes.on_tiles.via(context, args)
  local waypoints, options = {}, setup.printed_query(context.map, args)
  for _, given in ipairs(args.via) do
    local named = type(given) == "string"
    for _, tile in ipairs(named and drawn_line(context.map, given) or { tile_at(context, given) }) do
      table.insert(waypoints, tile)
    end
  end
  options.from, options.to = tile_at(context, args.from), tile_at(context, args.to)
  return routed(setup.call(context.router.follow, context.router, waypoints, options))
end

function modes.on_tiles.wander(context, args)
  local router = context.router
  return routed(setup.call(router.wander, router, tile_at(context, args.from), args.wander, {
    team = args.team,
    seed = args.seed,
    radius = args.radius,
    from_clearance = args.clearance,
    waypoints = args.waypoints,
    flat = true,
  }))
end

function modes.on_tiles.check(context, args)
  local tiles = files.points(args.check)
  for index, point in ipairs(tiles) do
    tiles[index] = tile_at(context, point)
  end
  return judged(setup.call(context.router.check, context.router, tiles, {
    team = args.team,
    budget = args.budget,
    from_clearance = args.clearance,
    to_clearance = args.clearance,
    from = tile_at(context, args.from),
    to = tile_at(context, args.to),
    tolerance = args.tolerance,
    waypoints = args.waypoints,
  }))
end

function modes.on_tiles.reach(context, args)
  local options = { team = args.team, budget = args.budget, from_clearance = args.clearance }
  local router, from = context.router, tile_at(context, args.from)
  local reached, status = setup.call(router.reachable, router, from, args.reach, options)
  return { reached = reached or {}, status = status or "ok" }
end

---@type table<string, fun(router: marchland.MeshRouter, args: table): marchland.cli.Answer>
modes.on_mesh = {}

function modes.on_mesh.via(router, args)
  local stops = { args.from }
  for _, given in ipairs(args.via) do
    if type(given) == "string" then error("a navmesh has no lines: give --via X,Y", 0) end
    table.insert(stops, given)
  end
  table.insert(stops, args.to)
  local route = { cost = 0, points = {} }
  for index = 1, math.max(#stops - 1, 1) do
    local options = setup.mesh_query(args)
    if index > 1 then options.from_clearance = nil end
    if index + 1 < #stops then
      options.nearest, options.to_clearance = nil, nil
    end
    local leg, status = router:find(stops[index], stops[index + 1] or stops[index], options)
    if not leg then return routed(nil, status) end
    for at = index == 1 and 1 or 2, #leg.points do
      table.insert(route.points, leg.points[at])
    end
    route.cost, route.partial = route.cost + leg.cost, leg.partial
  end
  return routed(route)
end

function modes.on_mesh.wander(router, args)
  local to = router:wander(args.from, { radius = args.wander, seed = args.seed, team = args.team })
  return routed(router:find(args.from, to, { team = args.team }))
end

function modes.on_mesh.check(router, args)
  if args.from or args.to then error("on a navmesh, --check takes no --from or --to", 0) end
  local points = files.points(args.check, true)
  return judged(setup.call(router.check, router, points, {
    team = args.team,
    from_clearance = args.clearance,
    to_clearance = args.clearance,
    tolerance = args.tolerance,
  }))
end

function modes.on_mesh.reach(router, args)
  local options = { team = args.team, budget = args.budget, from_clearance = args.clearance }
  options.snap = args.snap
  local reached, status = router:reachable(args.from, args.reach, options)
  return { reached = reached or {}, status = status or "ok" }
end

return modes
