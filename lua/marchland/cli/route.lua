-- `marchland route`: answers a file of queries on a map.
local buffer = require("string.buffer")
local codec = require("marchland.codec")
local files = require("marchland.cli.routing.files")
local mesh_commands = require("marchland.cli.routing.mesh")
local setup = require("marchland.cli.routing.setup")

local route = { summary = "Find routes on a map, and time them." }

local USAGE = 2
-- Each write wakes the reader, which then competes with the searches being timed.
local FLUSH_BYTES = 2 ^ 20

---@param command table
function route.declare(command)
  command:description([[
Finds a route for each query, and prints a line for each, in order. Tiles are (column, row) from 0.
A route costs the sum of the tiles it enters. Having no route is an answer, not a failure.]])
  command:epilog([[
Examples:
  marchland route world.tmj --from 10,10 --to 900,700 --team 3
  marchland route world.tmj --queries queries.csv --blockers blockers.csv --paths --json]])
  setup.declare_map(command)
  command
    :option("--queries", "A Moving AI .scen file, or a CSV of sx,sy,gx,gy[,alliance].")
    :argname("FILE")
  setup.declare_router(command)
  command:flag("--tiled-coordinates", "On an infinite map, number tiles from Tiled's origin.")
  command:flag("--paths", "Print every tile of each route.")
  command:flag("--waypoints", "Print only the tiles where each route turns.")
  command:flag("--json", "Print JSON: cost (null with no route), status, micros, work and path.")
end

local function put_tiles(out, flat, origin, form, between)
  for at = 1, #flat, 2 do
    out:putf(form, at > 1 and between or "", flat[at] + origin.x, flat[at + 1] + origin.y)
  end
end

local function put_json(out, answer, origin)
  local found = answer.route or {}
  out:put('{"cost":', found.cost and ("%.15g"):format(found.cost) or "null")
  out:putf(',"status":"%s","micros":%.3f,"work":%d', answer.status, answer.micros, answer.work)
  if found.partial then out:put(',"partial":true') end
  if found.regions then
    out:put(',"regions":', codec.to_json(found.regions), ',"gates":', codec.to_json(found.gates))
  end
  if origin and found.tiles then
    out:put(',"path":[')
    put_tiles(out, found.tiles, origin, "%s[%d,%d]", ",")
    out:put("]")
  end
  out:put("}")
end

local function put_text(out, answer, origin)
  local found = answer.route
  out:putf("%d,%d to %d,%d: ", unpack(answer.ends))
  if found then
    out:putf("cost %.10g%s", found.cost, found.partial and ", partial" or "")
  else
    out:putf("no route (%s)", answer.status)
  end
  out:putf(", %.1f us", answer.micros)
  for _, crossed in ipairs(found and { "regions", "gates" } or {}) do
    if found[crossed] and found[crossed][1] then
      out:putf("; %s: %s", crossed, (table.concat(found[crossed], ", "):gsub("%c", " ")))
    end
  end
  if found and origin then
    out:put("\n  ")
    put_tiles(out, found.tiles, origin, "%s%d,%d", " ")
  end
end

local function read_queries(args)
  if args.queries then return files.queries(args.queries) end
  local from, to = args.from, args.to
  return {
    count = 1,
    sx = { from.x },
    sy = { from.y },
    gx = { to.x },
    gy = { to.y },
    alliance = { 0 },
  }
end

local function goes_negative(queries, origin)
  for index = 1, queries.count do
    local x = math.min(queries.sx[index], queries.gx[index])
    local y = math.min(queries.sy[index], queries.gy[index])
    if (x < 0 and origin.x < 0) or (y < 0 and origin.y < 0) then return true end
  end
  return false
end

-- No tile has a negative number but in Tiled's own numbering, so such queries must be using it.
local function choose_origin(map, args, queries)
  local origin = map:origin()
  if args.tiled_coordinates then return origin end
  if origin.x == 0 and origin.y == 0 then return origin end
  if goes_negative(queries, origin) then
    io.stderr:write("marchland: some queries are negative, so --tiled-coordinates is assumed\n")
    return origin
  end
  local note = "marchland: tile 0,0 is the one that Tiled shows as %d,%d; see --tiled-coordinates\n"
  io.stderr:write(note:format(origin.x, origin.y))
  return { x = 0, y = 0 }
end

local function prepare(map, args, origin)
  local blockers = setup.blockers(args)
  for index = 1, blockers and blockers.count or 0 do
    ---@cast blockers -?
    blockers.x[index], blockers.y[index] =
      blockers.x[index] - origin.x, blockers.y[index] - origin.y
  end
  return setup.router(map, args, blockers)
end

local function answer_all(map, args, queries)
  local origin = choose_origin(map, args, queries)
  local router, options = prepare(map, args, origin), setup.query(args)
  collectgarbage() -- the files' text, before the router takes its memory
  options.timed, options.waypoints = true, args.waypoints
  options.crossings = #map:objects("region") + #map:objects("gate") + #map:objects("dock") > 0
  local put, out = args.json and put_json or put_text, buffer.new()
  for index = 1, queries.count do
    local ends = { queries.sx[index], queries.sy[index], queries.gx[index], queries.gy[index] }
    local from = { ends[1] - origin.x, ends[2] - origin.y }
    local to = { ends[3] - origin.x, ends[4] - origin.y }
    options.team = queries.alliance[index] > 0 and queries.alliance[index] or args.team
    local found, status, why = setup.call(router.find, router, from, to, options)
    if why then error(why, 0) end
    local answer = { route = found, status = status or "ok", ends = ends }
    answer.work, answer.micros = router:effort()
    put(out, answer, (args.paths or args.waypoints) and origin)
    out:put("\n")
    if #out >= FLUSH_BYTES or index == queries.count then io.stdout:write(out:get()) end
  end
end

route.run = setup.runner(function(args)
  local single = args.from and args.to and not args.queries
  if not (single or args.queries and not (args.from or args.to)) then
    return USAGE, "give either --queries FILE, or both --from X,Y and --to X,Y"
  end
  local map = setup.map(args)
  local mesh = mesh_commands.recognise(map, args)
  if mesh then return mesh_commands.route(mesh, args) end
  answer_all(map, args, read_queries(args))
end)

return route
