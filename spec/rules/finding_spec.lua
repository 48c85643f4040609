local testing = require("marchland.testing")

-- Each round changes some units, and holds a random list, count and rank against a plain sort, in the
-- same transaction. Each shape is a combination of fields, and a kind has indexes for only 32.
local RULES = [[
  local ml = require("marchland")
  ml.entity("unit", {
    power = { "int", index = true }, best = { "number?", index = true }, plain = "int",
    name = { "string", index = true }, motto = { "string?", index = true }, note = "string",
    grade = { "enum recruit captain admiral", index = true }, awake = { "bool", index = true },
    foe = "ref unit",
  })
  local GRADES = { "recruit", "captain", "admiral" }
  local PLACES = { recruit = 1, captain = 2, admiral = 3 }
  local PIECES = { "a", "b", "Z", "é", "è", "李", "杏", "\0", "😀", "\239\189\154", ("long"):rep(40) }
  local KEYS = { "power", "power", "best", "plain", "name", "name", "motto", "note", "grade", "awake", "foe", "team", "id" }
  local CONDITIONS = { "team", "awake", "grade", "power", "best", "name", "motto", "note", "plain", "foe", "near" }
  local function any_of(list) return list[math.random(#list)] end
  local function somewhere() return { x = math.random(0, 19), y = math.random(0, 19) } end
  local function text(most)
    local pieces = {}
    for i = 1, math.random(0, most) do pieces[i] = any_of(PIECES) end
    return table.concat(pieces)
  end

  local function change(unit, units)
    local roll = math.random(10)
    if roll == 1 then unit.power = math.random(-3, 3)
    elseif roll == 2 then unit:add("power", 1)
    elseif roll == 3 then unit.best = math.random(3) > 1 and math.random(-9, 9) / 4 or nil
    elseif roll == 4 then unit.name, unit.note = text(3), text(2)
    elseif roll == 5 then unit.motto = math.random(3) > 1 and text(2) or nil
    elseif roll == 6 then unit.grade, unit.awake = any_of(GRADES), math.random(2) == 1
    elseif roll == 7 then unit.team = math.random(4) > 1 and any_of(ml.find("team")) or nil
    elseif roll == 8 then unit.plain = math.random(2) unit:place(somewhere())
    else unit.foe = any_of(units) end
  end

  ml.on("world_created", function()
    local units = {}
    for _ = 1, 2 do ml.spawn("team") end
    for i = 1, 130 do units[i] = ml.spawn("unit", { at = somewhere(), name = text(3) }) end
    for _ = 1, 1500 do change(any_of(units), units) end
  end)

  local function churn(times)
    for _ = 1, times do
      local units, roll = ml.find("unit"), math.random(8)
      if roll == 1 then any_of(units):remove()
      elseif roll == 2 then ml.spawn("unit", { at = somewhere(), name = text(3) })
      else change(any_of(units), units) end
    end
  end

  -- The shape's number decides the fields, and chance the values.
  local function random_filter(shape, units)
    local state = shape * 7919 + 13
    local function pick(count)
      state = state * 48271 % 2147483647
      return state % count + 1
    end
    local filter, order = {}, {}
    for _ = 2, pick(3) do
      local name = CONDITIONS[pick(#CONDITIONS)]
      local ranged, low = pick(3) > 1, math.random(-3, 2)
      if name == "team" then filter.team = ranged and any_of(ml.find("team"))
      elseif name == "foe" then filter.foe = not ranged and any_of(units)
      elseif name == "awake" then filter.awake = math.random(2) == 1
      elseif name == "grade" then filter.grade = any_of(GRADES)
      elseif name == "near" then filter.near, filter.within = somewhere(), ranged and 9 or nil
      elseif name == "name" or name == "motto" or name == "note" then
        filter[name] = ranged and { prefix = text(1) } or text(1)
      else filter[name] = ranged and any_of({ { min = low }, { max = low }, { min = low, max = 1 } }) or low end
      if type(filter[name]) == "table" and name ~= "near" and pick(2) == 1 then order[1] = name end
    end
    for _ = 2, pick(4) do order[#order + 1] = KEYS[pick(#KEYS)] end
    for i, name in ipairs(order) do order[i] = pick(2) == 1 and "-" .. name or name end
    filter.limit = any_of({ 0, 1, 3, 7, 20, false }) or nil
    filter.after = math.random(2) == 1 and any_of(units) or nil
    return filter, #order > 1 and order or order[1]
  end

  local function matches(unit, filter)
    for _, name in ipairs(CONDITIONS) do
      local wanted, value = filter[name], name ~= "near" and unit[name]
      if name == "near" then
        if filter.within and ml.distance(unit, wanted) > filter.within then return false end
      elseif type(wanted) == "table" and wanted.prefix then
        if not value or value:sub(1, #wanted.prefix) ~= wanted.prefix then return false end
      elseif type(wanted) == "table" then
        if not value or value < (wanted.min or value) or value > (wanted.max or value) then return false end
      elseif wanted ~= nil and (value or false) ~= wanted then
        return false
      end
    end
    return true
  end

  local function by_hand(units, filter, order)
    local keys, found = type(order) == "table" and order or { order or filter.near and "near" or "id" }, {}
    local names, rows = {}, {}
    for i, key in ipairs(keys) do names[i] = key:match("%a+") end
    local function row_of(unit)
      local row = { unit = unit, id = unit.id }
      for i, name in ipairs(names) do
        local value = name == "near" and ml.distance(unit, filter.near) or unit[name]
        if name == "grade" then value = PLACES[value] end
        if name == "awake" then value = value and 1 or 0 end
        row[i] = type(value) == "userdata" and value.id or value
      end
      return row
    end
    local function before(a, b)
      for i = 1, #keys do
        if a[i] ~= b[i] then
          if a[i] == nil or b[i] == nil then return b[i] == nil end
          return (a[i] < b[i]) == (keys[i] == names[i])
        end
      end
      return a.id < b.id
    end
    local last = filter.after and row_of(filter.after)
    for _, unit in ipairs(units) do
      local row = matches(unit, filter) and (names[1] ~= "best" or unit.best) and row_of(unit)
      if row and (not last or before(last, row)) then rows[#rows + 1] = row end
    end
    table.sort(rows, before)
    for i = 1, math.min(#rows, filter.limit or #rows) do found[i] = rows[i].unit end
    return found
  end

  local function compare(shape)
    local units = ml.find("unit")
    local filter, order = random_filter(shape, units)
    local expected = by_hand(units, filter, order)
    local subject, place = any_of(math.random(3) > 1 and expected[1] and expected or units), nil
    for i, unit in ipairs(expected) do place = unit == subject and i or place end
    local rank = ml.rank(subject, order or not filter.near and "id" or nil, filter)
    filter.order_by = order
    return {
      found = { shape, ml.find("unit", filter), ml.count("unit", filter), rank or false },
      expected = { shape, expected, #expected, place or false },
    }
  end

  ml.command("round", { args = { shape = "int" }, run = function(_, args)
    local first = compare(args.shape)
    churn(any_of({ 0, 1, 4, 80 })) -- a count has another way to take in many writes
    local second = compare(args.shape)
    churn(math.random(0, 6))
    return { first, second, compare(args.shape) }
  end })
]]

local ROWS = {}
for y = 1, 20 do
  ROWS[y] = ("."):rep(20)
end

describe("finding, counting and ranking", function()
  ---@return string state_hash
  local function play(options, seed, shapes, ticks)
    options.rules, options.map, options.settings = RULES, ROWS, { seed = seed }
    local world, players, hits = testing.world(options), {}, 0
    for index = 1, 5 do
      players[index] = world:login("p" .. index)
    end
    for tick = 1, ticks do
      local replies = {}
      for index, player in ipairs(players) do
        replies[index] =
          world:queue(player, "round", { shape = seed * 1000 + (tick * 5 + index) % shapes })
      end
      world:advance(0.1)
      for _, reply in ipairs(replies) do
        for _, pair in ipairs(world:value_of(reply())) do
          assert.same(pair.expected, pair.found)
          hits = hits + pair.found[3]
        end
      end
    end
    assert.is_true(hits > ticks * 20)
    return world:status().state_hash
  end

  it("agrees with a plain sort, by an index", function()
    for seed = 1, 6 do
      play({}, seed, 40, 12)
    end
  end)

  it("agrees once the kind has no room for another index", function()
    play({}, 100, 1000, 70)
  end)

  it("gives one state on any number of workers", function()
    assert.equal(
      play({ workers = 1 }, 200, 40, 20),
      play({ workers = 3, shuffle = 1 }, 200, 40, 20)
    )
  end)
end)
