-- Who plays in `marchland sim`.
local ml = require("marchland")

ml.bot("gatherer", {
  every = 30,
  act = function(player, command)
    local mine = ml.find("mine", { near = player.city, stock = { min = 1 }, limit = 1 })[1]
    if mine and player.troops > 0 then
      command("gather", { mine = mine, troops = math.random(player.troops) })
    end
  end,
})
