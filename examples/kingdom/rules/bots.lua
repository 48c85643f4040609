-- Bots, who send the commands that players do: one each turn, twice a minute.
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")
local troops = require("troops")

local any_of = realm.any_of
local HEROES, FULL_STRENGTH = 3, 3000

---One of the few nearest of a kind that is a friend's, or with `friendly` false, a foe's.
local function nearby(kind, player, friendly)
  local choices = {}
  for _, entity in ipairs(ml.find(kind, { near = player.city, within = 120, limit = 6 })) do
    if entity.owner ~= player and realm.are_friends(player, entity) == friendly then
      choices[#choices + 1] = entity
    end
  end
  return any_of(choices)
end

local function around(place, radius)
  local x, y = place.x + math.random(-radius, radius), place.y + math.random(-radius, radius)
  return ml.map.free_near({ x = x, y = y }, { radius = 1 })
end

local function mine_near(player)
  return any_of(ml.find("mine", { near = player.city, limit = 4 }))
end

local function own_army(player)
  return any_of(ml.find("army", { owner = player }))
end

---A deed aimed at something nearby.
local function against(name, kind, friendly)
  return function(player)
    local target = nearby(kind, player, friendly)
    return target and name, { target = target }
  end
end

-- Each deed gives a command and its arguments, or nothing if it sees no chance.
local deeds = {}

function deeds.gather(player)
  local mine = mine_near(player)
  return mine and "gather", { mine = mine }
end

function deeds.patrol(player)
  return "patrol", { to = around(player.city, ml.map.width / 8) }
end

function deeds.join_rally(player)
  local filter = { near = player.city, within = 50, mission = "rally", state = "waiting" }
  for _, leader in ipairs(ml.find("army", filter)) do
    if ml.relation(player, leader) == "team" then return "join_rally", { target = leader } end
  end
end

function deeds.occupy(player)
  return player.team and "occupy", { tile = any_of(ml.map.ring(player.city, math.random(2, 3))) }
end

function deeds.abandon(player)
  local tile = player.team and ml.find("tile", { team = player.team, limit = 1 })[1]
  return tile and "abandon", { tile = tile }
end

function deeds.recall(player)
  local army = own_army(player)
  return army and army.state ~= "returning" and "recall", { army = army }
end

function deeds.redirect(player)
  local army, mine = own_army(player), mine_near(player)
  return army and mine and "redirect", { army = army, target = mine }
end

function deeds.use_item(player)
  local item = math.random() < 0.6 and "horn" or "caltrops"
  local army = item == "horn" and own_army(player) or nearby("army", player, false)
  return army and army.speed > 0 and player.items[item] > 0 and "use_item",
    { item = item, army = army }
end

function deeds.teleport(player)
  return player.items.portal > 0 and "teleport", { to = around(player.city, 30) }
end

function deeds.change_sides(player)
  local team = any_of(ml.find("team"))
  return team and team ~= player.team and "join_team", { team = team }
end

function deeds.set_gate(player)
  local gate = nearby("gate", player, true)
  return gate and gate.team == player.team and not gate.open and "set_gate", { gate = gate }
end

function deeds.train(player)
  local unit = any_of({ "infantry", "archers", "cavalry" })
  local costs = tables.units[unit]
  local count = math.floor(math.min(player.wood / costs.wood, player.food / costs.food, 1000))
  local is_weak = troops.total(player.troops) < FULL_STRENGTH
  return is_weak and count > 0 and "train", { unit = unit, count = count }
end

function deeds.catch_up()
  return any_of({ "mail.list", "leaderboard" })
end

function deeds.parley()
  local relation = any_of({ "ally", "ally", "neutral", "enemy" })
  return "set_relation", { team = any_of(ml.find("team")), relation = relation }
end

-- How often each is tried, in a thousand turns.
local HABITS = {
  { 330, deeds.gather },
  { 50, deeds.catch_up },
  { 100, deeds.train },
  { 80, deeds.patrol },
  { 70, against("scout", "city", false) },
  { 60, against("attack", "city", false) },
  { 40, against("attack", "army", false) },
  { 3, against("attack", "gate", false) },
  { 20, against("reinforce", "city", true) },
  { 3, against("reinforce", "gate", true) },
  { 10, against("rally", "city", false) },
  { 60, deeds.join_rally },
  { 30, deeds.occupy },
  { 10, deeds.abandon },
  { 50, deeds.recall },
  { 30, deeds.redirect },
  { 30, deeds.use_item },
  { 20, deeds.set_gate },
  { 2, deeds.teleport },
  { 2, deeds.change_sides },
}

local function habit()
  local roll = math.random(1000)
  for _, entry in ipairs(HABITS) do
    roll = roll - entry[1]
    if roll <= 0 then return entry[2] end
  end
end

local function choose(player)
  if player.team and player.team.leader == player and math.random() < 0.1 then
    return deeds.parley
  end
  return #ml.find("army", { owner = player }) >= HEROES and deeds.recall or habit()
end

ml.bot("lord", {
  every = 30,
  act = function(player, command)
    local name, args = choose(player)(player)
    if not name then
      name, args = deeds.gather(player)
    end
    if name then command(name, args) end
  end,
})
