local engine = require("marchland.engine")
local testing = require("marchland.testing")

-- A game made of conflicts: every handler reads and writes far and wide, and some fail.
local RULES = [[
  local ml = require("marchland")
  ml.component("mood", { mood = "number" })
  ml.entity("player", { gold = { "int>=0", default = 50, index = true }, bag = "map string int", city = "ref city" })
  ml.entity("team", { fund = "int>=0<=400", seen = "int" })
  ml.entity("city", { range = { "number>=0", default = 6 } }, { blocks = true, components = { "mood" } })
  ml.entity("mine", { stock = "int>=0" })
  ml.entity("army", { load = "int>=0" })
  local function any_of(list) return #list > 0 and list[math.random(#list)] or nil end
  local function somewhere() return { x = math.random(0, 99), y = math.random(0, 99) } end

  ml.on("world_created", function()
    for _ = 1, 3 do ml.spawn("team") end
    for _ = 1, 12 do ml.spawn("mine", { near = somewhere(), stock = 40 }) end
  end)
  ml.on("player_created", function(player)
    player.team = any_of(ml.find("team"))
    player.city = ml.spawn("city", { near = { x = 31, y = 31 }, owner = player })
  end)

  ml.march("dig", {
    speed = 9,
    on_arrive = function(army, mine) army:dock(mine); army:after(math.random(), "full") end,
    full = function(army) assert(math.random(20) > 1, "cave-in"); army:go_home() end,
    on_leave = function(army, mine) army.load = math.min(mine.stock, 7); mine.stock = mine.stock - army.load end,
    on_home = function(army, player) player:add("gold", army.load); army:remove() end,
  })
  ml.on("gift", function(player, from)
    player.bag[from.name] = (player.bag[from.name] or 0) + 1
    for name in pairs(player.bag) do player.bag[name] = player.bag[name] * 2 % 1009 end
  end)

  local ACTS = {
    function(player)
      local mine = ml.find("mine", { near = player.city, stock = { min = 1 }, limit = 1 })[1]
      if mine then ml.spawn("army", { at = player.city, owner = player }):march("dig", mine) end
    end,
    function(player)
      local richest = ml.find("player", { order_by = "-gold", limit = 2 })[2]
      richest.gold, player.gold = richest.gold - 9, player.gold + 9
    end,
    function(player) player.team:add("fund", math.random(-30, 40)); player:add("gold", 1) end,
    function(player)
      for _ = 1, math.random(2, 20) do
        player.team:add("fund", math.random(-9, 11))
        player.city:add("range", 0.1)
        if math.random(3) == 1 then ml.find("team", { fund = math.random(4) == 1 and { min = 9 } or nil }) end
      end
    end,
    function(player) player.gold = player.team.fund; ml.refuse("never mind") end,
    function(player) any_of(ml.find("player", { team = player.team })):send("gift", player) end,
    function(player) player.city:place(ml.map.free_near(somewhere())) end,
    function(player) player.team = any_of(ml.find("team")) end,
    function(player)
      for _, army in ipairs(ml.find("army", { near = player.city, within = 12, limit = 2 })) do
        if math.random(2) == 1 then army:remove() else army:go_home() end
      end
    end,
    function()
      local mine = ml.find("mine", { stock = 0, limit = 1 })[1]
      if mine then mine:remove(); ml.spawn("mine", { near = { x = 64, y = 64 }, stock = 40 }) end
    end,
    function(player) for _ = 1, 12 do player:after(math.random() / 10, "gift", player) end end,
    function(player) player.gold = ml.get(player.id + math.random(400)) and 3 or player.gold end,
    function(player)
      local other = any_of(ml.find("team"))
      if other ~= player.team then player.team:let_pass(other, math.random(2) == 1) end
    end,
    function(player) for _ = 1, player.gold * 300 do player.city.range = 6 end end,
    function() ml.retry() end,
  }
  ml.command("act", { run = function(player) any_of(ACTS)(player) end })
  ml.bot("busy", { every = 1, act = function(_, command) command("act") end })
  ml.system("moods", { every = 0.5, reads = { "position" }, writes = { "mood" }, run = function(city)
    city.mood = city.mood / 2 + #ml.find("army", { near = city, within = 9 }) + math.random()
  end })
  ml.trigger("watch", { watcher = "city", sees = "army", radius = "range", on_enter = function(city)
    city.team:add("seen", 1)
  end })
  ml.parallel("tax", { over = "player", every = 2, per_tick = 16,
    step = function(player) return player.gold end,
    finish = function(results) for i, r in ipairs(results) do r.subject.gold = (r.value + i) % 97 end end,
  })
]]

local MORE_RULES = [[
  ml.entity("fort", { wall = "int" }, { blocks = true })
  table.insert(ACTS, function() ml.spawn("fort", { near = somewhere() }) end)
]]

local SECONDS = 12
local rows = {}
for y = 1, 100 do
  rows[y] = y % 25 == 0 and ("####."):rep(20) or (y % 3 == 0 and "..f.." or "....."):rep(20)
end

---The hash and every player's answer after each second.
local function play(seed, options, each_second)
  local limits =
    { instructions = 100000, route_work_per_handler = 1500, route_work_per_tick = 3000 }
  options.rules, options.map, options.allow_faults = RULES, rows, true
  options.settings = { seed = seed, limits = limits }
  local world = testing.world(options)
  local players, history = {}, {}
  for index = 1, 6 do
    players[index] = world:login("p" .. index)
  end
  world:eval("ml.add_bots(40)")
  for second = 1, SECONDS do
    local results = {}
    for index = 1, 18 do
      results[index] = world:queue(players[index % 6 + 1], "act", {}, second .. "/" .. index % 12)
    end
    world:advance(1)
    history[second] = { hash = world:status().state_hash, faults = #world.faults }
    for index, result in ipairs(results) do
      history[second][index] = result()
    end
    if each_second then each_second(world, second) end
  end
  local status = world:status()
  world:close()
  return history, status
end

local function restart_sometimes(world, second)
  if second % 3 == 0 then world:restart() end
end

describe("workers", function()
  for seed = 1, 3 do
    it("give the result of one, in game " .. seed, function()
      local serial, status = play(seed, { workers = 1 })
      assert.is_true(status.failures > 20 and status.speculated == 0)
      assert.are_not.equal(serial[SECONDS].hash, serial[SECONDS - 1].hash)
      for _, options in ipairs({
        { workers = 2 },
        { workers = 2, shuffle = seed },
        { workers = 8, shuffle = seed + 9 },
      }) do
        local parallel, shared = play(seed, options)
        assert.same(serial, parallel)
        assert.is_true(shared.reruns > 0 and shared.reruns < shared.speculated)
        assert.is_true(shared.events_by_worker[options.workers] > 0)
      end
      assert.same(serial, (play(seed, { workers = 3, shuffle = seed }, restart_sometimes)))
    end)
  end

  describe("on other machines", function()
    ---After the first second, two remote workers join; `carry` stands for the network. The rules reload once.
    local function play_remotely(seed, options, carry)
      local remotes, refusals = {}, {}
      local history, status = play(seed, options, function(world, second)
        if second == 6 then assert(world:reload({ rules = RULES .. MORE_RULES })) end
        if second > 1 or not carry then return end
        for index = 1, 2 do
          local snapshot = world.engine:snapshot()
          remotes[index] = engine.new(world.map, { snapshot = snapshot, workers = index })
          assert(remotes[index]:follow(""))
          table.insert(world.on_tick, function()
            assert(remotes[index]:follow((world.engine:changes())))
          end)
        end
        world.engine:set_remote_workers(2, function(index, request)
          local answer, problem = remotes[index]:answer(request)
          table.insert(refusals, problem)
          return carry(answer)
        end)
      end)
      assert.same({}, refusals)
      return history, status
    end

    for seed = 1, 2 do
      it("give the result of one, in game " .. seed, function()
        local alone = play_remotely(seed, { workers = 1 })
        for _, options in ipairs({ { workers = 1 }, { workers = 2, shuffle = seed } }) do
          local shared, status = play_remotely(seed, options, tostring)
          assert.same(alone, shared)
          assert.is_true(status.remote_events > 100 and status.missed_answers == 0)
        end
      end)
    end

    it("cost only time when their answers are lost, stale or damaged", function()
      local count, earlier = 0, nil
      local shared, status = play_remotely(3, { workers = 1 }, function(answer)
        count = count + 1
        local stale = earlier
        earlier = answer
        return ({ answer, stale, answer:sub(1, -10), answer:sub(1, 9) .. answer:sub(9) })[count % 5]
      end)
      assert.same(play_remotely(3, { workers = 1 }), shared)
      assert.equal(count - math.ceil(count / 5), status.missed_answers)
    end)

    it("keep their routers in step as blockers open and teams go", function()
      local world = testing.world({ rules = RULES, map = rows, shuffle = 1 })
      local li, bo = world:login("li"), world:login("bo")
      local remote = engine.new(world.map, { snapshot = world.engine:snapshot() })
      assert(remote:follow(""))
      table.insert(world.on_tick, function()
        assert(remote:follow((world.engine:changes())))
      end)
      world.engine:set_remote_workers(1, function(_, request)
        return remote:answer(request)
      end)
      for _, change in ipairs({
        "ml.find('city')[1].open = true",
        "ml.spawn('team'):let_pass(ml.find('team')[1])",
        "ml.find('team')[4]:remove()",
      }) do
        world:eval(change)
        local before = world:status().remote_events
        world:queue(li, "nothing")
        world:queue(bo, "nothing")
        world:tick()
        assert.is_true(world:status().remote_events > before, change)
      end
    end)

    it("refuse a request for a world that they do not have", function()
      local function new_world(seed)
        local world =
          testing.world({ rules = RULES, map = rows, shuffle = 1, settings = { seed = seed } })
        return world, world:login("li"), world:login("bo")
      end
      local world, li, bo = new_world(1)
      local function remote_of(source)
        local remote = engine.new(source.map, { snapshot = source.engine:snapshot() })
        assert(remote:follow(""))
        return remote
      end
      local stranger, behind, asked = remote_of((new_world(2))), remote_of(world), nil
      world.engine:set_remote_workers(1, function(_, request)
        asked = request
      end)
      local function next_request()
        world:queue(li, "nothing")
        world:queue(bo, "nothing")
        world:tick()
        return asked
      end
      assert.matches("another world", select(2, stranger:answer(next_request())))
      assert.is_string(behind:answer(asked))
      assert.matches("damaged", select(2, behind:answer(asked:sub(2))))
      assert.matches(
        "follows tick 4, and this is at tick 3",
        select(2, behind:answer(next_request()))
      )
    end)
  end)

  it("rerun nothing when handlers only add to a shared counter", function()
    local world = testing.world({
      workers = 2,
      shuffle = 1,
      rules = [[
      local ml = require("marchland")
      ml.entity("team", { score = "int" })
      ml.on("score", function(player) player.team:add("score", 1) end)
    ]],
    })
    world:eval(
      "local team = ml.spawn('team') for _ = 1, 500 do ml.spawn('player', { team = team }):send('score') end"
    )
    local before = world:status()
    world:tick()
    local after = world:status()
    assert.same({ 500, 500, 0 }, {
      world:find("team")[1].score,
      after.speculated - before.speculated,
      after.reruns - before.reruns,
    })
  end)

  it("rerun nothing when each handler adds several times, and round as one worker does", function()
    local world = testing.world({
      workers = 2,
      shuffle = 1,
      rules = [[
      local ml = require("marchland")
      ml.entity("team", { score = "number" })
      ml.on("score", function(player)
        player.team:add("score", 0.1)
        player.team:add("score", 1e6)
        ml.find("team")[1]:add("score", -1e6)
      end)
    ]],
    })
    world:eval(
      "local team = ml.spawn('team') for _ = 1, 200 do ml.spawn('player', { team = team }):send('score') end"
    )
    local before, expected = world:status(), 0
    world:tick()
    for _ = 1, 200 do
      expected = expected + 0.1 + 1e6 - 1e6
    end
    local after = world:status()
    assert.same({ expected, 200, 0 }, {
      world:find("team")[1].score,
      after.speculated - before.speculated,
      after.reruns - before.reruns,
    })
  end)

  it("rerun a query after each sort of change that an earlier event made to its result", function()
    local world = testing.world({
      workers = 2,
      shuffle = 1,
      rules = [[
      local ml = require("marchland")
      ml.entity("tent", { size = "int", rank = "int" })
      ml.entity("player", { seen = "int" })
      ml.march("go", { speed = 1000 })
      local CHANGES = {
        function() ml.spawn("tent", { x = 1, y = 1, size = 1, rank = 9 }) end,
        function(tent) tent:remove() end,
        function(tent) tent.size = 2 end,
        function(tent) tent.rank = -1 end,
        function(tent) tent:place({ x = 30, y = 2 }) end,
        function(tent) tent:place({ x = 2, y = 30 }) end,
        function(tent) tent:march("go", { x = 40, y = 2 }) end,
      }
      ml.on("change", function(tent, which) CHANGES[which](tent) end)
      ml.on("look", function(player)
        local filter = { near = { x = 2, y = 2 }, within = 5, size = 1, order_by = "-rank" }
        player.seen = ml.find("tent", filter)[1].rank
      end)
    ]],
    })
    local li = world:login("li")
    for which = 1, 7 do
      world:eval(
        [[
        local li, which = ...
        for _, tent in ipairs(ml.find("tent")) do tent:remove() end
        ml.spawn("tent", { x = 3, y = 3, size = 1, rank = 1 })
        ml.spawn("tent", { x = 2, y = 2, size = 1, rank = 5 }):after(0.01, "change", which)
        li:after(0.03, "look")
      ]],
        li,
        which
      )
      local before = world:status().speculated
      world:tick()
      assert.same({ which == 1 and 9 or 1, 2 }, { li.seen, world:status().speculated - before })
    end
  end)

  it("split an area that fills up, and merge it when it empties", function()
    local world = testing.world({ workers = 2, rules = 'require("marchland").entity("tent", {})' })
    world:eval("for i = 0, 1499 do ml.spawn('tent', { x = i % 64, y = math.floor(i / 25) }) end")
    assert.equal(4, #world:status().areas)
    world:eval("for _, tent in ipairs(ml.find('tent', { limit = 1000 })) do tent:remove() end")
    for _ = 1, 120 do
      world:eval("")
    end
    assert.same({ 1, 500 }, { #world:status().areas, world:status().areas[1].entities })
  end)
end)
