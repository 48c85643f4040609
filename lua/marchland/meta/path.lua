---@meta marchland.path
---Maps and the routes over them. A caller's mistake raises; an ordinary outcome is `nil, reason`.
local path = {}

---A column and a row, from 0. As an argument, `{ 3, 4 }` will do too.
---@alias marchland.Tile { x: integer, y: integer }
---@alias marchland.TileArgument marchland.Tile|integer[]
---A list of tiles, or the flat list `{ x1, y1, x2, y2, ... }`.
---@alias marchland.Tiles marchland.TileArgument[]|integer[]
---@alias marchland.Shape "hex"|"square4"|"square8"
---@alias marchland.Stagger "none"|"odd_rows"|"even_rows"|"odd_columns"|"even_columns"
---@alias marchland.Algo "auto"|"exact"|"fast"|"astar"|"bidirectional"|"jps"
---@alias marchland.NoRoute
---| "off_map"
---| "start_blocked"
---| "goal_blocked"
---| "unreachable" # Proven: no route exists.
---| "over_budget" # Undecided: more work may find one.
---| "unsupported" # The algorithm cannot serve this map or query.

---@class marchland.TileLayout
local Layout = {}

---@param shape? marchland.Shape The default is "hex".
---@param stagger? marchland.Stagger The default is "odd_rows" for hexes, and "none" for squares.
---@return marchland.TileLayout
function path.layout(shape, stagger) end

---On the map or not, in turning order.
---@param tile marchland.TileArgument
---@return marchland.Tile[]
function Layout:neighbours(tile) end

---The fewest steps on open ground.
---@param from marchland.TileArgument
---@param to marchland.TileArgument
---@return integer
function Layout:distance(from, to) end

---@param centre marchland.TileArgument
---@param radius integer
---@return marchland.Tile[]
function Layout:ring(centre, radius) end

---Both ends included.
---@param from marchland.TileArgument
---@param to marchland.TileArgument
---@return marchland.Tile[]
function Layout:line(from, to) end

---@param tile marchland.TileArgument
---@return { q: integer, r: integer, s: integer }
function Layout:to_cube(tile) end

---@param cube { q: integer, r: integer, s?: integer }
---@return marchland.Tile
function Layout:from_cube(cube) end

---@class marchland.MapObject
---@field index integer
---@field name string
---@field class string
---@field layer string
---@field role "gate"|"dock"|"region"|"spawn"|"route"|"other"
---@field x? integer With `y`, a tile near its middle. Nil if it lies off the map.
---@field y? integer
---@field tile_count integer
---@field properties table<string, string|number|boolean>
---@field points? marchland.Tile[] A polyline's corners.
---@field closed? boolean Of a gate or dock: only `team` may pass.
---@field team? integer
---@field level? string Of a region.
---@field parent? string The name of the region around a region.

---@class marchland.MapInfo
---@field format string
---@field orientation string
---@field shape marchland.Shape
---@field stagger marchland.Stagger
---@field width integer
---@field height integer
---@field origin marchland.Tile
---@field tiles integer Non-empty cells, summed over the layers.
---@field passable_tiles integer
---@field blocked_tiles integer
---@field void_tiles integer
---@field terrains { name: string, blocked: boolean, cost?: number, tiles: integer }[]

---Never changes.
---@class marchland.Map
local Map = {}

---@class marchland.LoadOptions
---@field blocking_layers? string[]
---@field moves? integer
---@field weld? number
---@field step? number
---@field terrains? table<string, number|false> Costs by name; false blocks. New names are added.

---Reads a Tiled (JSON or TMX) or Moving AI map. A navmesh gives a `marchland.Mesh`.
---@param file string
---@param options? marchland.LoadOptions
---@return marchland.Map? map
---@return string? problem
function path.load(file, options) end

---@class marchland.DrawnObject
---@field name? string
---@field class? string
---@field x? integer
---@field y? integer
---@field width? integer
---@field height? integer
---@field points? marchland.Tiles In place of the rectangle.
---@field properties? table<string, string|number|boolean>

---@class marchland.RowsOptions
---@field shape? marchland.Shape
---@field stagger? marchland.Stagger
---@field legend? table<string, number|false|{ name?: string, cost?: number, blocked?: boolean }>
---@field objects? marchland.DrawnObject[]
---@field terrains? table<string, number|false> As for `load`.

---Spaces are skipped. `.` plain, `=` road, `f` forest, `s` swamp, `1` to `9` that cost; `#` wall,
---`^` mountain and `~` water block; `_` is off the map.
---@param rows string[]
---@param options? marchland.RowsOptions
---@return marchland.Map
function path.from_rows(rows, options) end

---@class marchland.KingdomOptions
---@field seed? integer
---@field size? integer
---@field free_gates? integer The percentage of gates that anyone may pass.
---@field open? boolean No walls or gates.
---@field uniform? boolean Every passable tile is a plain.
---@field queries? integer How many to pose.
---@field save? string A file to write the map to, as Tiled JSON.

---@class marchland.Kingdom
---@field map marchland.Map
---@field blockers { x: integer, y: integer, team: integer }[]
---@field queries { from: marchland.Tile, to: marchland.Tile, team: integer, optimal?: integer }[]

---@param options? marchland.KingdomOptions
---@return marchland.Kingdom? kingdom
---@return string? problem
function path.kingdom(options) end

---Visits every tile.
---@return marchland.MapInfo
function Map:info() end

---@return integer width
---@return integer height
function Map:size() end

---Where Tiled shows tile (0, 0). Only infinite maps move it.
---@return marchland.Tile
function Map:origin() end

---@return marchland.TileLayout
function Map:layout() end

---A hash of what affects play. Visits every tile.
---@return string
function Map:fingerprint() end

---@param tile marchland.TileArgument
---@return string? name Nil off the map.
---@return number? cost Nil if it blocks.
function Map:terrain(tile) end

---@param kind? string A role, a class or a level.
---@return marchland.MapObject[]
function Map:objects(kind) end

---Raises if there is none.
---@param name string
---@return marchland.MapObject
function Map:object(name) end

---The regions, gates and docks on a tile, largest first.
---@param tile marchland.TileArgument
---@return marchland.MapObject[]
function Map:objects_at(tile) end

---@param object string|marchland.MapObject
---@return marchland.Tile[]
function Map:tiles_of(object) end

---@class marchland.RenderOptions
---@field scale? number Pixels to a tile.
---@field view? { x: integer, y: integer, width?: integer, height?: integer }
---@field route? marchland.Tiles
---@field searched? marchland.Tiles
---@field blockers? marchland.Tiles

---Writes a PNG.
---@param file string
---@param options? marchland.RenderOptions
---@return true? saved
---@return string? problem
function Map:render(file, options) end

---@class marchland.Route
---@field tiles marchland.Tile[]|integer[] Both ends included.
---@field cost number
---@field partial? true It ends at the nearest reachable tile.
---@field regions? string[] With `crossings`: those it starts in and enters, in order.
---@field gates? string[] With `crossings`: the gates and docks that it passes.

---@class marchland.RouteForm
---@field waypoints? boolean Keep only the ends and the turns.
---@field flat? boolean Give `tiles` as `{ x1, y1, x2, y2, ... }`, which is quicker.
---@field crossings? boolean Add `regions` and `gates`.

---@class marchland.SearchOptions
---@field team? integer
---@field algo? marchland.Algo The default is the router's.
---@field budget? integer Most work to do; a unit is about one A* node.
---@field from_clearance? integer Ignore blockers fewer than this many steps from the start.
---@field to_clearance? integer The same for the goal.

---@class marchland.QueryOptions: marchland.SearchOptions, marchland.RouteForm
---@field turn_cost? number What each change of direction adds while routes are compared.
---@field nearest? boolean With no route, go to the nearest reachable tile.

---@class marchland.FindOptions: marchland.QueryOptions
---@field previous? marchland.Tiles The last route to a goal that has since moved.
---@field timed? boolean Measure the search, for `effort`.

---@class marchland.RouterOptions
---@field algo? marchland.Algo
---@field costs? table<string, number|false> A movement class's costs by terrain; false blocks.
---@field astar_within? integer Up to this many steps, "auto" tries plain A* first.
---@field exact_within? integer Up to this many steps, its routes are the cheapest.
---@field portable? boolean Use no SIMD.
---@field cache? string A folder in which to keep the tables of a large map, for other processes.

---One movement class's costs over a map, and its blockers. Changes take effect at the next search.
---@class marchland.Router
local Router = {}

---The map's closed and owned gates start out so.
---@param map marchland.Map
---@param options? marchland.RouterOptions
---@return marchland.Router? router
---@return string? problem Why the algorithm cannot serve the map.
---@overload fun(mesh: marchland.Mesh, options?: table): marchland.MeshRouter?, string?
function path.router(map, options) end

---@param tile marchland.TileArgument
---@param team? integer Who may still pass.
function Router:block(tile, team) end

---@param tile marchland.TileArgument
function Router:unblock(tile) end

---Lets one team through another's blockers.
---@param mover integer
---@param owner integer
---@param allowed? boolean False takes the right away again.
function Router:allow(mover, owner, allowed) end

---@param gate string|marchland.MapObject A gate or a dock.
---@param state "open"|"closed"|integer A number is the team that alone may pass.
function Router:set_gate(gate, state) end

---Changes this router's terrain, and not the map's.
---@param tiles marchland.TileArgument|marchland.Tiles
---@param terrain string One of the map's, or of the `terrains` that it was loaded with.
function Router:set_terrain(tiles, terrain) end

---@param tile marchland.TileArgument
---@return string? name Nil off the map.
---@return number? cost To this router's class; nil if it blocks.
function Router:terrain(tile) end

---Whether terrain has changed so much that `rebuild` would make searches quicker.
---@return boolean
function Router:wants_rebuild() end

---Builds the tables again from the present terrain, which takes as long as making a router.
function Router:rebuild() end

---Does now the work that changes would add to the next search.
function Router:commit() end

---@param tile marchland.TileArgument
---@param team? integer
---@return boolean
function Router:passable(tile, team) end

---@param from marchland.TileArgument
---@param to marchland.TileArgument
---@param options? marchland.FindOptions
---@return marchland.Route? route
---@return marchland.NoRoute? reason
---@return string? why For "unsupported".
function Router:find(from, to, options) end

---Of the last search.
---@return integer work
---@return number micros Of thread CPU time, if it was `timed`.
function Router:effort() end

---The tiles that the last `find` or `reachable` gave a cost to.
---@param options? { flat?: boolean }
---@return marchland.Tile[]|integer[]
function Router:searched(options) end

---@class marchland.Search
local Search = {}

---A search to do in steps. It starts again if the router changes.
---@param from marchland.TileArgument
---@param to marchland.TileArgument
---@param options? marchland.FindOptions
---@return marchland.Search
function Router:search(from, to, options) end

---@param budget integer
---@return marchland.Route? route
---@return marchland.NoRoute? reason "over_budget" until it ends.
function Search:step(budget) end

---Every tile within a cost, cheapest first.
---@param from marchland.TileArgument
---@param max_cost number
---@param options? { team?: integer, from_clearance?: integer, budget?: integer }
---@return { x: integer, y: integer, cost: number }[]? tiles
---@return marchland.NoRoute? reason "over_budget" comes with the tiles found so far.
function Router:reachable(from, max_cost, options) end

---@class marchland.CheckOptions: marchland.SearchOptions
---@field from? marchland.TileArgument Where it must start.
---@field to? marchland.TileArgument Where it must end.
---@field tolerance? number 0.1 accepts a tenth over the best. Without it, any legal path will do.
---@field waypoints? boolean The tiles are joined by straight lines.

---@alias marchland.PathFault
---| "wrong_start"
---| "wrong_goal"
---| "not_adjacent"
---| "blocked"
---| "cuts_corner"
---| "too_costly"
---| "undecided" # Legal, but the search for the best ran out of budget.

---Judges a path that a client proposes.
---@param tiles marchland.Tiles
---@param options? marchland.CheckOptions
---@return number? cost
---@return marchland.PathFault? fault
---@return integer? step The place, among all of its tiles, of the one at fault.
function Router:check(tiles, options) end

---@class marchland.WanderOptions: marchland.RouteForm
---@field seed? integer
---@field team? integer
---@field home? marchland.TileArgument The default is the start.
---@field radius? integer Keep within this many steps of home.
---@field from_clearance? integer

---An idle stroll, with no search. It is shorter than `steps` only if it is boxed in.
---@param from marchland.TileArgument
---@param steps integer
---@param options? marchland.WanderOptions
---@return marchland.Route? route
---@return "off_map"? reason
function Router:wander(from, steps, options) end

---@class marchland.FollowOptions: marchland.QueryOptions
---@field from? marchland.TileArgument Start here, and join the first waypoint.
---@field to? marchland.TileArgument Go on to here from the last.

---Walks a designer's route: straight between waypoints, and around whatever is in the way.
---@param waypoints string|marchland.MapObject|marchland.Tiles A polyline of the map, or a list.
---@param options? marchland.FollowOptions
---@return marchland.Route? route
---@return marchland.NoRoute? reason
function Router:follow(waypoints, options) end

---Searches spread over ticks.
---@class marchland.Queue
local Queue = {}

---@class marchland.QueueOptions
---@field tick_budget? integer Work in one tick, over all tasks.
---@field task_budget? integer Work in one tick on one task.
---@field capacity? integer

---@param options? marchland.QueueOptions
---@return marchland.Queue
function path.queue(options) end

---@class marchland.TaskOptions: marchland.QueryOptions
---@field on_done fun(route: marchland.Route?, reason: marchland.NoRoute?)
---@field priority? "high"|"normal"|"low"
---@field previous? marchland.Tiles

---@param router marchland.Router
---@param from marchland.TileArgument
---@param to marchland.TileArgument
---@param options marchland.TaskOptions
---@return integer? id
---@return "full"? reason
function Queue:submit(router, from, to, options) end

---@param id integer
---@return boolean cancelled False if it has already ended.
function Queue:cancel(id) end

---Does one tick's work, then calls `on_done` for each task that ended.
---@return integer work
function Queue:tick() end

---@return integer
function Queue:count() end

return path
