-- The map, and short routes over it by the server's rules: a route costs the sum of the tiles that
-- it enters, and a diagonal step costs √2 times that and cuts no corner.
local Bytes = require("marchland.client.bytes")
local Layout = require("marchland.client.layout")
local json = require("marchland.client.json")

---Gets a path, such as "map.json". Then, or later, it calls `done` with the body and the header
---Marchland-Revision, or with nil and the cause.
---@alias marchland.client.Http fun(path: string, done: fun(body: string?, detail: any))

---@class marchland.client.Map
---@field layout marchland.client.Layout
---@field width integer
---@field height integer
---@field terrains { name: string, cost: number }[] A cost of 0 blocks.
---@field objects table[]
---@field mesh? table As in /map.json. Face f counts as tile (f, 0), in `spans` and events.
---@field tiles marchland.client.Bytes
---@field revisions { description: number?, tiles: number? } Of the files, as they were fetched.
local Map = {}
Map.__index = Map

---@class marchland.client.Route
---@field tiles marchland.client.Point[] Both ends included.
---@field costs number[] Of reaching each tile.
---@field cost number

---@class marchland.client.Step
---@field x number
---@field y number
---@field cost number
---@field estimate number
---@field parent? marchland.client.Step

local DEFAULT_BUDGET = 20000
-- The terrains of a navmesh whose server names none.
local PLAIN_MESH = { { name = "void", cost = 0 }, { name = "ground", cost = 1 } }

---@param description table The content of /map.json.
---@param tiles? string That of /terrain.bin. Without it, a navmesh is all plain ground.
---@return marchland.client.Map
function Map.new(description, tiles)
  local width, height = description.width or 0, description.height or 0
  local mesh = description.vertices
    and {
      vertices = description.vertices,
      triangles = description.triangles,
      faces = description.faces or {},
      links = description.links or {},
    }
  local count = mesh and (description.face_count or 1) or width * height
  if not tiles or tiles == "" then tiles = mesh and ("\1"):rep(count) or "" end
  if #tiles ~= count then
    local size = mesh and ("has %d faces"):format(count) or ("is %d by %d"):format(width, height)
    error(("the terrain has %d tiles, but the map %s"):format(#tiles, size), 2)
  end
  return setmetatable({
    layout = Layout.new(description.shape, description.stagger),
    width = width,
    height = height,
    terrains = description.terrains or mesh and PLAIN_MESH or {},
    objects = description.objects or {},
    mesh = mesh,
    tiles = Bytes.new(tiles),
    revisions = {},
  }, Map)
end

---@param http marchland.client.Http
---@param name? string One of the game's `maps`, as it was drawn, in place of the main one.
---@param done fun(map: marchland.client.Map?, error: marchland.client.Error?)
function Map.load(http, name, done)
  local function escape(byte)
    return ("%%%02X"):format(byte:byte())
  end
  local folder = name and "maps/" .. name:gsub("[^A-Za-z0-9_.~-]", escape) .. "/" or ""
  ---Passes on what `read` makes of a file, and the file's revision.
  local function get(file, read, go_on)
    http(folder .. file, function(body, detail)
      local ok, value = false, detail
      if body then
        ok, value = pcall(read, body)
      end
      if ok then return go_on(value, tonumber(detail or "")) end
      done(nil, { code = "unreachable", message = folder .. file .. ": " .. tostring(value) })
    end)
  end
  local function describe(body)
    local description = json.decode(body)
    if description.width or description.face_count then return { description = description } end
    return { map = Map.new(description) }
  end
  get("map.json", describe, function(read, described)
    if read.map then return done(read.map) end
    get("terrain.bin", function(tiles)
      return Map.new(read.description, tiles)
    end, function(map, revision)
      map.revisions = { description = described, tiles = revision }
      done(map)
    end)
  end)
end

---The face under a point. It tries each triangle in turn.
---@param mesh table
---@param x number
---@param y number
---@return integer?
local function face_at(mesh, x, y)
  local vertices, triangles = mesh.vertices, mesh.triangles
  local function side(from, to)
    local a, b = 2 * triangles[from] + 1, 2 * triangles[to] + 1
    return (vertices[a] - x) * (vertices[b + 1] - y) - (vertices[b] - x) * (vertices[a + 1] - y)
  end
  for at = 1, #triangles, 3 do
    local a, b, c = side(at, at + 1), side(at + 1, at + 2), side(at + 2, at)
    if math.min(a, b, c) >= 0 or math.max(a, b, c) <= 0 then
      return mesh.faces[(at + 2) / 3] or 0
    end
  end
  return nil
end

---Of a tile, or a point of a navmesh. Nothing outside the map's rectangle, or off the mesh.
---@param x number
---@param y number
---@return { name: string, cost: number }? terrain
function Map:terrain(x, y)
  if self.mesh then
    local face = face_at(self.mesh, x, y)
    return face and self.terrains[self.tiles:get(face) + 1]
  end
  if x < 0 or y < 0 or x >= self.width or y >= self.height then return nil end
  return self.terrains[self.tiles:get(math.floor(y * self.width + x)) + 1]
end

---@param heap marchland.client.Step[]
---@param step marchland.client.Step
local function push(heap, step)
  local at = #heap + 1
  while at > 1 and heap[math.floor(at / 2)].estimate > step.estimate do
    heap[at], at = heap[math.floor(at / 2)], math.floor(at / 2)
  end
  heap[at] = step
end

---@param heap marchland.client.Step[]
---@return marchland.client.Step
local function pop(heap)
  local top = heap[1]
  local last, at = table.remove(heap), 1
  while heap[2 * at] do
    local below = 2 * at
    if heap[below + 1] and heap[below + 1].estimate < heap[below].estimate then
      below = below + 1
    end
    if heap[below].estimate >= last.estimate then break end
    heap[at], at = heap[below], below
  end
  if heap[1] then heap[at] = last end
  return top
end

---@param last marchland.client.Step
---@return marchland.client.Route
local function retrace(last)
  local steps, route = { last }, { tiles = {}, costs = {}, cost = last.cost }
  while steps[#steps].parent do
    steps[#steps + 1] = steps[#steps].parent
  end
  for index = 1, #steps do
    local step = steps[#steps + 1 - index]
    route.tiles[index], route.costs[index] = { x = step.x, y = step.y }, step.cost
  end
  return route
end

---Calls `visit(x, y, cost)` for each neighbour that can be entered.
---@param layout marchland.client.Layout
---@param from marchland.client.Point
---@param toll fun(x: number, y: number): number
---@param visit fun(x: number, y: number, cost: number)
local function each_step(layout, from, toll, visit)
  local q, r = layout:to_axial(from.x, from.y)
  for _, step in ipairs(layout.steps) do
    local x, y = layout:from_axial(q + step[1], r + step[2])
    local cost = toll(x, y)
    if not layout.hex and step[1] ~= 0 and step[2] ~= 0 then
      local clear = toll(layout:from_axial(q + step[1], r)) > 0
        and toll(layout:from_axial(q, r + step[2])) > 0
      cost = clear and cost * math.sqrt(2) or 0
    end
    if cost > 0 then visit(x, y, cost) end
  end
end

---A cheapest route by the terrain, as a preview: the server knows of more obstacles, and has the
---last word. Nothing if none was found within the budget of tiles, and on a navmesh.
---@param from marchland.client.Point
---@param to marchland.client.Point
---@param options? { budget: integer?, blocked: (fun(x: number, y: number): boolean)? }
---@return marchland.client.Route?
function Map:route(from, to, options)
  local budget, blocked = options and options.budget or DEFAULT_BUDGET, options and options.blocked
  local cheapest = math.huge
  for _, terrain in ipairs(self.terrains) do
    if terrain.cost > 0 then cheapest = math.min(cheapest, terrain.cost) end
  end
  local function toll(x, y)
    local terrain = self:terrain(x, y)
    if not terrain or (blocked and (x ~= to.x or y ~= to.y) and blocked(x, y)) then return 0 end
    return terrain.cost
  end
  if self.mesh or not self:terrain(from.x, from.y) or toll(to.x, to.y) == 0 then return nil end
  local best, open =
    { [from.y * self.width + from.x] = 0 }, { { x = from.x, y = from.y, cost = 0, estimate = 0 } }
  while open[1] and budget >= 0 do
    local parent = pop(open)
    if parent.x == to.x and parent.y == to.y then return retrace(parent) end
    if parent.cost == best[parent.y * self.width + parent.x] then
      budget = budget - 1
      each_step(self.layout, parent, toll, function(x, y, cost)
        local index, step =
          y * self.width + x, { x = x, y = y, cost = parent.cost + cost, parent = parent }
        if step.cost >= (best[index] or math.huge) then return end
        best[index], step.estimate =
          step.cost, step.cost + self.layout:distance(step, to) * cheapest
        push(open, step)
      end)
    end
  end
  return nil
end

return Map
