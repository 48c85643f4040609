-- Entities that a handler removes, in the tables that it had already read.
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("dog", { tag = "string" })
  ml.entity("player", {
    dogs = "list ref dog",
    spare = "list ref dog",
    bones = "map ref dog int",
    kennels = "map int ref dog",
    sled = { record = { lead = "ref dog", team = "list ref dog" } },
    alarms = "list timer",
  })
  ml.on("rung", function() end)
  ml.on("player_created", function(p)
    for tag in ("abcd"):gmatch(".") do
      local dog = ml.spawn("dog", { tag = tag })
      table.insert(p.dogs, dog)
      table.insert(p.alarms, dog:after(99, "rung"))
      p.bones[dog], p.kennels[#p.dogs] = 1, dog
    end
    p.sled = { lead = p.dogs[1], team = p.dogs }
  end)
]]
local PRELUDE = [[
  local p = ...
  local function tags(dogs)
    local text = ""
    for _, dog in pairs(dogs) do text = text .. dog.tag end
    return text
  end
]]

describe("an entity that its handler removes", function()
  local world
  setup(function()
    world = testing.world({ rules = RULES })
  end)

  -- Each has the source, what it returns, and the dogs that are then listed.
  for name, case in pairs({
    ["drops out of a list"] = {
      "p.dogs[1]:remove(); return tags(p.dogs) .. #p.dogs .. p.dogs[1].tag",
      "bcd3b",
      "bcd",
    },
    ["drops out of maps, which keep their keys"] = {
      [[local dog = next(p.bones); p.kennels[1]:remove()
        return tostring(p.bones[dog]) .. tags(p.kennels) .. p.kennels[2].tag]],
      "nilbcdb",
      "bcd",
    },
    ["drops out of records, at any depth"] = {
      "p.sled.lead:remove(); return tostring(p.sled.lead) .. tags(p.sled.team)",
      "nilbcd",
      "bcd",
    },
    ["takes its timers out of lists"] = {
      "p.alarms[4]:cancel(); p.dogs[1]:remove(); return #p.alarms",
      2,
      "bcd",
    },
    ["drops out of a list that is assigned"] = {
      "local dogs = p.dogs; dogs[2]:remove(); p.spare = dogs; return tags(p.spare)",
      "acd",
      "acd",
    },
    ["leaves the list one table, through either name"] = {
      [[local dogs = p.dogs; dogs[1]:remove()
        table.insert(p.dogs, ml.spawn("dog", { tag = "e" }))
        table.insert(dogs, ml.spawn("dog", { tag = "f" }))
        return tags(p.dogs)]],
      "bcdef",
      "bcdef",
    },
    ["does not make ipairs skip"] = {
      [[local seen = ""
        for _, dog in ipairs(p.dogs) do dog:remove(); seen = seen .. tags(p.dogs) .. "," end
        return seen]],
      "bcd,cd,d,,",
      "",
    },
    ["does not make pairs skip"] = {
      "local n = 0; for _, dog in pairs(p.dogs) do dog:remove(); n = n + #p.dogs end; return n",
      6,
      "",
    },
    ["does not make a counting loop skip"] = {
      "for i = 1, #p.dogs do p.dogs[i]:remove() end; return #p.dogs",
      0,
      "",
    },
    ["drops out in a loop that only repeats"] = {
      "for _ = 1, 2 do p.dogs[1]:remove() end; return #p.dogs",
      2,
      "cd",
    },
    ["drops out of a variable that would fail on it"] = {
      "local dogs = p.dogs; dogs[1]:remove(); dogs[2]:remove(); return tags(dogs) .. #dogs",
      "cd2",
      "cd",
    },
    ["drops out of a list from which a living one is then taken"] = {
      "p.dogs[1]:remove(); return tags(p.dogs) .. table.remove(p.dogs).tag .. #p.dogs",
      "bcdd2",
      "bc",
    },
    ["drops out of a list that is then sorted"] = {
      [[p.dogs[1]:remove(); local n = #p.dogs
        table.sort(p.dogs, function(a, b) return a.id > b.id end); return n]],
      3,
      "dcb",
    },
    ["drops out of one field while another is tidied by hand"] = {
      "local team = p.sled.team; p.dogs[1]:remove(); table.remove(p.dogs, 1); return #p.sled.team",
      3,
      "bcd",
    },
    ["lets a loop go by its positions"] = {
      "for i in ipairs(p.dogs) do p.dogs[i]:remove() end",
      nil,
      "",
    },
    ["lets a list be drained from its front"] = {
      "local n = 0; while p.dogs[1] do p.dogs[1]:remove(); n = n + 1 end; return n",
      4,
      "",
    },
    ["takes no other with it when its position is removed too"] = {
      [[p.dogs[1]:remove(); table.remove(p.dogs, 1)
        p.dogs[3]:remove(); table.remove(p.dogs)
        return table.remove(p.dogs, 1).tag]],
      "b",
      "c",
    },
    ["does so in a loop too"] = {
      [[for i, dog in ipairs(p.dogs) do
          if dog.tag == "a" or dog.tag == "c" then dog:remove(); table.remove(p.dogs, i) end
        end]],
      nil,
      "bd",
    },
    ["may be replaced where it was"] = {
      [[for i, dog in ipairs(p.dogs) do
          if i ~= 2 then dog:remove(); p.dogs[i] = ml.spawn("dog", { tag = tostring(i) }) end
        end
        p.dogs[2]:remove(); p.dogs[2] = ml.spawn("dog", { tag = "x" })]],
      nil,
      "1x34",
    },
  }) do
    it(name, function()
      local player = world:login(name)
      assert.equal(case[2], world:eval(PRELUDE .. case[1], player))
      assert.equal(case[3], world:read(PRELUDE .. "return tags(p.dogs)", player))
    end)
  end

  -- The oracle is the same code on a plain list of letters.
  for _, source in ipairs({
    "table.remove(p.dogs, i)",
    "if i == 4 then p.dogs[#p.dogs] = nil else table.remove(p.dogs, i) end",
    "table.remove(p.dogs, i == 4 and #p.dogs or i)",
    "p.dogs[i] = p.dogs[#p.dogs]; p.dogs[#p.dogs] = nil",
    "local dogs = p.dogs; dogs[i] = dogs[#dogs]; dogs[#dogs] = nil",
    "local last = table.remove(p.dogs); if i <= #p.dogs then p.dogs[i] = last end",
    "for j = i, #p.dogs do p.dogs[j] = p.dogs[j + 1] end",
    "for j in pairs(p.dogs) do p.dogs[j] = nil end",
    "local at; for j, d in ipairs(p.dogs) do at = d == dead and j or at end table.remove(p.dogs, at)",
    "local l = {}; for j, d in ipairs(p.dogs) do l[#l + 1] = j ~= i and d or nil end p.dogs = l",
  }) do
    it("takes no other with it in: " .. source, function()
      for i = 1, 4 do
        local plain, player = { dogs = { "a", "b", "c", "d" } }, world:login(i .. source:sub(-50))
        local start = "local p, i = ...; local dead = p.dogs[i]; "
        assert(loadstring(start .. source))(plain, i)
        world:eval(start .. "dead:remove(); " .. source, player, i)
        assert.equal(table.concat(plain.dogs), world:read(PRELUDE .. "return tags(p.dogs)", player))
      end
    end)
  end

  it("leaves a failure or a refusal as it is, and has a handler's effects once", function()
    local player, start =
      world:login("once"), "local p = ...; local dog = p.dogs[1]; dog:remove(); "
    for source, pattern in pairs({
      ["return dog.tag"] = "no longer exists",
      ["return p.dogs[9].tag"] = "a nil value",
      ['assert(#p.dogs == 4, "too few")'] = "too few",
    }) do
      assert.error_matches(function()
        world:eval(start .. source, player)
      end, pattern)
    end
    local notices = #world.notices
    world:eval(start .. 'ml.notify(p, "lost"); table.remove(p.dogs, 1)', player)
    assert.equal(notices + 1, #world.notices)
  end)

  it("gives one hash on any number of workers, when handlers run again", function()
    local rules = RULES
      .. [[ml.command("raid", { run = function()
        local p = ml.find("player")[math.random(6)]
        local dogs, i, how = p.dogs, math.random(#p.dogs), math.random(4)
        dogs[i]:remove()
        if how == 1 then table.remove(p.dogs, i)
        elseif how == 2 then p.dogs[i] = p.dogs[#p.dogs]; p.dogs[#p.dogs] = nil
        elseif how == 3 then for _, dog in ipairs(dogs) do dog.tag = "" .. math.random(9) end
        else table.sort(p.dogs, function(a, b) return a.id > b.id end) end
        table.insert(p.dogs, ml.spawn("dog"))
        assert(#p.dogs == 4)
      end })]]
    local function play(workers, shuffle)
      local raided, players =
        testing.world({ rules = rules, workers = workers, shuffle = shuffle }), {}
      for index = 1, 6 do
        players[index] = raided:login("p" .. index)
      end
      for step = 1, 360 do
        raided:queue(players[step % 6 + 1], "raid", {}, tostring(step))
        if step % 6 == 0 then raided:tick() end
      end
      return raided:status().state_hash
    end
    assert.equal(play(1), play(3, 5))
  end)

  it("is visited in a long list, whose loop is compiled, within a handler's budget", function()
    assert(world:reload(RULES .. [[ml.command("cull", { run = function(p)
      for _ = 1, 596 do table.insert(p.dogs, ml.spawn("dog")) end
      local left = 0
      for _, dog in ipairs(p.dogs) do dog:remove(); left = left + #p.dogs end
      return left
    end })]]))
    assert.equal(599 * 600 / 2, world:command(world:login("li"), "cull").value)
  end)
end)
