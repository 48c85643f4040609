-- Worlds of solid units on each sort of map, and a check of their distances that knows only the
-- plans that clients are sent.
local meshes = require("spec.march.meshes")
local testing = require("marchland.testing")

local solids = { DISTANCE = 0.8 }

solids.SORTS = {
  ["hexes"] = { shape = "hex", plain = true },
  ["four-way squares"] = { shape = "square4" },
  ["eight-way squares"] = { shape = "square8" },
  ["diamonds"] = { shape = "square8", stagger = "odd_rows", plain = true },
  ["free squares"] = { shape = "square8", free = true },
  ["a navmesh"] = { mesh = true },
}

local RULES = [[
local ml = require("marchland")
ml.entity("city", {}, { blocks = true, radius = 1 })
ml.entity("unit", {
  pace = { "number>0", default = 2 }, arrived = "int", blocked = "int", exempt_until = "number",
})
local go = {
  speed = function(unit) return unit.pace end,
  free = %s,
  on_arrive = function(unit) unit.arrived = unit.arrived + 1 end,
  on_blocked = function(unit) unit.blocked = unit.blocked + 1 unit:stop() end,
}
%s
ml.march("go", go)
%s
]]

---@param sort table One of SORTS.
---@param more? string Rules, which may change the table `go`.
---@param separate? string In place of the call of `ml.separate`.
function solids.rules(sort, more, separate)
  local options = sort.plain and "" or ", { strict = true }"
  separate = separate
    or ('ml.separate("unit", %g%s)'):format(sort.distance or solids.DISTANCE, options)
  return RULES:format(sort.free or false, more or "", separate)
end

---@param sort table
---@param rows string[]
function solids.map(sort, rows)
  if sort.mesh then return meshes.from_rows(rows) end
  return { shape = sort.shape, stagger = sort.stagger, unpack(rows) }
end

-- For each unit, its id and its map's, and then x, y and time of each point that matters until then.
local PLANS = [[
  local last, now, all = ..., ml.now(), {}
  for _, unit in ipairs(ml.find("unit")) do
    if unit.x and not unit.host and unit.exempt_until <= now then
      local points = unit.waypoints or { { x = unit.x, y = unit.y, time = 0 } }
      local flat = { unit.id, unit.instance and unit.instance.id or 0 }
      for index, point in ipairs(points) do
        if (points[index + 1] or { time = math.huge }).time > now then
          flat[#flat + 1], flat[#flat + 2], flat[#flat + 3] = point.x, point.y, point.time
        end
        if point.time >= last then break end
      end
      all[#all + 1] = table.concat(flat, " ")
    end
  end
  return table.concat(all, "\n")]]

-- Centres of tiles, with neighbours 1 apart.
local function centre(sort, x, y)
  local shift = y % 2 / 2
  if sort.shape == "hex" then return x + shift, y * math.sqrt(3) / 2 end
  if sort.stagger then return (x + shift) * math.sqrt(2), y * math.sqrt(0.5) end
  return x, y
end

---A unit's straight moves between two times, each with its place at the start and its velocity.
local function moves_of(sort, text, first, last, moves)
  local id, map, rest = text:match("^(%S+) (%S+) (.*)$")
  local from
  local function add(to)
    local begins, ends = math.max(from.time, first), math.min(to.time, last)
    if begins >= ends then return end
    local dx, dy = (to.x - from.x) / (to.time - from.time), (to.y - from.y) / (to.time - from.time)
    local x, y = from.x + dx * (begins - from.time), from.y + dy * (begins - from.time)
    local end_x = x + dx * (ends - begins)
    local move =
      { id = id, map = map, x = x, y = y, dx = dx, dy = dy, begins = begins, ends = ends }
    move.left, move.right = math.min(x, end_x), math.max(x, end_x)
    moves[#moves + 1] = move
  end
  for x, y, time in rest:gmatch("(%S+) (%S+) (%S+)") do
    local to = { time = tonumber(time) }
    to.x, to.y = centre(sort, tonumber(x), tonumber(y))
    if from then add(to) end
    from = to
  end
  add({ x = from.x, y = from.y, time = last })
end

local function closest_approach(a, b, begins, ends)
  local x = a.x + a.dx * (begins - a.begins) - b.x - b.dx * (begins - b.begins)
  local y = a.y + a.dy * (begins - a.begins) - b.y - b.dy * (begins - b.begins)
  local dx, dy = a.dx - b.dx, a.dy - b.dy
  local after = -(x * dx + y * dy) / math.max(dx * dx + dy * dy, 1e-12)
  after = math.max(0, math.min(after, ends - begins))
  return math.sqrt((x + dx * after) ^ 2 + (y + dy * after) ^ 2), begins + after
end

---Raises if the plans now in force bring two units too near, at any instant up to `last`.
local function check(world, sort, last)
  local moves, least = {}, (sort.distance or solids.DISTANCE) * 0.999
  for line in world:read(PLANS, last):gmatch("[^\n]+") do
    moves_of(sort, line, world:now(), last, moves)
  end
  table.sort(moves, function(a, b)
    return a.left < b.left
  end)
  for i, a in ipairs(moves) do
    for j = i + 1, #moves do
      local b = moves[j]
      if b.left - a.right >= least then break end
      if a.begins < b.ends and b.begins < a.ends and a.id ~= b.id and a.map == b.map then
        local gap, time =
          closest_approach(a, b, math.max(a.begins, b.begins), math.min(a.ends, b.ends))
        if gap < least then
          local message =
            "at %g s, the plans of %s and %s bring them %g apart at %g s, near (%g, %g)"
          error(message:format(world:now(), a.id, b.id, gap, time, a.x, a.y))
        end
      end
    end
  end
end

---A world that is checked from each tick that does something until the next event.
function solids.world(sort, rows, more, options)
  options = options or {}
  options.rules, options.map = options.rules or solids.rules(sort, more), solids.map(sort, rows)
  local world = testing.world(options)
  table.insert(world.on_tick, function()
    local due = world.engine:next_due() / 1000
    check(world, sort, math.max(world:now() + 0.1, math.min(due, world:now() + 600)))
  end)
  return world
end

---Plays until no timer is left, and gives the seconds that took.
function solids.settle(world, limit)
  return world:advance_until(function()
    return world:status().timers == 0
  end, limit)
end

return solids
