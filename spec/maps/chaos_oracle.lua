-- What must hold in the games of chaos_spec.lua, worked out from the drawn maps and the entities.
local path = require("marchland.path")

local Oracle = {}
Oracle.__index = Oracle

local DRAWN = { ["."] = "plain", f = "forest", ["~"] = "water", ["#"] = "wall" }
local COSTS = { ground = 1, plain = 1, forest = 2, road = 0.5, water = 0, wall = 0 }
local RADIUS = { fort = 0, city = 1 }
-- An army finishes the step that it is taking when the tile ahead changes.
local STEP_SECONDS = 0.6

local STANDING = [[
  local all = {}
  for _, kind in ipairs({ "army", "fort", "city" }) do
    for _, entity in ipairs(ml.find(kind)) do
      local instance, is_army = entity.instance, kind == "army"
      local map = instance and instance.map or ""
      local tile = entity.x and map ~= "reef" and ml.tile(entity) or {}
      if map == "reef" and ml.find("ripple", { instance = instance })[1] then tile.changed = ml.now() end
      all[#all + 1] = entity.x and {
        id = entity.id, kind = kind, x = entity.x, y = entity.y, instance = instance and instance.id or 0,
        map = map, team = entity.team.id, open = not is_army and entity.open,
        terrain = ml.map.terrain(entity), changed = tile.changed, state = entity.state,
        class = is_army and entity.class or nil, set_down = is_army and entity.set_down or nil,
        is_free_to_cross = entity.host ~= nil or entity["$leg"] == "straggling",
        waypoints = entity.waypoints,
        is_searching = entity["$search"] ~= nil,
        is_pursuing = type(entity.target) == "userdata" and entity.target.speed > 0,
      } or nil
    end
  end
  return all
]]

local AHEAD = [[
  local instance, tiles = ...
  for _, tile in ipairs(tiles) do
    tile.instance = instance > 0 and ml.get(instance)
    tile.terrain, tile.changed = ml.map.terrain(tile), ml.tile(tile).changed
  end
  return tiles
]]

local SURVEY = [[
  local pick = ...
  local instances, teams = ml.find("instance"), ml.find("team")
  local instance, team = instances[pick % (#instances + 1)], teams[pick % #teams + 1]
  local survey = { instance = instance and instance.id or 0, map = instance and instance.map or "",
    team = team.id, welcome = { team.id }, set = {} }
  for _, other in ipairs(teams) do
    if other ~= team and other:lets_pass(team) then table.insert(survey.welcome, other.id) end
  end
  for _, tile in ipairs(ml.find("tile", { instance = instance or false })) do
    survey.set[tile.x .. " " .. tile.y] = tile.set
  end
  return survey
]]

local ROUTE = [[
  local survey, from, to, class = ...
  from.instance = survey.instance > 0 and ml.get(survey.instance)
  local route, status = ml.route(from, to, { as = ml.get(survey.team), class = class, algo = "exact" })
  return { cost = route and route.cost, status = status, terrain = ml.map.terrain(from) }
]]

---@param world marchland.TestWorld
---@param drawn table<string, marchland.DrawnMap> By name, as they are edited; "" is the main map.
function Oracle.new(world, drawn)
  local counts = { routes = 0, triggers = 0, searching = 0, pursuing = 0, docked = 0 }
  return setmetatable(
    { world = world, drawn = drawn, counts = counts, ticks = {}, edited = 0 },
    Oracle
  )
end

function Oracle:cost(terrain, class)
  return class and self.world.bundle.settings.classes[class][terrain] or COSTS[terrain]
end

function Oracle:check_army(army, before)
  local now, counts = self.world:now(), self.counts
  counts.searching = counts.searching + (army.is_searching and 1 or 0)
  counts.pursuing = counts.pursuing + (army.is_pursuing and 1 or 0)
  counts.docked = counts.docked + (army.state == "docked" and 1 or 0)
  if army.is_free_to_cross and not army.terrain then return end -- straight home, over a navmesh's hole
  assert(army.terrain, ("at %g s, army %d is off its map, %s"):format(now, army.id, army.state))
  local grazes = army.map == "reef" and math.min((army.x + 0.05) % 2, (army.y + 0.05) % 2) < 0.1
  if grazes or self:cost(army.terrain, army.class) > 0 then return end
  local walked = before
    and before.instance == army.instance
    and (before.x ~= army.x or before.y ~= army.y)
  if not walked or army.is_free_to_cross or before.is_free_to_cross then return end
  local since = math.max(army.changed or 0, army.set_down, self.edited)
  local message = "at %g s, army %d walked onto %s at (%d, %d), which was so since %g s"
  assert(
    now - since <= STEP_SECONDS,
    message:format(now, army.id, army.terrain, army.x, army.y, since)
  )
end

---Most marches are over before they would reach a tile that has changed, so look ahead too.
function Oracle:check_plan(army)
  local now, rows, points, ahead = self.world:now(), self.drawn[army.map], army.waypoints, {}
  if not (rows and points) or army.is_free_to_cross then return end
  for index = 2, #points do
    local from, to = points[index - 1], points[index]
    local line = path.layout(rows.shape):line(from, to)
    for step = 2, #line do
      local begins = from.time + (to.time - from.time) * (step - 2) / (#line - 1)
      if begins > now then table.insert(ahead, line[step]) end
    end
  end
  for _, tile in ipairs(self.world:read(AHEAD, army.instance, ahead)) do
    local is_new = now - math.max(tile.changed or 0, self.edited) < 0.05 -- it has a tick to reroute
    local message = "at %g s, army %d still plans to cross %s at (%d, %d)"
    assert(
      is_new or self:cost(tile.terrain, army.class) > 0,
      message:format(now, army.id, tile.terrain, tile.x, tile.y)
    )
  end
end

---Call it after each tick.
function Oracle:check_tick()
  local standing, last = {}, self.ticks[1] or {}
  for _, entity in ipairs(self.world:read(STANDING)) do
    standing[entity.id] = entity
    if entity.kind == "army" then
      self:check_army(entity, last[entity.id])
      self:check_plan(entity)
    end
  end
  -- A trigger's handler runs in the tick after the one in which the two met.
  for _, line in ipairs(self.world.printed) do
    local a, b = line:match("(%d+) (%d+)")
    local met = false
    for _, tick in ipairs(self.ticks) do
      local watcher, army = tick[tonumber(a)], tick[tonumber(b)]
      met = met or watcher and army and watcher.instance == army.instance
    end
    assert(met, "a trigger crosses maps: " .. line)
    self.counts.triggers = self.counts.triggers + 1
  end
  self.world.printed, self.ticks = {}, { standing, last }
end

local function key_of(tile)
  return tile.x .. " " .. tile.y
end

---@return table<string, boolean> barred The tiles that blockers and gates close to the team.
function Oracle:barred(survey, layout)
  local gate, sides, barred, welcome = self.drawn[survey.map].objects[1], {}, {}, {}
  for _, team in ipairs(survey.welcome) do
    welcome[team] = true
  end
  local is_shut = gate.properties.state == "closed"
  for _, fort in pairs(self.ticks[1]) do
    for radius = 0, fort.instance == survey.instance and RADIUS[fort.kind] or -1 do
      for _, tile in ipairs(layout:ring(fort, radius)) do
        local key = key_of(tile)
        is_shut = is_shut and key ~= key_of(gate)
        if not fort.open then
          barred[key] = barred[key]
            or not welcome[fort.team]
            or (sides[key] or fort.team) ~= fort.team
          sides[key] = fort.team
        end
      end
    end
  end
  barred[key_of(gate)] = barred[key_of(gate)] or is_shut
  return barred
end

---@return number? cost
local function dijkstra(layout, is_square8, cost_at, from, to)
  local open, best = { { tile = from, cost = 0 } }, { [key_of(from)] = 0 }
  while #open > 0 do
    local cheapest = 1
    for index, entry in ipairs(open) do
      if entry.cost < open[cheapest].cost then cheapest = index end
    end
    local at = table.remove(open, cheapest)
    if key_of(at.tile) == key_of(to) then return at.cost end
    for _, near in ipairs(at.cost == best[key_of(at.tile)] and layout:neighbours(at.tile) or {}) do
      local step = cost_at(near)
      if is_square8 and near.x ~= at.tile.x and near.y ~= at.tile.y then
        local corners = cost_at({ x = near.x, y = at.tile.y })
          * cost_at({ x = at.tile.x, y = near.y })
        step = corners > 0 and step * math.sqrt(2) or 0
      end
      if step > 0 and at.cost + step < (best[key_of(near)] or math.huge) then
        best[key_of(near)] = at.cost + step
        table.insert(open, { tile = near, cost = at.cost + step })
      end
    end
  end
end

---Holds one `exact` route, on any grid, to Dijkstra's. Call it after `check_tick`.
---@param random fun(most: integer): integer
function Oracle:check_route(random)
  local survey = self.world:read(SURVEY, random(1000))
  local rows = self.drawn[survey.map]
  if not rows then return end
  local layout, class = path.layout(rows.shape), random(2) == 1 and "marine" or nil
  local barred = self:barred(survey, layout)
  local function terrain_at(tile)
    local char = tile.x >= 0 and (rows[tile.y + 1] or ""):sub(tile.x + 1, tile.x + 1)
    return survey.set[key_of(tile)] or DRAWN[char]
  end
  local function cost_at(tile)
    return not barred[key_of(tile)] and terrain_at(tile) and self:cost(terrain_at(tile), class) or 0
  end
  local from = { x = random(#rows[1]) - 1, y = random(#rows) - 1 }
  local function around(at, size)
    return math.max(0, math.min(at + random(25) - 13, size - 1))
  end
  local to = { x = around(from.x, #rows[1]), y = around(from.y, #rows) }
  local route = self.world:read(ROUTE, survey, from, to, class)
  assert(route.terrain == terrain_at(from), "the terrain is not what was drawn or set")
  if cost_at(from) == 0 or cost_at(to) == 0 or route.status == "over_budget" then return end
  local cost = dijkstra(layout, rows.shape == "square8", cost_at, from, to)
  local message = "at %g s, from %s to %s in %d costs %s, and not %s"
  assert(
    math.abs((route.cost or -1) - (cost or -1)) <= (cost or 0) / 1000,
    message:format(self.world:now(), key_of(from), key_of(to), survey.instance, route.cost, cost)
  )
  self.counts.routes = self.counts.routes + 1
end

return Oracle
