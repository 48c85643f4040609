-- A battle is fought in rounds at a site: a city, a gate, or an army caught in the open. The sides
-- are whoever is docked there as each round falls, so armies may join or flee at any time.
local armies = require("armies")
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")
local troops = require("troops")

local battles = {}

local tuning = tables.tuning
local HOSTILE = { attack = true, rally = true }

---@param site marchland.Entity
---@return marchland.Entity? battle
function battles.at(site)
  return ml.find("battle", { site = site })[1]
end

---Both sides are lists of armies, but a city's own troops fight as their player.
local function sides_at(site)
  local attackers = {}
  local defenders = { site.kind == "army" and site or site.kind == "city" and site.owner or nil }
  for _, army in ipairs(site.guests) do
    local side = HOSTILE[army.mission] and attackers or defenders
    table.insert(side, army)
    for _, member in ipairs(army.guests) do
      table.insert(side, member)
    end
  end
  return attackers, defenders
end

local function soldiers_of(side)
  local total = 0
  for _, force in ipairs(side) do
    total = total + (force.kind == "army" and force.size or troops.total(force.troops))
  end
  return total
end

local function attack_of(side)
  local total = 0
  for _, force in ipairs(side) do
    total = total + (force.kind == "army" and force.attack or troops.total(force.troops, "attack"))
  end
  return total
end

---Spreads a blow evenly over a side, and gives the number left standing.
local function suffer(battle, side, attack)
  local soldiers = soldiers_of(side)
  local share, losses =
    math.min(1, attack * tuning.lethality / math.max(1, soldiers)), battle.losses
  for _, force in ipairs(side) do
    local counts = force.troops
    local fallen = troops.share(counts, share)
    local count = troops.total(fallen)
    troops.add(counts, fallen, -1)
    if force.kind == "army" then armies.reckon(force, counts) end
    soldiers, losses[force.owner] = soldiers - count, (losses[force.owner] or 0) + count
    realm.book("troops", -count)
    ml.record("fallen", count)
  end
  return soldiers
end

---Each victor in turn loads what the others have left.
local function plunder(victors, victim, safe)
  local loot = { wood = 0, food = 0 }
  for _, army in ipairs(victors) do
    for _, resource in ipairs(tables.RESOURCES) do
      local taken = math.max(0, math.min(armies.room(army), victim[resource] - safe))
      victim[resource], army[resource] = victim[resource] - taken, army[resource] + taken
      loot[resource] = loot[resource] + taken
    end
  end
  return loot
end

local SPOILS = {}

function SPOILS.city(city, victors)
  return plunder(victors, city.owner, tuning.safe_goods)
end

function SPOILS.army(army, victors)
  return plunder(victors, army, 0)
end

function SPOILS.gate(gate, victors)
  gate.team, gate.keeper, gate.open = victors[1].team, victors[1].owner, victors[1].team == nil
  ml.notify("everyone", "gate", { text = ("%s has taken %s"):format(gate.keeper.name, gate.name) })
end

---A hero's level adds to the score of each victory.
local function honour(side)
  for _, army in ipairs(side) do
    if army.kind == "army" then
      local player = army.owner
      local hero = player.heroes[army.hero]
      player.score = player.score + tuning.victory_score * (1 + hero.level)
      hero.victories = hero.victories + 1
      hero.level = math.floor(math.sqrt(hero.victories))
    end
  end
end

local function report(battle, won, loot)
  local parties, losses = {}, {}
  for player, count in pairs(battle.losses) do
    table.insert(parties, player)
    losses[player.name] = count
  end
  local text = won and "The attackers won" or "The defenders held"
  local data = { text = text, won = won, rounds = battle.rounds, losses = losses, loot = loot }
  ml.mail.send(parties, "battle", data)
  ml.notify(parties, "battle", data)
end

local function finish(battle, attackers, defenders, won)
  local site, loot = battle.site, nil
  if won then loot = SPOILS[site.kind](site, attackers) end
  honour(won and attackers or defenders)
  report(battle, won, loot)
  battle:remove()
  for _, army in ipairs(attackers) do
    army:go_home()
  end
  for _, force in ipairs(defenders) do
    if force.kind == "army" and force.size == 0 then armies.recall(force) end
  end
  if site.state == "fighting" and not site:resume() then armies.recall(site) end
end

ml.on("round", function(battle)
  if not battle.site then return battle:remove() end
  local attackers, defenders = sides_at(battle.site)
  local ours, theirs = attack_of(attackers), attack_of(defenders)
  local attacking, defending = suffer(battle, attackers, theirs), suffer(battle, defenders, ours)
  battle.rounds = battle.rounds + 1
  if battle.rounds < tuning.rounds and attacking > 0 and defending > 0 then
    battle:after(tuning.round_seconds, "round")
  else
    finish(battle, attackers, defenders, attacking > 0 and defending == 0)
  end
end)

---Whether an army can be brought to battle. It cannot behind walls, or while a rally gathers.
local function is_exposed(army)
  if army.host then return army.host.kind == "mine" end
  return army.state ~= "parked" and (army.state ~= "waiting" or army.instance ~= nil)
end

---Starts a battle at the site, or joins the one under way.
---@param army marchland.Entity
---@param site marchland.Entity
function battles.join(army, site)
  if site.kind == "army" then
    if not is_exposed(site) then return armies.recall(army) end
    site:leave() -- a gatherer keeps what it has loaded so far
    site.state = "fighting"
  end
  army:dock(site)
  army.state = "fighting"
  if battles.at(site) then return end
  ml.spawn("battle", { site = site }):after(tuning.round_seconds, "round")
  ml.notify(site, "clash", { x = site.x, y = site.y })
end

---Refuses unless the player may attack it.
---@param player marchland.Entity
---@param target marchland.Entity
function battles.check_target(player, target)
  if not SPOILS[target.kind] then ml.refuse("only a city, a gate or an army can be attacked") end
  if realm.are_friends(player, target) then ml.refuse("that belongs to a friend") end
end

---Refuses unless the player may give the army a new order.
---@param player marchland.Entity
---@param army marchland.Entity
function battles.check_in_hand(player, army)
  if army.owner ~= player then ml.refuse("that is not your army") end
  if battles.at(army) then ml.refuse("it is under attack") end
end

---Adds what every hostile march does to its definition.
---@param definition table
---@return table definition
function battles.hostile(definition)
  definition.on_arrive = battles.join

  function definition.on_target_moved(army, target)
    if target.kind == "city" then armies.recall(army) end -- an army is chased, but not a portal
  end

  function definition.on_relation(army, target)
    if realm.are_friends(army, target) then armies.recall(army) end
  end

  function definition.on_region(army, region)
    local rulers = ml.find("team", { name = region.name })[1]
    if rulers and not realm.are_friends(army, rulers) then
      ml.notify(rulers, "beacon", { text = ("%s invades %s"):format(army.owner.name, region.name) })
    end
  end

  return definition
end

return battles
