-- `marchland map`: describes, generates and draws maps.
local codec = require("marchland.codec")
local files = require("marchland.files")
local input_files = require("marchland.cli.routing.files")
local mesh_commands = require("marchland.cli.routing.mesh")
local path = require("marchland.path")
local problems = require("marchland.util.problems")
local setup = require("marchland.cli.routing.setup")

local map_command = { summary = "Describe, generate or draw a map." }

local USAGE, MOST_NAMED = 2, 8
local ROLES = { "region", "gate", "dock", "spawn", "route", "other" }
local SHAPES = { hex = "hexes", square4 = "squares, 4-way", square8 = "squares, 8-way" }

local function declare_generate(command)
  command:description([[
Writes a kingdom as a Tiled map: hexes in 13 walled states, with gates and spawn points. The same
options always give the same world.]])
  command:argument("output", "The map to write, such as world.tmj.")
  local function count(name, help, low, high)
    command:option(name, help):argname("N"):convert(setup.number(low, high))
  end
  count("--seed", "The default is 1.", 0, 2 ^ 31 - 1)
  count("--size", "Tiles on each side. The default is 1500.", 64, 8192)
  count("--free-gates", "The percentage of gates open to all. The default is 50.", 0, 100)
  command:flag("--open", "Leave out the walls and gates.")
  command:flag("--uniform", "Make every passable tile a plain.")
  command:option("--blockers", "Also write the buildings of 50 alliances, as CSV."):argname("FILE")
  command:option("--queries", "Also write queries with their optima, as CSV."):argname("FILE")
  count("--query-count", "The default is 300.", 0, 100000)
end

local function declare_render(command)
  command:description([[
Draws a map as a PNG. With --from and --to it shows the route in red, and the tiles searched in
pink. Gates are green (open), red (closed) or yellow (a team's); spawn points are blue.]])
  setup.declare_map(command)
  command:argument("output", "The PNG to write.")
  local scale = setup.number(0.01, 256, true)
  local view = setup.numbers("x", "y", "width", "height")
  setup.declare(command, {
    { "--scale", "N", "Pixels to a tile. By default the picture is about 1,600 across.", scale },
    { "--view", "X,Y,WIDTH,HEIGHT", "The tiles to draw.", view },
  })
  setup.declare_router(command)
end

---@param command table
function map_command.declare(command)
  command:description("Describes, generates and draws maps."):command_target("action")
  local info = command:command("info"):summary("Describe a map as the server reads it.")
  info:description("Prints a map's size, layout, terrains and objects, as the server reads them.")
  setup.declare_map(info)
  info:flag("--json", "Print one JSON object.")
  declare_generate(command:command("generate"):summary("Write a kingdom as a Tiled map."))
  declare_render(command:command("render"):summary("Draw a map, and a route, as a PNG."))
end

local function say(label, format, ...)
  print((("%-12s " .. format):format(label, ...):gsub("%c", " ")))
end

local function say_objects(role, objects)
  local names = {}
  for index = 1, math.min(#objects, MOST_NAMED) do
    local object = objects[index]
    local note = object.level
      or object.team and "team " .. object.team
      or object.closed and "closed"
    local name = object.name ~= "" and object.name or "#" .. object.index
    names[index] = note and ("%s (%s)"):format(name, note) or name
  end
  local more = #objects > MOST_NAMED and ", ..." or ""
  if #objects > 0 then say(role .. "s", "%d: %s%s", #objects, table.concat(names, ", "), more) end
end

local function say_contents(info, map)
  for index, terrain in ipairs(info.terrains) do
    local cost = terrain.blocked and "blocked" or ("cost %g"):format(terrain.cost)
    local count = terrain.tiles or terrain.faces
    say(index == 1 and "terrains" or "", "%-12s %-10s %9d", terrain.name, cost, count)
  end
  for index, material in ipairs(info.materials or {}) do
    say(index == 1 and "materials" or "", "%-23s %9d", material.name, material.faces)
  end
  for _, role in ipairs(ROLES) do
    say_objects(role, map:objects(role))
  end
end

local function say_tile_info(info, map)
  say("format", "%s, %s", info.format, info.orientation)
  local stagger = info.stagger == "none" and ""
    or (", %s pushed"):format(info.stagger:gsub("_", " "))
  say("size", "%dx%d %s%s", info.width, info.height, SHAPES[info.shape], stagger)
  if info.origin.x ~= 0 or info.origin.y ~= 0 then
    say("origin", "tile 0,0 is the one that Tiled shows as %d,%d", info.origin.x, info.origin.y)
  end
  say("tiles", "%d on all layers", info.tiles)
  local counts = "%d passable, %d blocked, %d off the map"
  say("cells", counts, info.passable_tiles, info.blocked_tiles, info.void_tiles)
  say_contents(info, map)
end

local function say_mesh_info(info, map)
  say("format", "%s, navmesh", info.format)
  say("bounds", "%g,%g to %g,%g", info.min.x, info.min.y, info.max.x, info.max.y)
  say("vertices", "%d, of which %d welded to another", info.vertices, info.welded)
  say("faces", "%d, as %d triangles of area %g", info.faces, info.triangles, info.area)
  say("pieces", "%d in the file, %d after welding", info.pieces, info.welded_pieces)
  say("T-junctions", "%d joined", info.t_junctions)
  say("islands", "%d", info.islands)
  if info.links + info.loose_links > 0 then
    say("links", "%d, and %d left out with an end off the mesh", info.links, info.loose_links)
  end
  say_contents(info, map)
end

local actions = {}

function actions.info(args)
  local map, mesh = setup.map(args)
  local info = map:info() --[[@as table]]
  info.fingerprint = map:fingerprint()
  if args.json then
    info.objects = map:objects()
    return print(codec.to_json(info))
  end
  local say_details = mesh and say_mesh_info or say_tile_info
  say_details(info, map)
  say("fingerprint", "%s", info.fingerprint)
end

local function write_table(file, header, rows, format_row)
  local lines = { header }
  for index, row in ipairs(rows) do
    lines[index + 1] = format_row(row)
  end
  problems.need(files.save(file, table.concat(lines, "\n") .. "\n"))
end

local function blocker_row(blocker)
  return ("%d,%d,%d"):format(blocker.x, blocker.y, blocker.team)
end

local function query_row(query)
  local from, to = query.from, query.to
  return ("%d,%d,%d,%d,%d,%d"):format(from.x, from.y, to.x, to.y, query.team, query.optimal or -1)
end

function actions.generate(args)
  if args.query_count and not args.queries then
    return USAGE, "--query-count needs --queries FILE"
  end
  if args.output:lower():find("%.tmx$") then
    return USAGE, "the map is written as JSON, so name it .tmj or .json"
  end
  local kingdom = problems.need(path.kingdom({
    save = args.output,
    seed = args.seed,
    size = args.size,
    free_gates = args.free_gates,
    open = args.open,
    uniform = args.uniform,
    queries = args.queries and (args.query_count or 300),
  }))
  if args.blockers then
    write_table(args.blockers, "x,y,alliance", kingdom.blockers, blocker_row)
  end
  if args.queries then
    write_table(args.queries, "sx,sy,gx,gy,alliance,optimal", kingdom.queries, query_row)
  end
  local gates, width, height = #kingdom.map:objects("gate"), kingdom.map:size()
  print(("%s: %dx%d hexes, %d gates"):format(args.output, width, height, gates))
end

local function flatten(blockers)
  local flat = {}
  for index = 1, blockers.count do
    flat[2 * index - 1], flat[2 * index] = blockers.x[index], blockers.y[index]
  end
  return flat
end

function actions.render(args)
  if (args.from == nil) ~= (args.to == nil) then
    return USAGE, "give both --from X,Y and --to X,Y"
  end
  if not args.output:lower():find("%.png$") then
    return USAGE, "the output's name must end in .png"
  end
  local map, mesh = setup.map(args)
  if mesh then return mesh_commands.render(mesh, args) end
  local blockers = input_files.blockers(args.blockers)
  local picture = { scale = args.scale, view = args.view, blockers = flatten(blockers) }
  if args.from then
    local router = setup.router(map, args, blockers, { x = 0, y = 0 })
    local from, to = setup.tile(args.from.x, args.from.y), setup.tile(args.to.x, args.to.y)
    local found, status, why = setup.call(router.find, router, from, to, setup.query(args))
    if why then return 1, why end
    picture.route, picture.searched = found and found.tiles, router:searched({ flat = true })
    local outcome = found and ("cost %.10g"):format(found.cost) or ("no route (%s)"):format(status)
    print(("%s; %d tiles searched"):format(outcome, #picture.searched / 2))
  end
  problems.need(setup.call(map.render, map, args.output, picture))
end

map_command.run = setup.runner(function(args)
  return actions[args.action](args)
end)

return map_command
