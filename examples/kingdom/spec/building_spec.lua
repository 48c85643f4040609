local field = require("spec.field")

describe("building", function()
  local world, wei, li

  before_each(function()
    world, wei = field.new({}, "~~=") -- a river two tiles wide, with a road along its far bank
    li = field.lord(world, "li", wei, 34, 2)
  end)

  local function build(what, x)
    field.await(world, field.send(world, li, "build_" .. what, { at = { x = x, y = 2 } }))
  end

  local function terrain(x)
    return world:read("return (ml.map.terrain(...))", { x = x, y = 2 })
  end

  it("bridges a river span by span, and marches then cross there", function()
    local far_bank = { x = 44, y = 2 }
    assert.is_true(world:route(li.city, far_bank).cost > 15)
    build("bridge", 40)
    build("bridge", 41)
    assert.same({ "bridge", "bridge", 4000 }, { terrain(40), terrain(41), li.wood })
    assert.passes(field.send(world, li, "patrol", { to = far_bank }), { x = 41, y = 2 })
  end)

  it("builds no bridge that the army cannot get beside", function()
    world:find("gate")[1].open = false
    build("bridge", 41)
    assert.same({ "water", 5000 }, { terrain(41), li.wood })
    assert.same({ li.id, "The builders cannot reach it" }, (field.notice(world, "unbuilt")))
  end)

  it("charges once when two armies go to the same span", function()
    field.send(world, li, "build_bridge", { at = { x = 40, y = 2 } })
    build("bridge", 40)
    assert.same({ "bridge", 4500 }, { terrain(40), li.wood })
  end)

  it("paves the way from the city, as far as the wood lasts", function()
    li.wood = 55
    build("road", 24)
    assert.same({ "road", "plain", 5 }, { terrain(30), terrain(29), li.wood })
    assert.matches("out of wood", field.notice(world, "unbuilt")[2])
    li.wood = 1000
    build("road", 24)
    assert.same({ 5, 940 }, { world:route(li.city, { x = 24, y = 2 }).cost, li.wood })
  end)

  it("needs a team, and for a bridge water and wood", function()
    local water = { at = { x = 40, y = 2 } }
    assert.refused(world:command(li, "build_bridge", { at = { x = 39, y = 2 } }), "needs water")
    li.team = nil
    assert.refused(world:command(li, "build_bridge", water), "only a team")
    li.wood = 499
    assert.refused(world:command(li, "build_bridge", water), "not enough wood")
  end)
end)
