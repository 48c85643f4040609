-- Verifies a sampled bot's copy of its view against the server's own state, which it reads through
-- the admin socket. The world moves on meanwhile, so the state is read before and after, and only
-- what was the same both times is compared.
local Mirror = require("marchland.testing.mirror")
local codec = require("marchland.codec")
local system = require("marchland.system")

local verify = {}

local CATCH_UP_SECONDS = 2.5 -- longer than the default policy lets anything wait
local ROUND_TRIPS = 4 -- so that a server that is behind gets as many steps
local TILE_SLACK = 2 -- between a march's tile and the line through its waypoints
local QUERY = [[
local player, centre, reach, kinds, ids = ml.get(%d), { x = %f, y = %f }, %f, { %s }, { %s }
local found, seen, followed, has_instances = ml.list(), {}, {}, %s
for _, entity in ipairs(ml.followed(player)) do followed[entity] = true end
local function add(entity)
  if not (entity and entity.x) or seen[entity] then return end
  if has_instances and entity["$instance"] then return end -- bots look at the main map
  seen[entity] = true
  local target, wait = entity["$target"], entity.arrives_in
  found[#found + 1] = { entity.id, entity.kind, entity.x, entity.y,
    wait and math.floor((ml.now() + wait) * 1000 + 0.5) or 0,
    entity.owner == player or followed[entity] or (target and target.owner == player) or false }
end
for _, kind in ipairs(kinds) do
  for _, entity in ipairs(ml.find(kind, { near = centre, within = reach, order_by = "id" })) do
    add(entity)
  end
end
for _, id in ipairs(ids) do add(ml.get(id)) end
return { time = ml.now() * 1000, found = found }]]

---How far a point is outside a view; not above 0 if it is inside.
---@param quad number[][] Wound from +x towards +y.
---@param x number
---@param y number
---@return number
function verify.outside(quad, x, y)
  local worst = -math.huge
  for index, a in ipairs(quad) do
    local b = quad[index % 4 + 1]
    local dx, dy = b[1] - a[1], b[2] - a[2]
    worst = math.max(worst, (dy * (x - a[1]) - dx * (y - a[2])) / math.sqrt(dx * dx + dy * dy))
  end
  return worst
end

---Asks without stalling the bots.
---@async
---@param folder string
---@param request table
---@return any value
function verify.ask(folder, request)
  local connection, why = system.connect(folder)
  if not connection then error(("cannot reach a server on %s: %s"):format(folder, why), 0) end
  connection:send(codec.to_json(request) .. "\n")
  local pieces = { "" }
  while not pieces[#pieces]:find("\n", 1, true) do
    local piece, trouble = connection:receive(0)
    if trouble == "closed" then error("the server stopped before it answered", 0) end
    pieces[#pieces + 1] = piece
    if not piece then coroutine.yield() end
  end
  connection:close()
  local answer = assert(codec.from_json(table.concat(pieces)))
  if not answer.ok then error(answer.error, 0) end
  return answer.value
end

---@async
---@param run marchland.LoadRun
---@param bot marchland.Bot
---@return { time: number, by_id: table<integer, table>, absent: table<integer, true> }
local function read(run, bot)
  local kinds, ids, view = {}, {}, run.options.view
  for _, kind in ipairs(run.schema.kinds) do
    kinds[#kinds + 1] = kind.placed and ("%q"):format(kind.name) or nil
  end
  for id in pairs(bot.mirror.entities) do
    ids[#ids + 1] = ("%.0f"):format(id)
  end
  local kind_list, id_list = table.concat(kinds, ","), table.concat(ids, ",")
  local reach, has_instances = (view[1] + view[2]) / 2, tostring(run.schema.maps ~= nil)
  local source = QUERY:format(bot.player, bot.x, bot.y, reach, kind_list, id_list, has_instances)
  local request = { action = "eval", source = source, read_only = true }
  local state, by_id = assert(codec.from_json(verify.ask(run.options.data, request))), {}
  for _, row in ipairs(state.found) do
    by_id[row[1]] = { kind = row[2], x = row[3], y = row[4], arrival = row[5], pinned = row[6] }
  end
  local absent = {}
  for _, id in ipairs(ids) do
    absent[tonumber(id)] = not by_id[tonumber(id)] or nil
  end
  return { time = state.time, by_id = by_id, absent = absent }
end

---@param quad number[][]
---@param entity marchland.Seen
---@param since number
---@param margin number
---@return boolean
local function will_cross(quad, entity, since, margin)
  local points = entity.plan and entity.plan.points or {}
  for index = 2, #points do
    local a, b = points[index - 1], points[index]
    local steps = math.ceil(math.abs(b[1] - a[1]) + math.abs(b[2] - a[2]) + 1)
    local over = not entity.fix and entity.plan.start + b[3] < since
    for step = 0, over and -1 or steps do
      local x, y = a[1] + (b[1] - a[1]) * step / steps, a[2] + (b[2] - a[2]) * step / steps
      if verify.outside(quad, x, y) <= margin + 1 then return true end
    end
  end
  return false
end

---@param run marchland.LoadRun
---@param bot marchland.Bot
---@param before table
---@param after table
---@param since number
---@param seen marchland.Seen
---@return ("uncalled_for"|"misplaced")?
local function fault_of_held(run, bot, before, after, since, seen)
  local x, y = Mirror.position(seen, since)
  local slack = before.arrival > 0 and TILE_SLACK or 1e-3
  if not x or math.abs(x - before.x) > slack or math.abs(y - before.y) > slack then
    return "misplaced"
  end
  local margin = run.schema.margin
  local called_for = before.pinned
    or after.pinned
    or verify.outside(bot.quad, before.x, before.y) <= margin
    or verify.outside(bot.quad, after.x, after.y) <= margin
    or will_cross(bot.quad, seen, since, margin)
  return not called_for and "uncalled_for" or nil
end

---@param run marchland.LoadRun
---@param bot marchland.Bot
---@return table<integer, marchland.Seen> entities Copies, which later messages do not change.
---@return table<string, true> kinds Those that the game does not hide from this bot.
---@return boolean has_room
local function copy_view(run, bot)
  local entities, kinds, strangers = {}, {}, 0
  for id, seen in pairs(bot.mirror.entities) do
    entities[id] = { x = seen.x, y = seen.y, plan = seen.plan, fix = seen.fix }
    if seen.owner ~= bot.player then
      kinds[seen.kind], strangers = true, strangers + 1
    end
  end
  return entities, kinds, strangers < 0.95 * bot.cap and not run.schema.fog
end

---Adds one check of a bot's view to `run.stats`.
---@async
---@param run marchland.LoadRun
---@param bot marchland.Bot
function verify.check(run, bot)
  bot.still = true
  bot:ping()
  local first, stats = read(run, bot), run.stats
  for _ = 1, ROUND_TRIPS do
    run:wait(CATCH_UP_SECONDS / ROUND_TRIPS)
    bot:ping()
  end
  local held, kinds, has_room = copy_view(run, bot)
  local second = read(run, bot)
  bot.still = false
  for id, before in pairs(first.by_id) do
    local after = second.by_id[id]
    local steady = after
      and after.arrival == before.arrival
      and (before.arrival > 0 or (after.x == before.x and after.y == before.y))
    local fault
    if steady and held[id] then
      -- A plan that entered meanwhile leaves out where it has been, so compare it with the later state.
      local late = held[id].plan and held[id].plan.start > first.time
      fault = late and fault_of_held(run, bot, after, before, second.time, held[id])
        or not late and fault_of_held(run, bot, before, after, first.time, held[id])
    elseif steady and has_room and kinds[before.kind] then
      local inside = verify.outside(bot.quad, before.x, before.y) <= 0
        and verify.outside(bot.quad, after.x, after.y) <= 0
      fault = inside and "missing"
    end
    stats.objects_checked = stats.objects_checked + (steady and 1 or 0)
    if fault then stats[fault] = stats[fault] + 1 end
  end
  for id in pairs(first.absent) do
    if held[id] and (held[id].x or held[id].plan) and not second.by_id[id] then
      stats.uncalled_for = stats.uncalled_for + 1
    end
  end
  stats.views_checked = stats.views_checked + 1
end

return verify
