-- Many entities that share a tile, a target or a side. Their lists are long enough to keep
-- tombstones and to be compacted, which those of a few entities never are.
local testing = require("marchland.testing")

local RULES = [[
local ml = require("marchland")
ml.entity("city", {})
ml.entity("army", { number = "int" })
ml.entity("tower", {})
ml.march("go", { speed = 0.01 })
ml.sync({ fog = %s })
]]
local CROWD = 200
local WEST, EAST = { rect = { 0, 0, 20, 63 } }, { rect = { 44, 0, 63, 63 } }

describe("a crowd", function()
  local world, li, wu

  local function start(fog)
    world = testing.world({ rules = RULES:format(fog or "nil"), shape = "square8" })
    li, wu = world:login("li"), world:login("wu")
    world:eval(
      [[local owner, count = ...
      for number = 1, count do
        ml.spawn("army", { at = { x = 5, y = 5 }, owner = owner, number = number })
      end]],
      li,
      CROWD
    )
  end

  local function put(kind, x, y, owner)
    return world:spawn(kind, { at = { x = x, y = y }, owner = owner })
  end

  ---Runs the statement for each army whose number is in the range.
  local function each(first, last, statement, other)
    local source = [[local first, last, other = ...
      for _, army in ipairs(ml.find("army")) do
        if army.number >= first and army.number <= last then %s end
      end]]
    world:eval(source:format(statement), first, last, other)
  end

  ---How many armies a camera finds that has just come, and so must search the blocks.
  local function found(watcher, camera)
    watcher:look({ rect = { 30, 60, 31, 61 }, lines = false })
    watcher:look(camera)
    return #watcher:all("army")
  end

  after_each(function()
    world:close()
  end)

  it("leaves its tile a few at a time, and all at once", function()
    start()
    local watcher = world:watch(wu, WEST)
    each(1, 3, "army:remove()")
    each(4, 6, "army:place(nil)")
    each(7, 9, "army:place({ x = 50, y = 5 })")
    assert.same({ CROWD - 9, 3 }, { found(watcher, WEST), found(watcher, EAST) })
    each(4, 7, "army:place({ x = 5, y = 5 })")
    assert.same({ CROWD - 5, 2 }, { found(watcher, WEST), found(watcher, EAST) })
    each(1, CROWD - 1, "army:remove()")
    put("army", 50, 5)
    assert.same({ 1, 1 }, { found(watcher, WEST), found(watcher, EAST) })
  end)

  it("no longer crosses a view once its target has moved", function()
    start()
    local city, watcher = put("city", 55, 5), world:watch(wu, EAST)
    each(1, CROWD, 'army:march("go", other)', city)
    each(1, 5, 'army:march("go", { x = 5, y = 40 })')
    assert.equal(CROWD - 5, found(watcher, EAST))
    world:eval("(...):place({ x = 10, y = 55 })", city)
    world:advance(2)
    assert.same({ 0, CROWD }, { found(watcher, EAST), found(watcher, WEST) })
    each(CROWD, CROWD, 'army:march("go", { x = 55, y = 5 })')
    assert.equal(1, found(watcher, EAST))
  end)

  it("is sent to whoever owns its target, wherever the camera is", function()
    start()
    local zhao, city = world:login("zhao"), put("city", 10, 40, wu)
    local watchers = { world:watch(wu, EAST), world:watch(zhao, EAST) }
    local function held()
      return { #watchers[1]:all("army"), #watchers[2]:all("army") }
    end
    each(1, 150, 'army:march("go", other)', city)
    assert.same({ 150, 0 }, held())
    each(151, 160, 'army:march("go", other)', city)
    each(1, 5, 'army:march("go", { x = 5, y = 40 })')
    each(6, 10, "army.owner = other", zhao)
    assert.same({ 155, 5 }, held())
    world:eval("local city, owner = ...; city.owner = owner", city, zhao)
    assert.same({ 0, 155 }, held())
    world:eval(
      'local team = ml.spawn("team"); for _, p in ipairs({ ... }) do p.team = team end',
      li,
      zhao
    )
    assert.same({ 0, 5 }, held())
    each(11, 20, "army.owner = other", wu)
    assert.same({ 10, 15 }, held())
    world:eval("(...):remove()", city)
    assert.same({ 10, 5 }, held())
  end)

  it("gives way under a cap to those at its back, once they are enemies", function()
    start()
    local zhao = world:login("zhao")
    world:eval('for _, p in ipairs({ ... }) do p.team = ml.spawn("team") end', wu, zhao)
    local watcher = world:watch(wu, { rect = WEST.rect, focus = { 5, 5 }, cap = 10 })
    local armies = { put("army", 20, 60, zhao), put("army", 19, 60, zhao) }
    local function held()
      return { #watcher:all("army"), watcher:sees(armies[1]) ~= nil, watcher:sees(armies[2]) ~= nil }
    end
    assert.same({ 10, false, false }, held())
    world:eval('local a, b = ...; a.team:set_relation(b.team, "enemy")', wu, zhao)
    assert.same({ 10, true, true }, held())
  end)

  it("sees as far as the best seer of each tile, for as long as one is there", function()
    start("{ vision = { army = 2, tower = 4 } }")
    local near, middle, far = put("city", 7, 5, wu), put("city", 9, 5, wu), put("city", 13, 5, wu)
    local watcher = world:watch(li, WEST)
    local function seen()
      return { watcher:sees(near) ~= nil, watcher:sees(middle) ~= nil, watcher:sees(far) ~= nil }
    end
    assert.same({ true, false, false }, seen())
    local tower = put("tower", 5, 5, li)
    each(CROWD, CROWD, "army:place({ x = 13, y = 7 })")
    assert.same({ true, true, true }, seen())
    world:eval("(...):remove()", tower)
    each(CROWD, CROWD, "army.owner = other", wu)
    assert.same({ true, false, false }, seen())
    each(1, 1, "army:place({ x = 13, y = 7 })")
    each(1, 1, "army:place(nil)")
    each(3, CROWD, "army:remove()")
    assert.same({ true, false, false }, seen())
    each(2, 2, "army.owner = other", wu)
    assert.same({ false, false, false }, seen())
  end)
end)
