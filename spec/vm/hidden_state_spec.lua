local helper = require("spec.vm.helper")

local TABLES = { units = { file = "data/units.csv", text = "id,speed\nfoot,2\n" } }

local function load_game(top, body)
  local source = ('%s\nml.on("go", function()\n%s\nend)'):format(top:gsub("\n", " "), body)
  local game = helper.load(source, TABLES)
  assert(game.loaded.status == "ok", game.loaded.message)
  assert.is_nil(game.sandbox("changed"))
  local outcome = game.call("go")
  assert(outcome.status == "ok", outcome.message)
  return game
end

describe("hidden state", function()
  for _, case in ipairs({
    { "local count = 0", "count = count + 1", "count" },
    { "local last", "pcall(function() last = 'x' end)", "last" },
    { "count = 0", "count = count + 1", "count" },
    { "", "forgotten = 1", "forgotten" },
    { "local seen = {}", "seen[7] = true", "seen", "seen[7]" },
    { "local seen = { a = 1 }", "seen.a = nil", "seen", "seen.a" },
    { "local all = { log = {} }", "table.insert(all.log, 1)", "all", "all.log[1]" },
    { "local insert, log = table.insert, {}", "insert(log, 1)", "log", "log[1]" },
    { "STATS = { hits = 0 }", "STATS.hits = 1", "STATS", "STATS.hits" },
    {
      'local units = ml.data("units", { key = "id", speed = "int" })',
      "units.foot.speed = 9",
      "units",
      "units.foot.speed",
    },
    { "local n = 0 local function bump() n = n + 1 end bump()", "bump()", "n", line = 1 },
    {
      "local function make() local n = 0 return function() n = n + 1 end end local c = make()",
      "c()",
      "n",
      line = 1,
    },
  }) do
    local top, body, name, path = unpack(case)
    it(("is named in `%s` after `%s`"):format(body, top), function()
      local game, place =
        load_game(top, body), ("rules/a.lua:%d: hidden state: "):format(case.line or 3)
      local found, change = game.sandbox("inspect"), game.sandbox("changed")
      assert.equal(1, #found)
      assert.matches("^" .. place .. '.* "' .. name .. '"', found[1])
      assert.matches("^" .. place, change)
      assert.matches('"' .. (path or name) .. '"', change, 1, true)
      assert.is_nil(game.sandbox("changed"))
    end)
  end

  it("is named at run time when it is reached by another name", function()
    local game = load_game("local queue = {} local function push(q) q[1] = 1 end", "push(queue)")
    assert.matches('^rules/a.lua:1: hidden state: the local "queue%[1%]"', game.sandbox("changed"))
  end)

  for _, case in ipairs({
    { "local RATE, COSTS, NAN = 2, { a = 1, b = 0 / 0 }, 0 / 0", "return RATE * COSTS.a, NAN" },
    { "function double(x) return 2 * x end", "return double(2)" },
    { "", "local n, t = 0, {} local function add() n = n + 1 t[n] = n end add() add()" },
    { "local function sum(t) local s = 0 pcall(function() s = #t end) return s end", "sum({})" },
    { "local function fill(t) t.x = 1 end", "fill({})" },
    {
      "local BASE = { a = 1 }",
      "local t = {} for k, v in pairs(BASE) do t[k] = v end t.a = BASE.a",
    },
    { "local NAMES = { 'a' }", "local t = {} table.insert(t, NAMES[1]) t[NAMES[1]] = NAMES" },
    {
      "local kinds = {} local function define(k) kinds[k] = true end define('a')",
      "return kinds.a",
    },
    { "local M = { all = {} } function M.add(k) M.all[k] = 1 end M.add('a')", "return M.all" },
    { "local set = {}; ('a b'):gsub('%a', function(w) set[w] = true end)", "return set" },
    { "local n; (function() n = 1 end)()", "return n" },
    {
      [[local by_id = {} local function each(t, f) for _, v in ipairs(t) do f(v) end end
        each({ 1 }, function(v) by_id[v] = v end)]],
      "return by_id",
    },
    { "local world = ml.world", "ml.world.season = 2 world.day = 1" },
    { "local t = {}", "local t = {} t.x = 1" },
  }) do
    local top, body = unpack(case)
    it(("is not seen in `%s` after `%s`"):format(body, top), function()
      local game = load_game(top, body)
      assert.same({}, game.sandbox("inspect"))
      assert.is_nil(game.sandbox("changed"))
    end)
  end
end)
