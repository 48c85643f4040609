-- Runs a stored history again, and says how the outcome differs from what was recorded.
local codec = require("marchland.codec")
local first_map = require("marchland.host.storage.first_map")
local game = require("marchland.game")
local maps = require("marchland.game.maps")
local problems = require("marchland.util.problems")
local store = require("marchland.store")

local replay = {}

local TICKS_AT_A_TIME, MAX_EXAMPLES, MAX_TROUBLES = 64, 20, 100
local need = problems.need

---@class marchland.host.ReplayRequest
---@field place string A data folder, a backup, or a URL.
---@field game? string Has the map, if the store holds none; by default, where the server was.
---@field rules? string A game whose rules and maps stand in for the recorded ones.
---@field bundle? string The same, already read and encoded.
---@field from? integer The first tick; by default, the oldest that is kept.
---@field to? integer The last tick.
---@field workers integer
---@field cache? string A folder for routers' tables.
---@field on_tick? fun(state: marchland.ReplayState)

---@class marchland.host.ReplayReport: marchland.ReplayState
---@field from integer
---@field to integer
---@field same boolean Whether every tick gave the recorded state hash.
---@field first_difference? { tick: integer, time: integer, differences: marchland.Difference[] }
---@field outcome? table[] With other rules: how the ends differ, by kind and field.
---@field troubles? table[] With other rules: what failed or was refused, and how often.

local function newest(database, table_name)
  local last = need(database:span(table_name)).last
  need(last, "the store holds no world yet")
  return codec.decode(need(database:rows(table_name, last))[1].bytes)
end

local function read_other_rules(request)
  if not request.rules then return request.bundle end
  local bundle = need(game.read(request.rules))
  maps.attach(bundle, request.rules)
  return codec.encode(bundle)
end

---@return string packed
local function map_of_old_versions(database, request)
  local named = request.game or request.rules
  local dir, settings =
    named or newest(database, "versions").game, newest(database, "bundles").settings
  local packed, problem = problems.try(first_map.find, database, dir, settings)
  return packed
    or error(problem .. (dir and not named and ". If the game has moved, name it" or ""), 0)
end

local function choose_ticks(database, request)
  local oldest = (need(database:span("checkpoints")).first or 0) + 1
  local last = need(database:span("ticks")).last or oldest - 1
  local from, to = request.from or oldest, request.to or last
  need(last >= oldest, "the history holds no ticks yet")
  if from < oldest or to > last or from > to then
    error(("ticks %d to %d can be replayed, not %d to %d"):format(oldest, last, from, to), 0)
  end
  return from, to
end

local function first_differences(run)
  local state, differences = run:state(), codec.list()
  run:compare(function(difference)
    if #differences < MAX_EXAMPLES then differences[#differences + 1] = difference end
  end)
  return { tick = state.recorded.sequence, time = state.recorded.time, differences = differences }
end

local function group_for(groups, key, group)
  if not groups.by_key[key] then
    groups.by_key[key], groups.list[#groups.list + 1] = group, group
  end
  return groups.by_key[key]
end

local function summarise(run)
  local groups = { by_key = {}, list = codec.list() }
  run:compare(function(difference)
    local kind, field, only = difference.kind, difference.field, difference.only
    local group = group_for(groups, ("%s %s %s"):format(kind, field, only), {
      kind = kind,
      field = field,
      only = only,
      entities = 0,
      example = difference,
    })
    group.entities = group.entities + 1
    if type(difference.recorded) == "number" and type(difference.replayed) == "number" then
      group.change = (group.change or 0) + difference.replayed - difference.recorded
    end
  end)
  return groups.list
end

-- A failed command is both a fault and a reply, and only the fault says where.
local function count_troubles(groups, troubles)
  for _, trouble in ipairs(troubles) do
    local key = trouble.code ~= "error" and trouble.message:gsub("%f[%d:]%d+", "0")
    if key and (groups.by_key[key] or #groups.list < MAX_TROUBLES) then
      trouble.count = 0
      local group = group_for(groups, key, trouble)
      group.count = group.count + 1
    end
  end
end

local function each_tick(database, from, to)
  local rows, index = {}, 0
  return function()
    if index == #rows and from <= to then
      local last = math.min(from + TICKS_AT_A_TIME - 1, to)
      rows, index = need(database:rows("ticks", from, last)), 0
      local complete = #rows == last - from + 1
      need(complete, ("the store is damaged: it lacks a tick after %d"):format(from))
      from = last + 1
    end
    index = index + 1
    return rows[index]
  end
end

---With the recorded rules, it stops at the first tick that differs. Raises if it cannot go on.
---@param request marchland.host.ReplayRequest
---@return marchland.host.ReplayReport?
---@return string? problem Why it cannot begin, such as that the world then would refuse the rules.
function replay.run(request)
  local database = need(store.read(request.place))
  local other_rules, map = read_other_rules(request), map_of_old_versions(database, request)
  local from, to = choose_ticks(database, request)
  local run, problem = database:replay(from - 1, {
    workers = request.workers,
    cache = request.cache,
    map = map,
    bundle = other_rules,
    displace = true,
  })
  if not run then
    database:close()
    return nil, problem
  end
  local troubles, first = { by_key = {}, list = codec.list() }, nil
  for row in each_tick(database, from, to) do
    local step = need(run:step(row.bytes))
    count_troubles(troubles, step.troubles)
    if request.on_tick then request.on_tick(run:state()) end
    if not step.same and not first then
      first = first_differences(run)
      if not other_rules then break end
    end
  end
  local report = run:state() --[[@as marchland.host.ReplayReport]]
  report.from, report.to = from, report.recorded.sequence
  report.same, report.first_difference = not first, first
  if other_rules then
    report.outcome, report.troubles = summarise(run), troubles.list
  end
  run:close()
  database:close()
  return report
end

---Runs an input on a copy of the newest stored world, and drops what it wrote. Raises if the world
---cannot be loaded.
---@param place string
---@param cache? string
---@param name string
---@param payload table
---@return table reply
function replay.peek(place, cache, name, payload)
  local database = need(store.read(place))
  local last = need(database:span("ticks")).last or need(database:summary()).sequence
  local map, problem = problems.try(map_of_old_versions, database, {})
  need(map, problem and problem:gsub("name it$", "serve it first"))
  local options = { cache = cache, map = map }
  local copy = need(database:replay(last, options))
  local reply = copy:peek(name, codec.encode(payload))
  copy:close()
  database:close()
  return reply
end

return replay
