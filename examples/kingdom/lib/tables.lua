-- The designers' tables, from data/.
local ml = require("marchland")

local tables = {
  RESOURCES = { "wood", "food" },
  units = ml.data("units", {
    key = "id",
    speed = "number>0",
    attack = "int>0",
    load = "int>0",
    wood = "int>=0",
    food = "int>=0",
    at_start = "int>=0",
  }),
  heroes = ml.data("heroes", { key = "id", leads = "row units", bonus = "number>=0" }),
  items = ml.data(
    "items",
    { key = "id", speed = "number>0?", used_on = "enum own foe?", daily = "int>=0" }
  ),
  mines = ml.data("mines", { resource = "enum wood food", stock = "int>0", seconds = "number>0" }),
  passes = ml.data(
    "passes",
    { key = "id", opens = "string", x = "int>=0", y = "int>=0", radius = "int>=0" }
  ),
  tuning = {},
}

for id, row in pairs(ml.data("tuning", { key = "id", value = "number>=0" })) do
  tables.tuning[id] = row.value
end

return tables
