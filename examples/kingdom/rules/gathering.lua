-- Mines, and the armies that work them.
local armies = require("armies")
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")

ml.command("gather", {
  about = "Load wood or food at a mine, and bring it home.",
  args = { mine = "ref mine", troops = armies.TROOPS },
  run = function(player, args)
    return armies.send(player, args.troops, "gather", args.mine)
  end,
})

armies.march("gather", {
  on_arrive = function(army, mine)
    army:dock(mine)
    army:after(mine.seconds, "loaded")
  end,
  loaded = armies.recall,
  on_leave = function(army, mine, seconds) -- however it leaves: full, recalled or attacked
    local share = math.min(1, seconds / mine.seconds)
    local taken = math.min(mine.stock, math.floor(armies.room(army) * share))
    mine.stock, army[mine.resource] = mine.stock - taken, army[mine.resource] + taken
    army.owner.score = army.owner.score + math.floor(taken / 100)
    ml.record("gathered", taken)
    if mine.stock == 0 then mine:remove() end
  end,
})

local function prospect()
  local wanted = math.floor(ml.map.width * ml.map.height / tables.tuning.tiles_a_mine)
  for _ = #ml.find("mine") + 1, wanted do
    local row = realm.any_of(tables.mines)
    ml.spawn(
      "mine",
      { near = realm.anywhere(), resource = row.resource, stock = row.stock, seconds = row.seconds }
    )
    realm.book(row.resource, row.stock)
  end
end

ml.on("world_created", prospect)
ml.every(60, "prospecting", prospect)
