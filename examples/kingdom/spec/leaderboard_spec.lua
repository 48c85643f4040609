local field = require("spec.field")

it("the leaderboard pages through ties by name, and knows the player's own rank", function()
  local world, wei = field.new()
  local li = field.lord(world, "li", wei, 10, 10)
  world:eval([[
    for number = 44, 1, -1 do
      ml.spawn("player", { name = ("lord %02d"):format(number), score = 100 - math.ceil(number / 8) })
    end
  ]])
  local all, board = {}, world:query(li, "leaders").value
  assert.same({ 20, 45, 45 }, { #board.page, board.mine, board.of })
  while board.page[1] do
    for _, row in ipairs(board.page) do
      all[#all + 1] = row
      assert.same(
        { #all, #all < 45 and ("lord %02d"):format(#all) or "li" },
        { row.rank, row.name }
      )
    end
    board = world:query(li, "leaders", { after = all[#all].id }).value
  end
  assert.equal(45, #all)
  li.score = 99
  assert.equal(1, world:query(li, "leaders").value.mine)
end)
