-- What `route` and `map` share: their options, and the map and router that those describe.
local algorithms = require("marchland.schema.route_algorithms")
local files = require("marchland.cli.routing.files")
local path = require("marchland.path")
local problems = require("marchland.util.problems")
local suggest = require("marchland.util.suggest")

local setup = {}

local ALGOS = algorithms.NAMES
local FAR = 2 ^ 20
local MESH_OPTIONS = { "weld", "step", "snap" }
local TILE_OPTIONS = {
  "turn_cost",
  "astar_within",
  "exact_within",
  "tiled_coordinates",
  "view",
  "radius",
  "chase",
  "tick_budget",
}

---A converter for argparse.
---@param low number
---@param high number
---@param fractions? boolean
---@return fun(word: string): number?, string?
function setup.number(low, high, fractions)
  return function(word)
    local value = tonumber(word)
    if value and value >= low and value <= high and (fractions or value % 1 == 0) then
      return value
    end
    local kind = fractions and "number" or "whole number"
    return nil, ("'%s' is not a %s from %.14g to %.14g"):format(word, kind, low, high)
  end
end

---A converter for argparse, of numbers joined by commas.
---@param ... string The name of each.
---@return fun(word: string): table?, string?
function setup.numbers(...)
  local names = { ... }
  return function(word)
    local parts = { word:match("^" .. ("(%-?[%d.]+)"):rep(#names, ", ?") .. "$") }
    local values = {}
    for position, name in ipairs(names) do
      values[name] = tonumber(parts[position] or "")
      if not values[name] then
        return nil, ("'%s' is not of the form %s"):format(word, table.concat(names, ","):upper())
      end
    end
    return values
  end
end

local function to_algo(word)
  for _, name in ipairs(ALGOS) do
    if name == word then return word end
  end
  return nil, ("there is no algorithm '%s'.%s"):format(word, suggest.hint(word, ALGOS))
end

local function to_cost(word)
  local terrain, cost = word:match("^(.+)=([^=]+)$")
  cost = cost == "blocked" and 0 or tonumber(cost or "")
  if cost then return { terrain = terrain, cost = cost } end
  return nil, ("'%s' is not of the form TERRAIN=COST"):format(word)
end

local function to_gate(word)
  local name, state = word:match("^(.+)=([^=]+)$")
  state = (state == "open" or state == "closed") and state or tonumber(state or "")
  if state then return { name = name, state = state } end
  return nil, ("'%s' is not of the form NAME=open, NAME=closed or NAME=TEAM"):format(word)
end

---@class marchland.cli.RouteFlag
---@field [1] string Its name, with the dashes.
---@field [2] string What the help calls its argument.
---@field [3] string Its help.
---@field [4]? fun(word: string): any, string? Its converter.
---@field many? boolean It may be repeated.

---@param command table argparse's.
---@param flags marchland.cli.RouteFlag[]
function setup.declare(command, flags)
  for _, flag in ipairs(flags) do
    local declared = command:option(flag[1], flag[3]):argname(flag[2])
    if flag[4] then declared:convert(flag[4]) end
    if flag.many then declared:count("*") end
  end
end

---@param command table argparse's.
function setup.declare_map(command)
  command:argument("map", "A Tiled (JSON or TMX) or Moving AI map, or a navmesh."):target("file")
  local blocking = "A layer that blocks, besides `wall` and its like."
  command:option("--blocking-layer", blocking):argname("NAME"):count("*")
  command:option("--moves", "Steps from a square tile. The default is 8."):choices({ "4", "8" })
  local distance = setup.number(1e-9, 1e8, true)
  command:option("--weld", "On a navmesh, merge vertices this near."):argname("N"):convert(distance)
  command:option("--step", "Unless they differ more in height."):argname("N"):convert(distance)
end

---@param command table argparse's.
function setup.declare_router(command)
  local number, point, teams =
    setup.number, setup.numbers("x", "y"), setup.numbers("mover", "owner")
  setup.declare(command, {
    { "--from", "X,Y", "The start of a single route.", point },
    { "--to", "X,Y", "Its goal.", point },
    { "--team", "N", "The alliance that walks it.", number(0, 1e14 - 1) },
    { "--blockers", "FILE", "A CSV of x,y,alliance. Alliance 0 lets nobody through." },
    { "--algo", "NAME", table.concat(ALGOS, ", ") .. ". The default is auto.", to_algo },
    { "--cost", "TERRAIN=N", "A movement class's cost; 0 blocks.", to_cost, many = true },
    { "--gate", "NAME=STATE", "Set a gate or dock: open, closed or a team.", to_gate, many = true },
    { "--allow", "MOVER,OWNER", "Let a team through another's blockers.", teams, many = true },
    { "--turn-cost", "N", "What each turn adds to a route.", number(0, 1e6, true) },
    { "--clearance", "N", "Ignore blockers fewer than N steps from an end.", number(0, 8192) },
    { "--budget", "N", "Give up after this much work.", number(1, 1e13) },
    { "--astar-within", "N", "With auto, try A* first up to N steps.", number(0, 2 ^ 30) },
    { "--exact-within", "N", "With auto, be exact up to N steps.", number(0, 2 ^ 30) },
    { "--snap", "N", "On a navmesh, move an end this near onto it.", number(0, 1e8, true) },
  })
  command:flag("--nearest", "With no route, go to the nearest reachable tile, marked partial.")
  command:flag("--portable", "Use no SIMD. The routes are the same.")
end

---@param args table
---@param name string
---@return boolean given Whether an option was, even one that may be repeated.
function setup.given(args, name)
  local value = args[name]
  return value ~= nil and (type(value) ~= "table" or next(value) ~= nil)
end

---Raises unless the user's numbers make a tile. One far off the map stays off it.
---@param x number
---@param y number
---@return marchland.Tile
function setup.tile(x, y)
  if x % 1 ~= 0 or y % 1 ~= 0 then
    problems.raise("%.10g,%.10g is not a tile: only a navmesh has fractions", x, y)
  end
  return { x = math.max(-FAR, math.min(x, FAR)), y = math.max(-FAR, math.min(y, FAR)) }
end

-- The materials that --cost names are terrains, as if game.lua's `terrains` had them.
local function priced_materials(mesh, args)
  local terrains = {}
  for _, material in ipairs(mesh:info().materials) do
    for _, given in ipairs(args.cost or {}) do
      if given.terrain == material.name then terrains[material.name] = given.cost end
    end
  end
  return terrains
end

---Loads the map, and raises if an option is for the other kind.
---@param args table
---@return marchland.Map map
---@return marchland.Mesh? mesh The map again, if it is a navmesh.
function setup.map(args)
  local options = { blocking_layers = args.blocking_layer, moves = tonumber(args.moves or "") }
  options.weld, options.step = args.weld, args.step
  local map = problems.need(path.load(args.file, options))
  local mesh = getmetatable(map) == "marchland.Mesh" and map or nil
  local needed = mesh and "a map of tiles, and this is a navmesh" or "a navmesh"
  for _, name in ipairs(mesh and TILE_OPTIONS or MESH_OPTIONS) do
    if setup.given(args, name) then problems.raise("--%s needs %s", name:gsub("_", "-"), needed) end
  end
  options.terrains = mesh and priced_materials(mesh, args)
  if not (mesh and next(options.terrains)) then
    return map, mesh --[[@as marchland.Mesh?]]
  end
  map = problems.need(path.load(args.file, options))
  return map, map --[[@as marchland.Mesh?]]
end

---Calls a function of `marchland.path`, whose errors are then the user's and need no position.
---@param callee function
---@return any ...
function setup.call(callee, ...)
  local ok, first, second, third = pcall(callee, ...)
  if not ok then error(first, 0) end
  return first, second, third
end

---@param map marchland.Map|marchland.Mesh
---@param args table
---@param blockers marchland.cli.Rows
---@param origin marchland.Tile What to take from the blockers' tiles to get the map's.
---@return any router Of the same kind.
function setup.router(map, args, blockers, origin)
  local costs = {}
  for _, given in ipairs(args.cost) do
    costs[given.terrain] = given.cost
  end
  local router = problems.need(setup.call(path.router, map, {
    algo = args.algo,
    costs = costs,
    astar_within = args.astar_within,
    exact_within = args.exact_within,
    portable = getmetatable(map) ~= "marchland.Mesh" and args.portable or nil,
  }))
  local tile = {}
  for index = 1, blockers.count do
    tile.x, tile.y = blockers.x[index] - origin.x, blockers.y[index] - origin.y
    local ok, problem = pcall(router.block, router, tile, blockers.alliance[index])
    if not ok then problems.raise("%s: blocker %d: %s", args.blockers, index, problem) end
  end
  for _, gate in ipairs(args.gate) do
    setup.call(router.set_gate, router, gate.name, gate.state)
  end
  for _, passage in ipairs(args.allow) do
    setup.call(router.allow, router, passage.mover, passage.owner)
  end
  return router
end

---The rows of --queries, or else one of --from and --to. Some modes need neither end.
---@param args table
---@param fractions? boolean
---@return marchland.cli.Rows
function setup.queries(args, fractions)
  if args.queries then return files.queries(args.queries, fractions) end
  local from = args.from or args.to or { x = 0, y = 0 }
  local to = args.to or from
  local rows = { count = 1, alliance = { 0 } }
  rows.sx, rows.sy, rows.gx, rows.gy = { from.x }, { from.y }, { to.x }, { to.y }
  return rows
end

---@param args table
---@return marchland.FindOptions
function setup.query(args)
  return {
    team = args.team,
    turn_cost = args.turn_cost,
    from_clearance = args.clearance,
    to_clearance = args.clearance,
    budget = args.budget,
    nearest = args.nearest,
    flat = true,
  }
end

---@param args table
---@return marchland.MeshQuery
function setup.mesh_query(args)
  local options = setup.query(args) --[[@as table]]
  options.flat, options.snap = nil, args.snap
  return options
end

---@param map marchland.Map|marchland.Mesh
---@return boolean
function setup.has_crossings(map)
  return #map:objects("region") + #map:objects("gate") + #map:objects("dock") > 0
end

---`setup.query`, for a route that is to be printed.
---@param map marchland.Map
---@param args table
---@return table
function setup.printed_query(map, args)
  local options = setup.query(args)
  options.waypoints = args.waypoints
  options.crossings = setup.has_crossings(map)
  return options
end

---Makes a command's `run` of a function that raises its failures.
---@param action fun(args: table): integer?, string?
---@return fun(args: table): integer?, string?
function setup.runner(action)
  return function(args)
    local ok, status, problem = pcall(action, args)
    if not ok then return nil, tostring(status) end
    if not io.stdout:flush() then return nil, "the output cannot be written" end
    return status or 0, problem
  end
end

return setup
