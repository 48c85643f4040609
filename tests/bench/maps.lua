-- Time to load a large Tiled map in each encoding, beside lua-cjson merely parsing the JSON one.
-- Then what it costs a router that terrain changes, and what sharing its tables saves.
-- Last come instances, and a server's starts and reloads.
local cjson = require("cjson")
local path = require("marchland.path")
local shared_tables = require("tests.bench.maps.shared_tables")
local terrain_changes = require("tests.bench.maps.terrain_changes")

local size = tonumber(arg[1] or "") or os.getenv("BENCH_BRIEF") and 300 or 1500
local file = os.tmpname()

local function best_seconds(action)
  local best = math.huge
  for _ = 1, 3 do
    collectgarbage()
    local start = os.clock()
    action()
    best = math.min(best, os.clock() - start)
  end
  return best
end

local function cells_of(map)
  local ids, count, rows = {}, 0, {}
  for y = 0, size - 1 do
    local row = {}
    for x = 0, size - 1 do
      local name = map:terrain({ x, y })
      count = count + (ids[name] and 0 or 1)
      ids[name] = ids[name] or count
      row[x + 1] = ids[name]
    end
    rows[y + 1] = table.concat(row, ",")
  end
  return table.concat(rows, ",\n")
end

local function write(text)
  local handle = assert(io.open(file, "wb"))
  assert(handle:write(text) and handle:close())
end

local cells = cells_of(assert(path.kingdom({ size = size, save = file })).map)
local json = (
  '{"orientation":"hexagonal","width":%d,"height":%d,"tilesets":[{"firstgid":1}],'
  .. '"layers":[{"type":"tilelayer","data":[%s]}]}'
):format(size, size, cells)
local tmx = (
  '<map orientation="hexagonal" width="%d" height="%d"><tileset firstgid="1"/>'
  .. '<layer><data encoding="csv">%s</data></layer></map>'
):format(size, size, cells)

local baseline = best_seconds(function()
  cjson.decode(json)
end)

local function report(label)
  local seconds = best_seconds(function()
    assert(path.load(file))
  end)
  print(("%-34s %8.1f ms %6.1fx"):format(label, seconds * 1e3, baseline / seconds))
end

print(("%dx%d kingdom"):format(size, size))
print(("%-34s %8.1f ms"):format("lua-cjson, parsing the JSON array", baseline * 1e3))
report("JSON, zlib, with regions and gates")
write(json)
report("JSON array")
write(tmx)
report("TMX, CSV")

local kingdom = assert(path.kingdom({ size = size, queries = 300, save = file }))
kingdom.map = assert(path.load(file, { terrains = { highway = 0.5 } }))
terrain_changes(kingdom)
shared_tables(kingdom, file)
os.remove(file)
io.stdout:flush()
assert(os.execute("build/tests/luahost tests/bench/maps/instances.lua") == 0)
assert(os.execute("/usr/bin/python3 tests/bench/maps/server.py " .. size) == 0)
