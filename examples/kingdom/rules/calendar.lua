-- The day's supplies, and the week's contest. Times are in game.lua's time zone.
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")

local tuning = tables.tuning

-- A message for each player keeps the work in small events, and one failure from costing the rest.
ml.schedule("supplies", {
  at = "06:00",
  missed = "once",
  run = function()
    for _, player in ipairs(ml.find("player")) do
      player:send("supply")
    end
  end,
})

ml.on("supply", function(player)
  for id, item in pairs(tables.items) do
    player.items[id] = math.max(player.items[id] or 0, item.daily)
  end
  local land = player.team and #ml.find("tile", { team = player.team }) or 0
  realm.grant(player, "food", land * tuning.land_food)
end)

local function leaders(count)
  return ml.find("player", { score = { min = 1 }, order_by = "-score", limit = count })
end

-- For bots and older clients. The query in leaderboard.lua has pages, and stores nothing.
ml.command("leaderboard", {
  about = "This week's best. Gathering and victories score.",
  run = function()
    local board = ml.list()
    for rank, player in ipairs(leaders(10)) do
      board[rank] = { name = player.name, score = player.score }
    end
    return board
  end,
})

ml.schedule("contest", {
  at = "Sat 20:00",
  missed = "once",
  run = function()
    local champions = leaders(3)
    for rank, player in ipairs(champions) do
      local prize = math.floor(tuning.prize / rank)
      realm.grant(player, "wood", prize)
      local letter = { text = "You are a champion", rank = rank, wood = prize }
      ml.mail.send(player, "prize", letter, { folder = "prizes" }) -- where no report pushes it out
    end
    realm.get().champions = champions
    for _, player in ipairs(ml.find("player", { score = { min = 1 } })) do
      player.score = 0
    end
  end,
})
