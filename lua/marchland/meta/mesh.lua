---@meta
---Navmeshes, which `marchland.path.load` returns for a mesh file.

---A place on the ground plane. Arguments may also be written `{ x, y }`.
---@class marchland.Point
---@field x number
---@field y number

---@class marchland.MeshSpot: marchland.Point
---@field height number
---@field island integer From 1, the largest first. A route joins any two points of one island.

---@class marchland.MeshInfo
---@field format "unity"|"obj"|"polyanya"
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
---@field min marchland.Point
---@field max marchland.Point

---@alias marchland.MeshAlgo "auto"|"exact"|"fast"|"astar"

---@class marchland.Mesh
local Mesh = {}

---@return marchland.MeshInfo
function Mesh:info() end

---A hash of the ground and how it is joined.
---@return string
function Mesh:fingerprint() end

---@param point marchland.Point
---@return marchland.MeshSpot? spot Nil off the mesh.
function Mesh:locate(point) end

---@param point marchland.Point
---@param options? { radius?: number, island?: integer }
---@return marchland.MeshSpot? spot Nil if nothing is within the radius.
function Mesh:nearest(point, options) end

---@class marchland.MeshRoute
---@field points marchland.Point[] Both ends and every turn.
---@field cost number Its length.
---@field partial boolean It ends short of the goal.

---@class marchland.MeshQuery
---@field algo? marchland.MeshAlgo
---@field budget? integer Most triangles and corners to visit.
---@field snap? number An end this near the mesh is moved onto it.
---@field nearest? boolean If the goal cannot be reached, go as near as possible.
---@field timed? boolean Measure the search, for `effort`.

---@class marchland.MeshMove: marchland.Point
---@field blocked boolean
---@field normal? marchland.Point Of the last wall met.

---@class marchland.MeshRouter
local MeshRouter = {}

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
---@return marchland.MeshMove? move
---@return "start_blocked"? reason
function MeshRouter:raycast(from, to) end

---Goes straight, and then along the walls that it meets.
---@param from marchland.Point
---@param to marchland.Point
---@return marchland.MeshMove? move
---@return "start_blocked"? reason
function MeshRouter:slide(from, to) end

---A point in sight, and within `radius` of `home` (or of `from`).
---@param from marchland.Point
---@param options { radius: number, home?: marchland.Point, seed?: integer }
---@return marchland.Point
function MeshRouter:wander(from, options) end

---Judges a path that a client proposes.
---@param points marchland.Point[]
---@param options? { tolerance?: number, margin?: number }
---@return number? cost
---@return ("leaves_mesh"|"too_costly")? reason
---@return integer? index The first point that cannot be walked to.
function MeshRouter:check(points, options) end

---Draws the mesh, a route, and the triangles that the last search looked at.
---@param options? { size?: integer, route?: marchland.Point[], searched?: boolean }
---@return string png
function MeshRouter:render(options) end
