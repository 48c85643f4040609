local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("city", { wall = "int", heroes = "list string", seed = { "int", see = "none" } })
]]

describe("telling players", function()
  local world, li, wu
  local function names(letters)
    local listed = {}
    for index, letter in ipairs(letters) do
      listed[index] = letter.name
    end
    return table.concat(listed, " ")
  end
  local function send(to, text, options)
    local source = [[
      local to, text, options = ...
      for name in text:gmatch("%S+") do ml.mail.send(to, name, { n = 1 }, options) end
    ]]
    world:eval(source, to, text, options)
  end
  before_each(function()
    world = testing.world({ rules = RULES, settings = { mail = { capacity = 5, keep_days = 1 } } })
    li, wu = world:login("li"), world:login("wu")
  end)

  describe("by mail", function()
    it("waits through a restart, and is paged, read and deleted by built-in commands", function()
      send(li, "a b c")
      world:restart()
      local first = world:command(li, "mail.list", { limit = 2 }).value
      assert.same({ "c b", 3, 3 }, { names(first.letters), first.total, first.unread })
      send(li, "d")
      local second = world:command(li, "mail.list", { limit = 2, before = first.before }).value
      assert.same({ "a" }, { names(second.letters), second.before })

      local id = first.letters[1].id
      assert.same({ n = 1 }, world:command(li, "mail.read", { id = id }).value.data)
      assert.is_true(world:command(li, "mail.read", { id = id }).value.read)
      assert.equal(3, li.unread_mail)
      assert.is_true(world:command(li, "mail.delete", { id = id }).ok)
      assert.same({ "d b a", 3 }, { names(world:mail(li)), li.unread_mail })
    end)

    it("is nobody else's to read or delete", function()
      send(li, "a")
      for _, command in ipairs({ "mail.read", "mail.delete" }) do
        for _, id in ipairs({ world:mail(li)[1].id, li.id, 999999 }) do
          assert.equal(
            "there is no such letter",
            world:command(wu, command, { id = id }).error.message
          )
        end
      end
      assert.equal(1, li.unread_mail)
    end)

    it("drops the oldest from a full mailbox", function()
      send(li, "a b c d")
      send(li, "e f g h i j k l m n o p")
      assert.same({ "p o n m l", 5 }, { names(world:mail(li)), li.unread_mail })
    end)

    it("expires, leaving nothing behind", function()
      local before = world:status()
      send(li, "day")
      send(li, "minute", { keep = 60 })
      world:advance(59)
      assert.equal("minute day", names(world:mail(li)))
      world:advance(1)
      assert.equal("day", names(world:mail(li)))
      world:advance(86400)
      local after = world:status()
      assert.same(
        { before.entities, before.timers, 0 },
        { after.entities, after.timers, li.unread_mail }
      )
    end)

    it("reaches each member of a team once", function()
      local team = world:spawn("team")
      li.team, wu.team = team, team
      send({ li, team, team }, "war")
      assert.same({ "war", "war" }, { names(world:mail(li)), names(world:mail(wu)) })
    end)
  end)

  it("by notice reaches whom it names, and only if the handler succeeds", function()
    world:eval("ml.notify({ ..., ... }, 'hello', { n = 1 }); ml.notify('everyone', 'war')", li)
    assert.has_error(function()
      world:eval("ml.notify(..., 'never'); error('no')", li)
    end)
    assert.same(
      { { to = li.id, name = "hello", data = { n = 1 } }, { to = 0, name = "war" } },
      world.notices
    )
  end)

  it("of a snapshot shows the fields as they were", function()
    local city =
      world:spawn("city", { x = 1, y = 2, owner = wu, wall = 9, heroes = { "a" }, seed = 4 })
    world:eval(
      [[
      local player, city = ...
      local all, some = ml.snapshot(city), ml.snapshot(city, { "wall" })
      city.wall, city.heroes[2] = 0, "b"
      ml.mail.send(player, "scouted", { all, some })
    ]],
      li,
      city
    )
    local expected = { id = city.id, kind = "city", owner = wu, x = 1, y = 2, wall = 9 }
    assert.same(expected, world:mail(li)[1].data[2])
    expected.heroes = { "a" }
    assert.same(expected, world:mail(li)[1].data[1])
  end)

  for source, message in pairs({
    ["ml.mail.send(nil, 'a')"] = "the addressee must be an entity, not nil",
    ["ml.mail.send(ml.spawn('city'), 'a')"] = "Did you mean its owner?",
    ["ml.mail.send(..., { n = 1 })"] = "the name must be text",
    ["ml.mail.send(..., 'a', ('x'):rep(40000))"] = "at most 32768 fit",
    ["ml.mail.send(..., 'a', nil, { kep = 1 })"] = 'Did you mean "keep"?',
    ["ml.mail.sned(..., 'a')"] = 'Did you mean "send"?',
    ["ml.notify('all', 'a')"] = '"everyone"',
    ["ml.snapshot(ml.spawn('city'), { 'wal' })"] = 'Did you mean "wall"?',
  }) do
    it("refuses " .. source, function()
      assert.matches(message, select(2, pcall(world.eval, world, source, li)), 1, true)
    end)
  end
end)
