local field = require("spec.field")

it("a search finds players and teams by the start of their names", function()
  local world, wei = field.new()
  local liu, li = field.lord(world, "刘备", wei, 10, 10), field.lord(world, "刘", wei, 20, 10)
  local function search(kind, name, after)
    return world:query(li, "search", { kind = kind, name = name, after = after })
  end
  assert.same(
    { { id = li, name = "刘" }, { id = liu, name = "刘备" } },
    search("player", "刘").value
  )
  assert.same({ { id = liu, name = "刘备" } }, search("player", "刘", li).value)
  assert.same({ { id = wei, name = "Wei", members = 2 } }, search("team", "W").value)
  assert.same({}, search("player", "W").value)
  assert.refused(search("team", "W", li), "bad_page")
end)
