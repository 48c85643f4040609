-- `marchland check`: finds what is wrong with a game without serving it.
local headless = require("marchland.cli.headless")
local vm = require("marchland.vm")

local check = { summary = "Validate a game." }

local INSPECT = 'return require("marchland.sandbox").inspect(...)'
local INSPECT_LIMITS = { instructions = 1e9, memory_bytes = 2 ^ 29 }

function check.declare(command)
  command:description(
    "Loads the map, tables and rules, creates a world and a player in memory, and looks for state "
      .. "hidden in globals or upvalues. Exits with 1 if anything is wrong."
  )
  command:argument("game", "The game's folder.")
end

---@param bundle marchland.Bundle
---@return string[]
local function hidden_state(bundle)
  local sandbox = vm.new()
  local outcome = sandbox:run(INSPECT, bundle.files, INSPECT_LIMITS)
  sandbox:close()
  return outcome.value or { outcome.message }
end

---@param set table
---@param noun string
---@return string
local function counted(set, noun)
  local count = 0
  for _ in pairs(set) do
    count = count + 1
  end
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

function check.run(args)
  local engine, bundle = headless.start(args.game, { watch_state = true })
  if not engine then
    return nil, bundle --[[@as string]]
  end
  ---@cast bundle marchland.Bundle
  local problems = hidden_state(bundle)
  local found_by_reading = #problems > 0
  engine:submit(1, 0, "login", { name = "checker" })
  for _, note in ipairs(engine:tick(bundle.settings.tick_ms) or {}) do
    local repeated = found_by_reading and note.body.handler == "hidden state"
    if note.type == "fault" and not repeated then problems[#problems + 1] = note.body.message end
    if note.type == "reply" and not note.body.ok and note.body.error.code ~= "error" then
      problems[#problems + 1] = "a new player is refused: " .. note.body.error.message
    end
  end
  engine:close()
  if #problems > 0 then return nil, table.concat(problems, "\nmarchland: ") end
  print(
    ("%s is sound: %s and %s."):format(
      args.game,
      counted(bundle.files, "script"),
      counted(bundle.tables, "table")
    )
  )
  return 0
end

return check
