-- Bots play while handlers fail, rules are reloaded and the server restarts. Every few minutes the
-- whole world is counted against the realm's books, and each army must have something to wait for.
local testing = require("marchland.testing")

local soak = {}

local AUDIT_SECONDS, RESTART_EVERY, SETTLE_SECONDS = 180, 5, 3600

-- Loaded before the game's rules. A handler fails only after it has done all of its work.
local SABOTAGE = [[
local ml = require("marchland")
local FAILURES, RESTING = %g, %s

local function flaky(handler)
  return function(...)
    local result = handler(...)
    local luck = math.random()
    while luck < FAILURES / 1000 do end
    if luck < FAILURES then error("sabotage") end
    return result
  end
end

for _, name in ipairs({ "march", "command", "schedule" }) do
  local declare = ml[name]
  ml[name] = function(what, definition, run)
    for key, value in pairs(definition) do
      if type(value) == "function" then definition[key] = flaky(value) end
    end
    declare(what, definition, run and flaky(run))
  end
end

local on, bot = ml.on, ml.bot
function ml.on(name, handler) on(name, name == "world_created" and handler or flaky(handler)) end
function ml.bot(name, definition)
  bot(name, RESTING and { act = function() end } or definition)
end
]]

-- It finds a timer by cancelling it, which is safe in a `read`.
local AUDIT = [[
local counted, faults, heroes = { troops = 0, wood = 0, food = 0 }, {}, {}
local function count(holder)
  local soldiers = 0
  for _, number in pairs(holder.troops) do soldiers = soldiers + number end
  counted.troops = counted.troops + soldiers
  counted.wood, counted.food = counted.wood + holder.wood, counted.food + holder.food
  return soldiers
end
local function has_prospects(army)
  local state, host = army.state, army.host
  if state == "moving" or state == "returning" then return army.arrives_in end
  if state == "waiting" then return army:cancel("launch") + army:cancel("claim") > 0 end
  if state == "fighting" then return ml.find("battle", { site = host or army })[1] end
  if state == "parked" then return false end
  return host.kind ~= "mine" or army:cancel("loaded") > 0
end

local excused = {}
for _, event in ipairs(ml.parked()) do excused[event.entity or 0] = true end
for _, player in ipairs(ml.find("player")) do count(player) end
for _, mine in ipairs(ml.find("mine")) do
  counted[mine.resource] = counted[mine.resource] + mine.stock
end
for _, army in ipairs(ml.find("army")) do
  local hero = army.owner.name .. "'s " .. army.hero
  if heroes[hero] or count(army) ~= army.size then table.insert(faults, hero .. " is doubled") end
  heroes[hero] = true
  if not (excused[army] or has_prospects(army)) then
    table.insert(faults, ("%s is stuck, %s on %s"):format(hero, army.state, army.mission))
  end
end
for _, battle in ipairs(ml.find("battle")) do
  if battle:cancel("round") == 0 then table.insert(faults, "a battle is stuck") end
end
local realm = ml.find("realm")[1]
for what, amount in pairs(counted) do
  if amount ~= realm[what] then
    table.insert(faults, ("there is %d of %s, not %d"):format(amount, what, realm[what]))
  end
end
return table.concat(faults, "; ")
]]

---What is wrong with the world; "" if nothing is.
function soak.audit(world)
  return world:read(AUDIT)
end

local function sabotage(failures, resting)
  return { ["rules/0_sabotage.lua"] = SABOTAGE:format(failures, resting or false) }
end

local function check(world, report)
  local wrong = soak.audit(world)
  for _, fault in ipairs(world.faults) do
    local is_injected = fault.message:find("0_sabotage.lua", 1, true)
    if not is_injected then wrong = fault.handler .. ": " .. fault.message end
  end
  assert(wrong == "", ("after %g s: %s"):format(world:now(), wrong))
  report.failures, report.audits = report.failures + #world.faults, report.audits + 1
  world.faults, world.notices = {}, {}
end

local function disturb(world, options, report)
  local infantry = ("infantry,%g,10,10,2,2,1500\n"):format(2.5 + report.audits % 3 / 2)
  local units = world.bundle.tables.units.text:gsub("infantry,.-\n", infantry)
  assert(not world:reload({ rules = { ["rules/war.lua"] = "not Lua" } }))
  assert(world:reload({
    rules = sabotage(options.failures * (report.audits % 3)),
    tables = { units = units },
  }))
  report.reloads = report.reloads + 1
  if report.audits % (options.restart_every or RESTART_EVERY) == 0 then
    report.events = report.events + world:status().events
    world:restart()
    report.restarts = report.restarts + 1
  end
  report.retried = report.retried + world:eval("return ml.retry()")
end

---With the bots at rest and nothing failing, every army but the garrisons must find its way home.
local function settle(world, report)
  assert(world:reload({ rules = sabotage(0, true) }))
  report.retried = report.retried + world:eval("return ml.retry()")
  world:advance(SETTLE_SECONDS)
  world:eval([[
    for _, army in ipairs(ml.find("army", { mission = "reinforce", state = "docked" })) do
      assert(ml.relation(army, army.host) ~= "neutral" and ml.relation(army, army.host) ~= "enemy")
      army:go_home()
    end]])
  world:advance(SETTLE_SECONDS)
  check(world, report)
  report.armies_left, report.parked = #world:find("army"), world:status().parked
  report.events = report.events + world:status().events
end

---Raises at the first audit that fails.
---@param options table game or map, seed, bots, minutes, failures, restart_every, on_audit
---@return table report
function soak.run(options)
  local world = testing.world({
    game = options.game or ".",
    map = options.map,
    rules = sabotage(options.failures),
    settings = { seed = options.seed, limits = { instructions = 2e7 } },
    allow_faults = true,
  })
  local report = { audits = 0, failures = 0, retried = 0, reloads = 0, restarts = 0, events = 0 }
  world:eval("ml.add_bots(...)", options.bots)
  while world:now() < options.minutes * 60 do
    world:advance(AUDIT_SECONDS)
    check(world, report)
    disturb(world, options, report)
    if options.on_audit then options.on_audit(world, report) end
  end
  settle(world, report)
  world:close()
  return report
end

return soak
