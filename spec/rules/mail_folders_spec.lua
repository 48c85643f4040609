local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local RULES = 'local ml = require("marchland")\n'
local FOLDERS = { reports = { capacity = 4 }, prizes = { capacity = 2, keep_days = 3 } }

local function settings(folders)
  return { mail = { capacity = 3, keep_days = 1, folders = folders } }
end

local function names(letters)
  local listed = {}
  for index, letter in ipairs(letters) do
    listed[index] = letter.name
  end
  return table.concat(listed, " ")
end

describe("mail in folders", function()
  local world, li
  local function send(folder, text, to)
    local source = [[
      local to, folder, text = ...
      for name in text:gmatch("%S+") do ml.mail.send(to, name, nil, { folder = folder }) end
    ]]
    world:eval(source, to or li, folder, text)
  end
  before_each(function()
    world = testing.world({ rules = RULES, settings = settings(FOLDERS) })
    li = world:login("li")
  end)

  it("evicts only a full folder's own oldest", function()
    send("prizes", "gold")
    send(nil, "hello")
    send("reports", "a b c d e f")
    world:restart()
    assert.equal("f e d c hello gold", names(world:mail(li)))
    assert.equal("f e d c", names(world:mail(li, "reports")))
    assert.equal("inbox", world:mail(li, "inbox")[1].folder)
    assert.equal(6, li.unread_mail)
  end)

  it("is listed for clients by folder, with each one's counts, by command or query", function()
    send("reports", "a b c")
    send("inbox", "hello")
    local id = world:mail(li, "reports")[2].id
    assert.refused(world:command(world:login("wu"), "mail.read", { id = id }), "no such letter")
    assert.equal("reports", world:command(li, "mail.read", { id = id }).value.folder)
    local counts = {
      inbox = { total = 1, unread = 1 },
      prizes = { total = 0, unread = 0 },
      reports = { total = 3, unread = 2 },
    }
    assert.same(counts, world:read("return ml.mail.folders(...)", li))
    local hash = world:status().state_hash
    local page = world:query(li, "mail.list", { folder = "reports", limit = 2 }).value
    assert.equal(hash, world:status().state_hash)
    assert.same(
      { "c b", 3, 2, counts },
      { names(page.letters), page.total, page.unread, page.folders }
    )
    assert.same(page, world:command(li, "mail.list", { folder = "reports", limit = 2 }).value)
    assert.accepted(world:command(li, "mail.delete", { id = page.before }))
    page = world:query(li, "mail.list", { folder = "reports", before = page.before }).value
    assert.same({ "a" }, { names(page.letters), page.before })
    page = world:command(li, "mail.list").value
    assert.same({ "hello c a", 3, 3 }, { names(page.letters), page.total, page.unread })
  end)

  it("pages through all folders in the order sent", function()
    for index, folder in ipairs({
      "reports",
      "inbox",
      "prizes",
      "reports",
      "prizes",
      "inbox",
      "inbox",
    }) do
      send(folder, tostring(index))
    end
    local pages, before = {}, 2 ^ 53 - 1
    repeat
      local page = world:query(li, "mail.list", { limit = 3, before = before }).value
      pages[#pages + 1], before = names(page.letters), page.before
    until not before
    assert.same({ "7 6 5", "4 3 2", "1" }, pages)
  end)

  it("expires by its folder's days, and leaves nothing behind", function()
    local hash = world:status().state_hash
    send("prizes", "gold")
    send("reports", "a")
    local lord = world:spawn("player")
    send("prizes", "silver", lord)
    lord:remove()
    world:advance(86400)
    assert.equal("gold", names(world:mail(li)))
    world:advance(2 * 86400)
    assert.equal(hash, world:status().state_hash)
  end)

  it("suggests a folder for one that is not declared", function()
    assert_raises(function()
      send("prises", "gold")
    end, 'there is no mail folder "prises". Did you mean "prizes"')
    assert_raises(function()
      world:mail(li, "report")
    end, 'Did you mean "reports"')
    local refusal = world:query(li, "mail.list", { folder = "spam" }).error
    assert.same({ "unknown_folder", { folder = "spam" } }, { refusal.reason, refusal.params })
  end)

  it("loses nothing to a reload that shrinks or removes a folder", function()
    send("reports", "a b c d")
    assert(world:reload({ settings = settings({ reports = { capacity = 1 } }) }))
    send("reports", "e")
    assert.equal("e d c b", names(world:mail(li)))
    local _, problem = world:reload({ settings = settings(nil) })
    assert.matches('1 players have letters in the mail folder "reports"', problem)
    world:advance(86400)
    assert(world:reload({ settings = settings(nil) }))
  end)

  it("finds in the inbox the letters from before there were folders", function()
    world = testing.world({ rules = RULES, settings = settings(nil) })
    li = world:login("li")
    send(nil, "old")
    local page = world:command(li, "mail.list").value
    assert.same({}, { page.folders, page.letters[1].folder })
    assert(world:reload({ settings = settings(FOLDERS) }))
    assert.equal("old", names(world:mail(li, "inbox")))
  end)

  it("has no query that goes round a game's own mail.list", function()
    assert(world:reload(RULES .. 'ml.command("mail.list", { run = function() end })'))
    assert.equal("unknown_query", world:query(li, "mail.list").error.code)
  end)

  it("bounds the folders and their sum", function()
    local many, large = {}, {}
    for index = 1, 33 do
      many["f" .. index], large["f" .. index % 5] = {}, { capacity = 2000 }
    end
    for pattern, folders in pairs({
      ["more than 32"] = many,
      ["hold 10003 letters, and a player may have 10000"] = large,
      ["not a folder's name"] = { ["my prizes"] = {} },
      ['Did you mean "capacity"'] = { prizes = { capasity = 5 } },
    }) do
      assert_raises(function()
        testing.world({ rules = RULES, settings = settings(folders) })
      end, "mail.folders.*" .. pattern)
    end
  end)

  it("gives one hash on any number of workers", function()
    local rules = RULES
      .. [[ml.command("post", { run = function(player)
        local all, folders = ml.find("player"), { "inbox", "reports", "prizes" }
        local options = { folder = folders[math.random(3)], keep = math.random(20) / 10 }
        ml.mail.send(all[math.random(#all)], "note", nil, options)
        local letter = ml.mail.list(player, { folder = folders[math.random(3)], limit = 2 })[2]
        if letter then (math.random(2) == 1 and ml.mail.read or ml.mail.delete)(player, letter.id) end
      end })]]
    local function play(workers, shuffle)
      world = testing.world({
        rules = rules,
        settings = settings(FOLDERS),
        workers = workers,
        shuffle = shuffle,
      })
      local players = { world:login("a"), world:login("b"), world:login("c"), world:login("d") }
      for step = 1, 320 do
        world:queue(players[step % 4 + 1], "post")
        if step % 8 == 0 then world:tick() end
      end
      for name, counted in pairs(world:read("return ml.mail.folders(...)", players[1])) do
        local letters, unread = world:mail(players[1], name), 0
        for _, letter in ipairs(letters) do
          unread = unread + (letter.read and 0 or 1)
        end
        assert.same({ total = #letters, unread = unread }, counted)
      end
      return world:status().state_hash
    end
    assert.equal(play(1), play(3, 5))
  end)
end)
