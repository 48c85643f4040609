local testing = require("marchland.testing")

local function rules(source)
  return 'local ml = require("marchland")\n' .. source
end

describe("reloading a world with armies", function()
  local FIRST = 'ml.entity("army", { troops = "int>=0", wall = { "int>=0", default = 100 } })'
  local world, big, small

  local function reload(source)
    return world:reload(rules(source))
  end

  local function refusal(source)
    local hash = world:status().state_hash
    local ok, problem = reload(source)
    assert.is_nil(ok)
    assert.equal(hash, world:status().state_hash)
    assert.same({ 700, 5 }, { big.troops, small.troops })
    return problem
  end

  before_each(function()
    world = testing.world({ rules = rules(FIRST) })
    big, small = world:spawn("army", { troops = 700 }), world:spawn("army", { troops = 5 })
  end)

  after_each(function()
    world:close()
  end)

  it("gives added fields their defaults, for good", function()
    assert(reload([[ml.entity("army", { troops = "int>=0", morale = { "int>0", default = 80 },
      stance = "enum calm angry", loot = { "list int", default = { 1 } }, note = "string" })]]))
    world:eval("local army = ...; army.loot[2] = 2", big)
    world:restart()
    assert.same({ 80, "calm", { 1 }, "" }, { small.morale, small.stance, small.loot, small.note })
    assert.same({ 1, 2 }, big.loot)
  end)

  it("refuses an added field that has no value to start from", function()
    local problem = refusal('ml.entity("army", { troops = "int>=0", level = "int>0" })')
    assert.matches("rules/spec.lua:2: army.level .* Give it a default", problem)
  end)

  it("renames a field and a kind, and a rollback names them back", function()
    assert(reload('ml.entity("host", { men = { "int>=0", was = "troops" } }, { was = "army" })'))
    world:restart()
    assert.same({ "host", 700 }, { big.kind, big.men })
    assert(reload(FIRST))
    assert.same({ "army", 700 }, { big.kind, big.troops })
  end)

  it("refuses to lose a field's data unless told to", function()
    assert.matches("army.troops is no longer declared, but 2 ", refusal('ml.entity("army", {})'))
    assert(reload('ml.entity("army", {}, { drop = { "troops" } })'))
    assert(reload(FIRST))
    assert.equal(0, big.troops)
  end)

  it("counts a zero as data if the default is not zero", function()
    big.wall = 0
    assert.matches("army.wall .* 1 entit", refusal('ml.entity("army", { troops = "int>=0" })'))
  end)

  it("refuses to lose a kind", function()
    assert.matches('no longer declare "army", but the world has 2', refusal(""))
  end)

  it("refuses a type that stored values do not fit, and takes one that they do", function()
    assert.matches("at most 100, not 700", refusal('ml.entity("army", { troops = "int<=100" })'))
    assert.matches('changes from "int>=0"', refusal('ml.entity("army", { troops = "string" })'))
    assert(reload('ml.entity("army", { troops = "number>0" })'))
  end)

  it("finds the one stored value that does not fit, wherever it lies", function()
    local function army(troops, banner)
      return ('ml.entity("army", { troops = %q, banner = %q })'):format(troops, banner)
    end
    assert(reload(army("number", "string")))
    local odd = world:spawn("army", { troops = 50.5, banner = "crimson" })
    world:spawn("army", { troops = 60, banner = "red" })
    assert.matches("not 50.5", refusal(army("int", "string")))
    assert.matches("at least 6, not 5", refusal(army("number>=6", "string")))
    assert.matches("at most 3 characters, not 7", refusal(army("number", "string<=3")))
    local touch = ' ml.migrate("m", function() ml.find("army")[4].banner = "" end)'
    assert.matches("not 50.5", refusal(army("int", "string") .. touch))
    odd:remove()
    assert(reload(army("int", "string<=3")))
  end)

  describe("with ml.migrate", function()
    local SPLIT = [[
      ml.entity("army", { troops = "map string int" })
      ml.migrate("by_unit", "army", function(army, old) army.troops.foot = old.troops end)]]
    local DOUBLE = FIRST
      .. [[ ml.migrate("double", "army", function(army, old)
        army.troops = old.troops * 2
        army.wall = old.troops
      end)]]

    it("converts a field to another type", function()
      assert(reload(SPLIT))
      world:restart()
      assert.same({ { foot = 700 }, { foot = 5 } }, { big.troops, small.troops })
      assert.matches("army.troops changes from", select(2, reload(FIRST)))
    end)

    it("runs once, across restarts and rollbacks, and `old` holds still", function()
      assert(reload(DOUBLE))
      world:restart()
      assert(reload(FIRST))
      assert(reload(DOUBLE))
      assert.same({ 1400, 700 }, { big.troops, big.wall })
    end)

    it("is all or nothing with the swap", function()
      local problem = refusal([[ml.entity("army", { troops = "int>=0", extra = "int" })
        ml.migrate("tax", "army", function(army) army.troops = army.troops - 10 end)]])
      assert.matches("rules/spec.lua:3: army %d+: troops must be at least 0, not %-5", problem)
      assert.equal(100, big.wall)
      assert(reload(FIRST .. 'ml.migrate("tax", "army", function(army) army.troops = 1 end)'))
      assert.equal(1, big.troops)
    end)

    it("does not excuse a field that it never read", function()
      local idle = 'ml.entity("army", {}) ml.migrate("idle", "army", function() end)'
      assert.matches("army.troops is no longer declared", refusal(idle))
    end)

    it("runs those with no kind once, in the order declared", function()
      assert(reload(FIRST .. [[
        ml.migrate("z", function() ml.spawn("army", { troops = 1 }) end)
        ml.migrate("a", "army", function(army) army.troops = army.troops + 1 end)]]))
      local all = world:find("army")
      assert.same({ 3, 701, 2 }, { #all, all[1].troops, all[3].troops })
    end)

    it("leaves a new world alone", function()
      local fresh = testing.world({ rules = rules('ml.migrate("m", function() error("ran") end)') })
      fresh:restart()
      assert.same({}, fresh.faults)
    end)

    it("names mistakes", function()
      for source, expected in pairs({
        ['ml.migrate("m", "armi", print)'] = 'no kind of entity "armi". Did you mean "army"',
        ['ml.migrate("m", "army")'] = 'write ml.migrate("m", "army", function',
        ['ml.migrate("m", print) ml.migrate("m", print)'] = '"m" is already declared',
        ['ml.migrate("m", "army", function(_, old) return old.trops end)'] = 'Did you mean "troops"',
        ['ml.migrate("m", "army", function() error("no") end)'] = "rules/spec.lua:2: no",
      }) do
        assert.matches(expected, refusal(FIRST .. source), 1, true)
      end
    end)
  end)
end)
