-- The inputs behind `marchland job`. A job is an entity that walks a kind in id order, and sends
-- one message for each entity. So it resumes after a crash, and each is done once or parked.
local codec = require("marchland.codec")
local eval = require("marchland.rules.features.eval")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.JobScript
---@field file string
---@field source string

local jobs = { inputs = {} }

local SCRIPT = types.options({ kind = "lua string", run = "lua function" })
local MOST_A_STEP = 2000
local INSTRUCTIONS_A_MESSAGE = 300 -- the runtime's own, to send one
local JOB = kinds.declare_internal("$job", {
  name = { "string", index = true },
  file = "string",
  source = "string",
  subjects = "int", -- their kind's number, which a rename leaves as it is
  cursor = "int", -- the last id that has had its message
  last = "int", -- entities that came after the job began are left out
  rate = "int", -- entities a second
  total = "int",
  done = "int",
  finished = "bool",
})

---@param script marchland.JobScript|marchland.Entity
---@return { kind: string, run: fun(entity: marchland.Entity) }
local function load_script(script)
  local chunk, problem = sandbox.compile(script.source, script.file)
  local definition = (chunk or error(problem, 0))()
  if type(definition) ~= "table" then
    local example = 'return { kind = "player", run = function(player) ... end }'
    registry.fail("%s must end with a table such as: %s", script.file, example)
  end
  return types.expect(SCRIPT, definition, script.file)
end

timers.define("$job", function(job, entity)
  if entity then load_script(job).run(entity) end
  native.add(job, JOB.fields.done.number, 1)
end)

timers.define("$job step", function(job)
  local seconds = math.max(registry.settings.tick_ms / 1000, 1 / job.rate)
  local limit = math.min(math.floor(job.rate * seconds + 0.5), MOST_A_STEP)
  sandbox.allow(limit * INSTRUCTIONS_A_MESSAGE)
  local page = kinds.by_number[job.subjects]
    and native.find(job.subjects, { after = job.cursor, limit = limit })
  local cursor = job.cursor
  for _, entity in ipairs(page or {}) do
    if entity.id > job.last then break end
    timers.at(timers.next_tick(), nil, "$job", job, entity)
    job.cursor = entity.id
  end
  job.finished = job.cursor == cursor
  if job.finished then return end
  local due = math.max(native.now() + timers.milliseconds(seconds), timers.next_tick())
  timers.at(due, nil, "$job step", job)
end)

timers.share_queue("$job step", "$job")

---@param job marchland.Entity
---@return integer[] ids Of its parked events.
---@return string? first_problem
local function failures(job)
  local ids, problem = {}, nil
  for _, timer in ipairs(find.where(kinds.by_name["$timer"], "parked", true)) do
    if timer.name == "$job" and timer.args[1] == job then
      ids[#ids + 1] = timer.id
      problem = problem or ("%s: %s"):format(tostring(timer.args[2]), timer.failure.message)
    end
  end
  return ids, problem
end

---@param job marchland.Entity
---@return table
local function progress(job)
  local failed, problem = failures(job)
  return {
    name = job.name,
    kind = (kinds.by_number[job.subjects] or {}).name,
    total = job.total,
    done = job.done,
    failed = #failed,
    problem = problem,
    finished = job.finished,
  }
end

---@param name string
---@return marchland.Entity?
local function job_named(name)
  return find.where(JOB, "name", name)[1]
end

---@type table<string, fun(request: table): any>
local ACTIONS = {}

-- A job that exists takes the new script for what is left, and for what failed.
function ACTIONS.start(request)
  local kind, job = kinds.get(load_script(request).kind), job_named(request.name)
  local existing = job and progress(job)
  if not job then
    local all = native.find(kind.number)
    job = native.spawn(JOB.number)
    job.name, job.subjects, job.total = request.name, kind.number, #all
    job.last = #all > 0 and all[#all].id or 0
    timers.at(timers.next_tick(), nil, "$job step", job)
  elseif job.subjects ~= kind.number then
    registry.fail('the job "%s" was begun on another kind. Give this one a --name', job.name)
  elseif existing and existing.finished and existing.failed == 0 then
    return existing
  end
  job.file, job.source, job.rate = request.file, request.source, request.rate
  local retried = timers.retry((failures(job)))
  if retried > 0 and job.finished then
    job.finished = false
    timers.at(timers.next_tick() + retried, nil, "$job step", job)
  end
  return existing
end

function ACTIONS.list(request)
  local list = codec.list()
  for index, job in ipairs(request.name and { job_named(request.name) } or native.find(JOB.number)) do
    list[index] = progress(job)
  end
  return list
end

-- The ids that starting it now would visit, a page at a time.
function ACTIONS.page(request)
  local kind, job = kinds.get(load_script(request).kind), job_named(request.name)
  local options =
    { after = math.max(request.after, job and job.cursor or 0), limit = request.limit }
  local ids = codec.list()
  for _, entity in ipairs(native.find(kind.number, options)) do
    if not job or entity.id <= job.last then ids[#ids + 1] = entity.id end
  end
  return { kind = kind.name, ids = ids }
end

-- For a run whose writes are dropped.
function ACTIONS.try(request)
  local entity = native.entity(request.id)
  if not entity then return {} end
  local before = native.encode(eval.describe(entity))
  load_script(request).run(entity)
  fields.flush()
  return { wrote = native.wrote(), before = codec.decode(before), after = eval.describe(entity) }
end

function jobs.inputs.job(_, payload)
  return ACTIONS[payload.act](payload)
end

return jobs
