-- The timers of solid units: checking the way ahead, giving up, and moving off another unit.
local armies = require("marchland.rules.march.army")
local codec = require("marchland.codec")
local journey = require("marchland.rules.march.journey")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local solids = require("marchland.rules.march.solids")
local steering = require("marchland.rules.march.steering")
local timers = require("marchland.rules.kernel.timers")

local avoidance = { hooks = {} }

local ASIDE_SPEED = 2 -- in distances a second, or in tiles if those are larger
local ASIDE_RETRY_MS, ASIDE_PATIENCE_MS = 2000, 60000
local REVIEWS_A_TICK = 200

---Reserves more of its plan, if that is clear.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
---@return boolean
local function extend(unit, group)
  local solid_from = unit["$solid_from"]
  local ahead = native.conflicts(unit, group, { since = solid_from, tentative = true })
  if ahead[1] or ahead.overlaps and solid_from <= native.now() then return false end
  local nears_goal = unit["$reserved_until"] > 0 and not ahead.reserved_until
  if nears_goal and not unit["$shortfall"] then return false end -- it has yet to pick its place
  solids.reserve(unit, ahead)
  return true
end

---All that may run the game's hooks is left to a timer of the order, which parks the unit if it
---fails.
---@param unit marchland.Entity
---@param group? marchland.SolidGroup Nil if a reload has taken it out of its group.
local function go_on(unit, group)
  local arrival = unit["$arrival"]
  if arrival and (not group or extend(unit, group)) then return end
  if arrival then native.remove(arrival) end -- or it could arrive first, and then set out again
  if group and not native.arrival(unit) then solids.stand(unit, group) end
  local is_blocked = group and steering.is_blocked(unit, group)
  timers.for_order(native.now() + 1, unit, is_blocked and "$jammed" or "$reroute")
end

---For a unit that is not marching. One with no room gives up in the end, and is not solid until it
---next moves.
---@param unit marchland.Entity
---@param group marchland.SolidGroup
local function move_apart(unit, group)
  if native.halt(unit) then armies.carry_guests(unit) end
  local is_clear = solids.stand(unit, group)
  if unit["$search"] or unit["$state"] == "parked" then return end -- its order goes on from here
  local since = unit["$crowded_since"] or native.now()
  local is_over = is_clear or native.now() - since >= ASIDE_PATIENCE_MS
  unit["$crowded_since"] = not is_over and since or nil
  if is_over then return end
  local found, arrival = solids.follow(unit, group, {
    route = (native.straight(unit.x, unit.y, unit.x, unit.y, 0)),
    speed = ASIDE_SPEED * math.max(1, group.distance),
    tiled = journey.is_tiled(unit, unit["$order"] or {}),
  })
  unit["$held"] = false
  armies.moved(unit)
  solids.schedule(unit, arrival + (found.solid_from and 0 or ASIDE_RETRY_MS))
end

timers.define("$steer", function(unit)
  if unit["$dock"] or not unit.x then return end
  local group, leg = solids.group_of(unit), unit["$leg"]
  if leg == "going" and unit["$state"] ~= "parked" and not unit["$search"] then
    go_on(unit, group)
  elseif leg ~= "straggling" and group then
    move_apart(unit, group)
  elseif leg ~= "straggling" and native.halt(unit) then
    armies.carry_guests(unit)
  end
end)

timers.define("$jammed", function(unit)
  native.label(armies.definition(unit).label or 0)
  local group = unit["$leg"] == "going" and solids.group_of(unit)
  if group and steering.is_blocked(unit, group) then journey.block(unit) end
end)

-- The kinds or the distance have changed, so each unit looks at the others, some in each tick.
timers.define("$review solids", function(kind_name, after)
  local page = { after = after, limit = REVIEWS_A_TICK }
  local units = solids.groups[kind_name] and native.find(kinds.by_name[kind_name].number, page)
    or {}
  for _, unit in ipairs(units) do
    if unit["$leg"] == "straggling" then solids.release(unit) end
    if solids.group_of(unit) then solids.schedule(unit) end
  end
  if #units < REVIEWS_A_TICK then return end
  timers.at(timers.next_tick(), nil, "$review solids", kind_name, units[#units].id)
end)

function avoidance.hooks.adopt(previous, adoption)
  for name, group in pairs(adoption.is_new and {} or solids.groups) do
    if codec.encode((previous.solids or {})[name]) ~= codec.encode(solids.describe(group)) then
      timers.at(timers.next_tick(), nil, "$review solids", name, 0)
    end
  end
end

return avoidance
