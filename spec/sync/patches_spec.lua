-- Patches, held against what a client that asks for none is sent at the same moments.
local Mirror = require("marchland.testing.mirror")
local cjson = require("cjson")
local path = require("marchland.path")
local same = require("marchland.client.mirror").same
local testing = require("marchland.testing")
local view = require("marchland.view")

local SIDE = 40
local WHOLE = { rect = { 0, 0, SIDE, SIDE } }

local function open_ground()
  local rows = {}
  for y = 1, SIDE do
    rows[y] = ("."):rep(SIDE)
  end
  return path.from_rows(rows, { shape = "square8" })
end

---Two clients of one player, of which the first asks for patches.
local Twins = {}
Twins.__index = Twins

function Twins.new(scene, player, camera)
  local self = setmetatable({ player = player }, Twins)
  for index = 1, 2 do
    self[index] = { viewer = scene:viewer(player), mirror = Mirror.new() }
  end
  assert(self[1].viewer:enable({ features = { "telepathy", "patch" } }))
  self:look(camera)
  return self
end

function Twins:look(camera)
  for _, client in ipairs(self) do
    assert(client.viewer:look(camera))
  end
end

---Updates both, which must then hold the same.
---@return string patched What the first was sent.
---@return string whole What the second was.
function Twins:update(urgent)
  local sent = {}
  for index, client in ipairs(self) do
    client.viewer:update(urgent)
    local texts = client.viewer:take()
    for _, text in ipairs(texts) do
      client.mirror:receive(text)
    end
    sent[index] = table.concat(texts)
  end
  assert(not sent[2]:find('"patch"'), "a client that did not ask was sent a patch")
  local patched, whole = self[1].mirror.entities, self[2].mirror.entities
  if not same(whole, patched) then assert.same(whole, patched) end
  return sent[1], sent[2]
end

---A world, and a scene that follows it.
local function start(options)
  options.map = open_ground()
  local world, scene = testing.world(options), view.scene()
  scene:step(0, 0, world.engine:snapshot())
  local game = { world = world, scene = scene, clock_ms = 0 }
  table.insert(world.on_tick, function()
    scene:step(0, game.clock_ms, (world.engine:changes()))
  end)
  return game
end

describe("a client that asks for patches", function()
  local RULES = [[
    local ml = require("marchland")
    ml.entity("board", { data = { "any", see = "all" }, plans = { "any", see = "team" },
      chat = { "list string", see = "all", keep_last = 400 } })
  ]]
  local NAMES = [[
    local board, li = ml.find("board")[1], ml.account("li")
    local function lines(count, word)
      local list = {}
      for n = 1, count do list[n] = (word or "line") .. " " .. n .. (" "):rep(20) end
      return list
    end
    local function roll()
      local map = {}
      for n = 1, 40 do map["name" .. n] = n end
      return map
    end
    local function with(map, key, value)
      map[key] = value
      return map
    end
  ]]
  local game, twins, board

  local function run(source, ...)
    return game.world:eval(NAMES .. source, ...)
  end

  ---The update that the first twin is sent for a change.
  local function update_for(source)
    run(source)
    local sent = twins:update(true)
    return sent ~= "" and cjson.decode(sent).update[1] or nil
  end

  before_each(function()
    game = start({ rules = RULES })
    local li = game.world:login("li")
    board = run('return ml.spawn("board", { at = { x = 1, y = 1 }, data = lines(400) }).id')
    twins = Twins.new(game.scene, li.id, WHOLE)
    twins:update(true)
  end)

  after_each(function()
    game.world:close()
  end)

  it("is sent only the line that was added", function()
    assert.same(
      { id = board, kind = "board", patch = { data = { 400, { "hello" } } } },
      update_for('board.data = with(lines(400), 401, "hello")')
    )
  end)

  it("is sent one patch for all that it missed", function()
    update_for("board.chat = lines(400)")
    for n = 1, 50 do
      run('board:append("chat", "word " .. ...)', n)
    end
    local steps = update_for("").patch.chat
    assert.same({ -50, 350, 50 }, { steps[1], steps[2], #steps[3] })
  end)

  it("is sent the members of a map that changed", function()
    update_for("board.data = { roll = roll(), open = true }")
    assert.same(
      { open = {}, roll = { edit = { name3 = { 0 } } }, since = { 5 } },
      update_for('board.data = { roll = with(roll(), "name3", 0), since = 5 }').patch.data
    )
  end)

  it("is told nothing of what came and went while it could not see", function()
    run([[
      li.team = ml.spawn("team")
      local wu = ml.spawn("player", { team = li.team })
      board.owner, board.plans = wu, roll()
    ]])
    twins:update(true)
    run('li.team = nil board.plans = with(roll(), "ambush", "at dawn")')
    run('board.plans = with(roll(), "name1", "traitor")')
    run('board.plans = with(roll(), "name2", 0) li.team = board.team')
    local sent = twins:update(true)
    assert.matches('"patch":{"plans":{"name2":[0]}}', sent, 1, true)
    assert.is_nil(sent:find("ambush") or sent:find("traitor"))
  end)

  it("is sent nothing for a value that has changed back", function()
    run("board.data = lines(401)")
    assert.is_nil(update_for("board.data = lines(400)"))
  end)

  it("is sent whole what is small, wholly new, or of another type", function()
    for _, value in ipairs({ 'lines(400, "row")', "roll()", "lines(1)", "lines(2)", "lines(40)" }) do
      assert.is_table(update_for("board.data = " .. value).fields.data, value)
    end
  end)

  it("is sent a whole value if it was small at any time between", function()
    run("board.data = lines(401)")
    run("board.data = {}")
    run("board.data = lines(300)")
    assert.equal(301, #update_for("board.data = lines(301)").fields.data)
  end)

  it("is sent a whole map if JSON spells two of its keys alike", function()
    for _, keys in ipairs({
      { "7", '"7"' },
      { "li.id", "li" },
      { "true", '"true"' },
      { '"\\254"', '"\\255"' },
    }) do
      local both = ("with(with(roll(), %s, %%s), %s, %%s)"):format(keys[1], keys[2])
      for _, values in ipairs({ { 1, 2 }, { 3, 2 }, { "nil", 2 }, { 4, "nil" } }) do
        run(("board.data = { lines(9), { inner = %s } }"):format(both:format(unpack(values))))
        twins:update(true)
      end
    end
    update_for("board.data = with(with(roll(), 7, 1), 0.5, 1)")
    assert.same(
      { ["7"] = {}, ["1e-07"] = { 2 } },
      update_for("board.data = with(with(roll(), 1e-7, 2), 0.5, 1)").patch.data
    )
  end)

  it("is sent a whole value if the patch would nest deeper than a value may", function()
    local source = [[
      local value = { ... }
      for _ = 1, 30 do value = { value, (" "):rep(200) } end
      board.data = value
    ]]
    run(source, 1)
    twins:update(true)
    run(source, 2)
    assert.is_table(update_for("").fields.data)
  end)

  it("is sent a whole value once the scene has forgotten the one that it holds", function()
    run('ml.spawn("board")')
    run("board.data = lines(401)")
    for n = 1, 45 do -- each takes 400 KB to undo
      run('ml.find("board")[2].data = { ("a"):rep(99999), ("%03d"):format(...):rep(133333) }', n)
    end
    assert.equal(402, #update_for("board.data = lines(402)").fields.data)
    assert.is_table(update_for("board.data = lines(403)").patch)
  end)

  it(
    "is sent a whole value once it has missed more than 1,024 changes, or many large ones",
    function()
      local function miss(count, bytes)
        run("board.data = with(roll(), 'n', ('.'):rep(...))", bytes)
        twins:update(true)
        for n = 1, count do
          run("local n, bytes = ... board.data.n = ('.'):rep(bytes) .. n", n, bytes)
        end
        return update_for("")
      end
      assert.same({ n = { "1024" } }, miss(1024, 0).patch.data)
      assert.equal("1025", miss(1025, 0).fields.data.n)
      assert.is_table(miss(30, 100000).patch)
      assert.is_table(miss(40, 100000).fields)
    end
  )

  it("is refused a request that is no list of names", function()
    for _, features in ipairs({ "patch", { 1 }, { patch = true } }) do
      local _, problem = twins[2].viewer:enable({ features = features })
      assert.matches('"features" must be a list of names', problem)
    end
    assert.matches('Did you mean "features"', select(2, twins[2].viewer:enable({ feature = {} })))
    assert.is_true(twins[2].viewer:enable({ features = {} }))
    update_for("board.data = lines(401)")
  end)

  it("is what a spec's watcher is, though the spec sees whole values, and may sort them", function()
    local watcher = game.world:watch(nil, WHOLE)
    table.sort(watcher:sees(board).fields.data)
    run("board.data = lines(401)")
    assert.same(run("return lines(401)"), watcher:look(WHOLE)[1].update[1].fields.data)
    run("board.data = lines(402)")
    watcher.viewer:update(true)
    assert.is_true(watcher.viewer:discard() < 100)
  end)
end)

describe("a client with patches, in a random world", function()
  local RULES = [[
    local ml = require("marchland")
    local FIELDS = {
      open = { "any", see = "all" }, close = { "any", see = "all", layer = 1 },
      shared = { "any", see = "team" }, own = "any", asked = { "any", see = "all", aspect = "more" },
    }
    ml.entity("army", FIELDS)
    ml.entity("city", FIELDS, { blocks = true })
    ml.march("go", { speed = 3 })
    ml.sync({ layers = { 50, 100 }, enters = 4, fog = FOG })
  ]]
  -- Every word is new, so one that a client is sent can be traced to a value.
  local STIR = [[
    local count, serial = ...
    local random, NAMES = math.random, { "open", "open", "close", "shared", "own", "asked" }
    local function any(kind)
      local all = ml.find(kind)
      return all[random(#all)]
    end
    local function word()
      serial = serial + 1
      return ("w%d_padding"):format(serial)
    end
    local function fresh(depth)
      local form = depth == 0 and random(3) or random(depth == 1 and 12 or 100)
      if form > 3 then return form % 4 == 0 and random(2) or form % 7 ~= 0 and word() end
      local value = {}
      for n = 1, random(depth == 0 and 8 or 0, depth == 0 and 14 or 5) do
        value[form == 1 and word() or form == 2 and n * 3 or n] = fresh(depth + 1)
      end
      return value
    end
    local function edited(old)
      local value, keys = {}, {}
      for key, item in pairs(old) do value[key], keys[#keys + 1] = item, key end
      local key, how = keys[random(math.max(#keys, 1))], random(6)
      if key and type(value[key]) == "table" and how > 2 then
        value[key] = edited(value[key])
      elseif key and #keys ~= #value then
        value[how % 3 > 0 and key or type(key) == "number" and random(2, 60) or word()] =
          how % 3 ~= 1 and word() or nil
      else
        if how % 2 == 1 then table.remove(value, how == 1 and 1 or key) end
        if how < 5 then table.insert(value, how < 3 and #value + 1 or random(#value + 1), fresh(1)) end
      end
      return value
    end
    local function tile()
      return { x = random(39), y = random(39), instance = random(6) == 1 and any("instance") }
    end
    local function spawn(kind)
      local entity = ml.spawn(kind, { near = tile(), owner = any("player") })
      for _, name in ipairs(NAMES) do entity[name] = fresh(0) end
    end
    for _, kind in ipairs({ "army", "city" }) do
      for _ = #ml.find(kind), 3 do spawn(kind) end
    end
    local actions = {
      function(entity) entity.owner = any("player") end,
      function() any("player").team = random(4) > 1 and any("team") or nil end,
      function() any("army"):place(tile()) end,
      function() any("army"):try_march("go", { x = random(39), y = random(39) }) end,
      function(entity) (random(2) == 1 and ml.follow or ml.unfollow)(any("player"), entity) end,
      function(entity, name) entity[name] = random(2) == 1 and fresh(0) or nil end,
      function(entity)
        spawn(entity.kind)
        entity:remove()
      end,
    }
    for _ = 1, count do
      local entity, name = any(random(2) == 1 and "army" or "city"), NAMES[random(#NAMES)]
      local action = actions[random(#actions * 14)]
      if action then
        action(entity, name)
      else
        for _ = 1, random(3) do entity[name] = entity[name] and edited(entity[name]) or fresh(0) end
      end
    end
    return serial
  ]]

  local function random_view(instance)
    local x, y = math.random(0, 10), math.random(0, 10)
    return {
      rect = { x, y, x + 30, y + 30 },
      instance = math.random(6) == 1 and instance or nil,
      layer = math.random(3) == 1 and 2 or 1,
      rings = math.random(3) == 1 and { 8, 16 } or nil,
      tags = math.random(4) == 1,
      hidden = math.random(6) == 1,
    }
  end

  ---A patch may hold only words that the other twin holds now, or did before as a key.
  local function check_words(twins, patched, before)
    local now = ""
    for _, entity in pairs(twins[2].mirror.entities) do
      now = now .. cjson.encode(entity.fields)
    end
    for word in patched:gmatch('"w%d+_padding"') do
      assert(now:find(word, 1, true) or before:find(word .. ":", 1, true), word .. " leaks")
    end
    return now
  end

  local function play(seed, fog)
    math.randomseed(seed)
    local rules = RULES:gsub("FOG", fog)
    local game =
      start({ rules = rules, maps = { cave = open_ground() }, settings = { seed = seed } })
    local world, clients, serial = game.world, {}, 0
    local instance = world:eval('ml.spawn("team") ml.spawn("team") return ml.instance("cave").id')
    for index = 1, 4 do
      clients[index] = Twins.new(game.scene, world:login("p" .. index).id, WHOLE)
    end
    local tally = { patches = 0, edits = 0, drops = 0 }
    for round = 1, tonumber(os.getenv("MARCHLAND_ROUNDS")) or 120 do
      serial = world:eval(STIR, math.random(8), serial)
      if round % 5 == 0 then world:advance(1) end
      if round % 50 == 0 then
        assert(world:reload((rules:gsub("enters = 4", "enters = " .. round))))
      end
      game.clock_ms = game.clock_ms + 100
      game.scene:step(math.floor(world:now() * 1000 + 0.5), game.clock_ms)
      for index, twins in ipairs(clients) do
        local chance = math.random(60)
        if chance > 55 then twins:look(random_view(instance)) end
        if math.random(index * index) == 1 then -- the later ones are ever slower
          local sent = twins:update(chance % 3 == 0)
          twins.held = check_words(twins, sent, twins.held or "")
          for name, key in pairs({ patches = '"patch"', edits = '"edit"', drops = '"drop"' }) do
            tally[name] = tally[name] + select(2, sent:gsub(key, ""))
          end
        end
        if chance == 1 then clients[index] = Twins.new(game.scene, twins.player, WHOLE) end
      end
    end
    world:close()
    return tally
  end

  for seed, fog in ipairs({ "nil", "{ vision = { army = 9, city = 12 } }" }) do
    it("holds what one without holds, and learns no more, with fog = " .. fog, function()
      local tally = play(seed, fog)
      assert.is_true(
        tally.patches > 60 and tally.edits > 15 and tally.drops > 2,
        cjson.encode(tally)
      )
    end)
  end
end)
