local field = require("spec.march.field")
local testing = require("marchland.testing")
local view = require("marchland.view")

local RULES = [[
local ml = require("marchland")
ml.entity("army", { troops = { "int", see = "all" } })
ml.entity("monster", {})
ml.march("go", { speed = 1 })
ml.command("name", { args = { it = "ref" }, run = function() end })
]]
local WHOLE = { 0, 0, 31, 31 }
local world, li, wu, arena

local function start(more_rules)
  local hexes = field.open(32, 32)
  hexes.shape = "hex"
  world = testing.world({
    rules = RULES .. (more_rules or ""),
    map = field.open(64, 64),
    shape = "square4",
    maps = { arena = hexes },
  })
  li, wu = world:login("li"), world:login("wu")
  arena = world:eval('return ml.instance("arena")')
end

local function put(kind, instance, x, y, owner)
  return world:spawn(kind, { at = { instance = instance, x = x, y = y }, owner = owner })
end

local function find(messages, op)
  for _, message in ipairs(messages) do
    if message.op == op then return message end
  end
  return nil
end

local function counts(messages)
  local total = {}
  for _, block in ipairs(find(messages, "summary").blocks) do
    for kind, count in pairs(block.counts) do
      total[kind] = (total[kind] or 0) + count
    end
  end
  return total
end

describe("a view of an instance", function()
  before_each(start)

  it("is for those who own something in it, or are admitted, or whose team is", function()
    local monster, team = put("monster", arena, 3, 4), world:spawn("team")
    local watcher = world:watch(li)
    local function sees_in()
      watcher:look({ instance = arena, rect = WHOLE })
      assert.equal(watcher:sees(arena) ~= nil, watcher:sees(monster) ~= nil)
      assert.equal(watcher:sees(arena) ~= nil, world:command(li, "name", { it = monster }).ok)
      return watcher:sees(arena) ~= nil
    end
    arena.owner, li.team, wu.team = li, team, team
    put("army", arena, 1, 1, wu)
    assert.is_false(sees_in())
    local army = put("army", arena, 1, 2, li)
    assert.is_true(sees_in())
    assert.same(
      { "instance", { map = "arena" } },
      { watcher:sees(arena).kind, watcher:sees(arena).fields }
    )
    army.owner = wu
    assert.is_false(sees_in())
    for _, side in ipairs({ li, team }) do
      arena:admit(side)
      assert.is_true(sees_in())
      arena:revoke(side)
      assert.is_false(sees_in())
    end
    arena:admit(team)
    li.team = nil
    assert.is_false(sees_in())
  end)

  it("gets one answer if it is forbidden, does not exist, or is of something else", function()
    for _, id in ipairs({ arena.id, 987654, li.id }) do
      local answer = find(world:watch(li):look({ instance = id, rect = WHOLE }), "view")
      assert.same({ op = "view", layer = 1, cap = 500, unavailable = id }, answer)
    end
    assert.error_matches(function()
      world:watch(li):look({ instance = 0.5 })
    end, "must be an instance's id")
  end)

  it("has places on its own map alone", function()
    local inside, outside = put("army", arena, 3, 4, li), put("army", false, 3, 4, li)
    local stranger = put("army", false, 5, 5, wu)
    inside:march("go", { x = 9, y = 4 })
    local watcher = world:watch(li, { rect = WHOLE })
    assert.same({ nil, nil, arena.id }, {
      watcher:sees(inside).plan,
      watcher:pull(inside).x,
      watcher:sees(inside).fields.instance,
    })
    assert.equal(3, watcher:sees(outside).x)
    watcher:look({ instance = arena, rect = WHOLE })
    assert.same({ 3, 4, 0 }, watcher:sees(inside).plan.points[1])
    assert.is_nil(watcher:sees(outside).x)
    assert.is_nil(watcher:sees(stranger))
  end)

  it("ends when it closes, or the player may no longer see in", function()
    for _, case in ipairs({ { "revoke", "leave" }, { "remove", "gone" } }) do
      local id, monster = arena.id, put("monster", arena, 3, 4)
      arena:admit(li)
      local watcher = world:watch(li, { instance = arena, rect = WHOLE })
      arena[case[1]](arena, li)
      local messages = watcher:catch_up()
      assert.equal(id, find(messages, "view").unavailable)
      assert.equal(id, math.min(unpack(find(messages, "sync")[case[2]])))
      assert.same({}, { watcher:sees(id), watcher:sees(monster) })
    end
  end)

  it("tells only those who see in that something was removed there", function()
    arena:admit(li)
    local army = put("army", false, 3, 4)
    local id, insider, outsider =
      army.id, world:watch(li, { rect = WHOLE }), world:watch(wu, { rect = WHOLE })
    army:place({ instance = arena, x = 1, y = 1 })
    army:remove()
    world:advance(1)
    assert.same({ id }, find(insider:catch_up(), "sync").gone)
    assert.same({ id }, find(outsider:catch_up(), "sync").leave)
  end)

  it("does not tell a client that is far behind, either", function()
    local army = put("army", false, 3, 4)
    local id, outsider = army.id, world:watch(wu, { rect = WHOLE })
    army:place({ instance = arena, x = 1, y = 1 })
    army:remove()
    for _ = 1, 17 do
      world:eval(
        'for _ = 1, 1000 do ml.spawn("monster", { at = { instance = ..., x = 1, y = 1 } }) end',
        arena
      )
      world:eval('for _, monster in ipairs(ml.find("monster")) do monster:remove() end')
    end
    assert.same({ id }, find(outsider:catch_up(), "sync").leave)
  end)

  it("hides what is followed until it comes out", function()
    local army = put("army", false, 50, 50, wu)
    world:eval("ml.follow(...)", li, army)
    local watcher = world:watch(li)
    army:place({ instance = arena, x = 1, y = 1 })
    assert.is_nil(watcher:sees(army))
    assert.is_true(watcher:pull(army).missing)
    assert.is_false(watcher:hears(army))
    army:place({ instance = false, x = 60, y = 60 })
    assert.equal(60, watcher:sees(army).x)
  end)

  it("has summaries of its own", function()
    arena:admit(li)
    put("monster", arena, 3, 4)
    put("monster", arena, 30, 4):march("go", { x = 1, y = 30 })
    put("army", false, 3, 4)
    local watcher = world:watch(li)
    assert.same({ army = 1 }, counts(watcher:look({ rect = WHOLE, layer = 4 })))
    assert.same(
      { monster = 2 },
      counts(watcher:look({ instance = arena, rect = WHOLE, layer = 4 }))
    )
  end)

  it("brings notices about it, and about what is on screen in it", function()
    arena:admit(li)
    local monster, stranger = put("monster", arena, 3, 4), put("army", false, 3, 4)
    local watcher = world:watch(li, { rect = WHOLE })
    assert.same({ true, false }, { watcher:hears(arena), watcher:hears(monster) })
    watcher:look({ instance = arena, rect = WHOLE })
    assert.same({ true, false }, { watcher:hears(monster), watcher:hears(stranger) })
    arena.owner = wu
    assert.is_false(world:watch(wu):hears(arena))
    assert.is_true(world:watch(wu):pull(arena).missing)
    assert.equal("arena", watcher:pull(arena).fields.map)
  end)

  it("is a spectator's only in development", function()
    put("monster", arena, 3, 4)
    for _, dev in ipairs({ false, true }) do
      local scene = view.scene(dev)
      scene:step(0, 0, world.engine:snapshot())
      local viewer = scene:viewer(0)
      assert(viewer:look({ instance = arena.id, rect = WHOLE }))
      viewer:update(true)
      assert.equal(dev, table.concat((viewer:take())):find('"kind":"monster","x":3') ~= nil)
    end
  end)

  it("measures vision by its own shape", function()
    start("ml.sync({ fog = { vision = { army = 2 } } })")
    put("army", arena, 10, 10, li)
    put("army", false, 20, 20, li)
    local watcher = world:watch(li, { instance = arena, rect = WHOLE })
    assert.is_table(watcher:sees(put("monster", arena, 11, 12))) -- three steps on the main map
    assert.is_nil(watcher:sees(put("monster", arena, 12, 12)))
    assert.is_nil(watcher:sees(put("monster", arena, 20, 20)))
  end)

  it("yields the name `instance` to a game's own kind and field", function()
    start('ml.entity("instance", { instance = { "int", see = "all", default = 5 } })')
    local own = put("instance", arena, 1, 1, li)
    local watcher = world:watch(li)
    assert.equal("$instance", watcher:sees(arena).kind)
    assert.same({ instance = 5, ["$instance"] = arena.id }, watcher:sees(own).fields)
    assert.same({ "arena" }, watcher.mirror.schema.maps)
  end)
end)

describe("a snapshot of an entity", function()
  it("is a place on that entity's map", function()
    start()
    local source = "local army, other = ...; army:place(ml.snapshot(other)) return army.instance"
    local army = put("army", false, 1, 1)
    assert.equal(arena, world:eval(source, army, put("army", arena, 2, 2)))
    assert.is_nil(world:eval(source, army, put("army", false, 3, 3)))
  end)
end)
