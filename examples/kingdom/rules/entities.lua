-- What the war stores; a feature such as chat adds its own fields in its own file. A field is
-- private to its owner unless `see` says otherwise.
local ml = require("marchland")

local COUNT, TROOPS = "int>=0", "map string int>=0"

ml.entity("player", {
  city = "ref city",
  troops = TROOPS, -- at home
  heroes = { map = { "string", { record = { level = COUNT, victories = COUNT } } } },
  items = "map string int>=0",
  wood = COUNT,
  food = COUNT,
  score = { COUNT, see = "all", index = true }, -- this week's
})

ml.entity("team", {
  leader = { "ref player", see = "all" },
  closed = { "bool", see = "all" }, -- to all but applicants
  offers = { "list ref team", see = "team" }, -- the teams that it would ally with
  match = { "ref match", see = "team" },
})

ml.entity("city", {}, { blocks = true, radius = 1 })

ml.entity("gate", {
  name = { "string", see = "all", index = true },
  keeper = { "ref player", see = "all" }, -- who took it, and gets its tolls
}, { blocks = true })

ml.entity("mine", {
  resource = { "enum wood food", see = "all" },
  stock = { COUNT, see = "all" },
  seconds = { "number>0", see = "all" }, -- to fill an army's load
})

ml.entity("army", {
  hero = { "string", see = "all" },
  troops = { TROOPS, see = "team" },
  size = { COUNT, see = "all" }, -- this and the next three follow from its troops
  load = COUNT,
  attack = "number",
  pace = "number",
  wood = COUNT,
  food = COUNT,
  mustered = "number",
})

ml.entity("battle", { site = "ref", rounds = COUNT, losses = "map ref player int>=0" })

ml.entity("match", { arena = "ref instance", teams = "list ref team" })

ml.tiles({ claimed_by = { "ref player", see = "team" } })

-- There is one. Its counts are of all that should exist, wherever it is.
ml.entity("realm", { troops = COUNT, wood = COUNT, food = COUNT, champions = "list ref player" })
