-- An army from muster to homecoming, and what every kind of march has in common.
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")
local troops = require("troops")

local armies = {
  ---The argument by which a command picks its troops. Left out, each idle hero gets a like share.
  TROOPS = "map string int>0?",
}

local tuning = tables.tuning

---Works out what follows from an army's troops. Call it whenever they change.
---@param army marchland.Entity
---@param counts table<string, integer> Its troops.
function armies.reckon(army, counts)
  local hero, size, load, attack, pace = tables.heroes[army.hero], 0, 0, 0, tuning.scout_speed
  for id, count in pairs(counts) do
    local unit = tables.units[id]
    size, load = size + count, load + count * unit.load
    attack = attack + count * unit.attack * (id == hero.leads and 1 + hero.bonus or 1)
    if count > 0 then pace = math.min(pace, unit.speed) end
  end
  army.size, army.load, army.attack, army.pace = size, load, attack, pace
end

---@param player marchland.Entity
---@return string[] names Of the heroes who are at home. Each can lead one army.
local function idle_heroes(player)
  local away, idle = {}, {}
  for _, army in ipairs(ml.find("army", { owner = player })) do
    away[army.hero] = true
  end
  for name in pairs(tables.heroes) do
    if not away[name] then idle[#idle + 1] = name end
  end
  return idle
end

---Takes a hero and troops out of the player's city.
---@param player marchland.Entity
---@param wanted? table<string, integer> Empty for a hero who rides alone.
---@return marchland.Entity army
function armies.muster(player, wanted)
  local idle, at_home = idle_heroes(player), player.troops
  if #idle == 0 then ml.refuse("all your heroes are away") end
  local taken = wanted or troops.share(at_home, 1 / #idle)
  for unit, count in pairs(taken) do
    if count > (at_home[unit] or 0) then ml.refuse("not enough %s", unit) end
  end
  troops.add(at_home, taken, -1)
  local army = ml.spawn("army", { at = player.city, owner = player, troops = taken })
  army.hero, army.mustered = idle[1], ml.now()
  armies.reckon(army, taken)
  return army
end

---Musters an army for a command, sends it off, and gives the command's result.
---@param player marchland.Entity
---@param wanted? table<string, integer>
---@param march string
---@param target marchland.Place
---@param options? marchland.MarchOptions
---@return { army: integer }
function armies.send(player, wanted, march, target, options)
  local army = armies.muster(player, wanted)
  if army.size == 0 then ml.refuse("you have no troops to send") end
  army:march(march, target, options)
  return { army = army.id }
end

---A rally moves at the pace of its slowest soldier.
---@param army marchland.Entity
---@return number
function armies.speed(army)
  local speed = army.pace
  for _, member in ipairs(army.mission == "rally" and army.guests or {}) do
    speed = math.min(speed, member.pace)
  end
  return speed
end

---@param army marchland.Entity
---@return integer room For more wood or food.
function armies.room(army)
  return math.max(0, army.load - army.wood - army.food)
end

---Sends an army home, and each member of its rally to its own.
---@param army marchland.Entity
---@return boolean changed
function armies.recall(army)
  for _, guest in ipairs(army.guests) do
    guest:go_home()
  end
  return army:go_home()
end

---For `on_relation`, in a march that is for friends only.
---@param army marchland.Entity
---@param host marchland.Entity
function armies.recall_if_unwelcome(army, host)
  if not realm.are_friends(army, host) then armies.recall(army) end
end

---Gives its troops and its load back to its owner.
---@param army marchland.Entity
function armies.disband(army)
  local player = army.owner
  troops.add(player.troops, army.troops)
  player.wood, player.food = player.wood + army.wood, player.food + army.food
  ml.record("time_away", ml.now() - army.mustered)
  army:remove()
end

---In an arena, its home is only the tile that it holds.
local function come_home(army)
  if not army.instance then armies.disband(army) end
end

local function pay_toll(army, passage)
  local keeper = ml.find("gate", { name = passage.name })[1].keeper
  if not keeper or realm.are_friends(army, keeper) then return end
  for _, resource in ipairs(tables.RESOURCES) do
    local toll = math.floor(army[resource] * tuning.toll)
    army[resource], keeper[resource] = army[resource] - toll, keeper[resource] + toll
  end
end

local USUAL = {
  speed = armies.speed,
  on_gate = pay_toll,
  on_blocked = armies.recall,
  on_lost = armies.recall,
  on_home = come_home,
}

---`ml.march`, with the usual hooks wherever the definition has none of its own.
---@param name string
---@param definition table
function armies.march(name, definition)
  for hook, usual in pairs(USUAL) do
    definition[hook] = definition[hook] or usual
  end
  ml.march(name, definition)
end

return armies
