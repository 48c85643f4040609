local codec = require("marchland.codec")

local function stored(value)
  return codec.decode(codec.encode(value))
end

local function problem_of(action, ...)
  local done, problem = pcall(action, ...)
  assert.is_false(done)
  return problem
end

describe("marchland.codec", function()
  it("keeps an empty list, an empty map and a sparse table apart", function()
    assert.equal("[]", codec.to_json(stored(codec.list())))
    assert.equal("{}", codec.to_json(stored({})))
    assert.same({ [10001] = 1 }, stored({ [10001] = 1 }))
    assert.equal('{"10001":1}', codec.to_json({ [10001] = 1 }))
    assert.equal('{"a":[],"b":{}}', codec.to_json(codec.from_json('{"b":{},"a":[]}')))
  end)

  it("keeps every digit", function()
    assert.equal("999999999999999", codec.to_json(999999999999999))
    for _, number in ipairs({ 123456789012345, 1 - 2 ^ 53, 0.1 + 0.2, -1 / 3, 5e-324 }) do
      assert.equal(number, stored(number))
      assert.equal(number, codec.from_json(codec.to_json(number)))
    end
  end)

  it("gives equal bytes for equal tables, however they were built", function()
    local forward, backward = { [true] = 0, [2.5] = 0 }, {}
    for i = 1, 50 do
      forward["k" .. i], backward["k" .. 51 - i] = i, 51 - i
    end
    backward[2.5], backward[true] = -0.0, 0
    assert.equal(codec.encode(forward), codec.encode(backward))
    assert.same(forward, stored(backward))
  end)

  it("sorts the keys of a map of any size, at any depth", function()
    for size = 1, 40 do
      local value, members = {}, {}
      for index = 1, size do
        value[("k%02d"):format(size + 1 - index)] = { b = size + 1 - index, a = { true } }
        members[index] = ('"k%02d":{"a":[true],"b":%d}'):format(index, index)
      end
      assert.equal("{" .. table.concat(members, ",") .. "}", codec.to_json(value))
    end
  end)

  it("writes the bytes that stored worlds hold", function()
    assert.equal("\7\1\5\1a\6\3\3\1\2\3\216\4", codec.encode({ a = { -1, true, 300 } }))
  end)

  it("stores any bytes, and escapes them in JSON", function()
    assert.equal("\0\255", stored("\0\255"))
    assert.equal([["木\"\\\n\u0001\ufffd"]], codec.to_json('木"\\\n\1\255'))
    assert.same({ true, false }, { codec.is_utf8("木"), codec.is_utf8("\255") })
  end)

  it("refuses what it cannot store", function()
    local cycle = {}
    cycle.next = cycle
    assert.matches("contains itself", problem_of(codec.encode, cycle))
    assert.matches("NaN and infinity", problem_of(codec.encode, { 0 / 0 }))
    assert.matches("NaN and infinity", problem_of(codec.encode, { [math.huge] = 1 }))
    assert.matches("a function cannot be stored", problem_of(codec.encode, { print }))
    assert.matches("a table cannot be the key", problem_of(codec.encode, { [{}] = 1 }))
  end)

  it("refuses an encoded value that was cut short", function()
    local bytes = codec.encode({ name = "li", path = { 1.5, 300 } })
    for length = 1, #bytes - 1 do
      assert.matches("malformed", problem_of(codec.decode, bytes:sub(1, length)))
    end
  end)

  for _, case in ipairs({
    { "an infinity", '{"troops":1e999}', '"troops" is too large' },
    { "a rounded integer", '{"id":9007199254740993}', '"id" is too large' },
    { "NaN", '{"troops": NaN}', 'the value of "troops" is not valid JSON' },
    { "hex", "0x10", "not valid JSON at byte 1" },
    { "a repeated key", '{"a":1,"a":2}', '"a" appears twice' },
    { "text after a NUL", "1\0 2", "NUL character at byte 1" },
    { "an escaped NUL", [["a\u0000"]], "NUL character" },
    { "bad UTF-8", '"\255"', "not valid UTF-8" },
    { "deep nesting", ("["):rep(100000), "nested more than 32 deep" },
    { "nothing in it", "", "not valid JSON" },
  }) do
    it("refuses JSON with " .. case[1], function()
      local value, problem = codec.from_json(case[2])
      assert.is_nil(value)
      assert.matches(case[3], problem, 1, true)
    end)
  end

  it("gives the code and position of a fault in JSON, where it has one place", function()
    assert.same({ "syntax", 12 }, { select(3, codec.from_json('{"troops": NaN}')) })
    assert.same({ "nul", 2 }, { select(3, codec.from_json("1\0")) })
    assert.equal(2, select("#", codec.from_json('{"a":1,"a":2}')))
  end)
end)
