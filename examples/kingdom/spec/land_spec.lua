local field = require("spec.field")

describe("land", function()
  local world, wei, shu, li

  before_each(function()
    world, wei, shu = field.new({ land_cap = 2 })
    li = field.lord(world, "li", wei, 10, 10)
  end)

  local function occupy(player, x)
    local result = world:command(player, "occupy", { tile = { x = x, y = 10 } })
    world:advance(30)
    return result.ok or result.error.message
  end

  it("spreads from a city tile by tile, and only what is held is stored", function()
    assert.matches("does not border", occupy(li, 13))
    assert.matches("off the map", occupy(li, -1))
    assert.same({}, world:find("tile"))
    assert.same({ true, true }, { occupy(li, 12), occupy(li, 13) })
    assert.same(
      { 2, li },
      { #world:find("tile", { team = wei }), world:find("tile")[1].claimed_by }
    )
    assert.matches("already", occupy(li, 13))
  end)

  it("stops at the cap, even for armies already on their way", function()
    for _, y in ipairs({ 9, 10, 11 }) do
      field.send(world, li, "occupy", { tile = { x = 12, y = y } })
    end
    world:advance(30)
    assert.equal(2, #world:find("tile"))
    assert.matches("no more", occupy(li, 8))
    assert.accepted(world:command(li, "abandon", { tile = world:find("tile")[1] }))
    assert.is_true(occupy(li, 8))
  end)

  it("takes in what it surrounds, if there is room and no other team borders that", function()
    world, wei, shu = field.new({ land_cap = 25 })
    li = field.lord(world, "li", wei, 10, 10)
    local function annex()
      return world:command(li, "annex", { tile = { x = 20, y = 10 } })
    end
    local function fence(team, gap)
      local source = [[local team, gap = ...
        for index, place in ipairs(ml.map.ring({ x = 20, y = 10 }, 2)) do
          if index ~= gap then ml.tile(place).team = team end
        end]]
      world:eval(source, team, gap)
    end
    fence(shu, 1)
    assert.refused(annex(), "not surrounded")
    fence(shu)
    fence(wei, 1)
    assert.refused(annex(), "another team")
    fence(wei)
    assert.accepted(annex())
    assert.equal(25, #world:find("tile", { team = wei }))
    assert.refused(annex(), "not free")
  end)

  it("can be taken by a neighbour, but not given up by one", function()
    local cao = field.lord(world, "cao", shu, 14, 10)
    occupy(li, 12)
    local tile = world:find("tile")[1]
    assert.refused(world:command(cao, "abandon", { tile = tile }))
    occupy(cao, 12)
    assert.equal(shu, tile.team)
  end)
end)
