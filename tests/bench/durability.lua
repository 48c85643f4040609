-- Kills a server over and over, and times how soon a large world serves again. The work is done by
-- durability/run.py, with the end-to-end tests' client. Arguments: [KILLS [ENTITIES]].
local sizes = os.getenv("BENCH_BRIEF") and { 3, 2000 } or { 1000, 1000000 }
local kills, entities = tonumber(arg[1] or sizes[1]), tonumber(arg[2] or sizes[2])
assert(kills and entities, "usage: ./dev bench durability [KILLS [ENTITIES]]")
local command = "PYTHONPATH=tests/e2e /usr/bin/python3 tests/bench/durability/run.py %d %d"
return os.execute(command:format(kills, entities)) == 0 and 0 or 1
