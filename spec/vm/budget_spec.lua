local helper = require("spec.vm.helper")

local LIMITS = { instructions = 200000, memory_bytes = 2 ^ 20 }
local COMPILED = { instructions = 200000, memory_bytes = 2 ^ 26, jit = true }

describe("the instruction budget", function()
  for name, body in pairs({
    ["a loop"] = "while true do end",
    ["a goto"] = "::again:: goto again",
    ["pcall"] = "while true do pcall(function() while true do end end) end",
    ["pcall as the last act"] = "return pcall(function() while true do end end)",
    ["a run of caught errors"] = "while true do pcall(error) end",
    ["an xpcall handler"] = "xpcall(error, function() while true do end end)",
    ["a coroutine"] = "while true do coroutine.resume(coroutine.create(function() "
      .. "while true do end end)) end",
    ["a metamethod"] = "return setmetatable({}, { __index = function() while true do end end }).x",
    ["__tostring"] = "print(setmetatable({}, { __tostring = function() while true do end end }))",
    ["a comparator"] = "table.sort({ 1, 2, 3 }, function() while true do end end)",
    ["pcall as a comparator"] = "local function f() while true do end end "
      .. "table.sort({ f, f, f }, pcall)",
    ["a backtracking pattern"] = '("a"):rep(50):find(("a*"):rep(40) .. "b")',
    ["an optional pattern"] = '("a"):rep(60):match(("a?"):rep(60) .. ("a"):rep(60) .. "b")',
    ["a quadratic gsub"] = '("a"):rep(1e5):gsub(".-b", "")',
    ["a balanced pattern"] = '("("):rep(1e5):find("%b()")',
    ["a growing gsub"] = 'local s = ("a"):rep(1e4) s:gsub(".", s)',
    ["a goto out of a block"] = "local a = 1 ::again:: if a then goto again end",
    ["an empty for"] = "for _ = 1, math.huge do end",
    ["an iterator in C"] = "for _ in type, 1 do end",
    ["the runtime's own Lua"] = "local t = {} while true do setmetatable(t, nil) end",
    ["a run of table.remove"] = "local t = {} for i = 1, 1e4 do t[i] = i end "
      .. "for _ = 1, 100 do table.remove(t, 1) end",
    ["an endless table.move"] = "table.move({}, 2 ^ 60, 2 ^ 60, 1)",
    ["a far table.move"] = "table.move({}, 1, 2 ^ 30, 2)",
  }) do
    it("stops " .. name .. ", at its line", function()
      local outcome = helper.run("\n" .. body, LIMITS)
      assert.equal("over_budget", outcome.status)
      assert.matches("^rules/a.lua:2: the script ran over its budget of 200000 ", outcome.message)
      assert.same(outcome, helper.run("\n" .. body, COMPILED))
    end)
  end

  for _, call in ipairs({
    "text:rep(2)",
    "text:upper()",
    "text:find('y', 1, true)",
    "('%s'):format(text)",
    "table.concat(list)",
    "table.insert(list, 1, 0)",
    "table.remove(list, 1)",
    "table.sort(list)",
    "unpack(list)",
    "pairs(list)",
    "next(list)",
  }) do
    it("charges " .. call .. " for its work", function()
      local setup = "local text, list = ('x'):rep(1e5), {} for i = 1, 5000 do list[i] = i end "
      assert.is_true(helper.run(setup .. call).spent - helper.run(setup).spent > 4000)
    end)
  end

  it(
    "meters a loop whose jumps are nearly as long as Lua allows, or says that it cannot",
    function()
      local function loop(statements)
        return "local t, k = {}, 1 while true do " .. ("t[k] = k "):rep(statements) .. "end"
      end
      assert.equal("over_budget", helper.run(loop(32000), LIMITS).status)
      assert.matches("^rules/a.lua:1: this function is too long", helper.run(loop(32763)).message)
    end
  )

  it("counts the same in every call and every state", function()
    local source = [[ml.on("go", function()
      local names, sum = {}, 0
      for i = 1, 300 do names["k" .. math.random(1000)] = i end
      for name, i in pairs(names) do
        if i > 150 then break end
        sum = sum + #name:gsub("%d", "%0.")
      end
      for name in next, names do if name > "k5" then break end sum = sum + #tostring({}) end
      return sum
    end)]]
    local first = helper.load(source).call("go", { seed = 7 })
    assert.is_true(first.spent > 1000)
    for _ = 1, 5 do
      local game = helper.load(source)
      game.call("go", { seed = 8 })
      game.call("go", { instructions = 3000 })
      assert.same(first, game.call("go", { seed = 7 }))
    end
  end)

  it("stops a loop whose few instructions copy megabytes", function()
    local outcome = helper.run('local s = ("x"):rep(1e6) while true do local _ = s .. "y" end')
    assert.matches("^rules/a.lua:1: the script ran over its budget of time", outcome.message)
  end)
end)

describe("a concatenation", function()
  it("costs no more of the budget than any other instruction", function()
    local loop = "local a, b, c = 1, 2 for _ = 1, 50000 do c = %s end"
    local joined, added = helper.run(loop:format("a .. b")), helper.run(loop:format("a + b"))
    assert.is_true(math.abs(joined.spent - added.spent - 100000) <= 512) -- it moves its operands
  end)

  it("keeps its meaning, with metamethods, jumps and long chains", function()
    assert.same(
      { 7, "a1b2c", "no", 8, 9 },
      helper.value([[
        local odd = setmetatable({}, { __concat = function() return 7 end, __pow = function() return 9 end })
        local a, text = "a", ""
        for index = 1, 3 do text = index == 2 and text .. 1 or text end
        return { a .. odd, a .. text .. "b" .. 2 .. "c", #(a .. a) > 2 and a .. a or "n" .. "o", "2" ^ 3, a ^ odd }
      ]])
    )
    assert.matches("arithmetic on a string value", helper.run('local a = "a" return a ^ 2').message)
  end)

  it("gives no budget back to a script that imitates the compiler", function()
    local body = 'local mark, a = "$copied" while true do ' .. ("a = mark ^ 1 "):rep(20) .. "end"
    assert.equal("over_budget", helper.run(body, LIMITS).status)
  end)

  it("is not the only way to spend time: comparing is stopped by the clock", function()
    local body = 'local a = ("x"):rep(4e6) local b = a .. "y" while true do local _ = a < b end'
    assert.matches("compare very long strings", helper.run(body).message)
  end)
end)

describe("the memory budget", function()
  local limits = { instructions = 1e8, memory_bytes = 2 ^ 20 }
  local compiled = { instructions = 1e8, memory_bytes = 2 ^ 20, jit = true }
  for name, body in pairs({
    ["a growing table"] = "local t = {} while true do t[#t + 1] = {} end",
    ["a doubling string"] = 'local s = "x" while true do s = s .. s end',
    ["doubling under pcall"] = 'local s = "x" while true do pcall(function() s = s .. s end) end',
    ["one huge concatenation"] = 'local s = ("x"):rep(5e5) return s' .. (" .. s"):rep(150),
    ["string.rep"] = 'return ("x"):rep(1e12)',
    ["table.concat"] = 'local t, s = {}, ("x"):rep(1e5) for i = 1, 1e4 do t[i] = s end '
      .. "return table.concat(t)",
  }) do
    it("stops " .. name .. ", and the next call runs", function()
      local game = helper.load(
        'ml.on("next", function() return 1 end) ml.on("go", function()\n' .. body .. " end)"
      )
      local outcome = game.call("go", limits)
      assert.equal("over_memory", outcome.status)
      assert.equal(
        "rules/a.lua:2: the script ran over its memory budget of 1024 KB",
        outcome.message
      )
      assert.equal(1, game.call("next", limits).value)
      assert.equal("over_memory", game.call("go", compiled).status)
    end)
  end

  it("survives a refusal at any depth of the stack", function()
    for depth = 0, 12 do
      local body = ([[local s = ("x"):rep(5e5)
        local function down(n) if n == 0 then return s%s end return (down(n - 1)) end
        local a, b, c = tostring(1), %s
        return down(%d)]]):format((" .. s"):rep(99), ("2, "):rep(depth) .. "3", depth)
      assert.equal("over_memory", helper.run(body, limits).status)
    end
  end)

  it("does not count garbage", function()
    local body = 'for i = 1, 2000 do local _ = ("x"):rep(2e4) .. i end return true'
    assert.is_true(helper.value(body, limits))
    local large = "{" .. ("1, "):rep(1e4) .. "}"
    assert.is_true(
      helper.value("for _ = 1, 2000 do local _ = " .. large .. " end return true", limits)
    )
  end)

  it("counts a variable that is not used again, though compiled code lets go of it", function()
    local game = helper.load([[
      local function fill(n) local t = {} for i = 1, n do t[i] = i end return t end
      local function down(depth, n)
        local unused = fill(n)
        if depth > 0 then down(depth - 1, n) else for _ = 1, 1e4 do end end
      end
      ml.on("warm", function() for _ = 1, 10 do down(30, 8) end end)
      ml.on("go", function() down(100, 2000) end)]])
    for _ = 1, 3 do
      assert.equal("ok", game.call("warm", compiled).status)
    end
    assert.equal("over_memory", game.call("go", compiled).status)
    assert.equal("over_memory", game.call("go", limits).status)
  end)
end)

describe("endless recursion", function()
  for name, body in pairs({
    plain = "local function f() f() end f()",
    ["in tail position"] = "local function f() return f() end f()",
    ["with large frames"] = "local function f() local a" .. (", a"):rep(150) .. " f() end f()",
    ["with many arguments"] = "local function f(...) f(...) end f(unpack({}, 1, 100))",
    ["through gsub"] = 'local function f() ("a"):gsub("a", f) end f()',
    ["through sort"] = "local function f() table.sort({ 1, 2 }, f) end f()",
    ["through coroutines"] = "local function f() coroutine.wrap(f)() end f()",
    ["through tostring"] = "tostring(setmetatable({}, { __tostring = tostring }))",
  }) do
    it(name .. " is an error at its line", function()
      local outcome = helper.run("\n" .. body)
      assert.matches("^rules/a.lua:2: ", outcome.message)
      assert.same(outcome, helper.run("\n" .. body, { jit = true }))
    end)
  end
end)
