local helper = require("spec.vm.helper")
local vm = require("marchland.vm")

describe("pairs and next", function()
  local ordered = { false, true, -1, 1, 1.5, 2, 10, "", "B", "a", "ab", "b" }
  local mixed = [[{ 1, 1, b = 1, ab = 1, a = 1, B = 1, [""] = 1, [10] = 1, [1.5] = 1, [-1] = 1,
    [true] = 1, [false] = 1 }]]
  for _, walk in ipairs({ "pairs(t)", "next, t" }) do
    local collect = " local keys = {} for k in "
      .. walk
      .. " do keys[#keys + 1] = k %s end return keys"
    it(walk .. " goes by booleans, numbers, then strings", function()
      assert.same(ordered, helper.value("local t = " .. mixed .. collect:format("")))
    end)
    it(walk .. " skips what is removed on the way", function()
      local fill = "local t = {} for i = 1, 40 do t[('%02d'):format(i)] = i end"
      local keys =
        helper.value(fill .. collect:format("t[k], t[('%02d'):format(k + 1)] = nil, nil"))
      assert.same({ 20, "01", "03", "39" }, { #keys, keys[1], keys[2], keys[20] })
    end)
    it(walk .. " refuses tables as keys", function()
      local outcome = helper.run("local t = { [{}] = 1 }" .. collect:format(""))
      assert.matches("^rules/a.lua:1: cannot loop over a table that has tables", outcome.message)
    end)
  end

  it("next sees keys added between two traversals", function()
    local body = 'local t = { a = 1, c = 1 } next(t, "a") t.b = 1 return (next(t, (next(t))))'
    assert.equal("b", helper.value(body))
  end)
end)

describe("patterns", function()
  local TRY = [[
    local function all(text, pattern)
      local found = {}
      for a, b in text:gmatch(pattern) do found[#found + 1] = a .. "," .. tostring(b) end
      return table.concat(found, ";")
    end
    local function show(ok, ...)
      local parts = { ... }
      for i = 1, select("#", ...) do parts[i] = tostring(parts[i]) end
      return ok and table.concat(parts, "|") or "raises"
    end
    local results = {}
    for i, case in ipairs(...) do
      local text, pattern, from, with = unpack(case)
      results[i] = {
        show(pcall(string.find, text, pattern, from)),
        show(pcall(string.find, text, pattern, from, true)),
        show(pcall(string.match, text, pattern, from)),
        show(pcall(string.gsub, text, pattern, with)),
        show(pcall(string.gsub, text, pattern, { a = 1, b = false }, 2)),
        show(pcall(string.gsub, text, pattern, string.upper)),
        show(pcall(all, text, pattern)),
      }
    end
    return results
  ]]

  local function pick(choices, most)
    local parts = {}
    for index = 1, math.random(0, most) do
      parts[index] = choices[math.random(#choices)]
    end
    return table.concat(parts)
  end

  it("agree with LuaJIT's own", function()
    local letters, items, cases =
      { "a", "a", "b", "B", "1", " ", "(", ")", "-", "]", "\0", "é" }, {}, {}
    for item in
      ([==[a a b . . * + - ? ( ) () (a) (.-) (%w+) ^ $ %a %d %s %S %W %p %u %z %1 %b() %f[%w] [ab]
      [^a] [a-z] []] [%d-] [^%s] %( % [ ] %- %g %x %c %L]==]):gmatch("%S+")
    do
      items[#items + 1] = item
    end
    math.randomseed(1)
    for index = 1, 4000 do
      local text = pick(letters, 8)
      local with = pick({ "x", "%0", "%1", "%2", "%%" }, 2)
      cases[index] = { text, pick(items, 4), math.random(-9, #text + 1), with }
    end
    local expected = assert(load(TRY))(cases)
    local actual = vm.new():run(TRY, cases, { instructions = 1e9 }).value
    for index, case in ipairs(cases) do
      assert.same({ case, expected[index] }, { case, actual[index] })
    end
  end)
end)

describe("math.random", function()
  local body = "local t = {} for i = 1, 600 do t[i] = math.random(-1, 1) end return t"
  it("follows the call's seed", function()
    assert.same(helper.value(body, { seed = 1 }), helper.value(body, { seed = 1 }))
    assert.are_not.same(helper.value(body, { seed = 1 }), helper.value(body, { seed = 2 }))
  end)
  it("covers its interval evenly", function()
    local counts = { [-1] = 0, [0] = 0, 0 }
    for _, number in ipairs(helper.value(body)) do
      counts[number] = counts[number] + 1
    end
    for _, count in pairs(counts) do
      assert.near(200, count, 50)
    end
    assert.matches("interval is empty", helper.run("math.random(0)").message)
  end)
end)

describe("text", function()
  it("shows no addresses", function()
    local body = 'local t = {} return { tostring(t), ("%5.1f%% %s %s"):format(2, print, t) }'
    assert.same({ "table: #1", "  2.0% function: #2 table: #1" }, helper.value(body))
    assert.matches("address", helper.run('return ("%p"):format({})').message)
  end)
  it("is printed on one line, with its place and no control characters", function()
    local outcome = helper.run('\nprint("a\\nb\\27[0m", nil, "木\\255")')
    assert.equal("rules/a.lua:2: a\\nb\\x1b[0m\tnil\t木\\xff\n", outcome.printed)
  end)
end)

it("the rest of the library works as in Lua", function()
  local body = [[local t = { 3, 1, 2 }
    table.sort(t) table.insert(t, 1, 0) table.insert(t, 4)
    local step = coroutine.wrap(function() pcall(coroutine.yield, "paused") return "done" end)
    return { table.concat(t, ","), ("ab"):rep(2, "-"):upper():reverse(), step(), step(),
      select(2, xpcall(error, function(e) return e .. "!" end, "x", 0)), table.unpack({ 7, 8 }) }]]
  assert.same({ "0,1,2,3,4", "BA-BA", "paused", "done", "x!", 7, 8 }, helper.value(body))
end)
