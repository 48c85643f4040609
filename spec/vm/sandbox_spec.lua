local helper = require("spec.vm.helper")

describe("a game's globals", function()
  for name in
    ("io os ffi debug jit load loadstring dofile getfenv newproxy collectgarbage package"):gmatch(
      "%S+"
    )
  do
    it("lack " .. name .. ", and say why", function()
      local expected = ('^rules/a.lua:1: "%s" is not available to rules%%. %%u'):format(name)
      assert.matches(expected, helper.run("return " .. name).message)
      assert.matches(expected, helper.run(("return require(%q)"):format(name)).message)
    end)
  end

  for body, message in pairs({
    ["prnt(1)"] = '"prnt" is not defined. Did you mean "print"?',
    ["math.flor(1)"] = 'math has no "flor". Did you mean "floor"?',
    ['setmetatable({}, { __mode = "v" })'] = "weak tables",
    ["setmetatable(ml.world, nil)"] = "this table's metatable belongs to the runtime",
    ['require("marchland.sandbox.native")'] = "there is no module",
    ["return 1LL"] = "numbers such as 1LL",
    ["table.insert({}, -2 ^ 31, 1)"] = "bad argument #2 to 'insert'",
  }) do
    it("refuse " .. body, function()
      assert.matches("rules/a.lua:1: " .. message, helper.run(body).message, 1, true)
    end)
  end

  it("do not reach the runtime's tables", function()
    local body = [[string.upper, string.shout = nil, function(s) return s .. "!" end
      return { getmetatable("") or getmetatable(ml.world) or getmetatable(_G) or ("").dump or false,
        ("a"):upper():shout() }]]
    assert.same({ false, "A!" }, helper.value(body))
  end)

  it("let a string be asked for a field that it lacks", function()
    assert.is_true(helper.value('return ("city").kind == nil'))
  end)

  it("do not load bytecode", function()
    local game = helper.load({ ["rules/a.lua"] = string.dump(function() end) })
    assert.matches("wrong mode", game.loaded.message)
  end)
end)

describe("an error", function()
  for body, message in pairs({
    ['error("boom")'] = "boom",
    ['error("boom", 0)'] = "boom",
    ['ml.reject("no such kind")'] = "no such kind",
    ['return ml.reject("no such kind")'] = "no such kind",
    ['ml.refuse("too few")'] = "too few",
    ["ml.crash()"] = "attempt to perform arithmetic on a table value",
    ["local army return army.x"] = "attempt to index local 'army' (a nil value)",
    ['table.sort({ 1, "a" })'] = "attempt to compare string with number",
    ['coroutine.wrap(function() error("boom") end)()'] = "boom",
    ["error()"] = "the script raised a nil value, with no message",
    ["x = = 1"] = "unexpected symbol near '='",
  }) do
    it("from " .. body .. " has only the game's line", function()
      assert.equal("rules/a.lua:3: " .. message, helper.run("\n\n" .. body).message)
    end)
  end

  it("has the whole of a long file name", function()
    local path = "rules/" .. ("long_"):rep(14) .. ".lua"
    assert.equal(path .. ":1: boom", helper.load({ [path] = 'error("boom")' }).loaded.message)
  end)
end)

describe("code with its tail calls removed", function()
  it("runs as it would have", function()
    local body = [[local function pick(n, ...)
        for i = 1, 3 do
          for k in next, { a = 1 } do if n == i then return select(i, k, ...) end end
          local function get() return n end
          if n == -i then return math.max(get(), ...) end
          while n > 10 do if n > 20 then return pick(n - 20, ...) end n = n - 10 end
        end
        repeat if n == 0 then return tostring(n) end until true
        return unpack({})
      end
      local results = {}
      for n = -4, 34 do results[#results + 1] = table.concat({ pick(n, 5, 6) }, " ") end
      return results]]
    assert.same(assert(load(body))(), helper.value(body))
  end)
end)

describe("a game's files", function()
  it("load in name order, and share their modules", function()
    local game = helper.load({
      ["rules/b.lua"] = 'print("b", require("war.log") == require("war/log"))',
      ["rules/a.lua"] = 'print("a", require("war").name, require("marchland").where())',
      ["lib/war/init.lua"] = "return { name = ... }",
      ["lib/war/log.lua"] = "return {}",
      ["lib/unused.lua"] = "error()",
    })
    assert.equal("ok", game.loaded.status)
    assert.equal(
      "rules/a.lua:1: a\twar\trules/a.lua:1\nrules/b.lua:1: b\ttrue\n",
      game.loaded.printed
    )
  end)

  it("load with the rules even if only a handler requires them", function()
    local game = helper.load({
      ["rules/a.lua"] = helper.PRELUDE .. 'ml.on("go", function() return require("late") end)',
      ["lib/late.lua"] = 'print("loading") return 5',
    })
    assert.equal("lib/late.lua:1: loading\n", game.loaded.printed)
    assert.equal(5, game.call("go").value)
  end)

  it("name a misspelt module, and a cycle", function()
    local files = { ["rules/a.lua"] = 'require("batle")', ["lib/battle.lua"] = 'require("battle")' }
    assert.matches(
      'no module "batle" in lib/. Did you mean "battle"',
      helper.load(files).loaded.message
    )
    files["rules/a.lua"] = 'require("battle")'
    assert.matches('^lib/battle.lua:1: "battle" requires itself', helper.load(files).loaded.message)
  end)

  it("lend their globals and ml to a snippet, which leaves none behind", function()
    local game = helper.load("RATE = 3")
    assert.same({ 4, "eval:1" }, game.eval("more = RATE + 1 return { more, ml.where() }").value)
    assert.matches('^eval:1: "more" is not defined', game.eval("return more").message)
  end)
end)
