-- `ml.separate`, and its loose form, for free-moving units; solids.lua has the strict one. A unit
-- that another comes too near steps aside, a few times a second, until it is clear. One under way
-- only swerves, and still arrives on time.
local armies = require("marchland.rules.march.army")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local routes = require("marchland.rules.march.routes")
local solids = require("marchland.rules.march.solids")
local suggest = require("marchland.util.suggest")
local timers = require("marchland.rules.kernel.timers")
local triggers = require("marchland.rules.features.triggers")
local types = require("marchland.schema.types")

local separation = {}

local STEP_MS, MOST_STEPS, MOST_NEIGHBOURS = 200, 300, 8
local MARGIN = 1.05 -- of the distance aimed for, so that a crowd comes to rest
local DISTANCE = types.parse("number>0<=1000")
local OPTIONS = types.options({ strict = "bool?" })
local groups = {} ---@type table<string, marchland.SolidGroup>

kinds.declare_builtin(function(kind)
  return groups[kind.name] and not groups[kind.name].strict
end, { ["$stepping_aside"] = "bool" })

---@param unit marchland.Entity
---@param group table
---@return number? dx Nil if it is clear of the others.
---@return number? dy
local function separation_push(unit, group)
  local x, y, instance = native.position(unit)
  if not places.map_of(instance).is_free then return nil end
  local dx, dy, crowded = 0, 0, false
  local around = {
    x = x,
    y = y,
    radius = group.distance * 1.5,
    order = 1,
    limit = MOST_NEIGHBOURS,
    instance = instance,
  }
  for _, name in ipairs(group.kinds) do
    for _, other in ipairs(native.find(kinds.by_name[name].number, around)) do
      local other_x, other_y = native.position(other)
      local away_x, away_y = x - other_x, y - other_y
      local gap = math.sqrt(away_x * away_x + away_y * away_y)
      if other ~= unit and gap <= group.distance * 1.001 and not other["$dock"] then
        -- A little chance breaks ties, such as two units on one point or meeting head on.
        away_x, away_y =
          away_x + (math.random() - 0.5) * group.distance / 4,
          away_y + (math.random() - 0.5) * group.distance / 4
        local share = (group.distance * MARGIN - gap) / math.sqrt(away_x * away_x + away_y * away_y)
        dx, dy, crowded = dx + away_x * share, dy + away_y * share, true
      end
    end
  end
  if not crowded then return nil end
  local scale = math.min(1, group.distance / math.max(math.sqrt(dx * dx + dy * dy), 1e-9))
  return dx * scale, dy * scale
end

---@param unit marchland.Entity
---@param steps integer So far. A unit with no room gives up in the end.
local function step_aside(unit, steps)
  local group, dx, dy = groups[unit.kind], nil, nil
  if group and group.strict then return end -- since a reload
  if group and unit.x and not unit["$dock"] and steps < MOST_STEPS then
    dx, dy = separation_push(unit, group)
  end
  if group then unit["$stepping_aside"] = dx ~= nil end
  if not (dx and dy) then return end
  local request = routes.request(
    unit,
    unit.x,
    unit.y,
    native.instance(unit),
    unit,
    { class = (unit["$order"] or {}).class }
  )
  request.from_clearance = 1
  local moved = native.nudge(unit, request, dx, dy, STEP_MS)
    or native.nudge(unit, request, -dy / 2, dx / 2, STEP_MS)
    or native.nudge(unit, request, dy / 2, -dx / 2, STEP_MS)
  if moved then armies.carry_guests(unit) end
  timers.at(native.now() + STEP_MS, unit, "$step aside", steps + 1)
end

timers.define("$step aside", step_aside)

---`ml.separate`
---@param names string|string[] Kinds whose entities keep apart, from their own kind and each other.
---@param distance number Between their centres.
---@param options? { strict?: boolean } If strict, they never come nearer, even under way.
function separation.declare(names, distance, options)
  names = type(names) == "table" and { unpack(names) } or { names }
  local group = { kinds = names, distance = distance }
  types.expect(DISTANCE, distance, "ml.separate: the distance")
  local is_loose_anywhere, is_solid_anywhere = false, false
  local strict = types.expect(OPTIONS, options or {}, "ml.separate").strict
  for _, map in pairs(places.maps) do
    is_loose_anywhere = is_loose_anywhere or map.is_free and not strict
    is_solid_anywhere = is_solid_anywhere or strict or not map.is_free
  end
  group.strict = not is_loose_anywhere
  for _, name in ipairs(names) do
    group.where = registry.declare("ml.separate", name, groups)
    groups[name], solids.groups[name] = group, is_solid_anywhere and group or nil
  end
  solids.exist = next(solids.groups) ~= nil
  if group.strict then return end
  triggers.define("separating " .. table.concat(suggest.names(names), " "), {
    where = group.where,
    watcher = names,
    sees = names,
    radius = distance,
    first_only = true,
    on_enter = function(unit)
      if not unit["$stepping_aside"] then step_aside(unit, 0) end
    end,
  })
end

return separation
