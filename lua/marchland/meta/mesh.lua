---@meta
---Navmeshes, which `marchland.path.load` returns for a mesh file.

---A place on the ground plane. Arguments may also be written `{ x, y }`.
---@class marchland.Point
---@field x number
---@field y number

---@class marchland.MeshSpot: marchland.Point
---@field height number
---@field island integer From 1, the largest first. No ground joins two islands.

---@class marchland.MeshInfo
---@field format "unity"|"obj"|"polyanya"|"detour"
---@field orientation "navmesh"
---@field vertices integer In the file.
---@field faces integer The walkable ones in the file.
---@field welded integer Vertices merged into another.
---@field t_junctions integer Vertices joined to the edge that they lay on.
---@field pieces integer Groups of faces that share edges in the file.
---@field welded_pieces integer The same after welding, and before T-junctions are joined.
---@field triangles integer
---@field islands integer
---@field area number
---@field links integer
---@field loose_links integer Left out, since an end is not on the mesh.
---@field terrains { name: string, blocked: boolean, cost?: number, faces: integer }[]
---@field materials { name: string, faces: integer }[]
---@field min marchland.Point
---@field max marchland.Point

---@alias marchland.MeshAlgo "auto"|"exact"|"fast"|"astar"

---@class marchland.Mesh
local Mesh = {}

---@return marchland.MeshInfo
function Mesh:info() end

---A hash of the ground, how it is joined, its terrain and its objects.
---@return string
function Mesh:fingerprint() end

---@param point marchland.Point
---@return marchland.MeshSpot? spot Nil off the mesh.
function Mesh:locate(point) end

---@param point marchland.Point
---@param options? { radius?: number, island?: integer }
---@return marchland.MeshSpot? spot Nil if nothing is within the radius.
function Mesh:nearest(point, options) end

---@param point marchland.Point
---@return string? name Nil off the mesh.
---@return number? cost Nil if it blocks.
function Mesh:terrain(point) end

---@param kind? string A role, class or level.
---@return marchland.MapObject[]
function Mesh:objects(kind) end

---@param name string
---@return marchland.MapObject
function Mesh:object(name) end

---The regions, gates and docks at a point, largest first.
---@param point marchland.Point
---@return marchland.MapObject[]
function Mesh:objects_at(point) end

---The middle of each of an object's faces.
---@param object marchland.MapObject|string
---@return marchland.Point[]
function Mesh:tiles_of(object) end

---@class marchland.MeshRoutePoint: marchland.Point
---@field cost? number From the start, with the option `costs`.
---@field link? boolean It is reached by an off-mesh link.

---@class marchland.MeshRoute
---@field points marchland.MeshRoutePoint[] Both ends, every turn and every change of cost.
---@field cost number
---@field regions? string[] With the option `crossings`.
---@field gates? string[] Likewise.
---@field partial boolean It ends short of the goal.

---@class marchland.MeshAgent
---@field team? integer
---@field from_clearance? number If the start is closed, blockers and gates this near are ignored.
---@field to_clearance? number The same for the goal.

---@class marchland.MeshQuery: marchland.MeshAgent
---@field costs? boolean Give each point its cost.
---@field crossings? boolean List the regions and gates that the route enters.
---@field algo? marchland.MeshAlgo
---@field budget? integer Most triangles and corners to visit.
---@field snap? number An end this near open ground is moved onto it.
---@field nearest? boolean If the goal cannot be reached, go as near as possible.
---@field timed? boolean Measure the search, for `effort`.

---@class marchland.MeshMove: marchland.Point
---@field blocked boolean
---@field normal? marchland.Point Of the last wall met.

---@class marchland.MeshRouter
local MeshRouter = {}

---Closes a disc, in place of any other at that point.
---@param point marchland.Point
---@param team? integer Who may pass; nobody by default.
---@param radius? number 0.5 by default.
function MeshRouter:block(point, team, radius) end

---@param point marchland.Point
function MeshRouter:unblock(point) end

---Lets `mover` through the blockers and gates of `owner`.
---@param mover integer
---@param owner integer
---@param allowed? boolean False stops that.
function MeshRouter:allow(mover, owner, allowed) end

---@param gate marchland.MapObject|string
---@param state "open"|"closed"|integer A team that alone may pass.
function MeshRouter:set_gate(gate, state) end

---Sets the terrain of the face at each point.
---@param points marchland.Point|marchland.Point[]
---@param terrain string
function MeshRouter:set_terrain(points, terrain) end

---Takes in the changes now, and not at the next search.
function MeshRouter:commit() end

---@param point marchland.Point
---@return string? name Nil off the mesh.
---@return number? cost Nil if it blocks.
function MeshRouter:terrain(point) end

---@param point marchland.Point
---@param team? integer
---@return boolean
function MeshRouter:passable(point, team) end

---The cheapest point of each face that can be entered within a cost, cheapest first.
---@param from marchland.Point
---@param max_cost number
---@param options? { team?: integer, from_clearance?: number, budget?: integer, snap?: number }
---@return { x: number, y: number, cost: number }[]? reached
---@return string? status
function MeshRouter:reachable(from, max_cost, options) end

---@param from marchland.Point
---@param to marchland.Point
---@param options? marchland.MeshQuery
---@return marchland.MeshRoute? route
---@return ("off_map"|"start_blocked"|"goal_blocked"|"unreachable"|"over_budget"|"unsupported")?
function MeshRouter:find(from, to, options) end

---What the last search took.
---@return integer work
---@return number micros Thread CPU time, if it was `timed`.
function MeshRouter:effort() end

---Goes on with a search that was over its budget. Any other use of the router ends that search.
---@param budget? integer
---@return marchland.MeshRoute? route
---@return "over_budget"? reason
function MeshRouter:resume(budget) end

---Goes straight, as far as the first wall.
---@param from marchland.Point
---@param to marchland.Point
---@param options? marchland.MeshAgent
---@return marchland.MeshMove? move
---@return "start_blocked"? reason
function MeshRouter:raycast(from, to, options) end

---Goes straight, and then along the walls that it meets.
---@param from marchland.Point
---@param to marchland.Point
---@param options? marchland.MeshAgent
---@return marchland.MeshMove? move
---@return "start_blocked"? reason
function MeshRouter:slide(from, to, options) end

---A point in sight, and within `radius` of `home` (or of `from`).
---@param from marchland.Point
---@param options { radius: number, home?: marchland.Point, seed?: integer, team?: integer }
---@return marchland.Point
function MeshRouter:wander(from, options) end

---Judges a path that a client proposes.
---@param points marchland.Point[]
---@param options? marchland.MeshAgent|{ tolerance?: number, margin?: number }
---@return number? cost
---@return ("leaves_mesh"|"too_costly")? reason
---@return integer? index The first point that cannot be walked to.
function MeshRouter:check(points, options) end

---Draws the mesh, a route, and the triangles that the last search looked at.
---@param options? { size?: integer, route?: marchland.Point[], searched?: boolean }
---@return string png
function MeshRouter:render(options) end
