local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { log = "string", cursed = "bool" })
  local function write(player, word)
    player.log = player.log .. word .. (player.online and "+" or "-") .. " "
  end
  ml.on("player_login", function(player) write(player, "in") end)
  ml.on("player_logout", function(player)
    write(player, "out")
    if player.cursed then error("cursed") end
  end)
  ml.command("wave", { run = function(player) write(player, "wave") end })
]]

local function new_world(rules, options)
  options = options or {}
  options.rules, options.map = rules, { "..", ".." }
  return testing.world(options)
end

local function names(players)
  local list = {}
  for index, player in ipairs(players) do
    list[index] = player.name
  end
  return list
end

describe("presence", function()
  it("gives one logout, however many logins came before it", function()
    local world = new_world(RULES)
    local li = world:login("li")
    world:login("li")
    world:logout(li)
    world:logout(li)
    assert.is_false(li.online)
    world:login("li")
    assert.is_true(li.online)
    assert.equal("in+ in+ out- in+ ", li.log)
  end)

  it("runs a logout after the commands that came before it", function()
    local world = new_world(RULES)
    local li = world:login("li")
    world:queue(li, "wave")
    world:queue(li, "wave")
    world:logout(li)
    assert.equal("in+ wave+ wave+ out- ", li.log)
  end)

  it("finds players by it, and by their account", function()
    local world = new_world(RULES)
    local li, wu = world:login("li"), world:login("wu")
    local spawned = world:spawn("player", { name = "npc" })
    world:logout(wu)
    li.name = "Li the Great"
    assert.same({ "Li the Great" }, names(world:find("player", { online = true })))
    assert.same({ "wu", "npc" }, names(world:find("player", { online = false })))
    assert.same({ "Li the Great" }, names(world:find("player", { account = "li" })))
    assert.same({}, world:find("player", { account = "npc" }))
    assert.equal("li", li.account)
    assert.is_nil(spawned.account)
    assert.is_false(spawned.online)
  end)

  it("lets no rule set either field", function()
    local world = new_world(RULES)
    local li = world:login("li")
    for name, value in pairs({ online = false, account = "wu" }) do
      assert_raises(function()
        li[name] = value
      end, name .. " cannot be set")
      assert_raises(function()
        world:spawn("player", { [name] = value })
      end, name .. " cannot be set")
    end
  end)

  it("ignores the logout of a session that was replaced", function()
    local world = new_world(RULES)
    local li = world:login("li")
    world:submit("login", { name = "li", gateway = 7, session = 1 })
    world:submit("login", { name = "li", gateway = 8, session = 2 })
    world:submit("logout", { gateway = 7, session = 1, lost = true }, li.id)
    world:submit("logout", { gateway = 7, session = 2 }, li.id)
    world:submit("logout", { gateway = 8, session = 1 }, li.id)
    world:tick()
    assert.equal("in+ in+ in+ ", li.log)
    assert.same({}, world.disconnects)
    world:submit("logout", { gateway = 8, session = 2, lost = true }, li.id)
    world:tick()
    assert.equal("in+ in+ in+ out- ", li.log)
    assert.equal("shutdown", world.disconnects[1].error.code)
  end)

  it("stores nothing for a login that names no gateway, as those of 0.1.0 do not", function()
    local world = new_world("")
    local li = world:login("li")
    world:logout(li)
    local before = world:status().state_hash
    local reply = world:submit("login", { name = "li" })
    world:tick()
    assert.equal(li.id, reply().value.player)
    assert.equal(before, world:status().state_hash)
  end)

  it("parks a logout that fails, with the player offline", function()
    local world = new_world(RULES, { allow_faults = true })
    local li = world:login("li")
    li.cursed = true
    world:logout(li)
    world:logout(li)
    assert.is_false(li.online)
    assert.equal("in+ ", li.log)
    assert.equal(1, #world.faults)
    assert.same({ "on player_logout", true }, { world.faults[1].handler, world.faults[1].parked })
    assert.matches("rules/spec.lua:9: cursed", world:read("return ml.parked()[1].message"))
    li.cursed = false
    world:eval("ml.retry()")
    world:advance(1)
    assert.equal("in+ out- ", li.log)
  end)

  it("keeps logouts while their handler is disabled", function()
    local world = new_world(RULES)
    local li = world:login("li")
    world:submit("disable", { name = "player_logout", disabled = true })
    world:tick()
    world:logout(li)
    world:advance(1)
    assert.same({ false, "in+ " }, { li.online, li.log })
    world:submit("disable", { name = "player_logout", disabled = false })
    world:advance(1)
    assert.equal("in+ out- ", li.log)
  end)

  it("leaves a player whose login is refused as they were", function()
    local world = new_world(RULES .. [[
      ml.on("player_login", function(player) if player.cursed then ml.refuse("no") end end)
    ]])
    local li = world:login("li")
    world:logout(li)
    li.cursed = true
    assert.has_error(function()
      world:login("li")
    end, "no")
    assert.same({ false, "in+ out- " }, { li.online, li.log })
  end)

  it("gives one hash on any number of workers", function()
    local function run(options)
      options.allow_faults = true
      local world = new_world(RULES .. [[
        ml.on("player_created", function(player) player.cursed = player.name:find("7") ~= nil end)
        ml.on("player_logout", function(player)
          player.log = player.log .. #ml.find("player", { online = true })
        end)
      ]], options)
      math.randomseed(5)
      local ids = {}
      for round = 1, 12 do
        local replies = {}
        for number = 1, 60 do
          if ids[number] and math.random() < 0.5 then
            world:submit("logout", { gateway = 1, session = round - 1 }, ids[number])
          end
          if math.random() < 0.6 then
            local login = { name = "p" .. number, gateway = 1, session = round }
            replies[number] = world:submit("login", login)
          end
        end
        world:tick()
        for number, reply in pairs(replies) do
          ids[number] = reply().value.player
        end
      end
      assert.is_true(#world.faults > 0)
      return assert(world:status().state_hash)
    end
    local alone = run({ workers = 1 })
    assert.equal(alone, run({ workers = 3, shuffle = 1 }))
    assert.equal(alone, run({ workers = 4, shuffle = 2 }))
  end)
end)

describe("a game with its own names for presence", function()
  it("keeps its fields", function()
    local world = new_world([[
      require("marchland").entity("player", { online = "int", account = "number" })
    ]])
    local li = world:login("li")
    assert.same({ 0, 0 }, { li.online, li.account })
    li.online, li.account = 3, 2.5
    world:logout(li)
    assert.same({ li }, world:find("player", { online = 3, account = 2.5 }))
  end)

  it("keeps a timer or message called player_logout to itself", function()
    for _, start in ipairs({
      'player:after(60 * math.max(1, 2), "player_logout")',
      "player:send 'x'; ml.send(\n'player_logout', player)",
    }) do
      local world = new_world(RULES .. [[
        ml.on("x", function() end)
        ml.command("idle", { run = function(player) ]] .. start .. [[ end })
      ]])
      local li = world:login("li")
      world:logout(li)
      assert.equal("in+ ", li.log)
      assert.matches("^rules/spec.lua starts a timer .* logouts do not run", world.printed[1])
      world:command(world:login("li"), "idle")
      world:advance(120)
      assert.equal("in+ in+ out+ ", li.log)
    end
  end)

  it("does not take a comment, an argument or an emitted event for such a timer", function()
    local world = new_world(RULES .. [[
      -- This was once player:after(60, "player_logout").
      --[=[
      ml.send("player_logout")
      ]=]
      ml.on("tell", function() end)
      ml.on("player_logout", function(player)
        ml.emit("player_logout", {})
        ml.send("tell", "player_logout")
        player:after(1, "tell", "player_logout")
        ml.mail.send(player, "player_logout", {})
      end)
    ]])
    world:logout(world:login("li"))
    assert.same({}, world.printed)
    assert.equal("player_logout", world:emitted()[1].name)
  end)

  it("may have a handler with a name near it, unless 0.1.0 refused that too", function()
    new_world('require("marchland").on("player_logouts", print)')
    assert_raises(function()
      new_world('require("marchland").on("player_logut", print)')
    end, 'Did you mean "player_logout"')
  end)
end)
