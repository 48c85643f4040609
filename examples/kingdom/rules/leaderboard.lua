-- This week's best, a page at a time, and where the player stands. The score has an index.
local ml = require("marchland")

local ORDER = { "-score", "name" }

ml.query("leaders", {
  about = "This week's best. Gathering and victories score.",
  args = { after = "ref player?" },
  run = function(player, args)
    local page = ml.find("player", { order_by = ORDER, limit = 20, after = args.after })
    for index, lord in ipairs(page) do
      page[index] = { id = lord, name = lord.name, score = lord.score, rank = ml.rank(lord, ORDER) }
    end
    return { page = page, mine = ml.rank(player, ORDER), of = ml.count("player") }
  end,
})
