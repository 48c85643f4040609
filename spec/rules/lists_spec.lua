-- Long lists: `append`, `slice` and `keep_last`, and what a change to a large value stores.
local assert_raises = require("spec.rules.assert_raises")
local engine = require("marchland.engine")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  local LINE = { record = { by = "ref player", text = "string<=200", likes = "int" } }
  ml.component("track", { track = { "list int", keep_last = 2 } })
  ml.entity("ship", {
    log = { list = LINE, see = "all" },
    recent = { "list int", keep_last = 5 },
    crew = { "list ref ship", keep_last = 3 },
    pair = "list<=2 string",
    maybe = "list int?",
    notes = "list any",
    alarms = "list timer",
    cargo = "map string int",
    name = "string",
  }, { components = { "track" } })
  ml.on("rung", function() end)
  ml.command("write", { args = { ship = "ref ship", how = "string" }, run = function(player, args)
    local ship, line = args.ship, { by = player, text = ("n"):rep(90) }
    if args.how == "append" then return ship:append("log", line) end
    table.insert(ship.log, line)
  end })
  ml.query("tail", { args = { ship = "ref ship", write = "bool?" }, run = function(_, args)
    if args.write then args.ship:append("recent", 1) end
    return args.ship:slice("recent", -2)
  end })
]]

describe("a list", function()
  local world, li, ship

  local function run(source)
    return world:eval("local ship, li = ...; " .. source, ship, li)
  end
  local function refuses(source, pattern)
    assert_raises(function()
      run(source)
    end, pattern)
  end
  local function fill(count)
    run(
      ([[for n = 1, %d do ship:append("log", { by = li, text = ("%%090d"):format(n) }) end]]):format(
        count
      )
    )
  end

  before_each(function()
    world = testing.world({ rules = RULES, allow_faults = true })
    li, ship = world:login("li"), world:spawn("ship", { at = { x = 1, y = 1 } })
  end)

  it("is sliced as string.sub cuts a string", function()
    run([[
      ship.notes = { "a", "b", "c" }
      ship:append("notes", "d")
      for _, opened in ipairs({ false, true }) do
        assert(not opened or #ship.notes == 4)
        for first = -6, 6 do
          assert(table.concat(ship:slice("notes", first)) == ("abcd"):sub(first))
          for last = -6, 6 do
            assert(table.concat(ship:slice("notes", first, last)) == ("abcd"):sub(first, last))
          end
        end
      end
    ]])
    assert.same({ "a", "b", "c", "d" }, run('return ship:slice("notes")'))
  end)

  it("agrees with a plain table, in any mix of appends, slices, reads and writes", function()
    for _ = 1, 150 do
      local expected = run([[
        local model = ship:slice("recent")
        local function trim() while #model > 5 do table.remove(model, 1) end end
        for _ = 1, math.random(9) do
          local act, number = math.random(10), math.random(1000)
          if act <= 5 then
            ship:append("recent", number); table.insert(model, number); trim()
          elseif act == 6 then
            table.insert(ship.recent, number); table.insert(model, number)
          elseif act == 7 then
            model = {}
            for index = 1, math.random(0, 7) do model[index] = number + index end
            ship.recent = model; trim()
          else
            local part = act == 8 and ship.recent or ship:slice("recent")
            assert(table.concat(part, " ") == table.concat(model, " "))
          end
        end
        trim()
        return table.concat(model, " ")
      ]])
      assert.equal(expected, table.concat(ship.recent, " "))
    end
  end)

  it("takes a checked copy of an item, and gives copies", function()
    for _, first in ipairs({ "", "local _ = ship.log, ship.notes;" }) do
      run(first .. [[
        local note = { 1 }
        ship:append("notes", note)
        ship:append("log", { by = li, text = "hi" })
        note[1], ship:slice("log", -1)[1].text = 2, "changed"
      ]])
    end
    assert.same({ { 1 }, { 1 } }, ship.notes)
    assert.same({ by = li, text = "hi", likes = 0 }, ship.log[2])
    assert.same(ship.log[2], ship.log[1])
  end)

  it("leaves out entities that have gone, as a whole read does", function()
    run(
      [[for _, name in ipairs({ "a", "b", "c" }) do ship:append("crew", ml.spawn("ship", { name = name })) end]]
    )
    run("ship.crew[3]:remove()")
    assert.equal("b", run('return ship:slice("crew", -1)[1].name'))
    run('ship:append("crew", ship)')
    assert.same({ 3, "a" }, { #ship.crew, ship.crew[1].name })
    run(
      'ship:append("alarms", ship:after(1, "rung")); ship:append("alarms", ship:after(9, "rung"))'
    )
    world:advance(2)
    assert.equal(1, run('return #ship:slice("alarms")'))
  end)

  it("may be on a tile that is not stored, and may hold one", function()
    assert(
      world:reload(RULES .. 'ml.tiles({ wrecks = { "list int", keep_last = 2, default = { 1 } } })')
    )
    run([[
      local tile = ml.tile({ x = 2, y = 2 })
      assert(tile:slice("wrecks")[1] == 1 and not tile.id)
      table.insert(tile.wrecks, 2)
      assert(tile:slice("wrecks", -1)[1] == 2)
      tile:append("wrecks", 3)
      ml.tile({ x = 3, y = 3 }):append("wrecks", 4)
      ship:append("notes", ml.tile({ x = 4, y = 4 }))
      assert(ml.tile(ship:slice("notes")[1]) == ml.tile({ x = 4, y = 4 }))
      ship:append("notes", tile)
    ]])
    local tiles = world:find("tile")
    assert.same({ { 2, 3 }, { 1, 4 } }, { tiles[1].wrecks, tiles[2].wrecks })
    assert.same({ 2, { { x = 4, y = 4 }, tiles[1] } }, { #tiles, ship.notes })
  end)

  it("begins when it was nil, and keeps the bounds of its type", function()
    assert.same({}, run('return ship:slice("maybe")'))
    run('ship:append("maybe", 1); ship:append("pair", "a"); ship:append("pair", "b")')
    assert.same({ 1 }, ship.maybe)
    refuses('ship:append("pair", "c")', "pair must have at most 2 items, not 3")
  end)

  it("is as it was after a handler that fails", function()
    refuses('ship:append("recent", 1); error("sunk")', "sunk")
    assert.same({}, ship.recent)
  end)

  it("names a designer's mistake", function()
    refuses('ship:append("lgo", 1)', 'ship %d+ has no field "lgo". Did you mean "log"')
    refuses('ship:append("cargo", 1)', 'append takes a list, and cargo is "map string int"')
    refuses('ship:slice("name")', 'slice takes a list, and name is "string"')
    refuses('ship:append("notes")', "append takes a field's name and an item, not nil")
    refuses('ship:append("log", { text = 1 })', "the new item of log.text must be text, not 1")
    refuses('ship:append("notes", print)', "a function cannot be stored")
    refuses('ship:slice("log", 1.5)', "slice takes whole numbers as positions, not 1.5")
    refuses('ship.append("log", {})', "with a colon")
    local too_deep = "local t = 1; for _ = 1, 32 do t = { t } end; ship:append('notes', t)"
    refuses(too_deep, "nested more than 32 deep")
    for spec, problem in pairs({
      ['{ "string", keep_last = 3 }'] = 'keep_last is for a list, and this is "string"',
      ['{ "list int", keep_last = 0 }'] = "keep_last must be at least 1, not 0",
      ['{ "list<=9 int", keep_last = 3 }'] = "keep_last bounds the list's length",
      ['{ "list int", keep_last = 1, default = { 1, 2 } }'] = "keep_last is less than the default's",
      ['{ list = { "list int", keep_last = 3 } }'] = '"keep_last" is not an option',
    }) do
      local rules = ('require("marchland").entity("raft", { log = %s })'):format(spec)
      assert.matches("raft.log: " .. problem, select(2, world:reload(rules)), 1, true)
    end
  end)

  it("stays within the size of a value", function()
    local add = 'for _ = 1, %d do ship:append("notes", ("n"):rep(60000)) end'
    run(add:format(17))
    refuses(add:format(1), "notes would be larger than 1 MB. Give it keep_last")
    assert(
      world:reload((RULES:gsub('notes = "list any"', 'notes = { "list any", keep_last = 17 }')))
    )
    run(add:format(40))
    assert.equal(17, #ship.notes)
  end)

  it("may be sliced by a query, but not appended to", function()
    run("ship.recent = { 1, 2, 3 }")
    assert.same({ 2, 3 }, world:query(li, "tail", { ship = ship }).value)
    local result = world:query(li, "tail", { ship = ship, write = true })
    assert.matches("a query cannot change anything", result.error.message)
  end)

  it("is appended to by a system that has declared it", function()
    local system = [[ml.system("sail", { every = 1, %s = { "track" }, run = function(ship)
      ship:append("track", #ship:slice("track"))
    end })]]
    assert(world:reload(RULES .. system:format("writes")))
    world:advance(3)
    assert.same({ 1, 2 }, ship.track)
    assert(world:reload(RULES .. system:format("reads")))
    world:advance(1)
    assert.matches('must list "track" in `writes`', world.faults[1].message)
  end)

  it("yields its methods' names to a game's fields", function()
    assert(world:reload(RULES .. 'ml.entity("pie", { slice = "int", append = "string" })'))
    assert.same(
      { 3, "" },
      run('local pie = ml.spawn("pie", { slice = 3 }); return { pie.slice, pie.append }')
    )
  end)

  it("loses its oldest items to a reload that lowers keep_last, which says so", function()
    assert.same({ 3, 4, 5, 6, 7 }, world:spawn("ship", { recent = { 1, 2, 3, 4, 5, 6, 7 } }).recent)
    run("ship.recent = { 1, 2, 3 }")
    assert(world:reload((RULES:gsub("keep_last = 5", "keep_last = 9"))))
    assert.same({}, world.printed)
    assert(world:reload((RULES:gsub("keep_last = 5", "keep_last = 2"))))
    assert.same({ 2, 3 }, ship.recent)
    local said = "ship.recent now keeps its last 2 items: dropped 4, from 2 of the lists"
    assert.same({ said }, world.printed)
  end)

  it("stores what changed, however it was changed, and a copy follows", function()
    fill(4000)
    run('for n = 1, 500 do ship.cargo["crate " .. n] = n end')
    local copy = engine.new(world.map, { snapshot = world.engine:snapshot() })
    local client = world:watch(li, { rect = { 0, 0, 9, 9 } })
    assert(copy:follow(""))
    local function check()
      local changes = world.engine:changes()
      assert.is_true(#changes < 600, #changes)
      assert(copy:follow(changes))
    end
    for _, how in ipairs({ "append", "insert" }) do
      assert.accepted(world:command(li, "write", { ship = ship, how = how }))
      check()
    end
    for _, change in ipairs({
      "table.remove(ship.log, 1); table.remove(ship.log, 2000); ship.log[3000].likes = 1",
      'local log = ship:slice("log", 500); table.insert(log, 9, { text = "new" }); ship.log = log',
      'ship.cargo["crate 7"], ship.cargo.rum = nil, 1',
    }) do
      run(change)
      check()
    end
    assert.equal(world.engine:snapshot(), copy:snapshot())
    local seen = client:sees(ship).fields.log
    assert.same({ 3502, "new" }, { #seen, seen[9].text })
  end)

  it(
    "that is long has its changed items checked, and ends as an assignment would leave it",
    function()
      fill(100)
      run('ship.log[9].by = ml.spawn("player")')
      local other = world:spawn("ship")
      refuses(
        "table.remove(ship.log, 1); ship.log[50].likes = 0.5",
        "log%[50%].likes must be a whole"
      )
      refuses("table.insert(ship.log, 7, { txt = 1 })", 'log%[7%] has no field "txt"')
      world:eval(
        [[
      local ship, other = ...
      local log = ship.log
      log[9].by:remove()
      table.insert(log, 20, { text = "new" })
      log[30].likes = nil
      other.log = log
    ]],
        ship,
        other
      )
      local stored = world.engine:snapshot()
      local first = stored:find(("%090d"):format(1), 1, true)
      local list = stored:sub(first, stored:find(("%090d"):format(100), 1, true))
      assert.is_truthy(stored:find(list, first + 1, true), "both ships store the same bytes")
    end
  )

  it("of 4,000 wide records takes a table.insert in half of the default budget", function()
    local wide =
      'by = "ref player", to = "ref player", sent = "int", on = "enum a b", at = "tile?",'
    local rules = RULES:gsub('by = "ref player",', wide)
    assert(world:reload({ rules = rules, settings = { limits = { instructions = 2500000 } } }))
    fill(4000)
    assert.accepted(world:command(li, "write", { ship = ship, how = "insert" }))
    assert.equal(("n"):rep(90), run('return ship:slice("log", 4001)[1].text'))
  end)

  it("costs an append or a slice only its part of a small budget", function()
    fill(4000)
    assert(world:reload({
      rules = RULES .. [[ml.command("page", { args = { ship = "ref ship" }, run = function(_, args)
        return args.ship:slice("log", -10)
      end })]],
      settings = { limits = { instructions = 10000 } },
    }))
    assert.accepted(world:command(li, "write", { ship = ship, how = "append" }))
    assert.equal(("%090d"):format(4000), world:command(li, "page", { ship = ship }).value[9].text)
    local result = world:command(li, "write", { ship = ship, how = "insert" })
    assert.matches("over its budget", result.error.message)
  end)
end)

describe("appends on several workers", function()
  local GAME = [[
    local ml = require("marchland")
    ml.entity("board", { posts = "list string", last = { "list string", keep_last = 7 } })
    ml.entity("player", { seen = "int" })
    ml.on("world_created", function() for _ = 1, 3 do ml.spawn("board") end end)
    local function post(board, field, size) board:append(field, tostring(math.random(99)):rep(size)) end
    local ACTS = {
      post, post, post,
      function(board, field, size) for _ = 1, 9 do post(board, field, size) end end,
      function(board, field, size) post(board, field, size); ml.refuse("never mind") end,
      function(board, field, size, player)
        post(board, field, size)
        player.seen = #board:slice(field, -2)[1] + #board:slice(field, 2, 3)
      end,
      function(board, field, size) post(board, field, size); table.remove(board[field], 1) end,
      function(board, field, size) board[field] = board:slice(field, 2); post(board, field, size) end,
      function(board, field, size)
        post(board, field, size); ml.find("board", { limit = 1 }); board[field] = board:slice(field, 2)
      end,
      function(board) if math.random(9) == 1 then board:remove(); post(ml.spawn("board"), "last", 1) end end,
    }
    ml.command("act", { args = { size = "int", only_post = "bool?" }, run = function(player, args)
      local board, field = ml.find("board")[math.random(3)], math.random(2) == 1 and "posts" or "last"
      ACTS[args.only_post and 1 or math.random(#ACTS)](board, field, args.size, player)
    end })
  ]]

  ---@return table history The hash and the results after each tick.
  ---@return table status
  ---@return integer longest Of the remote worker's answers.
  local function play(options, ticks, args, is_remote)
    options.rules, options.allow_faults = GAME, true
    local world, players, history, longest = testing.world(options), {}, {}, 0
    for index = 1, 12 do
      players[index] = world:login("p" .. index)
    end
    if is_remote then
      local remote = engine.new(world.map, { snapshot = world.engine:snapshot() })
      assert(remote:follow(""))
      table.insert(world.on_tick, function()
        assert(remote:follow((world.engine:changes())))
      end)
      world.engine:set_remote_workers(1, function(_, request)
        local answer = assert(remote:answer(request))
        longest = math.max(longest, #answer)
        return answer
      end)
    end
    for tick = 1, ticks do
      local results = {}
      for index, player in ipairs(players) do
        results[index] = world:queue(player, "act", args)
      end
      world:tick()
      history[tick] = { hash = world:status().state_hash }
      for index, result in ipairs(results) do
        history[tick][index] = result()
      end
    end
    local status = world:status()
    world:close()
    return history, status, longest
  end

  for name, case in pairs({ short = { 60, 20 }, ["that reach the size limit"] = { 12, 30000 } }) do
    it("give the result of one, with lists " .. name, function()
      local ticks, args = case[1], { size = case[2] }
      local serial = play({ workers = 1 }, ticks, args)
      assert.same(serial, (play({ workers = 3, shuffle = 1 }, ticks, args)))
      local shared, status = play({ workers = 2, shuffle = 2 }, ticks, args, true)
      assert.same(serial, shared)
      assert.is_true(status.remote_events > 0 and status.missed_answers == 0)
    end)
  end

  it("count the list's copy against a tick's bytes, alike on any number", function()
    local function flood(workers)
      local world = testing.world({
        rules = GAME .. 'ml.on("post", function(board) post(board, "posts", 200) end)',
        settings = { limits = { mb_per_tick = 1 } },
        workers = workers,
        shuffle = workers > 1 and 1 or nil,
      })
      world:eval([[
        local board = ml.find("board")[1]
        board.posts = { ("n"):rep(60000), ("n"):rep(60000) }
        for _ = 1, 200 do board:send("post") end
      ]])
      local lengths = {}
      repeat
        world:tick()
        lengths[#lengths + 1] = world:read('return #ml.find("board")[1].posts')
      until lengths[#lengths] == 202 or #lengths == 50
      world:close()
      return lengths
    end
    local lengths = flood(1)
    assert.is_true(lengths[1] > 50 and lengths[1] < 150 and lengths[#lengths] == 202)
    assert.same(lengths, flood(3))
  end)

  it("do not conflict", function()
    local _, status = play({ workers = 3, shuffle = 1 }, 20, { size = 5, only_post = true })
    assert.same({ 240, 0 }, { status.speculated, status.reruns })
  end)

  it("come back from a remote worker as differences, like other changes", function()
    local _, status, longest = play({ workers = 1, shuffle = 1 }, 80, { size = 50 }, true)
    assert.is_true(status.remote_events > 100 and longest < 8000, longest)
  end)
end)
