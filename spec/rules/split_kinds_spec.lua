-- One kind, declared in several files.
local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

---@param ... string Each is the second line of rules/a.lua, rules/b.lua and so on.
---@return table<string, string>
local function files(...)
  local rules = {}
  for index, source in ipairs({ ... }) do
    rules[("rules/%c.lua"):format(96 + index)] = 'local ml = require("marchland")\n' .. source
  end
  return rules
end

describe("a kind in several files", function()
  local WHOLE = [[ml.component("health", { hp = { "int", default = 9 } })
    ml.entity("mill", { flour = "int", sails = { "int", default = 4 } },
      { blocks = true, radius = 1, components = { "health" } })
    ml.tiles({ wheat = { "int", default = 2 }, wet = "bool" })]]
  local PARTS = {
    'ml.entity("mill", { flour = "int" }, { blocks = true, components = { "health" } })',
    [[ml.entity("mill", { sails = { "int", default = 4 } }, { radius = 1, components = { "health" } })
      ml.tiles({ wet = "bool" })]],
    [[ml.component("health", { hp = { "int", default = 9 } })
      ml.entity("mill", nil, { blocks = true }) ml.tiles({ wheat = { "int", default = 2 } })]],
  }

  local function played(rules)
    local world = testing.world({ rules = rules })
    world:spawn("mill", { at = { x = 3, y = 3 }, flour = 7 })
    world:eval("ml.tile({ x = 8, y = 8 }).wet = true")
    return world
  end

  it("is the kind that one declaration makes, in any order", function()
    local whole = played(files(WHOLE))
    for _, order in ipairs({ { 1, 2, 3 }, { 3, 2, 1 }, { 2, 1, 3 } }) do
      local world = played(files(PARTS[order[1]], PARTS[order[2]], PARTS[order[3]]))
      assert.equal(whole:status().state_hash, assert(world:status().state_hash))
      assert.same(whole:peek("declarations", {}).kinds, world:peek("declarations", {}).kinds)
      assert.entity(world:find("mill")[1], { flour = 7, sails = 4, hp = 9, open = false })
      assert.entity(world:find("tile")[1], { wheat = 2, wet = true })
      assert.is_false(world:spawn("mill"):fits({ x = 5, y = 3 }))
    end
  end)

  it("keeps a stored world as it is when fields move", function()
    local world = played(files(WHOLE))
    local before = world:status().state_hash
    assert(world:reload({ rules = files(unpack(PARTS)) }))
    assert.equal(before, world:status().state_hash)
  end)

  it("drops what any of the files gives up", function()
    local world = testing.world({ rules = files('ml.entity("mill", { a = "int", b = "int" })') })
    world:spawn("mill", { a = 1, b = 2 })
    local first, second = 'ml.entity("mill", {}, { drop = { "a" } })', 'ml.entity("mill", {})'
    assert.matches("mill.b is no longer", select(2, world:reload({ rules = files(first, second) })))
    assert(world:reload({ rules = files(first, (first:gsub('"a"', '"b"'))) }))
  end)

  it("names the file of a field that a stored value does not fit", function()
    local world = testing.world({ rules = files('ml.entity("mill", { a = "int" })') })
    world:spawn("mill", { a = 1 })
    for _, changed in ipairs({ "int>5", "list int" }) do
      local moved = ('ml.entity("mill", { a = "%s" })'):format(changed)
      local _, problem = world:reload({ rules = files('ml.entity("mill")', moved) })
      assert.matches("^rules/b.lua:2: mill.a ", problem)
    end
  end)

  local FIRST = 'ml.entity("mill", { a = "int" }, { blocks = true, radius = 1, was = "barn" }) '
    .. 'ml.tiles({ wet = "bool" })'
  for source, pattern in pairs({
    ['ml.entity("mill", { a = "int" })'] = '"a" twice: it is also declared at rules/a.lua:2',
    ['ml.tiles({ wet = "int" })'] = '"wet" twice: it is also declared at rules/a.lua:2',
    ['ml.component("c", { a = "int" }) ml.entity("mill", {}, { components = { "c" } })'] = "a.lua:2",
    ['ml.entity("mill", {}, { blocks = false })'] = "blocks is false here, but true at rules/a.lua:2",
    ['ml.entity("mill", {}, { radius = 0 })'] = "radius is 0 here, but 1 at rules/a.lua:2",
    ['ml.entity("mill", {}, { was = "shed" })'] = 'was is "shed" here, but "barn" at rules/a.lua:2',
    ['ml.entity("tile", {})'] = "already declared with ml.tiles, at rules/a.lua:2",
    ['ml.entity("mill", { b = "ref mil" })'] = 'mill.b: .*Did you mean "mill"',
    ['ml.entity("mill", { b = { "int", layer = 9 } })'] = "mill.b",
    ['ml.entity("mill", {}, { components = { "positon" } })'] = 'Did you mean "position"',
    ['ml.tiles({ level = "int>0" })'] = "level needs a default",
  }) do
    it("puts a mistake at its own line: " .. source, function()
      assert_raises(function()
        testing.world({ rules = files(FIRST, source) })
      end, "^rules/b.lua:2: .*" .. pattern)
    end)
  end
end)
