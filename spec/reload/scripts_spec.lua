local testing = require("marchland.testing")

local BASE = [[local ml = require("marchland")
  ml.entity("player", { log = "list string" })
  ml.entity("army", {})
]]

local function handlers(word)
  return BASE
    .. ([[
    local WORD = "%s"
    local function note(player) table.insert(player.log, WORD) end
    ml.on("ring", note)
    ml.command("twice", { run = function(player) note(player) note(player) end })
    ml.march("walk", { speed = 1, on_arrive = function(army) note(army.owner) end })
  ]]):format(word)
end

describe("reloading scripts", function()
  local world, li

  before_each(function()
    world = testing.world({ rules = handlers("old") })
    li = world:login("li")
  end)

  after_each(function()
    world:close()
  end)

  local function march()
    local source = [[local army = ml.spawn("army", { at = { x = 0, y = 0 }, owner = ... })
      army:march("walk", { x = 9, y = 0 })]]
    world:eval(source, li)
  end

  it("runs a command that was queued before the swap wholly under the new rules", function()
    world:command(li, "twice")
    world:queue(li, "twice")
    assert(world:reload(handlers("new")))
    assert.same({ "old", "old", "new", "new" }, li.log)
  end)

  it("runs a pending timer and a march under way with the new code, once", function()
    world:eval('ml.after(5, "ring", ...)', li)
    march()
    assert(world:reload(handlers("new")))
    world:advance(60)
    assert.same({ "new", "new" }, li.log)
  end)

  it("refuses to orphan a timer, a message or a march, until they are over", function()
    world:eval('ml.after(5, "ring", ...)', li)
    assert.matches('1 pending events? needs? the handler "ring"', select(2, world:reload(BASE)))
    world:advance(5)
    world:eval('ml.send("ring", ...)', li)
    assert.matches('the handler "ring"', select(2, world:reload(BASE)))
    march()
    assert.matches('on the march "walk"', select(2, world:reload(BASE)))
    world:eval('ml.find("army")[1]:remove()')
    assert(world:reload(BASE))
  end)
end)

describe("a handler", function()
  local function world_running(body)
    local source = BASE .. 'local count = 0 ml.command("go", { run = function() %s end })'
    local world = testing.world({ rules = source:format(body), allow_faults = true })
    return world, world:login("li")
  end

  it("that catches its own budget still fails, and the next tick runs", function()
    local world, li = world_running("while true do pcall(function() while true do end end) end")
    assert.equal("error", world:command(li, "go").error.code)
    assert.equal(2, world:eval("return 1 + 1"))
  end)

  it("that keeps a counter in a local or a global is named", function()
    for body, name in pairs({ ["count = count + 1"] = "count", ["total = 1"] = "total" }) do
      local world, li = world_running(body)
      world:command(li, "go")
      assert.matches("rules/spec.lua:.*" .. name, world.faults[1].message)
    end
  end)
end)
