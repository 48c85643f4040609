local field = require("spec.field")

describe("the calendar", function()
  local world, wei, li

  before_each(function()
    world, wei = field.new()
    li = field.lord(world, "li", wei, 10, 10)
  end)

  it("brings items and the land's food each morning, and once after days of downtime", function()
    li.items = { horn = 1 }
    field.await(world, field.send(world, li, "occupy", { tile = { x = 12, y = 10 } }))
    world:advance_to("06:01")
    assert.same({ { horn = 3, caltrops = 2, portal = 1 }, 5020 }, { li.items, li.food })
    world:set_date("2030-01-11 12:00")
    world:advance(1)
    assert.equal(5040, li.food)
  end)

  it("ranks the week's best, rewards three on Saturday evening, and starts afresh", function()
    local players = { li }
    for rank = 2, 4 do
      players[rank] = field.lord(world, "lord" .. rank, wei, rank * 8, 4)
    end
    for rank, player in ipairs(players) do
      player.score = 1000 - rank
    end
    world:set_date("2030-01-12 19:59")
    local board = world:command(li, "leaderboard").value
    assert.same({ 4, { name = "li", score = 999 } }, { #board, board[1] })
    world:advance(61)
    assert.same(
      { 25000, 15000, 11666, 5000 },
      { li.wood, players[2].wood, players[3].wood, players[4].wood }
    )
    assert.same({ unpack(players, 1, 3) }, world:find("realm")[1].champions)
    assert.same({ 1, {} }, { world:mail(li)[1].data.rank, world:command(li, "leaderboard").value })
  end)
end)
