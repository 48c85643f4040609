-- The CPU time of loading rules that declare one large table, by the number of workers.
local bench = require("tests.bench.support.engine")
local engine = require("marchland.engine")
local path = require("marchland.path")
local settings = require("marchland.game.settings")
local table_files = require("marchland.game.table_files")

local ROWS, RUNS = 30000, 3
if os.getenv("BENCH_BRIEF") then
  ROWS, RUNS = 300, 1
end
local RULES = [[require("marchland").data("units", {
  key = "id", name = "string", speed = "number>0", load = "int", elite = "bool",
  class = "enum foot horse", cost = "map string int", note = "string?",
})]]

local lines = { "id,name,speed,load,elite,class,cost,note" }
for row = 1, ROWS do
  lines[row + 1] = ("u%d,Unit %d,1.25,%d,yes,horse,wood:5|stone:2,"):format(row, row, row % 900)
end
local map = path.from_rows({ "." })
local bundle = {
  maps = bench.packed(map),
  settings = assert(settings.check({ map = "drawn" })),
  files = { ["rules/a.lua"] = RULES },
  tables = { units = table_files.READERS.csv("data/units.csv", table.concat(lines, "\n")) },
}

for _, workers in ipairs({ 1, 4 }) do
  local seconds = {}
  for run = 1, RUNS do
    local world, began = engine.new(map, { workers = workers }), os.clock()
    assert(world:adopt(bundle))
    seconds[run] = os.clock() - began
    world:close()
  end
  print(("%d rows, %d workers: %.2f CPU seconds"):format(ROWS, workers, bench.median(seconds)))
end
