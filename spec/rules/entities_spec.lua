local assert_raises = require("spec.rules.assert_raises")
local codec = require("marchland.codec")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", {
    wood = "int>=0", ratio = "number>0<=1?", rank = "enum knight earl", motto = "string<=5",
    city = "ref city", junk = "any", troops = "map string int>=0", friends = "list ref player",
    heroes = { list = { record = { name = "string", level = { "int>0", default = 1 } } } },
  })
  ml.entity("city", { wall = { "int>=0", default = 100 } }, { blocks = true })
  ml.entity("keep", { level = "int>0" }, { blocks = true, radius = 1 })
  ml.entity("camp", { state = "string", target = "int" })
  ml.march("go", { speed = 1 })
]]

describe("an entity", function()
  local world, li

  before_each(function()
    world = testing.world({ rules = RULES })
    li = world:login("li")
  end)

  local function fails(source, pattern)
    assert_raises(function()
      world:eval("local li = ...\n" .. source, li)
    end, pattern)
  end

  it("starts with its defaults", function()
    assert.same(
      { "player", "li", 0, "knight", "" },
      { li.kind, li.name, li.wood, li.rank, li.motto }
    )
    assert.same({ li }, { li.owner, li.team, li.x, li.city, li.ratio })
    assert.equal(100, world:spawn("city").wall)
  end)

  for source, pattern in pairs({
    ["li.wood = -1"] = "wood must be at least 0, not %-1",
    ["li.wood = 1.5"] = "wood must be a whole number, not 1.5",
    ["li.wood = 0/0"] = "wood must be a whole number",
    ["li.wood = 2^53"] = "wood must be below 2^53",
    ["li.wood = '5'"] = 'wood must be a whole number, not "5"',
    ["li.wood = nil"] = "wood must be a whole number, not nil",
    ["li:add('wood', -1)"] = "wood must be at least 0, not %-1",
    ["li.ratio = 0"] = "ratio must be above 0 and at most 1",
    ["li.rank = 'earll'"] = 'Did you mean "earl"',
    ["li.motto = 'too long'"] = "motto must have at most 5 characters",
    ["li.motto = '\\255'"] = "not UTF%-8",
    ["li.city = li"] = "city must be an entity of kind city, not player",
    ["li.wod = 1"] = 'has no field "wod". Did you mean "wood"',
    ["return li.citty"] = 'Did you mean "city"',
    ["li.id = 5"] = "id cannot be set",
    ["li.junk = print"] = "a function cannot be stored",
    ["li.heroes = { { levl = 2 } }"] = 'heroes%[1%] has no field "levl". Did you mean "level"',
    ["li.team = 3"] = "team must be an entity",
    ["ml.spawn('citty')"] = 'no kind of entity "citty". Did you mean "city"',
    ["ml.spawn('keep')"] = "a keep needs level",
    ["ml.spawn('city', { at = { x = 64, y = 0 } })"] = "is off the map",
    ["ml.spawn('city').remove()"] = "with a colon",
    ["ml.spwan('city')"] = 'Did you mean "spawn"',
    ["local c = ml.spawn('city') c:remove() return c.wall"] = "no longer exists",
    ["ml.entity('late', {})"] = "belongs at the top of a file",
  }) do
    it("raises at the line of " .. source, function()
      fails(source, "^eval:2: .*" .. pattern)
    end)
  end

  it("keeps nothing of a handler that fails", function()
    local before = world:status().state_hash
    fails(
      "li.wood = 5; li.troops.foot = 1; ml.spawn('city', { near = { x = 1, y = 1 } }); error('no')",
      "no"
    )
    assert.equal(before, world:status().state_hash)
  end)

  it("reads a ref as nil once its entity has gone, and never reuses the id", function()
    local city = world:spawn("city")
    li.city = city
    local id = city.id
    city:remove()
    assert.same({ nil, nil, id }, { li.city, world:get(id), city.id })
    assert.is_true(world:spawn("city").id > id)
  end)

  it("stores changes made inside lists, maps and records", function()
    world:eval("local li = ...; li.troops.foot = 5; table.insert(li.heroes, { name = 'Wu' })", li)
    world:eval("local li = ...; li.heroes[1].level = li.heroes[1].level + li.troops.foot", li)
    assert.same({ { name = "Wu", level = 6 } }, li.heroes)
    fails("li.troops.foot = -1", 'troops%["foot"%] must be at least 0')
  end)

  it("stores the tables of many entities, however often each was read", function()
    local counts = [[
      local counts = {}
      for index, player in ipairs(ml.find("player")) do counts[index] = player.troops.foot or 0 end
      return counts
    ]]
    local expected = { 2 }
    for index = 2, 100 do
      expected[index] = 2 * index
    end
    world:eval([[
      for _ = 2, 100 do ml.spawn("player") end
      for _ = 1, 2 do
        for index, player in ipairs(ml.find("player")) do
          player.troops.foot = (player.troops.foot or 0) + index
        end
      end
    ]])
    assert.same(expected, world:eval(counts))
  end)

  it("lets go of a table once its field is assigned to", function()
    world:eval(
      [[
      local li = ...
      local troops, heroes = li.troops, li.heroes
      li.troops, li.heroes = { foot = 1 }, { { name = "Yu" } }
      troops.horse, heroes[1] = 2, { name = "Fei" }
      li.troops.bow = 3
    ]],
      li
    )
    assert.same({ foot = 1, bow = 3 }, li.troops)
    assert.same({ { name = "Yu", level = 1 } }, li.heroes)
  end)

  it("forgets the tables of a handler that fails", function()
    fails("li.troops.foot = 5 error('no')", "no")
    assert.same({}, world:eval("return (...).troops", li))
  end)

  it("drops entities that have gone from its lists", function()
    local a, b = world:spawn("player"), world:spawn("player")
    li.friends = { a, b }
    a:remove()
    assert.same({ b }, li.friends)
  end)

  for _, json in ipairs({ "[]", "{}", "123456789012345", '{"a":[[],{}]}' }) do
    it("gives back " .. json .. " as it was, after a restart too", function()
      li.junk = codec.from_json(json)
      world:restart()
      assert.equal(json, codec.to_json(li.junk))
    end)
  end

  it("keeps a sparse table sparse", function()
    li.junk = { [10001] = 1 }
    assert.same({ [10001] = 1 }, li.junk)
  end)

  it("follows its owner from team to team", function()
    local city, team = world:spawn("city", { owner = li }), world:spawn("team")
    li.team = team
    assert.same({ team, team }, { city.team, world:spawn("camp", { owner = li }).team })
    team:remove()
    assert.same({}, { li.team, city.team })
  end)

  it("may declare fields with the names of an army's properties", function()
    local camp = world:spawn("camp", { at = { x = 0, y = 0 }, state = "cosy", target = 7 })
    camp:march("go", { x = 3, y = 0 })
    world:advance(5)
    assert.same({ "cosy", 7, 3 }, { camp.state, camp.target, camp.x })
  end)

  describe("spawned near a place", function()
    it("takes that tile, and then the nearest free ones", function()
      local distances = world:eval([[
        local centre, found = { x = 10, y = 10 }, {}
        for i = 1, 8 do found[i] = ml.distance(ml.spawn("camp", { near = centre }), centre) end
        return found
      ]])
      assert.same({ 0, 1, 1, 1, 1, 1, 1, 2 }, distances)
    end)

    it("leaves room for footprints", function()
      local spot = { near = { x = 10, y = 10 }, level = 1 }
      assert.equal(
        3,
        world:read("return ml.distance(...)", world:spawn("keep", spot), world:spawn("keep", spot))
      )
    end)

    for _, shape in ipairs({ "hex", "square4", "square8" }) do
      it("never walls another building in, on " .. shape, function()
        world = testing.world({ rules = RULES, shape = shape })
        world:eval("for _ = 1, 150 do ml.spawn('city', { near = { x = 10, y = 10 } }) end")
        local shut_in = world:eval([[
          local count = 0
          for _, city in ipairs(ml.find("city")) do
            if not ml.route(city, { x = 60, y = 60 }) then count = count + 1 end
          end
          return count
        ]])
        assert.equal(0, shut_in)
      end)
    end

    it("says so when the map is full", function()
      world = testing.world({ rules = RULES, map = { ".#" } })
      world:spawn("city", { near = { x = 1, y = 0 } })
      assert_raises(function()
        world:spawn("city", { near = { x = 1, y = 0 } })
      end, "no free tile")
    end)
  end)
end)
