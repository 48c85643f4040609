local assert_raises = require("spec.rules.assert_raises")
local codec = require("marchland.codec")
local testing = require("marchland.testing")

local RULES = [[local ml = require("marchland")
  ml.entity("player", { gold = "int", diary = "any", rival = "ref", upgrade = "timer?" })
  ml.entity("port", { motto = "string" })
  ml.entity("ship", { cargo = "map int int" })
  ml.entity("crate", { label = "string" })
  ml.tiles({ level = "int" })
  ml.march("sail", {
    speed = 1,
    on_arrive = function(ship, target) if target.kind == "port" then ship:dock(target) end end,
    on_leave = function(ship) ml.spawn("crate", { owner = ship.owner, label = "wages" }) end,
  })
  ml.on("ring", function() end)
  ml.on("player_erasing", function(player)
    if player.gold < 0 then ml.refuse({ reason = "in_debt" }) end
    for _, crate in ipairs(ml.find("crate", { owner = player, label = "heirloom" })) do
      crate.owner = player.rival
    end
  end)
  ml.command("earn", { run = function(player) player.gold = player.gold + 1 return player.gold end })
  ml.command("break", { run = function(player) error("the rival has " .. player.rival.gold) end })
  ml.command("do", { args = { act = "string", who = "string", options = "any" },
    run = function(_, args) return ml.support[args.act](args.who, args.options) end })
  ml.query("peek", { run = function(player) return ml.support.show(player) end })
]]

local function new_world(options)
  options = options or {}
  options.rules = options.rules or RULES
  options.settings = { mail = { folders = { prizes = {} } }, terrains = { ice = 2 } }
  options.maps = { cove = { "...", "..." } }
  return testing.world(options)
end

---Gives li a bit of everything, some of it shared with bo.
local function settle(world)
  local li, bo = world:login("li"), world:login("bo")
  world:eval(
    [[local li, bo = ...
    local port = ml.spawn("port", { owner = li, x = 3, y = 3, motto = "ours" })
    local ship = ml.spawn("ship", { owner = port, x = 2, y = 3, cargo = { [7] = 2 } })
    ml.spawn("crate", { owner = ship, label = "tea" }):after(500, "ring", li, nil, bo)
    ship:march("sail", port)
    ml.spawn("ship", { owner = li, x = 1, y = 1 }):march("sail", { x = 12, y = 9 })
    ml.spawn("ship", { owner = bo, x = 4, y = 3 }):march("sail", port)
    ml.tile({ x = 5, y = 5 }).owner = li
    local cove = ml.instance("cove")
    cove.owner = li
    ml.spawn("ship", { owner = bo, instance = cove, x = 1, y = 1 })
    local guild = ml.spawn("team", { owner = li, name = "guild" })
    ml.spawn("crate", { owner = guild, label = "the guild's" })
    ml.spawn("team", { owner = li, name = "solo" })
    li.team, bo.team, li.rival, bo.diary, bo.gold = guild, guild, bo, "bo's secret", 31337
    li.upgrade = ml.after(100, "ring", li)
    ml.follow(bo, port)
    ml.mail.send(li, "hello", { from = bo })
    ml.mail.send(li, "prize", { port = port }, { folder = "prizes" })]],
    li,
    bo
  )
  world:advance(2)
  return li, bo
end

local function login(world, name)
  local reply = world:submit("login", { name = name })
  world:tick()
  return reply()
end

describe("ml.support", function()
  local world, li, bo

  before_each(function()
    world = new_world({ allow_faults = true })
    li, bo = settle(world)
  end)

  it("shows a player, by their entity or their account", function()
    local shown = world:eval("return ml.support.show(...)", li)
    assert.same({ "li", li.id, true }, { shown.account, shown.player, shown.online })
    assert.same({ port = 1, ship = 2, crate = 1, tile = 1, instance = 1, team = 2 }, shown.owns)
    assert.same(
      { 2, 2, "prizes" },
      { shown.mail.count, shown.mail.unread, shown.mail.newest[1].folder }
    )
    assert.same({ 2, 98 }, { shown.timers.count, math.ceil(shown.timers.next[1].remaining) })
    assert.equal(bo, shown.fields.rival)
    local digits = world:login("1234")
    assert.equal(digits.id, world:eval("return ml.support.show(1234)").player)
  end)

  it("names the mistake", function()
    for source, message in pairs({
      ['ml.support.show("nobody")'] = 'no player has the account "nobody"',
      ['ml.support.unban("nobody")'] = 'no player has the account "nobody"',
      ["ml.support.kick(nil)"] = "takes a player or an account, not nil",
      ['ml.support.kick(ml.find("port")[1])'] = "Did you mean its owner?",
      ['ml.support.ban("")'] = "account must be text of 1 to 256 bytes",
      ['ml.support.ban("li", { second = 5 })'] = 'Did you mean "seconds"?',
      ['ml.support.ban("li", { ["until"] = 5 })'] = "has already passed",
      ['ml.support.ban("li", { ["until"] = 4e9, seconds = 5 })'] = "not both",
      ['ml.support.ban("li", { reason = ("x"):rep(801) })'] = "at most 800 bytes",
      ['ml.support.ban(ml.spawn("player"))'] = "has no account",
    }) do
      assert_raises(function()
        world:eval(source)
      end, message)
    end
    assert.matches("a query stores nothing", world:query(li, "peek").error.message)
  end)

  it("is no way round the budget, nor into a system", function()
    world:reload(
      RULES
        .. [[
      ml.command("loop", { run = function(player)
        local text = ("x"):rep(100000)
        while true do ml.support.show(player) text:upper() end
      end })
      ml.system("watch", { every = 1, over = { "position" }, run = function() ml.support.kick("li") end })]]
    )
    assert.matches("over its budget of 45000000", world:command(li, "loop").error.message)
    world:advance(1)
    assert.matches("a system may not call ml.support.kick", world.faults[#world.faults].message)
  end)

  it("kicks with a reason, and lets the player in again", function()
    world:eval('ml.support.kick("li", { reason = "维护" })')
    local closed = world.disconnects[1]
    assert.same({ "kicked", { reason = "维护" } }, { closed.error.code, closed.error.params })
    assert.is_true(login(world, "li").ok)
  end)

  it("bans until an end, and then keeps nothing of it", function()
    local timers = world:status().timers
    local ban = world:eval('return ml.support.ban("li", { seconds = 1, reason = "spam" }).ban')
    assert.equal(ban.since + 1, ban["until"])
    local refusal = login(world, "li").error
    assert.same(
      { "banned", { reason = "spam", ["until"] = ban["until"] } },
      { refusal.code, refusal.params }
    )
    assert.equal("this account is banned until 2030-01-07 00:00 UTC: spam", refusal.message)
    assert.same(refusal, world.disconnects[1].error)
    world:restart()
    assert.is_false(login(world, "li").ok)
    world:advance(1)
    assert.equal(timers, world:status().timers)
    assert.is_nil(world.engine:snapshot():find("spam"))
    assert.is_true(login(world, "li").ok)
    assert.accepted(world:command(li, "earn"))
  end)

  it("runs no command that was queued behind a ban", function()
    world:queue(li, "do", { act = "ban", who = "li" })
    local behind = world:queue(li, "earn")
    world:tick()
    assert.same({ "banned", 0 }, { behind().error.code, li.gold })
    assert.is_true(world:eval('return ml.support.unban("li").lifted'))
    assert.is_false(world:eval('return ml.support.unban("li").lifted'))
    assert.accepted(world:command(li, "earn"))
  end)

  it("bans an account that has no player, or none any more", function()
    world:eval('ml.support.ban("new") ml.support.ban("li") ml.support.erase("li")')
    for _, account in ipairs({ "new", "li" }) do
      assert.equal("banned", login(world, account).error.code)
      local shown = world:eval("return ml.support.show(...)", account)
      assert.is_true(shown.ban ~= nil and shown.player == nil)
    end
    assert.equal(1, #world:find("player"))
  end)

  it("exports a parcel that names nothing outside it", function()
    world:command(li, "earn", {}, "first")
    world:command(li, "break", {}, 7)
    local parcel = world:eval('return ml.support.export("li")')
    local json, by_kind, outside = codec.to_json(parcel), {}, { ["$nil"] = true }
    for index, entity in ipairs(parcel.entities) do
      assert.equal(index, entity.id)
      by_kind[entity.kind] = entity
    end
    local function ref(entity)
      return { ["$ref"] = entity.id }
    end
    local player, crate = parcel.entities[1], by_kind.crate
    local ship = parcel.entities[crate.owner["$ref"]]
    assert.same({ 1, "li", 8 }, { parcel.parcel, parcel.account, #parcel.entities })
    assert.same(
      { "li", outside, outside },
      { player.fields.name, player.fields.rival, player.team }
    )
    assert.same(
      { ref(by_kind.port), { ["$map"] = { { 7, 2 } } } },
      { ship.owner, ship.fields.cargo }
    )
    assert.same({ "solo", "cove" }, { by_kind.team.fields.name, by_kind.instance.fields["$map"] })
    assert.same({ x = 3, y = 3 }, by_kind.port.place)
    local ring, upgrade = unpack(parcel.timers)
    assert.same({ ref(crate), { ref(player), outside, outside } }, { ring.entity, ring.args })
    assert.near(400, ring.remaining - upgrade.remaining, 1e-6)
    assert.same(ref(upgrade), player.fields.upgrade)
    assert.same(
      { "prizes", { port = ref(by_kind.port) } },
      { parcel.mail[1].folder, parcel.mail[1].data }
    )
    assert.same({ "first", 7 }, { parcel.receipts[1].command, parcel.receipts[2].command })
    assert.same({ ok = true, value = 1 }, parcel.receipts[1].result)
    for _, private in ipairs({ "secret", "31337", "guild" }) do
      assert.is_nil(json:find(private, 1, true))
    end
  end)

  it("exports what another world would need of tiles, instances and timers", function()
    local parcel = world:eval([[local li, bo = ml.account("li"), ml.account("bo")
      local cove = ml.find("instance")[1]
      local function tile(x, instance) return ml.tile({ x = x, y = 0, instance = instance }) end
      li:after(9, "ring", tile(7), tile(8), { tile(0, cove) }, tile(1, cove))
      tile(7).owner, tile(1, cove).level, tile(2, cove).owner = li, 4, bo
      ml.map.set_terrain({ x = 2, y = 1, instance = cove }, "ice")
      cove:admit(li)
      ml.follow(li, cove)
      ml.support.ban(li, { reason = "spam" })
      return ml.support.export(li)]])
    local function entity(ref)
      return parcel.entities[ref["$ref"]]
    end
    local player, newest = parcel.entities[1], parcel.timers[3]
    local taken, wild, nested, built = unpack(newest.args)
    local cove = player.fields["$follows"][1]
    assert.same({ { x = 7, y = 0 }, { ["$nil"] = true } }, { entity(taken).place, wild })
    assert.same({ { ["$site"] = { x = 0, y = 0, instance = cove } } }, nested)
    assert.same({ { level = 4 }, cove }, { entity(built).fields, entity(built).place.instance })
    assert.equal(10, #parcel.entities) -- and not the tile that is bo's
    assert.same({ { x = 2, y = 1, name = "ice" } }, entity(cove).terrain)
    assert.same({ ["$map"] = "cove", ["$admitted"] = { { ["$ref"] = 1 } } }, entity(cove).fields)
    assert.equal("spam", parcel.ban.reason)
  end)

  it("exports what JSON cannot say", function()
    local diary = world:eval([[local li, deep = ml.account("li"), {}
      for _ = 1, 27 do deep = { deep } end
      li.diary = { bytes = "\255\0", tag = { ["$ref"] = 1 }, empty = ml.list(), deep = deep }
      return ml.support.export(li).entities[1].fields.diary]])
    assert.same({ ["$hex"] = "ff00" }, diary.bytes)
    assert.same({ ["$map"] = { { "$ref", 1 } } }, diary.tag)
    assert.equal("[]", codec.to_json(diary.empty))
    assert.equal(27, select(2, codec.to_json(diary.deep):gsub("%[", "")))
  end)

  it("refuses a parcel that is too large, and names the bound", function()
    world:eval([[local li, text = ml.account("li"), ("x"):rep(65536)
      for _ = 1, 512 do ml.spawn("crate", { owner = li, label = text }) end]])
    local refusal = world:service("support.export", { account = "li" }).error
    assert.same(
      { "parcel_too_large", { limit = 32, unit = "MB" } },
      { refusal.reason, refusal.params }
    )
  end)

  it("refuses a parcel of too many entities", function()
    world:eval([[local li = ml.account("li")
      for _ = 9, 100001 do ml.spawn("crate", { owner = li }) end]])
    local refusal = world:service("support.export", { account = "li" }).error
    assert.same({ limit = 100000, unit = "entities" }, refusal.params)
  end)

  it("keeps what it has read out of receipts and keys", function()
    world:eval('ml.account("bo").diary = nil')
    local args = { act = "export", who = "bo" }
    assert.equal("bo", world:command(li, "do", args, "mine").value.account)
    assert.same({ ok = true }, world:command(li, "do", args, "mine"))
    world:reload(
      RULES .. 'ml.service("copy", { run = function() return ml.support.export("bo") end })'
    )
    assert.equal("bo", world:service("copy", {}, "key").value.account)
    assert.same({ ok = true }, world:service("copy", {}, "key"))
    assert.equal("bo", world:service("support.export", { account = "bo" }, "read").value.account)
    assert.equal("bo", world:service("support.export", { account = "bo" }, "read").value.account)
  end)

  it("erases all that is the player's own, and nothing else", function()
    world:command(li, "earn", {}, "a")
    world:command(bo, "earn", {}, "a")
    world:command(li, "earn", {}, "b")
    local heirloom = world:spawn("crate", { owner = li, label = "heirloom" })
    local guild, id = bo.team, li.id
    local report = world:eval('return ml.support.erase("li")')
    assert.same({ port = 1, ship = 2, crate = 2, tile = 1, instance = 1, team = 1 }, report.removed)
    assert.same(
      { 2, 2, 2, { guild.id } },
      { report.timers, report.letters, report.receipts, report.teams }
    )
    assert.equal("erased", world.disconnects[1].error.code)
    world:advance(1000)
    assert.same({}, world.faults)
    assert.same({ bo, guild }, { heirloom.owner, bo.team })
    assert.is_nil(guild.owner)
    assert.equal(2, #world:find("ship", { owner = bo }))
    local status = world:status()
    assert.same({ 0, 1 }, { status.timers, status.receipts })
    local stored = world.engine:snapshot()
    for _, gone in ipairs({ "ours", "tea", "solo", "hello" }) do
      assert.is_nil(stored:find(string.char(#gone) .. gone, 1, true), gone)
    end
    assert.is_truthy(stored:find("\11the guild's", 1, true))
    assert.are_not.equal(id, world:login("li").id)
  end)

  it("erases nothing if the hook refuses", function()
    world:eval('ml.account("li").gold = -1')
    local before = world:status().entities
    assert.equal("in_debt", world:service("support.erase", { account = "li" }).error.reason)
    assert.same({ before, true, {} }, { world:status().entities, li.online, world.disconnects })
  end)

  it("lets a player erase themselves", function()
    world:command(li, "earn", {}, "a")
    assert.accepted(world:command(li, "do", { act = "erase", who = "li" }, "b"))
    assert.equal(0, world:status().receipts)
  end)

  it("erases once, when its hooks ask for the same erasure", function()
    world:reload(RULES .. [[
      ml.on("player_logout", function(player) ml.support.erase(player) end)
      ml.on("player_erasing", function(player)
        if player.rival then ml.support.erase(player.rival) end
      end)]])
    world:eval('ml.account("bo").rival = ml.account("li")')
    assert.equal(1, world:eval('return ml.support.erase("li")').removed.port)
    assert.same({ {}, 2 }, { world:find("player"), #world.disconnects })
  end)

  it("leaves a timer that only names the player to run without them", function()
    world:reload(
      RULES .. 'ml.on("pay", function(who, n) ml.account("bo").gold = who and 0 or n end)'
    )
    world:eval('ml.after(5, "pay", ml.account("li"), 7) ml.support.erase("li")')
    world:advance(5)
    assert.equal(7, bo.gold)
  end)

  it("has services that repeat safely, and yield to a game's own", function()
    local first = world:service("support.erase", { account = "li" }, "key")
    local again = world:login("li")
    assert.same(first, world:service("support.erase", { account = "li" }, "key"))
    assert.equal("li", again.account)
    world:reload(RULES .. 'ml.service("support.ban", { run = function() return "own" end })')
    assert.equal("own", world:service("support.ban").value)
  end)
end)

describe("support", function()
  it("ends a ban by the date, which downtime moves", function()
    local world = testing.world({ rules = "", settings = { time_zone = "UTC" } })
    world:eval('ml.support.ban("li", { ["until"] = ml.date("2030-02-01 00:00").unix })')
    world:set_date("2030-01-31 23:59")
    assert.is_false(login(world, "li").ok)
    world:set_date("2030-02-01 00:00")
    assert.is_true(login(world, "li").ok)
  end)

  it("takes many bans at once, up to its bound", function()
    local world = testing.world({ rules = "" })
    for first = 1, 100000, 20000 do
      world:eval("for account = ..., ... + 19999 do ml.support.ban(account) end", first)
    end
    local refusal = world:service("support.ban", { account = "li" }).error
    assert.same({ "too_many_bans", { limit = 100000 } }, { refusal.reason, refusal.params })
    world:eval('ml.support.ban(1, { seconds = 9 }) ml.support.unban(2) ml.support.ban("li")')
    assert_raises(function()
      world:eval('ml.support.unban(3) ml.support.ban("bo") ml.support.ban("cy")')
    end, "at most 100000 bans")
    world:close()
  end)

  it("reaches one state on any number of workers", function()
    local function play(options)
      local world, players = new_world(options), {}
      settle(world)
      local acts, seed = { "show", "kick", "ban", "unban", "export", "erase" }, 1
      local function random(count)
        seed = seed * 16807 % 2147483647
        return seed % count + 1
      end
      for _ = 1, 8 do
        for index = 1, 12 do
          local player = login(world, "p" .. index).value
          players[index] = player and { id = player.player } or players[index]
        end
        for number = 1, 100 do
          local act, id = acts[random(40)], world:now() .. " " .. number
          local args = act and { act = act, who = random(9) == 1 and "li" or "p" .. random(12) }
          if act == "ban" then args.options = { seconds = random(3) } end
          world:queue(players[random(12)], act and "do" or "earn", args, id)
        end
        world:tick()
      end
      local status = world:status()
      world:close()
      return status.state_hash, status.reruns
    end
    local expected = play({ workers = 1 })
    for shuffle = 1, 2 do
      local hash, reruns = play({ workers = 4, shuffle = shuffle })
      assert.equal(expected, hash)
      assert.is_true(reruns > 0)
    end
  end)
end)
