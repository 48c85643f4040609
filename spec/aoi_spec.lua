-- The Lua interface. tests/unit/aoi_test.c holds each kind against brute force in random worlds.
local aoi = require("marchland.aoi")

local function new(kind, settings)
  settings = settings or {}
  settings.kind, settings.width, settings.height = kind, 4096, 4096
  return aoi.new(settings)
end

local function drain(space)
  local events = {}
  for event, watcher, marker in space:update() do
    events[#events + 1] = ("%s %d %d"):format(event, watcher, marker)
  end
  return table.concat(events, ", ")
end

describe("marchland.aoi", function()
  for _, kind in ipairs({ "crosslist", "grid", "tower", "radius" }) do
    describe(kind, function()
      it("yields enters, moves and leaves", function()
        local space = new(kind)
        space:enter(1, 0, 0, 5)
        space:enter(2, 0, 4, 5)
        assert.equal("enter 1 2, enter 2 1", drain(space))
        space:move(2, 1, 4)
        assert.equal("move 1 2", drain(space))
        space:move(2, 1, 20)
        local left = drain(space)
        assert(left == "leave 1 2, leave 2 1" or left == "leave 2 1, leave 1 2", left)
        space:leave(1)
        assert.same({ "", 1 }, { drain(space), space:count() })
      end)

      it("yields only the net change", function()
        local space = new(kind)
        space:enter_many({ 1, 9, 9, 5, 2, 9, 9, 5 })
        drain(space)
        space:move_many({ 1, 900, 900, 1, 9, 9 })
        space:leave(2)
        space:enter(2, 9, 9, 5)
        space:enter(3, 9, 9, 5)
        space:leave(3)
        assert.equal("", drain(space))
      end)

      it("keeps a marker on the edge, and loses it a hair past or by teleport", function()
        local space, id = new(kind, { moves = false }), 10 ^ 14
        space:enter(0, 2048.25, 2048.25, 50.5, { role = "watcher" })
        space:enter(id, 0, 0, { role = "marker" })
        for dx = -1, 1 do
          for dy = -1, 1, dx == 0 and 2 or 1 do
            for _, outside in ipairs({ 50.5 + 1e-12, 2000 }) do
              space:move(id, 2048.25 + dx * 50.5, 2048.25 + dy * 50.5)
              assert.equal("enter 0 100000000000000", drain(space))
              space:move(id, 2048.25 + dx * outside, 2048.25 + dy * outside)
              assert.equal("leave 0 100000000000000", drain(space))
            end
          end
        end
      end)

      it("lets entities be removed while their enters are being read", function()
        local space, read = new(kind), 0
        for id = 1, 20 do
          space:enter(id, id, id, 50)
        end
        for _, _, marker in space:update() do
          read = read + 1
          if space:get(marker) then space:leave(marker) end
          space:enter(100 + read, read * 10, 4000, 0)
          assert.equal(19, #space:watchers(marker))
        end
        assert.same({ 380, 380 * 2 }, { read, #space:update_lists().leave })
      end)

      it("honours roles, sizes and shapes", function()
        local space = new(kind, { shape = "round", radius = 5 })
        space:enter(1, 10, 10, { role = "watcher" })
        space:enter_many({ 2, 13, 14, 0, 3, 14, 14, 0, 4, 30, 10, 0 }, { role = "marker" })
        assert.same({ enter = { 1, 2 }, leave = {}, move = {} }, space:update_lists())
        space:set(1, { shape = "square" })
        space:set(4, { size = 15 })
        assert.same({ 2 }, space:visible(1))
        drain(space)
        assert.same({ { 2, 3, 4 }, { 1 } }, { space:visible(1), space:watchers(4) })
        assert.same(
          { x = 30, y = 10, radius = 0, size = 15, role = "marker", shape = "round" },
          space:get(4)
        )
      end)

      it("finds markers in a range without waiting for an update", function()
        local space = new(kind)
        space:enter_many({ 9, 4, 4, 1, 8, 3, 4, 1, 7, 6, 0, 1 })
        assert.same({ { 8, 9 }, { 8 } }, { space:within(0, 0, 5), space:within(0, 0, 5, "round") })
        drain(space)
        space:leave_many({ 9 })
        assert.same({ 7, 8 }, space:in_box(6, 4, -1e300, 0))
      end)
    end)
  end

  it("shows everyone to everyone in a scene", function()
    local space = aoi.new({ kind = "scene" })
    space:enter(1, -1e6, 0)
    space:enter(2, 1e6, 0)
    assert.equal("enter 1 2, enter 2 1", drain(space))
    space:move(2, 0, 0)
    assert.equal("move 1 2", drain(space))
  end)

  it("sees nine whole cells in a grid, and the cells that the view touches in a tower", function()
    for kind, seen in pairs({ grid = { 2, 3 }, tower = { 3 } }) do
      local space = new(kind, { whole_cells = true, cell = 10 })
      space:enter_many({ 1, 18, 15, 3, 2, 0, 0, 0, 3, 29.9, 19, 0, 4, 30, 15, 0 })
      drain(space)
      assert.same(seen, space:visible(1))
    end
  end)

  it("raises past max_events, and keeps the sets right", function()
    for _, kind in ipairs({ "crosslist", "tower", "scene" }) do
      local space = new(kind, { max_events = 5 })
      space:enter_many({ 1, 0, 0, 9, 2, 0, 0, 9, 3, 0, 0, 9 })
      assert.error_matches(function()
        space:update()
      end, "over 'max_events' %(5%)")
      assert.same({ { 1, 3 }, "" }, { space:visible(2), drain(space) })
    end
  end)

  local space = new("grid")
  space:enter(1, 0, 0, 5)
  local stale = space:update()
  space:update()
  for _, case in ipairs({
    { 'no kind "crosslst". Did you mean "crosslist"?', aoi.new, { kind = "crosslst" } },
    { 'no setting "heigth". Did you mean "height"?', aoi.new, { width = 9, heigth = 9 } },
    { "'width' must be from", aoi.new, { kind = "grid" } },
    { "'settings' must be a table", aoi.new },
    { "grid and tower kinds only", new, "radius", { whole_cells = true } },
    { "makes over 1048576 cells", new, "tower", { cell = 1 } },
    { "'moves' must be true or false", new, "grid", { moves = 0 } },
    { "there is already an entity 1", space.enter, space, 1, 0, 0, 5 },
    { "'radius' is missing", space.enter, space, 2, 0, 0 },
    { "'radius' and 'size' must be from 0", space.enter, space, 2, 0, 0, -1 },
    { "'id' must be a whole number", space.enter, space, 1.5, 0, 0, 1 },
    { "'id' must be a whole number from 0 to 2^53 - 1", space.leave, space, 2 ^ 53 },
    { "there is no entity 100000000000001", space.move, space, 1e14 + 1, 0, 0 },
    { "'y' must be a finite number, not nan", space.move, space, 1, 0, 0 / 0 },
    { "'x' must be a finite number, not string", space.move, space, 1, "3", 0 },
    { "outside the space: 'x' is from 0 to 4096", space.move, space, 1, -1, 0 },
    { 'Did you mean "watcher"?', space.set, space, 1, { role = "watchr" } },
    { "must repeat id, x, y, but has 2 items", space.move_many, space, { 1, 0 } },
    { "item 3 of the list must be a number", space.move_many, space, { 1, 0, {} } },
    { "update() has been called again", stale },
  }) do
    it("says: " .. case[1], function()
      local done, problem = pcall(unpack(case, 2))
      assert.is_false(done)
      assert.matches(case[1], problem, 1, true)
    end)
  end
end)
