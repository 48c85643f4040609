local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("army", { troops = "int", banner = { "string", see = "all" }, cargo = "list int" })
  ml.march("go", { speed = 1 })
  ml.command("try", { args = { how = "enum well badly wrongly" }, run = function(_, args)
    if args.how == "badly" then ml.refuse("not today") end
    assert(args.how == "well")
  end })
]]

describe("a matcher", function()
  local world, li, wu, army
  local goal, gap = { x = 4, y = 0 }, { x = 2, y = 2 }

  setup(function()
    world = testing.world({
      rules = RULES,
      map = { "..#..", "..#..", "....." },
      shape = "square4",
      allow_faults = true,
    })
    li, wu = world:login("li"), world:login("wu")
    army =
      world:spawn("army", { x = 0, y = 0, owner = li, troops = 5, banner = "red", cargo = { 1 } })
    army:march("go", goal)
  end)

  local function holds(name, ...)
    assert[name](...)
    local ok, problem = pcall(assert.is_not[name], ...)
    assert.is_false(ok)
    assert.matches("expected .* not to ", tostring(problem))
  end

  local function fails(message, name, ...)
    assert.is_not[name](...)
    local ok, problem = pcall(assert[name], ...)
    assert.is_false(ok)
    assert.matches(message, tostring(problem), 1, true)
  end

  it("compares the fields that it is given", function()
    holds("army", army, { state = "moving", owner = li, cargo = { 1 }, host = false })
    fails("to have { troops = 6 }, but it has { troops = 5 }", "army", army, { troops = 6 })
    fails("it has { cargo = { 1 } }", "entity", army, { cargo = {} })
    fails("it has { owner = player", "entity", army, { owner = wu })
  end)

  it("knows where an army is, and when it will arrive", function()
    holds("at", army, { x = 0, y = 0 })
    fails("to be at (4, 0), but it is at (0, 0)", "at", army, goal)
    holds("arrives_in", army, 8)
    fails("to arrive in 4 s, but it arrives in 8 s", "arrives_in", army, 4)
  end)

  it("follows a march or a route tile by tile", function()
    for _, subject in ipairs({ army, world:route(army, goal) }) do
      holds("passes", subject, gap)
      holds("passes", subject, goal)
      fails("to pass (2, 0), but it goes ", "passes", subject, { x = 2, y = 0 })
    end
  end)

  it("tells a refusal from an acceptance and from a fault", function()
    local function try(how)
      return world:command(li, "try", { how = how })
    end
    holds("accepted", try("well"))
    holds("refused", try("badly"), "today")
    fails("but it got refused: not today", "accepted", try("badly"))
    fails("but it was accepted", "refused", try("well"))
    fails("but it got refused", "refused", try("badly"), "never")
    fails("but it got error", "refused", try("wrongly"))
  end)

  it("knows what a player is sent", function()
    holds("sees", li, army, { troops = 5, owner = li })
    holds("sees", wu, army, "banner")
    fails('but it is sent with { banner = "red"', "sees", wu, army, "troops")
    fails("but it is not sent", "sees", world:watch(wu), army)
    fails("but it is sent", "sees", li, army, { troops = 4 })
  end)

  it("does not let a misspelt field pass for a hidden one", function()
    assert.matches('Did you mean "troops"', select(2, pcall(assert.is_not.sees, wu, army, "trops")))
    assert.matches("expected an entity, not nil", select(2, pcall(assert.is_not.gone, nil)))
  end)

  it("knows what has gone", function()
    local other = world:spawn("army")
    fails("but it is still there", "gone", other)
    other:remove()
    holds("gone", other)
    fails("but it is gone", "army", other, { troops = 0 })
  end)
end)

describe("a spec's own mistake", function()
  it("is put at the spec's line", function()
    local world = testing.world({ rules = RULES })
    local army = world:spawn("army")
    for _, mistake in ipairs({
      function()
        print(army.trops)
      end,
      function()
        army.troops = "many"
      end,
      function()
        army:add("trops", 1)
      end,
      function()
        world:find("armi")
      end,
      function()
        world:spawn("armi")
      end,
    }) do
      local _, message = pcall(mistake)
      local lines, line =
        debug.getinfo(mistake, "L").activelines, message:match("_spec.lua:(%d+): ")
      assert.is_true(lines[tonumber(line)], message)
      assert.is_nil(message:find("eval:"))
    end
  end)
end)
