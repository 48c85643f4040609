local areas = require("marchland.areas")

local function drain(tree)
  local events = {}
  for event, a, b, c in tree:update() do
    events[#events + 1] = { event, a, b, c }
  end
  return events
end

local function sorted(list)
  table.sort(list)
  return list
end

local function reaches(area, x, y, margin)
  local across = x + margin >= area.x and x - margin < area.x + area.width
  return across and y + margin >= area.y and y - margin < area.y + area.height
end

local function touch(a, b)
  return a.x <= b.x + b.width
    and b.x <= a.x + a.width
    and a.y <= b.y + b.height
    and b.y <= a.y + a.height
end

describe("marchland.areas", function()
  it("splits above 1,000 entities and merges below 600", function()
    local tree = areas.new({ width = 1500, height = 1500, entity_events = false })
    for id = 1, 1000 do
      tree:insert(id, id * 37 % 1500, id * 91 % 1500)
    end
    assert.same({}, drain(tree))
    tree:insert(1001, 0, 0)
    assert.same({ { "split", 1 } }, drain(tree))
    assert.same({ 4, 7 }, { tree:owner(767.9, 767.9), tree:owner(768, 768) })
    for id = 601, 1001 do
      tree:remove(id)
    end
    assert.same({}, drain(tree))
    tree:remove(600)
    assert.same({ { "merge", 1 } }, drain(tree))
    assert.same(
      { { id = 1, x = 0, y = 0, width = 1500, height = 1500, entities = 599, work = 0 } },
      tree:list()
    )
  end)

  it("reports an entity's way through a border band", function()
    local tree, id = areas.new({ width = 64, height = 32, border = 4, merge_below = 0 }), 1e14
    tree:split(1)
    tree:insert(id, 27.5, 9)
    assert.same({ { "split", 1 }, { "transfer", id, nil, 4 } }, drain(tree))
    tree:move(id, 28, 9)
    assert.same({ { "border_enter", id, 5 } }, drain(tree))
    tree:move(id, 32, 9)
    assert.same(
      { { "border_leave", id, 5 }, { "transfer", id, 4, 5 }, { "border_enter", id, 4 } },
      drain(tree)
    )
    tree:remove(id)
    assert.same({ { "border_leave", id, 4 }, { "transfer", id, 5 } }, drain(tree))
  end)

  it("reports only the net change", function()
    local tree = areas.new({ width = 64, height = 64 })
    tree:insert(0, 1, 1)
    drain(tree)
    tree:remove(0)
    tree:insert(0, 2, 2)
    tree:insert(5, 3, 3)
    tree:remove(5)
    assert.same({}, drain(tree))
  end)

  it("follows a crowd down to one block, a bounded step at a time", function()
    local tree = areas.new({ width = 1024, height = 1024, split_above = 2, max_changes = 2 })
    for id = 1, 3 do
      tree:insert(id, 1024, 1024)
    end
    local counts = {}
    for i = 1, 4 do
      drain(tree)
      counts[i] = #tree:list()
    end
    assert.same({ 7, 13, 16, 16 }, counts)
    assert.equal(32, tree:get(tree:owner_of(1)).width)
  end)

  it("splits under steady work but not a blip, and merges once it fades", function()
    local tree = areas.new({ width = 64, height = 64, split_work_above = 100, work_window = 8 })
    tree:add_work(1, 1, 500)
    local log = {}
    for update = 1, 200 do
      if update > 50 and update <= 150 then tree:add_work(1, 1, update % 2 * 240) end
      for event in tree:update() do
        log[#log + 1] = { event, math.ceil(update / 50) }
      end
    end
    assert.same({ { "split", 2 }, { "merge", 4 } }, log)
  end)

  it("waits out merge_delay, from the start again if load returns", function()
    local tree = areas.new({ width = 64, height = 64, split_above = 1, merge_delay = 2 })
    local counts = {}
    for i, crowded in ipairs({ true, false, false, true, false, false, false }) do
      for id = 1, 2 do
        if crowded then
          tree:insert(id, id * 30, 0)
        elseif tree:owner_of(id) then
          tree:remove(id)
        end
      end
      drain(tree)
      counts[i] = #tree:list()
    end
    assert.same({ 4, 4, 4, 4, 4, 4, 1 }, counts)
  end)

  it("keeps a forced change for one update, and refuses an impossible one", function()
    local tree = areas.new({ width = 64, height = 64 })
    assert.same({ false, true, false }, { tree:merge(1), tree:split(1), tree:split(1) })
    assert.same({ false, false, false }, { tree:split(4), tree:split(2), tree:split(2 ^ 32 + 1) })
    assert.same({ { "split", 1 } }, drain(tree))
    assert.same({ { "merge", 1 } }, drain(tree))
  end)

  describe("agrees with brute force", function()
    local function disturb(tree, world, places)
      for _ = 1, 30 do
        local id, spread = math.random(150), math.random() ^ 2
        local x = math.floor(math.random() * spread * world.width * 2) / 2
        local y = math.floor(math.random() * spread * world.height * 2) / 2
        if places[id] and math.random() < world.exodus then
          tree:remove(id)
          places[id] = nil
        elseif places[id] or math.random() > world.exodus then
          tree[places[id] and "move" or "insert"](tree, id, x, y)
          places[id] = { x, y }
        end
      end
      local list = tree:list()
      local area = list[math.random(#list)].id
      if math.random(2) == 1 then
        tree:split(area)
      else
        tree:merge(math.floor(area / 4))
      end
    end

    local function follow(tree, owners, mirrored)
      for event, id, from, to in tree:update() do
        if event == "transfer" then
          assert(owners[id] == from and from ~= to)
          owners[id] = to
        elseif event:find("^border") then
          local key, entered = id .. " in " .. from, event == "border_enter" or nil
          assert(mirrored[key] ~= entered)
          mirrored[key] = entered
        end
      end
    end

    local function survey(tree, world, places)
      local owners, mirrored, covered, list = {}, {}, 0, tree:list()
      for _, area in ipairs(list) do
        local inside, around = {}, {}
        for id, at in pairs(places) do
          if reaches(area, at[1], at[2], 0) then
            owners[id], inside[#inside + 1] = area.id, id
            assert(tree:owner(at[1], at[2]) == area.id)
          elseif reaches(area, at[1], at[2], world.border) then
            mirrored[id .. " in " .. area.id] = true
          end
        end
        for _, other in ipairs(list) do
          if other ~= area and touch(area, other) then around[#around + 1] = other.id end
        end
        assert.same(
          { around, sorted(inside), #inside },
          { tree:neighbours(area.id), sorted(tree:entities(area.id)), area.entities }
        )
        covered = covered + area.width * area.height
      end
      assert.equal(world.width * world.height, covered)
      return owners, mirrored
    end

    for _, size in ipairs({ { 300, 200, 3 }, { 500, 9, 10 }, { 90, 130, 40 }, { 80, 80, 0 } }) do
      local width, height, border = unpack(size)
      it(("on %d by %d with a border of %d"):format(width, height, border), function()
        math.randomseed(width)
        local world = { width = width, height = height, border = border }
        local tree = areas.new({
          width = width,
          height = height,
          border = border,
          block = 10,
          split_above = 9,
        })
        local places, owners, mirrored = {}, {}, {}
        for round = 1, 40 do
          world.exodus = round <= 20 and 0.1 or 0.9
          disturb(tree, world, places)
          follow(tree, owners, mirrored)
          assert.same({ survey(tree, world, places) }, { owners, mirrored })
        end
      end)
    end
  end)

  it("names what is wrong", function()
    local function refuses(message, action, ...)
      local done, problem = pcall(action, ...)
      assert.is_false(done)
      assert.matches(message, problem, 1, true)
    end
    refuses('Did you mean "split_above"?', areas.new, { width = 9, height = 9, split_abov = 1 })
    refuses("'height' must be above 0", areas.new, { width = 9 })
    refuses("raise 'block'", areas.new, { width = 1e9, height = 1e9 })
    refuses("'block' must be a whole number", areas.new, { width = 9, height = 9, block = 1.5 })
    refuses("would flap", areas.new, { width = 9, height = 9, merge_below = 2000 })
    refuses("'border' must be from 0 to 128", areas.new, { width = 9, height = 9, border = 129 })
    local tree = areas.new({ width = 9, height = 9 })
    tree:insert(1, 0, 0)
    refuses("there is already an entity 1", tree.insert, tree, 1, 0, 0)
    refuses("there is no entity 2", tree.move, tree, 2, 0, 0)
    refuses("'y' is 10, outside the world's 0 to 9", tree.move, tree, 1, 0, 10)
    refuses("'x' must be a finite number, not nan", tree.owner, tree, 0 / 0, 0)
    refuses("there is no area 4 now", tree.neighbours, tree, 4)
    local stale = tree:update()
    tree:update()
    refuses("update() has been called again", stale)
  end)
end)
