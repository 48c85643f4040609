-- What a rule costs that computes on plain tables, as a battle and an influence map do, and one that
-- mostly touches entities. Each is the handler of a command, timed as whole events on one core. What
-- LuaJIT compiles varies from one world to the next, so a figure is the mean of several.
local bench = require("tests.bench.support.engine")

local BRIEF = os.getenv("BENCH_BRIEF") == "1"
local WORLDS, COMMANDS_A_TICK, CHECKED_TICK = BRIEF and 1 or 5, 50, 3

local RULES = [[
local ml = require("marchland")

ml.entity("player", { score = "number" })
ml.entity("troop", { food = "int", morale = "int" })

local CLASSES = {
  knight = { hp = 2400, attack = 120, defence = 90, speed = 8, crit = 0.05, skill = "guard" },
  archer = { hp = 1600, attack = 170, defence = 40, speed = 14, crit = 0.25, skill = "poison" },
  mage = { hp = 1400, attack = 200, defence = 30, speed = 11, crit = 0.15, skill = "fury" },
}
local SKILLS = {
  guard = { chance = 0.5, turns = 3, on_self = true, effects = { defence = 0.4 } },
  fury = { chance = 0.4, turns = 2, on_self = true, effects = { attack = 0.3, crit = 0.5 } },
  poison = { chance = 0.6, turns = 3, damage = 25, effects = { defence = -0.2, attack = -0.1 } },
}
local LINE_UP, ROUNDS = { "knight", "archer", "mage" }, 8

local function muster(side, level)
  local team = {}
  for place, name in ipairs(LINE_UP) do
    local class, growth = CLASSES[name], 1 + level * 0.04
    table.insert(team, {
      side = side,
      place = place,
      class = class,
      hp = math.floor(class.hp * growth),
      base = { attack = class.attack * growth, defence = class.defence * growth, crit = class.crit },
      speed = class.speed + math.random(0, 3),
      buffs = {},
    })
  end
  return team
end

local function stat(hero, name)
  local factor = 1
  for _, buff in ipairs(hero.buffs) do
    factor = factor + (buff.skill.effects[name] or 0)
  end
  return hero.base[name] * math.max(factor, 0.1)
end

local function weakest(team)
  local found
  for _, hero in ipairs(team) do
    if hero.hp > 0 and (not found or hero.hp < found.hp) then found = hero end
  end
  return found
end

local function strike(hero, target, report)
  local attack, defence = stat(hero, "attack"), stat(target, "defence")
  local damage = attack * attack / (attack + defence) * (0.9 + 0.2 * math.random())
  if math.random() < stat(hero, "crit") then damage = damage * 1.5 end
  damage = math.min(math.max(1, math.floor(damage)), target.hp)
  target.hp = target.hp - damage
  report[#report + 1] = { side = hero.side, from = hero.place, to = target.place, damage = damage }
  local skill = SKILLS[hero.class.skill]
  if math.random() < skill.chance then
    table.insert((skill.on_self and hero or target).buffs, { skill = skill, turns = skill.turns })
  end
end

local function wear_off(hero)
  for index = #hero.buffs, 1, -1 do
    local buff = hero.buffs[index]
    hero.hp = math.max(0, hero.hp - (buff.skill.damage or 0))
    buff.turns = buff.turns - 1
    if buff.turns == 0 then table.remove(hero.buffs, index) end
  end
end

local function battle(level)
  local teams, order, report = { red = muster("red", level), blue = muster("blue", level) }, {}, {}
  for _, team in pairs(teams) do
    for _, hero in ipairs(team) do
      table.insert(order, hero)
    end
  end
  table.sort(order, function(a, b)
    if a.speed ~= b.speed then return a.speed > b.speed end
    return a.side < b.side or a.side == b.side and a.place < b.place
  end)
  for _ = 1, ROUNDS do
    for _, hero in ipairs(order) do
      local target = hero.hp > 0 and weakest(teams[hero.side == "red" and "blue" or "red"])
      if target then strike(hero, target, report) end
    end
    for _, team in pairs(teams) do
      for _, hero in ipairs(team) do
        wear_off(hero)
      end
    end
  end
  local dealt = { red = 0, blue = 0 }
  for _, blow in ipairs(report) do
    dealt[blow.side] = dealt[blow.side] + blow.damage
  end
  return dealt.red - dealt.blue
end

local SIDE, ARMIES, REACH = 64, 12, 8

-- Each army's strength fades with distance. Gives the best cell, with its neighbours.
local function influence()
  local grid = {}
  for y = 1, SIDE do
    local row = {}
    for x = 1, SIDE do
      row[x] = 0
    end
    grid[y] = row
  end
  local armies = {}
  for index = 1, ARMIES do
    local strength = math.random(50, 200) * (index % 3 == 0 and -1 or 1)
    armies[index] = { x = math.random(SIDE), y = math.random(SIDE), strength = strength }
  end
  for _, army in ipairs(armies) do
    for y = math.max(1, army.y - REACH), math.min(SIDE, army.y + REACH) do
      local row = grid[y]
      for x = math.max(1, army.x - REACH), math.min(SIDE, army.x + REACH) do
        local dx, dy = x - army.x, y - army.y
        local distance = math.sqrt(dx * dx + dy * dy)
        row[x] = row[x] + army.strength * math.max(0, 1 - distance / REACH)
      end
    end
  end
  local best, best_x, best_y = -math.huge, 0, 0
  for y = 2, SIDE - 1 do
    for x = 2, SIDE - 1 do
      local around = grid[y - 1][x] + grid[y + 1][x] + grid[y][x - 1] + grid[y][x + 1]
      local value = grid[y][x] * 0.6 + around * 0.1
      if value > best then
        best, best_x, best_y = value, x, y
      end
    end
  end
  return math.floor(best) + best_y * SIDE + best_x
end

local function upkeep(player)
  for _, troop in ipairs(ml.find("troop")) do
    troop.food = math.max(0, troop.food - math.random(3))
    troop.morale = math.min(100, troop.morale + (troop.food > 0 and 1 or -1))
    player.score = player.score + troop.morale
  end
end

ml.on("world_created", function()
  for _ = 1, 100 do
    ml.spawn("troop", { food = 200, morale = 50 })
  end
end)
ml.command("upkeep", { run = upkeep })
ml.command("battle", {
  run = function(player)
    player.score = player.score + battle(math.random(30))
  end,
})
ml.command("influence", {
  run = function(player)
    player.score = player.score + influence()
  end,
})
]]

local SCORE = [[
  local sum = 0
  for _, player in ipairs(ml.find("player")) do sum = sum + player.score end
  return sum
]]

-- The sums at CHECKED_TICK are those of release 0.1.0, which compiles nothing.
local CASES = {
  { title = "a battle of 6 heroes", command = "battle", ticks = 80, sum = -4665 },
  { title = "an influence map of 64x64", command = "influence", ticks = 10, sum = 361300 },
  { title = "the upkeep of 100 entities", command = "upkeep", ticks = 20, sum = 1245567 },
}

---Seconds in a new world, compiling included, and then for as many ticks again.
local function measure(case, ticks)
  local world = bench.world(RULES)
  local players, seconds = world:login_all(COMMANDS_A_TICK), { 0, 0 }
  for tick = 1, 2 * ticks do
    for _, player in ipairs(players) do
      world.engine:submit(0, player, "command", { name = case.command })
    end
    local half = tick <= ticks and 1 or 2
    seconds[half] = seconds[half] + world:timed_tick(os.clock)
    if tick == CHECKED_TICK then assert(world:eval(SCORE) == case.sum, "a wrong result") end
  end
  world.engine:close()
  return seconds[1], seconds[2]
end

print(("%-28s %10s %10s"):format("microseconds a call", "at first", "warm"))
for _, case in ipairs(CASES) do
  local ticks, first, warm = BRIEF and CHECKED_TICK or case.ticks, 0, 0
  for _ = 1, WORLDS do
    local early, late = measure(case, ticks)
    first, warm = first + early, warm + late
  end
  local scale = 1e6 / (WORLDS * ticks * COMMANDS_A_TICK)
  print(("%-28s %10.1f %10.1f"):format(case.title, first * scale, warm * scale))
end
