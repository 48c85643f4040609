-- Many routers of one small map. It runs as a process of its own, with no freed memory to reuse.
local megabytes = require("tests.bench.maps.megabytes")
local path = require("marchland.path")

local INSTANCES, CYCLES, CHANGES = 1000, 100000, 4
local map, routers = assert(path.kingdom({ size = 64, open = true })).map, {}

local start = os.clock()
local prototype = assert(path.router(map))
prototype:commit()
local first = os.clock() - start

local before = megabytes("Anonymous")
for index = 1, INSTANCES do
  local router = assert(path.router(map))
  for team = 1, CHANGES do
    router:block({ math.random(0, 63), math.random(0, 63) }, team)
    router:set_terrain({ math.random(0, 63), math.random(0, 63) }, "road")
  end
  router:commit()
  routers[index] = router
end
print(("\nRouters of a 64x64 map; the first takes %.0f us"):format(first * 1e6))
print(
  ("  %d, each with %d blockers and %d changed tiles: %.0f KB each"):format(
    #routers,
    CHANGES,
    CHANGES,
    (megabytes("Anonymous") - before) / #routers * 1e3
  )
)

-- The first round shows how far the collector lets garbage grow, and the second any leak.
for _ = 1, 2 do
  before, start = megabytes("Anonymous"), os.clock()
  for _ = 1, CYCLES do
    assert(path.router(map)):commit()
  end
  collectgarbage()
  local each = (os.clock() - start) / CYCLES
  print(
    ("  %d made and freed: %.1f us each, 1/%.0f of the first; %+.1f MB"):format(
      CYCLES,
      each * 1e6,
      first / each,
      megabytes("Anonymous") - before
    )
  )
end
prototype:commit()
