local path = require("marchland.path")
local tiled = require("spec.map.tiled")

describe("a Moving AI map", function()
  local HEADER = "type octile\nheight 2\nwidth 3\nmap\n"

  it("lets . G and S through, whatever its line ends", function()
    local map = tiled.load_text((HEADER .. ".GS\n@TW\n\n"):gsub("\n", "\r\n"), nil)
    assert.same(
      { "plain:1 plain:1 swamp:1", "wall tree water" },
      { tiled.row(map), tiled.row(map, 1) }
    )
    assert.equal("square8", map:info().shape)
  end)

  it("is refused by line and cause", function()
    for text, problem in pairs({
      [HEADER .. "...\n"] = "line 6: the file ends after 1 of 2 rows",
      [HEADER .. "...\n..\n"] = "line 6: the row has 2 tiles, but the width is 3",
      [HEADER .. "...\n.x.\n"] = 'line 6: column 2 has "x", which is none of . G S @ O T W',
      [HEADER .. "...\n...\n...\n"] = "line 7: there are more rows than the height of 2",
      ["type octile\nheight 99999\n"] = 'line 2: height is "99999", but must be 1 to 8192',
      ["type octile\nheight 1\nmap\n"] = "line 3: the header gives no width",
      [""] = "the file is empty",
    }) do
      assert.same({ nil, "map: " .. problem }, { tiled.load_text(text) })
    end
  end)
end)

describe("path.load", function()
  it("says why a file cannot be read", function()
    assert.same({ nil, "absent.tmj: No such file or directory" }, { path.load("absent.tmj") })
    assert.same({ nil, "spec: it is a folder" }, { path.load("spec") })
    assert.matches("this is not a map", select(2, tiled.load_text("hello")))
  end)
end)

describe("a drawn map", function()
  it("has a standard legend, and may be spaced as hexes", function()
    local map = path.from_rows({ ". = f 7", " # ~ ^ _" })
    assert.equal("plain:1 road:0.5 forest:2 rough:7", tiled.row(map))
    assert.equal("wall water mountain _", tiled.row(map, 1))
    assert.same({ "hex", "odd_rows" }, { map:info().shape, map:info().stagger })
  end)

  it("takes a legend of its own", function()
    local legend = { ["山"] = { name = "hill", cost = 3 }, x = false, ["."] = 2 }
    assert.equal("hill:3 x .:2", tiled.row(path.from_rows({ "山x." }, { legend = legend })))
  end)

  it("names the row or the character at fault", function()
    for rows, problem in pairs({
      [{ "..", "." }] = "row 1 has 1 tiles, but row 0 has 2",
      [{ "..", ".?" }] = '"?" at (1, 1) is not in the legend',
      [{}] = "the map is 0x0",
    }) do
      assert.error_matches(function()
        path.from_rows(rows)
      end, problem, nil, true)
    end
  end)
end)

describe("a kingdom", function()
  it("loads back from its file as it was made, states and all", function()
    local file = os.tmpname()
    finally(function()
      os.remove(file)
    end)
    for seed, size in ipairs({ 64, 65, 100, 200 }) do
      local made = path.kingdom({ seed = seed, size = size, save = file }).map
      local loaded = assert(path.load(file))
      assert.same(made:objects(), loaded:objects())
      assert.equal(made:fingerprint(), loaded:fingerprint())
      assert.same({ 13, 13 }, { #loaded:objects("state"), #loaded:objects("spawn") })
    end
  end)

  it("lists the optimum that the router finds", function()
    local kingdom = path.kingdom({ size = 150, queries = 40 })
    local router, unreachable = path.router(kingdom.map, { algo = "astar" }), 0
    for _, blocker in ipairs(kingdom.blockers) do
      router:block(blocker, blocker.team)
    end
    for _, query in ipairs(kingdom.queries) do
      local route = router:find(query.from, query.to, { team = query.team })
      assert.equal(query.optimal, route and route.cost)
      unreachable = unreachable + (route and 0 or 1)
    end
    assert.is_true(unreachable > 0 and unreachable < 10)
  end)

  it("is the same world in every release, since benchmarks compare across them", function()
    local kingdom = path.kingdom({ size = 150 })
    assert.same({ "445bc11af2cb00c1", 220 }, { kingdom.map:fingerprint(), #kingdom.blockers })
  end)
end)
