local codec = require("marchland.codec")
local folder = require("spec.game.folder")

describe("marchland.game.read", function()
  it("bundles the settings, scripts and tables, and nothing else", function()
    local bundle = assert(folder.read({
      ["game.lua"] = '\239\187\191return {\r\n  map = "world.tmj", seed = 6 * 7 }\r\n',
      ["rules/a.lua"] = "\239\187\191-- a",
      ["lib/war/b.lua"] = "-- \196\190\178\196",
      ["data/units.CSV"] = "id\r\nfoot\r\n",
      ["rules/.#a.lua"] = { link = "nowhere" },
      ["rules/a.lua~"] = "x",
      ["rules/notes.md"] = "x",
      ["data/~$units.xlsx"] = "x",
      ["data/.DS_Store"] = "x",
      ["data/units.ods"] = "x",
      ["spec/a_spec.lua"] = "x",
    }))
    assert.same({ ["rules/a.lua"] = "-- a", ["lib/war/b.lua"] = "-- 木材" }, bundle.files)
    assert.same(
      { units = { file = "data/units.CSV", text = "id\nfoot\n", cell_count = 2 } },
      bundle.tables
    )
    assert.same(
      { "world.tmj", 42, 100 },
      { bundle.settings.map, bundle.settings.seed, bundle.settings.tick_ms }
    )
    assert.same(bundle, codec.decode(codec.encode(bundle)))
  end)

  for source, message in pairs({
    ['return { map = "m",\n tick = 5, seed = 1 }'] = 'game.lua:2: "tick" is not a setting.',
    ["return { sead = 1 }"] = 'game.lua:1: "sead" is not a setting. Did you mean "seed"?',
    ['return { map = "m",\n\n tick_ms = 0 }'] = "game.lua:3: tick_ms must be at least 1",
    ['return { map = "m", seed = print }'] = "game.lua: a function cannot be",
    ['return { map = "m",\n maps = { [".."] = "m" } }'] = 'game.lua:2: maps: ".." cannot be',
    ['return { map = "m", maps = { ["a\\0"] = "m" } }'] = "cannot be a map's name",
    ["return {}"] = 'game.lua: the setting "map" is missing',
    ['map = "m"'] = "game.lua: it must return a table",
    ["return {"] = "game.lua:1: unexpected symbol",
    ["while true do end"] = "game.lua:1: the script ran over its budget",
    ["return { seed = os.time() }"] = 'game.lua:1: "os" is not available',
  }) do
    it("refuses a game.lua of " .. source, function()
      assert.matches(message, select(2, folder.read({ ["game.lua"] = source })), 1, true)
    end)
  end

  for message, files in pairs({
    ["is not a game: it has no game.lua"] = { ["game.lua"] = false },
    ["rules/a.lua: it is larger than 2 MB"] = { ["rules/a.lua"] = (" "):rep(2 ^ 21 + 1) },
    ["rules/a.lua: it is not a readable file"] = { ["rules/a.lua"] = { link = "nowhere" } },
    ["rules/a.lua: it is compiled Lua"] = { ["rules/a.lua"] = string.dump(function() end) },
    ["Is a link in a loop?"] = { ["lib/again"] = { link = "." } },
    ['are both the table "u"'] = { ["data/u.csv"] = "a", ["data/u.json"] = "[]" },
    ["data/u.xlsx: it cannot be read as an xlsx file"] = { ["data/u.xlsx"] = "id,speed" },
    ["data/u.json:2: "] = { ["data/u.json"] = '[\n{ "a": NaN }]' },
  }) do
    it("says: " .. message, function()
      assert.matches(message, select(2, folder.read(files)), 1, true)
    end)
  end
end)
