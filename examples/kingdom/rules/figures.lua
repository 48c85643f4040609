-- What `marchland sim` reports, and what `--compare` sets side by side.
local ml = require("marchland")
local realm = require("realm")

ml.figure("time_away", { unit = "s", about = "From muster to homecoming" })
ml.figure("gathered", { show = "total", about = "Wood and food taken from mines" })
ml.figure("fallen", { show = "total", about = "Troops lost in battle" })
ml.figure("troops", {
  about = "Troops alive",
  measure = function()
    return realm.get().troops
  end,
})
