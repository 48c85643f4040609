-- What sharing tables saves: a start from a warm cache, and ten processes on one map.
local megabytes = require("tests.bench.maps.megabytes")
local path = require("marchland.path")

local PROCESSES = 10

local function start_seconds(kingdom, blockers, cache)
  collectgarbage()
  local start = os.clock()
  local router = assert(path.router(kingdom.map, { cache = cache }))
  for _, blocker in ipairs(blockers) do
    router:block(blocker, blocker.team)
  end
  router:commit()
  return os.clock() - start
end

local function starts(kingdom, cache)
  print(("\nA router and its first commit, with %d blockers"):format(#kingdom.blockers))
  local baseline = start_seconds(kingdom, kingdom.blockers)
  local function report(label, seconds)
    print(("  %-26s %8.1f ms %6.2fx"):format(label, seconds * 1e3, seconds / baseline))
  end
  report("no cache", baseline)
  report("an empty cache", start_seconds(kingdom, kingdom.blockers, cache))
  report("a warm cache", start_seconds(kingdom, kingdom.blockers, cache))
  report("a warm cache, no blockers", start_seconds(kingdom, {}, cache))
end

-- It prints its id when it has a router, and ends when that file goes, or after a minute.
local CHILD = [[
local path = require("marchland.path")
local router = assert(path.router(assert(path.load(%q)), { cache = %q }))
router:commit()
print(io.open("/proc/self/stat"):read("*n"))
io.stdout:flush()
for _ = 1, 300 do
  local script = io.open(arg[0])
  if not (script and script:close() and os.execute("sleep 0.2")) then
    break
  end
end
router:commit()
]]

local function processes(file, cache)
  local script, children, ids = os.tmpname(), {}, {}
  local handle = assert(io.open(script, "w"))
  assert(handle:write(CHILD:format(file, cache)) and handle:close())
  for index = 1, PROCESSES do
    children[index] = assert(io.popen("build/tests/luahost " .. script))
    ids[index] = assert(children[index]:read("*n"))
  end
  local rss, pss = 0, 0
  for _, id in ipairs(ids) do
    rss, pss = rss + megabytes("Rss", id), pss + megabytes("Pss", id)
  end
  os.remove(script)
  for _, child in ipairs(children) do
    child:close()
  end
  print(("\n%d processes, each with the map and a router"):format(PROCESSES))
  print(("  Rss %.0f MB, Pss %.0f MB in all %6.2fx"):format(rss, pss, pss / rss))
end

return function(kingdom, file)
  local cache = file .. ".cache"
  starts(kingdom, cache)
  collectgarbage()
  processes(file, cache)
  os.execute(("rm -r '%s'"):format(cache))
end
