local testing = require("marchland.testing")

-- Each round changes some units, then holds random queries against a plain loop over all of them,
-- in the same transaction, so that the indexes and the transaction's own writes both count.
local RULES = [[
  local ml = require("marchland")
  ml.entity("unit", {
    power = { "int", index = true }, plain = "int", tag = { "enum a b c", index = true }, foe = "ref unit",
    flag = "bool", label = { "string", index = true },
  })
  ml.march("go", { speed = function(unit) return 1 + unit.id % 7 * 40 end })
  local function any_of(list) return list[math.random(#list)] end
  local function somewhere() return { x = math.random(0, 199), y = math.random(0, 199) } end

  ml.on("world_created", function()
    for _ = 1, 3 do ml.spawn("player", { team = ml.spawn("team") }) end
  end)

  local function churn()
    for _ = 1, math.random(0, 12) do
      local units, roll = ml.find("unit"), math.random(8)
      local unit = #units > 60 and any_of(units) or ml.spawn("unit", { at = somewhere() })
      if roll == 1 then unit:remove()
      elseif roll == 2 then unit.owner = any_of(ml.find("player"))
      elseif roll == 3 then unit:place(somewhere())
      elseif roll == 4 then unit.foe, unit.tag = units[1], any_of({ "a", "b", "c" })
      elseif roll == 5 then
        unit.power, unit.plain = math.random(-5, 5), math.random(3)
        unit.flag, unit.label = unit.power > 0, unit.plain % 2 == 1 and "odd" or "even"
      else unit:march("go", somewhere()) end
    end
  end

  local function random_filter()
    local choices = {
      owner = any_of(ml.find("player")), team = any_of(ml.find("team")), foe = ml.find("unit")[1] or false,
      tag = any_of({ "a", "b" }), plain = math.random(0, 1), power = any_of({ 0, { min = -2, max = 3 }, { min = 1 } }),
      near = any_of({ somewhere(), (any_of({ somewhere(), unpack(ml.find("unit")) })) }),
      flag = math.random(2) == 1, label = any_of({ "", "odd" }), limit = math.random(0, 5), order_by = any_of({ "power", "-power", "-plain" }),
      state = any_of({ "moving", "waiting" }),
    }
    local filter = {}
    for name, value in pairs(choices) do
      if math.random(name == "near" and 3 or 5) == 1 then filter[name] = value end
    end
    filter.within = filter.near and any_of({ 5, 40, 90, false }) or nil
    return filter
  end

  local function matches(unit, filter)
    for _, name in ipairs({ "owner", "team", "foe", "tag", "plain", "power", "state", "flag", "label" }) do
      local wanted = filter[name]
      if type(wanted) == "table" then
        if unit[name] < wanted.min or unit[name] > (wanted.max or 99) then return false end
      elseif wanted ~= nil and (unit[name] or false) ~= wanted then
        return false
      end
    end
    return not filter.within or ml.distance(unit, filter.near) <= filter.within
  end

  local function by_hand(filter)
    local found, rank = {}, {}
    local sign, field = (filter.order_by or ""):match("^(%-?)(.+)$")
    for _, unit in ipairs(ml.find("unit")) do
      if matches(unit, filter) then found[#found + 1] = unit end
      rank[unit] = field and unit[field] * (sign == "" and 1 or -1) or filter.near and ml.distance(unit, filter.near) or 0
    end
    table.sort(found, function(a, b) return rank[a] < rank[b] or (rank[a] == rank[b] and a.id < b.id) end)
    return { unpack(found, 1, math.min(#found, filter.limit or #found)) }
  end

  ml.command("round", { run = function()
    local found, expected = {}, {}
    for i = 1, 8 do
      if i % 4 == 0 then churn() end
      local filter = random_filter()
      found[i], expected[i] = ml.find("unit", filter), by_hand(filter)
    end
    return { found = found, expected = expected }
  end })
]]

describe("ml.find", function()
  local rows = {}
  for y = 1, 200 do
    rows[y] = ("."):rep(200)
  end

  for seed, shape in ipairs({ "hex", "square8" }) do
    it("agrees with a loop over every entity, on " .. shape, function()
      local world =
        testing.world({ rules = RULES, map = rows, shape = shape, settings = { seed = seed } })
      local li, hits = world:login("li"), 0
      for round = 1, 150 do
        local value = world:command(li, "round").value
        assert.same(value.expected, value.found)
        hits = hits + #value.found[1]
        world:advance(round % 5 * 1.7)
      end
      assert.is_true(hits > 300)
    end)
  end

  it("takes a field before an option of the same name", function()
    local world =
      testing.world({ rules = 'require("marchland").entity("well", { limit = "int" })' })
    local wells =
      world:eval("for i = 1, 3 do ml.spawn('well', { limit = i }) end return ml.find('well')")
    assert.same({ wells[2] }, world:find("well", { limit = 2 }))
  end)

  it("pages by id", function()
    local world = testing.world({ rules = RULES })
    local players = world:find("player")
    assert.same({ players[2] }, world:find("player", { after = players[1], limit = 1 }))
  end)

  it("costs what it finds, not what the world holds", function()
    local world = testing.world({
      settings = { limits = { instructions = 10000 } },
      rules = RULES
        .. [[
        ml.command("look", { run = function(player)
          return #ml.find("unit", { owner = player }) + #ml.find("unit", { order_by = "-power", limit = 3 })
            + #ml.find("unit", { near = { x = 60, y = 60 }, within = 2 })
        end })
        ml.command("scan", { run = function() return #ml.find("unit", { plain = 1 }) end })
      ]],
      allow_faults = true,
    })
    for _ = 1, 50 do
      world:eval("for i = 1, 400 do ml.spawn('unit', { x = i % 20, y = 1, power = i }) end")
    end
    local li = world:login("li")
    assert.equal(3, world:command(li, "look").value)
    assert.matches("instructions", world:command(li, "scan").error.message)
  end)

  for pattern, filter in pairs({
    ['Did you mean "power"'] = { powr = 1 },
    ["within needs near"] = { within = 1 },
    ['no field "tga" to order by. Did you mean "tag"'] = { order_by = "tga" },
    ["limit must be a whole number"] = { limit = 1.5 },
    ["flag must be true or false"] = { flag = 1 },
    ["owner must be an entity"] = { owner = 5 },
  }) do
    it("says: " .. pattern, function()
      local world = testing.world({ rules = RULES })
      assert.error_matches(function()
        world:find("unit", filter)
      end, pattern)
    end)
  end
end)
