-- What a designer gets wrong. Each message must give their file and line, and say what would work.
local testing = require("marchland.testing")

local GAME = [[
  local ml = require("marchland")
  ml.entity("player", { wood = "int>=0", city = "ref city", heroes = "list string" })
  ml.entity("city", {})
  ml.entity("army", { troops = "int>=0" })
  ml.march("gather", { speed = 1, loaded = function() end })
]]
local TOP = 'local ml = require("marchland"); '
  .. 'local units = ml.data("units", { key = "id", load = "int" })\n'

local function world_with(source)
  return testing.world({
    rules = { ["rules/a.lua"] = GAME, ["rules/b.lua"] = TOP .. source },
    tables = { units = "id,load\ninfantry,10\n" },
    map = { "....", "...." },
    allow_faults = true,
  })
end

local function assert_helps(message, line, advice)
  assert.equal(("rules/b.lua:%d: "):format(line), message:match("^%S+ "), message)
  assert.matches(advice, message, 1, true)
  for _, leak in ipairs({ "marchland/", "traceback", "userdata", "$", "\n" }) do
    assert.is_nil(message:find(leak, 1, true), message)
  end
end

describe("a mistake at the top of a file", function()
  for source, advice in pairs({
    ['ml.entitiy("a", {})'] = 'Did you mean "entity"?',
    ['ml:entity("a", {})'] = "write ml.entity with a dot",
    ['ml.entity("a", { hp = "integer" })'] = 'Did you mean "int"?',
    ['ml.entity("a", { hp = { "int", defualt = 1 } })'] = 'Did you mean "default"?',
    ['ml.entity("a", { home = "ref cty" })'] = 'Did you mean "city"?',
    ['ml.entity("army", { troops = "int" })'] = "also declared at rules/a.lua:4",
    ['ml.march("m", { speed = 1, onArrive = print })'] = 'Did you mean "on_arrive"?',
    ['ml.on("player_create", print)'] = 'Did you mean "player_created"?',
    ['ml.every("income", 60, print)'] = 'ml.every(60, "income", fn)',
    ['ml.data("unit", { key = "id" })'] = 'Did you mean "units"?',
    ['ml.spawn("city")'] = 'ml.on("world_created"',
    ["if 1 != 2 then end"] = "Lua writes != as ~=",
    ["local a = 1; a += 1"] = "write a = a + 1",
    ["// a comment"] = "begins with --",
    ["local a; if a = 1 then end"] = "To compare, write ==",
    ["print(“a”)"] = "The character [“] is not Lua's",
    ["print(1，2)"] = "The character [，] is not Lua's",
  }) do
    it(source, function()
      assert_helps(select(2, pcall(world_with, source)), 2, advice)
    end)
  end
end)

describe("a mistake in a handler", function()
  local mistakes = {
    { "player.wod = 1", 'has no field "wod". Did you mean "wood"?' },
    { "player.wood = 7 / 2", "not 3.5. Round it with math.floor" },
    { "player.city = army.id", "ml.get(id) gives its entity" },
    { "player.heroes[1] = 5", "heroes[1] must be text, not 5" },
    { "player.wood = args.troop + 1", 'no argument "troop". Did you mean "troops"?' },
    { "player.wood = units.infantry.lod", 'Did you mean "load"?' },
    { "player.wood = army + 1", "'army' (an entity). Did you mean one of its fields?" },
    { 'print("at " .. army)', "tostring(entity)" },
    { "for _ in pairs(army) do end", "ml.snapshot(entity)" },
    { "print(player.city.x)", "'city' (a nil value). A ref is nil until it is set" },
    { 'ml.find("army"):remove()', "take one with [1]" },
    { 'ml:spawn("army")', "Write ml.spawn, with a dot" },
    { 'return ml.spawn("amry")', 'Did you mean "army"?' },
    { 'army.march("gather", army)', "with a colon" },
    { 'army:march("gahter", army)', 'Did you mean "gather"?' },
    { 'army:after(5, "laoded")', 'Did you mean "loaded"?' },
    { "army:after(5, function() end)", "takes the name of a handler" },
    { "army:remove(); army:go_home()", "no longer exists" },
    { "os.time()", "ml.now()" },
    { "while true do end", "Does a loop never end?" },
    { "local function f() return f() + 1 end f()", "call itself without end?" },
    { "return print", "a function cannot be stored or sent" },
  }
  local world, li

  setup(function()
    local lines, command =
      {}, [[
      ml.command("c%d", { args = { troops = "int?" }, run = function(player, args)
        local army = ml.spawn("army", { x = 0, y = 0 }); %s end })]]
    for index, mistake in ipairs(mistakes) do
      lines[index] = command:format(index, mistake[1]):gsub("\n", "")
    end
    world = world_with(table.concat(lines, "\n"))
    li = world:login("li")
  end)

  for index, mistake in ipairs(mistakes) do
    it(mistake[1], function()
      assert_helps(world:command(li, "c" .. index).error.message, index + 1, mistake[2])
    end)
  end

  it("names the army whose event it parks", function()
    world = world_with('ml.march("m", { speed = 9, on_arrive = function() return nil + 1 end })')
    local army = world:spawn("army", { x = 0, y = 0 })
    army:march("m", { x = 3, y = 0 })
    world:advance(1)
    assert_helps(world:read("return ml.parked()[1].message"), 2, ("(for army %d)"):format(army.id))
  end)
end)
