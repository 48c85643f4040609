-- Runs a world of bots for a stretch of game time, as fast as it will go.
local clock = require("marchland.engine")
local codec = require("marchland.codec")
local headless = require("marchland.cli.headless")

local simulation = {}

local MOST_FAULTS, BAR_WIDTH, REDRAW_SECONDS = 100, 30, 0.1

---@param done number From 0 to 1.
---@param speed number
local function draw_progress(done, speed)
  local filled = math.floor(done * BAR_WIDTH)
  io.stderr:write(
    ("\r[%s%s] %3d%%  %.0fx real time\27[K"):format(
      ("#"):rep(filled),
      ("-"):rep(BAR_WIDTH - filled),
      done * 100,
      speed
    )
  )
end

---Counts alike faults together, in the order first seen.
---@param faults table
---@param notes table[]
local function collect(faults, notes)
  for _, note in ipairs(notes) do
    local body = note.body
    if note.type == "log" then io.stderr:write(body.message, "\n") end
    local key = note.type == "fault" and body.handler .. body.message:gsub("%d+", "")
    if key and not faults.by_key[key] and #faults.list < MOST_FAULTS then
      faults.by_key[key] = { handler = body.handler, message = body.message, count = 0 }
      table.insert(faults.list, faults.by_key[key])
    end
    if faults.by_key[key] then faults.by_key[key].count = faults.by_key[key].count + 1 end
  end
end

---@class marchland.SimulationOptions
---@field bots integer
---@field minutes number
---@field seed? integer
---@field workers? integer
---@field shuffle? integer
---@field progress? boolean

---@param dir string
---@param options marchland.SimulationOptions
---@return table? summary The engine's status, with `faults`, `wall_seconds` and the options.
---@return string? problem
function simulation.run(dir, options)
  local engine, bundle = headless.start(dir, options --[[@as table]])
  if not engine then
    return nil, bundle --[[@as string]]
  end
  local period, faults = bundle.settings.tick_ms, { list = {}, by_key = {} }
  local goal = math.max(1, math.ceil(options.minutes * 60000 / period)) * period
  local began, time, drawn = clock.seconds(), 0, 0
  engine:submit(0, 0, "bots", { count = options.bots })
  while time < goal do
    time = math.min(math.ceil(math.max(engine:next_due(), time + 1) / period) * period, goal)
    collect(faults, engine:tick(time, time == goal) or {})
    local spent = clock.seconds() - began
    if options.progress and spent - drawn > REDRAW_SECONDS then
      drawn = spent
      draw_progress(time / goal, time / 1000 / spent)
    end
  end
  if drawn > 0 then io.stderr:write("\r\27[K") end
  local summary = engine:status()
  summary.wall_seconds, summary.faults = clock.seconds() - began, codec.list(faults.list)
  summary.bots, summary.minutes, summary.seed = options.bots, options.minutes, bundle.settings.seed
  engine:close()
  return summary
end

return simulation
