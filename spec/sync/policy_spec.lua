local Mirror = require("marchland.testing.mirror")
local cjson = require("cjson")
local testing = require("marchland.testing")
local view = require("marchland.view")

local RULES = [[
local ml = require("marchland")
ml.entity("player", { wood = "int", motto = { "string", see = "all" } })
ml.entity("team", { treasury = { "int", see = "team", aspect = "books" } })
ml.entity("letter", { text = "string" })
ml.entity("city", {
  level = { "int", see = "all" },
  banner = { "string", see = "all", layer = 1, default = "red" },
  wall = { "int", see = "team", default = 100 },
  archers = { "int", see = "all", aspect = "garrison" },
  spies = { "int", aspect = "garrison" },
}, { blocks = true })
ml.entity("mine", { stock = { "int", see = "all" } })
ml.entity("army", { troops = { "int", see = "all", layer = 1 }, wood = "int" })
ml.march("go", { speed = 1, algo = "astar" })
ml.command("aim", { args = { at = "ref army?", mines = "list ref mine?" }, run = function() end })
]]
local WHOLE = { rect = { 0, 0, 63, 63 } }
local world, li, wu

local function start(policy)
  world =
    testing.world({ rules = RULES .. ("ml.sync({ %s })"):format(policy or ""), shape = "square8" })
  li, wu = world:login("li"), world:login("wu")
end

local function put(kind, x, y, owner)
  return world:spawn(kind, { at = { x = x, y = y }, owner = owner })
end

local function set(entity, field, value)
  world:eval("local entity, field, value = ...; entity[field] = value", entity, field, value)
end

local function march(army, goal)
  world:eval('local army, goal = ...; army:march("go", goal)', army, goal)
end

local function ids(list)
  local found = {}
  for _, entity in ipairs(list) do
    if entity.kind ~= "player" and entity.kind ~= "team" then found[#found + 1] = entity.id end
  end
  table.sort(found)
  return found
end

local function only_sync(messages)
  assert.equal("sync", messages[#messages].op)
  return messages[#messages]
end

-- A client that is stepped by hand, a tenth of a second at a time.
local function stepped(player, request)
  local scene, clock = view.scene(), 0
  scene:step(0, 0, world.engine:snapshot())
  table.insert(world.on_tick, function()
    scene:step(0, clock, (world.engine:changes()))
  end)
  local viewer = scene:viewer(player.id)
  assert(viewer:look(request))
  return function()
    world:tick()
    clock = clock + 100
    scene:step(math.floor(world:now() * 1000 + 0.5), clock)
    viewer:update()
    local texts, binary = viewer:take()
    local last = texts[1] and cjson.decode(texts[#texts])
    return last and last.op == "sync" and last or nil, binary[#binary]
  end
end

describe("a view", function()
  before_each(start)

  it("brings a player's own record and entities with no camera", function()
    local army = put("army", 60, 60, li)
    put("army", 5, 5, wu)
    local watcher = world:watch(li)
    assert.same({ army.id }, ids(watcher:all()))
    assert.same({ name = "li", wood = 0, motto = "" }, watcher:sees(li).fields)
    assert.is_nil(watcher:sees(wu))
  end)

  it("includes its edges, and lets go only beyond the margin, in each direction", function()
    local watcher, mine = world:watch(li, { rect = { 20, 20, 30, 30 } }), put("mine", 0, 0)
    for _, way in ipairs({ { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 }, { 1, 1 } }) do
      local seen = {}
      for index, reach in ipairs({ 6, 5, 7, 8, 7, 0, 24 }) do
        local at = { x = 25 + way[1] * reach, y = 25 + way[2] * reach }
        world:eval("local mine, at = ...; mine:place(at)", mine, at)
        seen[index] = watcher:sees(mine) ~= nil
      end
      assert.same({ false, true, true, false, false, true, false }, seen)
    end
  end)

  it("tests the trapezoid, not the box around it", function()
    local inside, on_edge = put("mine", 20, 10), put("mine", 5, 10)
    put("mine", 1, 18)
    local watcher = world:watch(li, { quad = { { 0, 0 }, { 40, 0 }, { 30, 20 }, { 10, 20 } } })
    assert.same({ inside.id, on_edge.id }, ids(watcher:all()))
  end)

  it("shows a march line before its army arrives, and sends nothing as it walks", function()
    local army = put("army", 0, 30, wu)
    march(army, { x = 60, y = 30 })
    local watcher = world:watch(li, { rect = { 20, 20, 30, 40 }, layer = 2 })
    assert.same({}, watcher:sees(army).fields)
    assert.is_nil(world:watch(li, { rect = { 20, 20, 30, 40 }, lines = false }):sees(army))
    world:advance(21)
    assert.equal("moving", watcher:sees(army).fields.state)
    world:advance(8)
    assert.same({}, watcher:catch_up())
    world:advance(5)
    assert.same({ army.id }, only_sync(watcher:catch_up()).leave)
  end)

  it("says nothing at all when only a hidden field changes", function()
    local army = put("army", 5, 5, wu)
    local watcher = world:watch(li, WHOLE)
    set(army, "wood", 7)
    assert.same({}, watcher:catch_up())
  end)

  it("tells the removed from the departed", function()
    local mine = put("mine", 5, 5)
    local watcher = world:watch(li, WHOLE)
    local id = mine.id
    world:eval("(...):remove()", mine)
    assert.same({ id }, only_sync(watcher:catch_up()).gone)
  end)

  it("takes back a team's fields from one who leaves it", function()
    local team = world:spawn("team")
    set(li, "team", team)
    set(wu, "team", team)
    local city = put("city", 5, 5, wu)
    local watcher = world:watch(li, WHOLE)
    assert.equal(100, watcher:sees(city).fields.wall)
    set(li, "team", nil)
    assert.is_nil(watcher:sees(city).fields.wall)
    assert.is_nil(watcher:sees(team))
  end)

  it("names what is wrong with a request", function()
    local watcher = world:watch(li)
    for pattern, request in pairs({
      ['Did you mean "rings"'] = { rect = { 0, 0, 1, 1 }, ring = { 1, 2 } },
      ["convex"] = { quad = { { 0, 0 }, { 9, 9 }, { 9, 0 }, { 0, 9 } } },
      ['"rect" must be'] = { rect = { 0, 0, 1e12, 1 } },
      ['"cap" must be'] = { cap = -1 },
      ['"rings" must be'] = { rings = { 5, 2 } },
      ['"lines" must be'] = { lines = 1 },
    }) do
      assert.error_matches(function()
        watcher:look(request)
      end, pattern)
    end
  end)
end)

describe("a cap", function()
  it("is filled by priority, and never keeps out own armies or attackers", function()
    start()
    local ours, allies, enemies = world:spawn("team"), world:spawn("team"), world:spawn("team")
    world:eval(
      'local a, b, c = ...; a:set_relation(b, "ally"); a:set_relation(c, "enemy")',
      ours,
      allies,
      enemies
    )
    set(li, "team", ours)
    local function army_of(team, x, y)
      return world:spawn("army", { at = { x = x, y = y }, team = team }).id
    end
    local mine, other = put("mine", 10, 10).id, put("army", 11, 11, wu).id
    local far_enemy, near_enemy = army_of(enemies, 20, 20), army_of(enemies, 12, 12)
    local ally, city, attacker =
      army_of(allies, 19, 19), put("city", 60, 60, li), put("army", 60, 1, wu)
    march(attacker, city)
    local function held(cap)
      return ids(world:watch(li, { rect = { 0, 0, 20, 20 }, rings = { 5, 30 }, cap = cap }):all())
    end
    assert.same({ city.id, attacker.id }, held(0))
    assert.same({ near_enemy, ally, city.id, attacker.id }, held(2))
    assert.same({ far_enemy, near_enemy, ally, city.id, attacker.id }, held(3))
    assert.same({ other, far_enemy, near_enemy, ally, city.id, attacker.id }, held(4))
    assert.same({ mine, other, far_enemy, near_enemy, ally, city.id, attacker.id }, held(5))
  end)

  it("gives way at once to something more important, and fills again", function()
    start()
    local near = put("mine", 31, 31)
    put("mine", 0, 0)
    local step = stepped(li, { rect = WHOLE.rect, cap = 1 })
    assert.same({ near.id }, ids(step().enter))
    local army = put("army", 5, 5, wu)
    local sync = step() or step()
    assert.same({ { near.id }, { army.id } }, { sync.leave, ids(sync.enter) })
    world:eval("(...):remove()", army)
    local entered = {}
    for _ = 1, 8 do
      entered = (step() or {}).enter or entered
    end
    assert.same({ near.id }, ids(entered))
  end)

  it("spreads a flood over ticks, the most important first", function()
    start("enters = 2")
    local mines = { put("mine", 0, 0).id, put("mine", 20, 20).id, put("mine", 31, 31).id }
    local army = put("army", 63, 63, wu).id
    local step = stepped(li, WHOLE)
    local first, second = step(), step()
    assert.same({ { mines[3], army }, true }, { ids(first.enter), first.more })
    assert.same({ { mines[1], mines[2] } }, { ids(second.enter), second.more })
  end)
end)

describe("layers and rings", function()
  before_each(function()
    start("layers = { 20, 40 }, summary = { size = 16 }")
  end)

  it("send on zooming in only what the client lacks", function()
    local city = put("city", 5, 5, wu)
    local watcher = world:watch(li, { rect = { 0, 0, 30, 30 } })
    assert.same({ level = 0, open = false }, watcher:sees(city).fields)
    local sync = only_sync(watcher:look({ rect = { 0, 0, 10, 10 } }))
    assert.same({ { id = city.id, kind = "city", fields = { banner = "red" } } }, sync.update)
    watcher:look({ rect = { 0, 0, 30, 30 } })
    assert.equal(1, #watcher:look({ rect = { 0, 0, 10, 10 } })) -- only the answer
  end)

  it("drop a close field that changes while zoomed out", function()
    local city = put("city", 5, 5, wu)
    local watcher = world:watch(li, { rect = { 0, 0, 10, 10 } })
    watcher:look({ rect = { 0, 0, 30, 30 } })
    set(city, "banner", "blue")
    assert.same({ "banner" }, only_sync(watcher:catch_up()).update[1].drop)
    watcher:look({ rect = { 0, 0, 10, 10 } })
    assert.equal("blue", watcher:sees(city).fields.banner)
  end)

  it("thin the detail with distance from the focus", function()
    local cities = { put("city", 1, 0, wu), put("city", 8, 0, wu), put("city", 15, 0, wu) }
    local watcher =
      world:watch(li, { rect = { 0, 0, 20, 20 }, focus = { 0, 0 }, rings = { 5, 10 } })
    assert.same({ level = 0, open = false, banner = "red" }, watcher:sees(cities[1]).fields)
    assert.same({ level = 0, open = false }, watcher:sees(cities[2]).fields)
    assert.same({}, watcher:sees(cities[3]).fields)
  end)

  it("bound a view's size by its layer", function()
    local near = put("mine", 20, 20)
    put("mine", 5, 5)
    local watcher = world:watch(li)
    local answer = watcher:look({ rect = { 0, 0, 40, 40 }, layer = 1 })[1]
    assert.same({ { 10, 10 }, { 30, 10 }, { 30, 30 }, { 10, 30 } }, answer.quad)
    assert.same({ near.id }, ids(watcher:all()))
  end)

  it("summarise by block on the farthest layer, and then send only changes", function()
    local team = world:spawn("team")
    set(wu, "team", team)
    put("mine", 1, 1)
    put("army", 2, 2, wu)
    local mine = put("mine", 40, 20)
    local watcher = world:watch(li)
    local messages = watcher:look(WHOLE)
    assert.same({
      { x = 0, y = 0, counts = { army = 1, mine = 1 }, team = team.id },
      { x = 2, y = 1, counts = { mine = 1 } },
    }, messages[#messages].blocks)
    assert.same({}, ids(watcher:all()))
    world:eval("(...):remove()", mine)
    assert.same({ { x = 2, y = 1, counts = {} } }, watcher:catch_up()[1].blocks)
  end)
end)

describe("movement", function()
  it("tells a client that meets a march halfway when it departed", function()
    start()
    local army = put("army", 0, 0, wu)
    march(army, { x = 30, y = 11 })
    local whole = world:watch(li, WHOLE):sees(army).plan
    assert.is_nil(whole.departed)
    world:advance(whole.points[2][3] / 1000 + 0.1)
    local rest = world:watch(li, WHOLE):sees(army).plan
    assert.is_true(#rest.points > 1 and rest.start > whole.start)
    assert.equal(whole.start, rest.departed)
  end)

  it("sends a correction, not a plan, when only the speed changes", function()
    start()
    local army = put("army", 0, 0, wu)
    march(army, { x = 40, y = 0 })
    local watcher = world:watch(li, WHOLE)
    world:advance(9.9)
    world:eval("(...):set_speed(2)", army)
    local record = only_sync(watcher:catch_up()).update[1]
    assert.same({ segment = 0, progress = 0.25, pace = 2, time = world:now() * 1000 }, record.fix)
    assert.is_nil(record.plan)
    for _, each in ipairs({ watcher, world:watch(li, WHOLE) }) do
      assert.near(20, Mirror.position(each:sees(army), world:now() * 1000 + 5000), 0.01)
    end
  end)

  it("is corrected as often as the policy asks, less far away, and not when hidden", function()
    start(
      [[every = 0, refresh = 0.1, rules = { { ring = "near", correct = 0.5 }, { ring = "outer", correct = 2 } }]]
    )
    local army = put("army", 0, 0, wu)
    march(army, { x = 60, y = 0 })
    local function fixes(request)
      local step, count = stepped(li, request), 0
      step()
      for _ = 1, 46 do
        count = count + (step() and 1 or 0)
      end
      return count
    end
    assert.equal(9, fixes(WHOLE))
    assert.equal(2, fixes({ rect = WHOLE.rect, rings = { 1, 2 } }))
    assert.equal(0, fixes({ rect = WHOLE.rect, hidden = true }))
  end)

  it("lets a change wait for its rule's interval, and then sends the latest", function()
    start('every = 0, rules = { { kind = "mine", interval = 1 } }')
    local mine = put("mine", 5, 5)
    local step, stocks = stepped(li, WHOLE), {}
    step()
    for stock = 1, 25 do
      set(mine, "stock", stock)
      local sync = step()
      stocks[#stocks + 1] = sync and sync.update[1].fields.stock
    end
    assert.same({ 11, 22 }, stocks)
  end)
end)

describe("a follow list", function()
  it("brings orders and changes wherever the camera is", function()
    start()
    local army = put("army", 60, 60, wu)
    local watcher = world:watch(li, { rect = { 0, 0, 5, 5 } })
    world:eval("ml.follow(...)", li, army)
    march(army, { x = 50, y = 60 })
    assert.same({ troops = 0, state = "moving", mission = "go" }, watcher:sees(army).fields)
    assert.is_true(watcher:hears(army))
    world:eval("ml.unfollow(...)", li, army)
    assert.is_nil(watcher:sees(army))
    assert.is_false(watcher:hears(army))
  end)
end)

describe("a pull", function()
  before_each(start)

  it("gives an aspect that is never pushed, and then says unchanged", function()
    local city = put("city", 5, 5, wu)
    local watcher = world:watch(li, WHOLE)
    assert.is_nil(watcher:sees(city).fields.archers)
    local first = watcher:pull(city, "garrison")
    assert.same({ archers = 0 }, first.fields)
    set(city, "spies", 3) -- which it may not see
    assert.is_true(watcher:pull(city, "garrison", first.version).unchanged)
    set(city, "archers", 9)
    assert.same({ archers = 9 }, watcher:pull(city, "garrison", first.version).fields)
    assert.same({ archers = 9, spies = 3 }, world:watch(wu):pull(city, "garrison").fields)
  end)

  it("reaches teams and players, and treats the private as missing", function()
    local team, letter = world:spawn("team"), world:spawn("letter", { owner = wu, text = "hi" })
    set(wu, "team", team)
    local stranger, member = world:watch(li), world:watch(wu)
    assert.same({ treasury = 0 }, member:pull(team, "books").fields)
    assert.same({}, stranger:pull(team, "books").fields)
    assert.same({ name = "wu", motto = "" }, stranger:pull(wu).fields)
    assert.same({ text = "hi" }, member:pull(letter).fields)
    assert.same({ id = letter.id, missing = true }, stranger:pull(letter))
    assert.same({ id = 99999, missing = true }, stranger:pull(99999))
  end)

  it("tells how often an aspect changes, and answers a repeat once", function()
    local city = put("city", 5, 5, wu)
    local scene = view.scene()
    scene:step(0, 0, world.engine:snapshot())
    for second = 1, 60 do
      set(city, second % 3 == 0 and "archers" or "spies", second)
      scene:step(0, second * 1000, (world.engine:changes()))
    end
    local function pulled(player)
      local viewer, item = scene:viewer(player.id), { id = city.id, aspect = "garrison" }
      assert(viewer:pull({ items = { item, item } }))
      return cjson.decode(viewer:take()[1]).items
    end
    assert.equal(1, #pulled(li))
    assert.equal(3000, pulled(li)[1].changes_ms)
    assert.equal(1000, pulled(wu)[1].changes_ms)
    put("city", 40, 40, wu) -- one more, far away, must not show in the figure
    scene:step(0, 70000, (world.engine:changes()))
    assert.equal(3000, pulled(li)[1].changes_ms)
  end)

  it("lets a returning client fetch only the structures that changed", function()
    local same, changed = put("city", 5, 5, wu), put("city", 9, 9, wu)
    local request = { rect = WHOLE.rect, tags = true }
    local watcher = world:watch(li, request)
    local kept = { watcher:pull(same).version, watcher:pull(changed).version }
    assert.same({ kept[1], {} }, { watcher:sees(same).tag, watcher:sees(same).fields })
    set(changed, "level", 2)
    set(same, "wall", 5) -- which it may not see
    world:restart()
    for _, each in ipairs({ watcher, world:watch(li, request) }) do
      assert.equal(kept[1], each:sees(same).tag)
      assert.not_equal(kept[2], each:sees(changed).tag)
      assert.equal(each:pull(changed).version, each:sees(changed).tag)
    end
  end)
end)

describe("fog", function()
  before_each(function()
    start('layers = { 40 }, fog = { vision = { city = 5 }, landmarks = { "mine" } }')
    put("city", 10, 12, li)
  end)

  it("hides strangers from views, pulls, notices and summaries", function()
    local army, mine = put("army", 16, 10, wu), put("mine", 30, 30)
    local watcher = world:watch(li, { rect = { 0, 0, 40, 40 } })
    assert.is_nil(watcher:sees(army))
    assert.is_true(watcher:pull(army).missing)
    assert.is_false(watcher:hears(army))
    assert.truthy(watcher:sees(mine))
    local messages = world:watch(wu):look(WHOLE)
    assert.same({ { x = 7, y = 7, counts = { mine = 1 } } }, messages[#messages].blocks)
    world:eval("(...):place({ x = 15, y = 10 })", army)
    assert.truthy(watcher:sees(army) and watcher:pull(army).fields and watcher:hears(army))
  end)

  it("answers a command that names a stranger out of sight as if there were none", function()
    local army = put("army", 16, 10, wu)
    local function answers()
      return {
        world:command(li, "aim", { at = army.id }).error,
        world:command(li, "aim", { mines = { army.id } }).error,
      }
    end
    local fogged = answers()
    world:eval("(...):place({ x = 15, y = 10 })", army)
    assert.same({ nil, fogged[2] }, answers())
    world:eval("(...):remove()", army)
    assert.same(answers(), fogged)
  end)

  it("shows only the part of a path that is in sight, and more as sight grows", function()
    local army = put("army", 0, 10, wu)
    march(army, { x = 60, y = 10 })
    local watcher = world:watch(li, { rect = { 0, 0, 40, 40 } })
    assert.is_nil(watcher:sees(army))
    world:advance(6)
    local plan = watcher:sees(army).plan
    assert.same({ { { 6, 10, 0 }, { 15, 10, 9000 } }, true }, { plan.points, plan.partial })
    assert.is_nil(plan.departed)
    put("city", 20, 12, li)
    assert.same({ 25, 10, 19000 }, watcher:sees(army).plan.points[2])
  end)
end)

describe("ml.sync", function()
  it("takes effect on reload, with a new schema", function()
    start()
    local mine = put("mine", 5, 5)
    local watcher = world:watch(li, WHOLE)
    assert(
      world:reload(RULES .. 'ml.sync({ max_cap = 9, rules = { { kind = "mine", priority = 0 } } })')
    )
    assert.equal(9, watcher:catch_up()[1].max_cap)
    assert.is_nil(watcher:sees(mine))
  end)

  it("leaves clients be when a reload changes only code", function()
    start()
    local watcher = world:watch(li, WHOLE)
    assert(world:reload(RULES .. "ml.sync({}) -- a comment"))
    assert.same({}, watcher:catch_up())
  end)

  for policy, pattern in pairs({
    ["layer = { 9 }"] = 'Did you mean "layers"',
    ["layers = { 50, 20 }"] = "must grow wider",
    ['rules = { { kind = "amry", priority = 1 } }'] = 'Did you mean "army"',
    ['rules = { { ring = "naer", priority = 1 } }'] = 'Did you mean "near"',
    ["rules = { { priority = 999 } }"] = "priority must be",
    ["rules = { { layer = 7, priority = 1 } }"] = "layer is 7",
    ['rules = { { kind = "army" } }'] = "sets nothing",
    ['rules = { { ring = "outer", hidden = true } }'] = "kind and relation alone",
    ["fog = { vision = { tower = 3 } }"] = 'no kind of entity "tower"',
    ["fog = {}"] = "vision",
  }) do
    it("refuses " .. policy .. ", at its line", function()
      assert.matches("^rules/spec.lua:16: .*" .. pattern, (select(2, pcall(start, policy))))
    end)
  end
end)
