-- Thirteen alliances, whose bots gather nearby and patrol afar.
local ml = require("marchland")

local BOTS, MINES_A_STATE, STATE_RADIUS = 2000, 150, 130

ml.entity("player", { troops = { "int>=0", default = 5000 }, wood = "int>=0", city = "ref city" })
ml.entity("team", { capital = "tile?" })
ml.entity("city", {}, { blocks = true })
ml.entity("mine", { stock = { "int>=0", see = "all" } })
ml.entity("army", { troops = { "int>=0", see = "all" }, wood = "int>=0" })

local function around(centre, radius)
  local angle, reach = math.random() * 2 * math.pi, math.random() ^ 0.7 * radius
  return { x = centre.x + math.cos(angle) * reach, y = centre.y + math.sin(angle) * reach }
end

local function any_of(list)
  return list[math.random(#list)]
end

ml.on("world_created", function()
  for _, spawn in ipairs(ml.map.objects("spawn")) do
    ml.spawn("team", { name = spawn.name, capital = spawn })
    for _ = 1, MINES_A_STATE do
      ml.spawn("mine", { near = around(spawn, STATE_RADIUS), stock = 1e7 })
    end
  end
  ml.add_bots(BOTS)
end)

ml.on("player_created", function(player)
  player.team = any_of(ml.find("team"))
  player.city =
    ml.spawn("city", { near = around(player.team.capital, STATE_RADIUS), owner = player })
end)

local function muster(player, troops)
  if player.troops < troops then ml.refuse("not enough troops") end
  player.troops = player.troops - troops
  return ml.spawn("army", { at = player.city, owner = player, troops = troops })
end

local function disband(army, player)
  player.troops, player.wood = player.troops + army.troops, player.wood + army.wood
  army:remove()
end

local TROOPS = { "int>0", default = 1000 }

ml.command("gather", {
  args = { mine = "ref mine", troops = TROOPS },
  run = function(player, args)
    muster(player, args.troops):march("gather", args.mine)
  end,
})

ml.march("gather", {
  speed = 3,
  on_arrive = function(army, mine)
    army:dock(mine)
    army:after(10, "loaded")
  end,
  loaded = function(army)
    army:go_home()
  end,
  on_leave = function(army, mine, seconds)
    army.wood = math.min(mine.stock, math.floor(army.troops * seconds / 10))
    mine.stock = mine.stock - army.wood
  end,
  on_home = disband,
})

ml.command("patrol", {
  args = { to = "tile", troops = TROOPS },
  run = function(player, args)
    muster(player, args.troops):march("patrol", args.to)
  end,
})

ml.march("patrol", {
  speed = 5,
  on_arrive = function(army)
    army:go_home()
  end,
  on_home = disband,
})

ml.bot("lord", {
  every = 12,
  act = function(player, command)
    if math.random() < 0.8 then
      command("gather", { mine = any_of(ml.find("mine", { near = player.city, limit = 12 })) })
    else
      command("patrol", { to = ml.map.free_near(around(player.city, 400)) })
    end
  end,
})
