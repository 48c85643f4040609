-- What `marchland sim` reports, and `marchland sim --compare` compares.
local ml = require("marchland")

local function total(kind, field)
  local sum = 0
  for _, entity in ipairs(ml.find(kind)) do
    sum = sum + entity[field]
  end
  return sum
end

ml.figure("wood", {
  about = "Brought home by all players",
  measure = function()
    return total("player", "wood")
  end,
})

ml.figure("troops_away", {
  about = "Out with an army",
  measure = function()
    return total("army", "troops")
  end,
})
