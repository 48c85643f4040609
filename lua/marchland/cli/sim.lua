-- `marchland sim`: a game played by bots, on a virtual clock.
local codec = require("marchland.codec")
local engine = require("marchland.engine")
local simulation = require("marchland.cli.simulation")
local types = require("marchland.schema.types")

local sim = { summary = "Run a game headless, with bots, as fast as it will go." }

local HANDLERS_SHOWN = 10

---@param command table
---@param flag string
---@param help string
---@param spec string The value's type.
---@return table option
local function number_option(command, flag, help, spec)
  return command:option(flag, help):argname("N"):convert(function(text)
    local value, problem = types.check(types.parse(spec), tonumber(text) or text)
    return value, problem and flag .. problem
  end)
end

function sim.declare(command)
  command:description(
    "Runs a game with no network and no store. The bots are those that its rules declare with "
      .. "ml.bot; if there are none, they send commands at random. The same options give the same "
      .. "state hash on any number of workers."
  )
  command:argument("game", "The game's folder.")
  number_option(command, "--bots", "How many bots play.", "int>=0<=100000"):default("100")
  number_option(command, "--minutes", "Of game time.", "number>=0<=10000000"):default("60")
  number_option(command, "--seed", "In place of game.lua's.", "int>=0")
  number_option(command, "--workers", "By default, one for each core.", "int>=1<=64")
  number_option(command, "--shuffle", "Forces random splits, from this seed.", "int>=1<=2147483647")
  command:flag("--json", "Print one JSON object.")
end

---@param summary table
local function print_summary(summary)
  local seconds = summary.time / 1000
  print(
    ("%d bots played %g minutes in %.2f s, which is %.0fx real time."):format(
      summary.bots,
      summary.minutes,
      summary.wall_seconds,
      seconds / summary.wall_seconds
    )
  )
  print(("\nstate hash  %s"):format(summary.state_hash))
  print(
    ("events      %d, of which %d were refused or failed, and %d were rerun"):format(
      summary.events,
      summary.failures,
      summary.reruns
    )
  )
  print(("by worker   %s"):format(table.concat(summary.events_by_worker, ", ")))
  print(
    ("at the end  %d entities, %d marches, %d timers, %d parked events"):format(
      summary.entities,
      summary.marches,
      summary.timers,
      summary.parked
    )
  )
  table.sort(summary.handlers, function(a, b)
    return a.events > b.events
  end)
  print(("\n%10s %10s  %s"):format("events", "failed", "handler"))
  for index = 1, math.min(#summary.handlers, HANDLERS_SHOWN) do
    local handler = summary.handlers[index]
    print(("%10d %10d  %s"):format(handler.events, handler.failures, handler.name))
  end
  for index, fault in ipairs(summary.faults) do
    print(
      ("%s%d x %s: %s"):format(
        index == 1 and "\nFaults:\n" or "",
        fault.count,
        fault.handler,
        fault.message
      )
    )
  end
end

function sim.run(args)
  local summary, problem = simulation.run(args.game, {
    bots = args.bots,
    minutes = args.minutes,
    seed = args.seed,
    workers = args.workers or math.min(engine.cores(), 64),
    shuffle = args.shuffle,
    progress = engine.stderr_is_terminal(),
  })
  if not summary then return nil, problem end
  if args.json then
    print(codec.to_json(summary))
  else
    print_summary(summary)
  end
  return 0
end

return sim
