-- Compiled rules against interpreted ones, and both against a LuaJIT that has rewritten nothing.
-- JIT_SEEDS=FIRST-LAST runs other programs, or more.
local ffi = require("ffi")
local helper = require("spec.vm.helper")
local random_programs = require("spec.vm.random_programs")

local FIRST_SEED, LAST_SEED = (os.getenv("JIT_SEEDS") or "1-150"):match("(%d+)-(%d+)")
local COMPILES = jit.arch == "x64" and 1 / (tonumber("0") * -1) < 0

local function plain_random(seed)
  local state, number = ffi.new("uint64_t[1]", seed), ffi.new("double[1]")
  local function draw()
    state[0] = state[0] + 0x9e3779b97f4a7c15ULL
    local bits = bit.bxor(state[0], bit.rshift(state[0], 30)) * 0xbf58476d1ce4e5b9ULL
    bits = bit.bxor(bits, bit.rshift(bits, 27)) * 0x94d049bb133111ebULL
    return bit.bxor(bits, bit.rshift(bits, 31))
  end
  return function(low, high)
    if not low then return tonumber(bit.rshift(draw(), 11)) / 2 ^ 53 end
    low, high = high and low or 1, math.floor(high or low)
    return low + tonumber(draw() % (high - low + 1))
  end, function(value)
    number[0] = value
    ffi.copy(state, number, 8)
  end
end

local function plain_pairs(list)
  local keys, at = {}, 0
  for key in pairs(list) do
    table.insert(keys, key)
  end
  table.sort(keys)
  return function()
    repeat
      at = at + 1
    until not keys[at] or list[keys[at]] ~= nil
    return keys[at]
  end
end

local function load_plain(source, seed)
  local own_math = setmetatable({}, { __index = math })
  own_math.random, own_math.randomseed = plain_random(seed)
  local globals = setmetatable({ math = own_math, pairs = plain_pairs }, { __index = _G })
  -- Through a dump, which sizes tables its own way, and `#` of one with holes can see that.
  return assert(load(string.dump(assert(load(source, "@eval"))), "", "b", globals))
end

local function difference(a, b)
  if a.message ~= b.message then return ("%s, and %s"):format(a.message, b.message) end
  for index = 1, a.value and math.max(#a.value, #b.value) or 0 do
    local x, y = a.value[index], b.value[index]
    if x ~= y then return ("note %d is %s, and %s"):format(index, x, y) end
  end
end

describe("a random program", function()
  it("gives the same values, errors and count, compiled or not", function()
    local compiled, interpreted, finished, with_traces = nil, nil, 0, 0
    for seed = tonumber(FIRST_SEED), tonumber(LAST_SEED) do
      if not compiled or seed % 100 == 0 then
        compiled, interpreted = helper.load(""), helper.load("")
      end
      local source, traces = random_programs.source(seed), #compiled.traces()
      local instructions = seed % 10 == 0 and 30000 + seed % 9000 or nil
      local expected = interpreted.eval(source, { seed = seed, instructions = instructions })
      local got = compiled.eval(source, { seed = seed, instructions = instructions, jit = true })
      assert.is_nil(difference(got, expected), "seed " .. seed)
      assert.equal(expected.spent, got.spent, "seed " .. seed)
      if expected.status ~= "over_budget" then
        local ok, result = pcall(load_plain(source, seed))
        local plain = ok and { value = result } or { message = result }
        assert.is_nil(difference(expected, plain), "not rewritten, seed " .. seed)
      end
      finished = finished + (got.status == "ok" and 1 or 0)
      with_traces = with_traces + (#compiled.traces() ~= traces and 1 or 0)
    end
    local count = LAST_SEED - FIRST_SEED + 1
    assert.is_true(finished > 0.7 * count)
    assert.is_true(with_traces > 0.7 * count or not COMPILES)
  end)

  it("pays for no more instructions than it runs, and for most of them", function()
    local game = helper.load("")
    for seed = 1, 15 do
      local source, hundreds = random_programs.source(seed, true), 0
      local run = load_plain(source, seed)
      debug.sethook(function()
        hundreds = hundreds + 1
      end, "", 100)
      run()
      debug.sethook()
      local spent = game.eval(source).spent - game.eval("do return end " .. source).spent
      assert.is_true(spent <= hundreds * 100 + 100, "seed " .. seed)
      assert.is_true(spent > hundreds * 60, "seed " .. seed)
    end
  end)
end)

describe("a goto to the end of a block", function()
  it("keeps the block's variables for its closures", function()
    local body = "local n, f = 0 do local x = 'kept' f = function() return x end "
      .. "if n == 0 then goto done end x = 'lost' ::done:: end "
    assert.equal("kept", helper.value(body .. ("n = n + 1 "):rep(20) .. "return f()"))
  end)
end)

describe("a hot loop", function()
  local TEMPLATE = [[
    local zero, seen = 0, {}
    local odd = { 0, -zero, zero / zero, 1, 1 }
    local function f(i, a, b) %s end
    for i = 1, %d do seen[i] = f(i, odd[i %% 5 + 1], odd[math.floor(i / 5) %% 5 + 1]) or false end
    for i, x in ipairs(seen) do seen[i] = x == 0 and 1 / x < 0 and "-0" or x ~= x and "nan" or x end
    return seen]]
  for name, body in pairs({
    ["squares with pow"] = "local x = i / 7 return x ^ 2 - x * x",
    ["squares with a variable"] = "local x, n = i / 7, 2 return x ^ n - x * x",
    ["squares with math.pow"] = "local x = i / 7 return math.pow(x, 2) - x * x",
    ["rounds up to zero"] = "return math.ceil(-(i % 10) / 10)",
    ["takes the greater"] = "return math.max(a * 1, b * 3)",
    ["takes the lesser"] = "return math.min(b, a * 3, a)",
    ["takes the lesser of two"] = "return math.min(math.max(a, b * 3), b)",
    ["counts from -0"] = "local r for n = b, 3 do r = r or n end return r",
    ["counts to NaN"] = "local r = 0 for _ = 5, a do r = r + 1 end return r",
    ["counts by -0"] = "for _ = 1, 2, a do return 1 end",
    ["has NaN as a key"] = "local t = {} t[0.5 + (i > 900 and a or 0)] = 1",
    ["counts from NaN to nothing"] = "for _ = a, (i < 900 or a == a) and 1 or nil do break end",
    ["counts from nothing to NaN"] = "for _ = (i < 900 or a == a) and 1 or nil, a do break end",
    ["removes at a fraction"] = "local t = { a = 1, b = 1, c = 1, d = 1, e = 1 } "
      .. "t[1], t[2], t[3] = 1, 2, 3 return (table.remove(t, 1.5) or 9) * 100 + t[1] * 10 + #t",
    ["has holes"] = "return #{ i, select(2, 1, nil, nil, i) }",
    ["measures a table under two names"] = "local t = {} odd.t = t odd.u = t "
      .. "local n = #odd.t odd.u[n + 1] = 1 return #t",
    ["recurses to the limit"] = "if i % 1000 > 0 then return end "
      .. "local n = 0 local function g() n = n + 1 g() end pcall(g) return n > 1000",
  }) do
    it(name .. " as plain Lua does, when compiled", function()
      local source = TEMPLATE:format(body, name:find("^squares") and 20000 or 2000)
      local got = helper.load("").eval(source, { jit = true })
      local ok, result = pcall(load_plain(source, 0))
      assert.is_nil(difference(got, ok and { value = result } or { message = result }))
      assert.equal(helper.load("").eval(source).spent, got.spent)
    end)
  end

  for name, source in pairs({
    ["gives rawset NaN as a key"] = [[local k = {}
      for i = 1, 1000 do k[i] = i < 900 and 0.5 or 0 / 0 end
      for i = 1, 1000 do rawset({}, k[i], 1) end]],
    ["moves from a fraction"] = [[local sum = 0
      local function f() local t = { 1, 2, 3, 4 } table.move(t, 1.5, 3.5, 2) return t[2] * 10 + t[3] end
      for _ = 1, 1200 do sum = sum + f() end
      return sum]],
    ["takes bytes from NaN"] = [[local k, sum = {}, 0
      for i = 1, 1000 do k[i] = i < 900 and 3 or 0 / 0 end
      for i = 1, 1000 do sum = sum + select("#", ("abc"):byte(k[i], 2)) end
      return sum]],
  }) do
    it(name .. " alike, compiled or not", function()
      assert.same(helper.load("").eval(source), helper.load("").eval(source, { jit = true }))
    end)
  end

  it("is compiled, with math.random, math.max and table.insert in it", function()
    local game = helper.load("")
    game.eval(
      [[local t, n = {}, 0 for i = 1, 1000 do
        n = math.max(n, math.random(), math.random(6)) table.insert(t, n) table.remove(t) end]],
      { jit = true }
    )
    assert.equal(COMPILES, table.concat(game.traces()):find("loop") ~= nil)
  end)
end)
