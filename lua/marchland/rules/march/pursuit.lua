-- Intercepting a target that moves. Its plan is known, so the pursuer makes for the first point on
-- it that it can reach in time, and need not search again until that plan changes.
local native = require("marchland.native")

local pursuit = {}

local MOST_SEARCHES = 4
local MARGIN = 1.02 -- on a guess that came too late, so that the next lies further on

---Where to meet depends on what the ground costs, which only a search shows. So each search
---corrects the guess for the next, and hands it a route to repair.
---@param army marchland.Entity
---@param target marchland.Entity
---@param request table For the target's present place.
---@param previous? string
---@return string? route Nil if no meeting place can be reached.
---@return integer? meets When the target will be at its end.
function pursuit.intercept(army, target, request, previous)
  local x, y, start = native.origin(army)
  local ms_a_cost, stops, present = 1000 / army["$speed"], native.arrival(target), request.to
  local cost_a_step, best, best_meets, in_time, last = 1, nil, nil, false, nil
  for _ = 1, MOST_SEARCHES do
    local to_x, to_y, meets = native.meeting(target, x, y, start, cost_a_step * ms_a_cost)
    if meets == last or (in_time and meets >= best_meets) then break end
    request.to, last = { x = to_x, y = to_y }, meets
    local route, cost = native.search(request, previous)
    if not route then break end
    local arrives = meets == stops or start + cost * ms_a_cost <= meets + 0.5
    if arrives or not in_time then
      best, best_meets, in_time = route, meets, arrives
    end
    if cost == 0 then break end
    previous = route
    local end_x, end_y = native.route_end(route)
    cost_a_step = cost
      / native.distance(x, y, end_x, end_y, request.instance)
      * (arrives and 1 or MARGIN)
  end
  request.to = present
  return best, best_meets
end

return pursuit
