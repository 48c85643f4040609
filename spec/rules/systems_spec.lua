local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local BASE = [[
  local ml = require("marchland")
  ml.component("heat", { heat = "number" })
  ml.component("link", { left = "ref cell" })
  ml.component("echo", { echo = "number" })
  ml.entity("cell", { loose = "int" }, { components = { "heat", "link", "echo" } })
  ml.entity("stone", {}, { components = { "heat" } })
]]

local function ring_of_cells(rules, workers)
  local world = testing.world({ rules = BASE .. rules, workers = workers, allow_faults = true })
  world:eval([[
    local cells = {}
    for i = 1, 600 do cells[i] = ml.spawn("cell", { heat = i, left = cells[i - 1], x = 1, y = 1 }) end
    cells[1].left = cells[600]
  ]])
  return world, world:find("cell")
end

local function system(body, declared)
  return ('ml.system("s", { every = 1, %s, run = function(e, dt) %s end })'):format(
    declared or 'over = { "link" }, writes = { "heat" }',
    body
  )
end

describe("a system", function()
  for _, workers in ipairs({ 1, 3 }) do
    it(("sees the state from before the phase, on %d workers"):format(workers), function()
      local copy =
        'ml.system("a", { every = 1, reads = { "heat" }, writes = { "echo" }, run = function(e) e.echo = e.heat end })'
      local world, cells = ring_of_cells(system("e.heat = e.left.heat") .. copy, workers)
      world:advance(2)
      assert.same(
        { 599, 600, 1, 598 },
        { cells[1].heat, cells[2].heat, cells[3].heat, cells[600].heat }
      )
      assert.same({ 600, 1 }, { cells[1].echo, cells[2].echo })
    end)
  end

  it("runs at its period over every kind that has the components", function()
    local world, cells = ring_of_cells(system("e.heat = e.heat + dt", 'writes = { "heat" }'))
    local stone = world:spawn("stone")
    world:advance(10)
    assert.same({ 10, 11 }, { stone.heat, cells[1].heat })
  end)

  it("may move its entity, and send messages", function()
    local moving = system(
      "e:place({ x = e.x + 1, y = 1 }); e:send('bump')",
      'over = { "link" }, writes = { "position" }'
    )
    local world, cells =
      ring_of_cells(moving .. 'ml.on("bump", function(e) e.loose = e.loose + 1 end)')
    world:advance(3)
    assert.same({ {}, 4, 3 }, { world.faults, cells[7].x, cells[7].loose })
  end)

  for body, pattern in pairs({
    ["e.heat = e.echo"] = 'must list "echo" in `reads`',
    ["e.left = nil"] = 'must list "link" in `writes`',
    ["e.loose = 1"] = "cell.loose is in none",
    ["e.left.heat = 1"] = "only its own entity",
    ["ml.spawn('stone')"] = "may not spawn",
    ["e:remove()"] = "may not remove",
  }) do
    it("is held to what it declares: " .. body, function()
      local world, cells = ring_of_cells(system("e.heat = 0; " .. body))
      world:advance(1)
      assert.equal(1, #world.faults)
      assert.matches("^rules/spec.lua:7: .*" .. pattern, world.faults[1].message)
      assert.equal(5, cells[5].heat)
    end)
  end

  it("spends a budget on few of its steps when it loops without end", function()
    local world = ring_of_cells(system("while true do end"), 2)
    world:advance(1)
    assert.same({ 1, 3 }, { #world.faults, world:status().failures })
  end)

  it("cannot share a component with another writer", function()
    assert_raises(
      function()
        ring_of_cells(system("") .. "\n" .. system(""):gsub('"s"', '"t"'))
      end,
      'rules/spec.lua:8: ml.system "t" writes "heat", and so does the system "s" at rules/spec.lua:7'
    )
  end)
end)

describe("a parallel timer", function()
  local CENSUS = [[
    ml.entity("report", { values = "list number" })
    ml.parallel("census", {
      over = "cell", per_tick = 100,
      step = function(cell)
        assert(cell.loose == 0, "loose")
        cell.echo = ml.now()
        return cell.heat % 2 == 0 and cell.heat or nil
      end,
      finish = function(results)
        local report = ml.spawn("report")
        for i, result in ipairs(results) do
          assert(result.subject.heat == result.value)
          report.values[i] = result.value
        end
      end,
    })
  ]]

  for _, workers in ipairs({ 1, 4 }) do
    it(
      ("spreads over ticks and finishes once, in id order, on %d workers"):format(workers),
      function()
        local world, cells = ring_of_cells(CENSUS, workers)
        assert.is_true(world:eval("return ml.start('census')"))
        assert.is_false(world:eval("return ml.start('census')"))
        world:restart()
        world:advance(2)
        local reports, evens = world:find("report"), {}
        for i = 1, 300 do
          evens[i] = 2 * i
        end
        assert.same({ 1, evens }, { #reports, reports[1].values })
        assert.near(0.5, cells[600].echo - cells[1].echo, 1e-6)
      end
    )
  end

  it("parks a step that fails, and finishes without it", function()
    local world, cells = ring_of_cells(CENSUS)
    cells[2].loose = 1
    world:eval("ml.start('census')")
    world:advance(2)
    assert.same({ 4, 1 }, { world:find("report")[1].values[1], world:status().parked })
  end)

  it("covers each block of the map, at its period", function()
    local rows = {}
    for y = 1, 40 do
      rows[y] = ("."):rep(70)
    end
    local world = testing.world({
      map = rows,
      rules = BASE .. [[
      ml.parallel("survey", {
        over = "blocks", every = 60,
        step = function(block) return block.width * block.height end,
        finish = function(results)
          local stone = ml.spawn("stone")
          for _, result in ipairs(results) do stone.heat = stone.heat + result.value end
        end,
      })
    ]],
    })
    world:advance(125)
    local stones = world:find("stone")
    assert.same({ 2, 2800 }, { #stones, stones[2].heat })
  end)
end)
