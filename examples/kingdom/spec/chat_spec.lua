local field = require("spec.field")

describe("chat", function()
  local world, wei, shu, li, cao

  before_each(function()
    world, wei, shu = field.new()
    li, cao = field.lord(world, "li", wei, 10, 10), field.lord(world, "cao", shu, 20, 10)
  end)

  local function say(player, room, text)
    return world:command(player, "say", { room = room, text = text })
  end

  local function history(player, room, skip)
    return world:query(player, "chat", { room = room, skip = skip }).value
  end

  it("reaches the world or the team, at once and afterwards", function()
    say(li, "world", "你好")
    say(li, "team", "At dawn")
    assert.same({ 0, "你好" }, (field.notice(world, "world_chat")))
    assert.same({ wei.id, "At dawn" }, (field.notice(world, "team_chat")))
    world:restart()
    assert.same({ { from = li, text = "你好" } }, history(cao, "world"))
    assert.same({ { from = li, text = "At dawn" } }, history(li, "team"))
    assert.same({}, history(cao, "team"))
    cao.team = nil
    assert.refused(say(cao, "team", "Anyone?"), "no_team")
  end)

  it("keeps the last 4,000 lines however long, and gives them 50 at a time", function()
    local function line(number)
      return ("x"):rep(236) .. ("%04d"):format(number)
    end
    world:eval(
      [[local lines = {}
      for number = 1, 4000 do lines[number] = { from = ..., text = ("x"):rep(236) .. ("%04d"):format(number) } end
      ml.find("realm")[1].chat = lines]],
      li
    )
    assert.accepted(say(li, "world", line(4001)))
    assert.refused(say(li, "world", line(4002) .. "!"), "too_long")
    local newest, oldest = history(cao, "world"), history(cao, "world", 3990)
    assert.same({ 50, line(3952), line(4001) }, { #newest, newest[1].text, newest[50].text })
    assert.same({ 10, line(2) }, { #oldest, oldest[1].text })
    assert.same({}, history(cao, "world", 4000))
  end)

  it("refuses a muted player until the time is up, or the mute is replaced", function()
    assert.accepted(world:service("mute", { account = "li", seconds = 600 }))
    assert.near(600, say(li, "world", "Spam").error.params.seconds, 1)
    world:advance(600)
    assert.accepted(say(li, "world", "Sorry"))
    world:service("mute", { account = "li", seconds = 600 })
    world:service("mute", { account = "li", seconds = 0 })
    assert.accepted(say(li, "team", "Pardoned"))
    assert.refused(world:service("mute", { account = "nobody", seconds = 1 }), "unknown_account")
  end)
end)
