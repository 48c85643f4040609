-- Intercepting a target that moves. Its plan is known, so the pursuer makes for the first point on
-- it that it can reach in time, and need not search again until that plan changes.
local native = require("marchland.native")

---What a pursuit has learnt from its searches in the queue.
---@class marchland.Chase
---@field cost_a_step number Of the last route, for each step of the way as the crow flies.
---@field wait_ms integer How long the last search took.
---@field searches integer Since the target's plan last changed.

local pursuit = {}

local MOST_SEARCHES = 4
local MOST_QUEUED = 6 -- of which those past MOST_SEARCHES only mend a route that comes too late
local MARGIN = 1.02 -- on a guess that came too late, so that the next lies further on

---@param route string
---@param cost number
---@param request table
---@param in_time boolean
---@return number
local function next_guess(route, cost, request, in_time)
  local from, end_x, end_y = request.from, native.route_end(route)
  return cost
    / native.distance(from.x, from.y, end_x, end_y, request.instance)
    * (in_time and 1 or MARGIN)
end

---Where to meet depends on what the ground costs, which only a search shows. So each search
---corrects the guess for the next, and hands it a route to repair.
---@param army marchland.Entity
---@param target marchland.Entity
---@param request table For the target's present place.
---@param previous? string
---@param chase? marchland.Chase
---@return string? route Nil if no meeting place can be reached, or the search is too long.
---@return integer? meets When the target will be at its end.
---@return boolean? is_too_long
function pursuit.intercept(army, target, request, previous, chase)
  local x, y, start = native.origin(army)
  local ms_a_cost, stops, present = 1000 / army["$speed"], native.arrival(target), request.to
  local cost_a_step, best, best_meets, in_time, last = 1, nil, nil, false, nil
  if chase then cost_a_step = chase.cost_a_step end
  for _ = 1, MOST_SEARCHES do
    local to_x, to_y, meets = native.meeting(target, x, y, start, cost_a_step * ms_a_cost)
    if meets == last or (in_time and meets >= best_meets) then break end
    request.to, last = { x = to_x, y = to_y }, meets
    local route, cost = native.search(request, previous)
    if cost == "over_budget" and not in_time then
      request.to = present
      return nil, nil, true
    end
    if not route then break end
    local arrives = meets == stops or start + cost * ms_a_cost <= meets + 0.5
    if arrives or not in_time then
      best, best_meets, in_time = route, meets, arrives
    end
    if cost == 0 then break end
    previous, cost_a_step = route, next_guess(route, cost, request, arrives)
  end
  request.to = present
  return best, best_meets
end

---@param army marchland.Entity
---@param target marchland.Entity
---@param from { x: number, y: number }
---@param start integer
---@param chase? marchland.Chase
---@return number x
---@return number y
---@return integer meets
local function meeting(army, target, from, start, chase)
  local ms_a_step = (chase and chase.cost_a_step or 1) * 1000 / army["$speed"]
  return native.meeting(target, from.x, from.y, start, ms_a_step)
end

---Aims a request for the queue at a meeting place, allowing for the time that it will wait there.
---@param army marchland.Entity
---@param target marchland.Entity
---@param request table
---@param chase? marchland.Chase
function pursuit.aim(army, target, request, chase)
  local start = math.max(native.arrival(army) or 0, native.now() + (chase and chase.wait_ms or 0))
  local x, y, meets = meeting(army, target, request.from, start, chase)
  request.to = { x = x, y = y }
  request.pursuit = { meets = meets, queued_at = native.now(), moves = target["$moves"] }
end

---Learns from a route that the queue has found, and that the army has just set out on.
---@param army marchland.Entity
---@param target marchland.Entity It is moving.
---@param request table As `aim` left it.
---@param route string
---@param last? marchland.Chase
---@return marchland.Chase
---@return boolean is_final Another search would do no better.
function pursuit.judge(army, target, request, route, last)
  local aimed, points = request.pursuit, native.route_points(route)
  local cost, arrival = points[#points].cost, native.arrival(army) or 0
  local is_current = aimed.moves == target["$moves"]
  local in_time = arrival <= aimed.meets or aimed.meets == native.arrival(target)
  local guess = cost > 0 and next_guess(route, cost, request, in_time) or 1
  local chase = {
    cost_a_step = guess < math.huge and guess or 1,
    wait_ms = native.now() - aimed.queued_at,
    searches = is_current and (last and last.searches or 0) + 1 or 0,
  }
  local start = math.floor(arrival - cost * 1000 / army["$speed"])
  local _, _, meets = meeting(army, target, request.from, math.max(start, native.now()), chase)
  local is_best = in_time and (meets >= aimed.meets or chase.searches >= MOST_SEARCHES)
  local is_final = is_current and (is_best or chase.searches >= MOST_QUEUED)
  if is_final then chase.searches = 0 end
  return chase, is_final
end

return pursuit
