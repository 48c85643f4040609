-- Receipts are part of the state, so histories replay only if they are made and ended as they were.
-- The hashes here are from the runtime that kept each as an ordinary entity, by rules in Lua.
local engine = require("marchland.engine")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { runs = "int" })
  ml.entity("stone", {})
  ml.command("act", {
    args = { stones = "int", bytes = "int", refuse = "bool" },
    run = function(player, args)
      player.runs = player.runs + 1
      for _ = 1, args.stones do ml.spawn("stone") end
      if args.refuse then ml.refuse("not now") end
      return { runs = player.runs, text = ("x"):rep(args.bytes) }
    end,
  })
]]

-- Stones take ids before the receipt does, so a tick's receipts are out of order.
local function act(world, player, id)
  local args = { stones = id % 5 == 0 and id % 11 or 0, refuse = id % 7 == 0 }
  args.bytes = id % 16 == 1 and 150000 or id % 4
  return world:queue(player, "act", args, id % 2 == 0 and id or "c" .. id)
end

---A world whose bundle holds no maps, as those of release 0.1.0 did not.
local function as_first_release(workers)
  local world = testing.world({ rules = RULES, workers = workers })
  local maps = world.bundle.maps
  function world.restart()
    local snapshot = world.engine:snapshot()
    world.engine:close()
    world.engine = assert(engine.new(world.map, { workers = workers, snapshot = snapshot }))
    assert(world.engine:adopt(world.bundle))
  end
  function world.login(_, name) -- its logins named no session
    local reply = world:submit("login", { name = name })
    world:tick()
    return world:get(reply().value.player)
  end
  world.bundle.maps = nil
  world.restart()
  return world, maps
end

local function play(workers, restarts)
  local world = as_first_release(workers)
  local players, hashes = { world:login("li"), world:login("bo"), world:spawn("player") }, {}
  local function checkpoint()
    hashes[#hashes + 1] = world:status().state_hash
    if restarts then world:restart() end
  end
  for batch = 0, 7 do
    for id = batch * 40 + 1, batch * 40 + 40 do
      for index = 1, batch < 3 and 3 or 2 do
        act(world, players[index], id)
      end
      act(world, players[1], math.ceil(id / 2))
    end
    world:advance(batch == 6 and 1000 or 1)
  end
  checkpoint()
  players[3]:remove()
  world:advance(86000)
  checkpoint()
  world:close()
  return hashes
end

describe("receipts", function()
  it("give the same states on any number of workers, and across restarts", function()
    local pinned = { "3e91db203249a1d7", "944f5f48c8d8dd79" }
    assert.same(pinned, play(1, false))
    assert.same(pinned, play(3, true))
  end)

  it("answer a repeat as the first was, in its tick or after a restart", function()
    local world = testing.world({ rules = RULES, workers = 2 })
    local li, bo = world:login("li"), world:login("bo")
    local first, again, other = act(world, li, 3), act(world, li, 3), act(world, bo, 3)
    world:tick()
    assert.same({ ok = true, value = { runs = 1, text = "xxx" } }, first())
    assert.same({ first(), first() }, { again(), other() })
    world:restart()
    assert.same(first(), world:command(li, "another", {}, "c3"))
    assert.same({ 1, 1 }, { li.runs, bo.runs })
  end)

  it("tell a number from the same digits as text", function()
    local world = testing.world({ rules = RULES })
    local li, args = world:login("li"), { stones = 0, bytes = 0, refuse = false }
    local ids =
      { 7, "7", "#7", "'7", -7, "-7", 1.5, "1.5", 1e300, "1e+300", 2 ^ 53 - 1, 2 ^ 53 - 2 }
    for _ = 1, 2 do
      for runs, id in ipairs(ids) do
        assert.equal(runs, world:command(li, "act", args, id).value.runs)
      end
      world:restart()
    end
    world:advance(86400 + 10)
    assert.equal(0, li["$receipts"])
  end)

  it("of release 0.1.0 hold no reasons, and still answer for a number", function()
    local world, maps = as_first_release()
    local li, args = world:login("li"), { stones = 0, bytes = 0, refuse = false }
    local first = world:command(li, "act", args, "7") -- its gateway made every id text
    assert.same(
      { code = "bad_argument", message = "bytes is missing" },
      world:command(li, "act").error
    )
    world.bundle.maps = maps
    assert(world:reload({}))
    assert.same(first, world:command(li, "act", args, 7))
    assert.same(first, world:command(li, "act", args, "7"))
    assert.equal(1, li.runs)
    assert.equal("missing_argument", world:command(li, "act").error.reason)
  end)

  it("keep large replies up to a limit, and then only the outcome", function()
    local world = testing.world({ rules = RULES })
    local li, args = world:login("li"), { stones = 0, bytes = 150000, refuse = false }
    for id = 1, 15 do
      assert.equal(150000, #world:command(li, "act", args, "c" .. id).value.text)
    end
    assert.equal(150000, #world:command(li, "act", args, "c13").value.text)
    assert.same({ ok = true }, world:command(li, "act", args, "c14"))
  end)
end)
