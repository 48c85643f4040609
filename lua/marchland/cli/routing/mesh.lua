-- `route` and `map render` on a navmesh.
local answers = require("marchland.cli.routing.answers")
local files = require("marchland.cli.routing.files")
local modes = require("marchland.cli.routing.modes")
local problems = require("marchland.util.problems")
local setup = require("marchland.cli.routing.setup")
local whole_files = require("marchland.files")

local mesh_commands = {}

local function new_router(mesh, args)
  return setup.router(mesh, args, files.blockers(args.blockers, true), { x = 0, y = 0 })
end

---@param mesh marchland.Mesh
---@param args table
---@param mode? string
function mesh_commands.route(mesh, args, mode)
  local rows = mode and { count = 0 } or setup.queries(args, true)
  local router, options = new_router(mesh, args), setup.mesh_query(args)
  options.timed, options.crossings = true, setup.has_crossings(mesh)
  local say, flush = answers.printer(args)
  if mode then say(modes.on_mesh[mode](router, args)) end
  for index = 1, rows.count do
    local from = { x = rows.sx[index], y = rows.sy[index] }
    local to = { x = rows.gx[index], y = rows.gy[index] }
    options.team = rows.alliance[index] > 0 and rows.alliance[index] or args.team
    local route, status = router:find(from, to, options)
    local answer = { route = route, status = status or "ok", ends = { from.x, from.y, to.x, to.y } }
    answer.work, answer.micros = router:effort()
    say(answer)
  end
  flush()
end

---@param mesh marchland.Mesh
---@param args table
function mesh_commands.render(mesh, args)
  if not args.from then args.algo = "fast" end -- which needs no index
  local router, info = new_router(mesh, args), mesh:info()
  local extent = math.max(info.max.x - info.min.x, info.max.y - info.min.y)
  local picture = { size = args.scale and math.ceil(args.scale * extent) }
  if args.from then
    local route, status = router:find(args.from, args.to, setup.mesh_query(args))
    picture.route, picture.searched = route and route.points, true
    print(answers.outcome(route, status))
  end
  local png = setup.call(router.render, router, picture)
  problems.need(whole_files.save(args.output, png))
end

return mesh_commands
