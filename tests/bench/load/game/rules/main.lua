-- Each player has a city and ten armies that never stop. The first thousand also have a raider, in
-- one crowd.
local ml = require("marchland")

local SIZE, ARMIES_EACH, RAIDERS, RANGE = ml.map.width, 10, 1000, 100
local MINES = (SIZE / 15) ^ 2
local CROWD_WIDTH, CROWD_HEIGHT = 40, 32
local TROOPS = { "int>=0", default = 1000, see = "all" }

ml.entity("player", { orders = "int>=0" })
ml.entity("city", { level = { "int", default = 1, see = "all" } }, { blocks = true })
ml.entity("mine", { stock = { "int>=0", default = 9000, see = "all" } })
ml.entity("army", { troops = TROOPS, wood = "int>=0" })
ml.entity("raider", { troops = TROOPS })

local function anywhere()
  return { x = math.random(SIZE) - 1, y = math.random(SIZE) - 1 }
end

local function around(centre, width, height)
  local function axis(middle, span)
    return math.max(0, math.min(middle + math.random(span) - span / 2, SIZE - 1))
  end
  return { x = axis(centre.x, width), y = axis(centre.y, height) }
end

local function in_the_crowd()
  return around(ml.map.objects("spawn")[1], CROWD_WIDTH, CROWD_HEIGHT)
end

-- Water, mountains and walls refuse some goals.
local function roam(army)
  for _ = 1, 20 do
    if army:try_march("roam", around(army, 2 * RANGE, 2 * RANGE)) then return end
  end
end

ml.on("world_created", function()
  for index = 1, 50 do
    ml.spawn("team", { name = "Alliance " .. index })
    ml.send("mines")
  end
end)

ml.on("mines", function()
  for _ = 1, MINES / 50 do
    ml.spawn("mine", { near = anywhere() })
  end
end)

ml.on("set_out", function(army)
  roam(army)
end)

ml.on("player_created", function(player)
  player.team = ml.find("team")[math.random(50)]
  ml.spawn("city", { near = anywhere(), owner = player })
  for _ = 1, ARMIES_EACH do
    ml.send("set_out", ml.spawn("army", { near = anywhere(), owner = player }))
  end
  if tonumber(player.name:match("%d+")) <= RAIDERS then
    ml.spawn("raider", { near = in_the_crowd(), owner = player })
  end
end)

ml.march("roam", { speed = 1, on_arrive = roam, on_blocked = roam })
ml.march("raid", { speed = 1 })

ml.command("roam", {
  args = { army = "ref army" },
  run = function(player, args)
    player.orders = player.orders + 1
    roam(args.army)
  end,
})

ml.command("raid", {
  args = { army = "ref raider" },
  run = function(player, args)
    player.orders = player.orders + 1
    for _ = 1, 20 do
      if args.army:try_march("raid", in_the_crowd()) then return end
    end
    ml.refuse("it is hemmed in")
  end,
})
