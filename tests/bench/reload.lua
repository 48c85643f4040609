-- Reloads a busy world, with and without a migration. The work is done by reload/run.py.
-- Arguments: [MARCHES [CLIENTS [RELOADS]]].
local sizes = os.getenv("BENCH_BRIEF") and { 500, 10, 3 } or { 50000, 1000, 1000 }
local marches, clients = tonumber(arg[1] or sizes[1]), tonumber(arg[2] or sizes[2])
local reloads = tonumber(arg[3] or sizes[3])
assert(marches and clients and reloads, "usage: ./dev bench reload [MARCHES [CLIENTS [RELOADS]]]")
local command = "PYTHONPATH=tests/e2e /usr/bin/python3 tests/bench/reload/run.py %d %d %d"
return os.execute(command:format(marches, clients, reloads)) == 0 and 0 or 1
