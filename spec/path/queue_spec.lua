local path = require("marchland.path")

describe("a queue", function()
  local router, ended

  -- A search along this corridor takes about one unit of work for each tile.
  before_each(function()
    router, ended =
      path.router(path.from_rows({ ("."):rep(1000), ("#"):rep(999) .. "." }), { algo = "astar" }),
      {}
  end)

  local function submit(queue, name, length, options)
    options = options or {}
    options.on_done = options.on_done
      or function(route, reason)
        ended[#ended + 1] = route and name or name .. " " .. reason
        assert(not route or route.cost == length)
      end
    return queue:submit(router, { 0, 0 }, { length, 0 }, options)
  end

  local function drain(queue, each_tick)
    local ticks, most = 0, 0
    while queue:count() > 0 do
      ticks, most = ticks + 1, math.max(most, queue:tick())
      assert(ticks < 1000, "a task is starving")
      if each_tick then each_tick(ticks) end
    end
    return ticks, most
  end

  it("serves first in, first out, and keeps to the tick's budget", function()
    local queue = path.queue({ tick_budget = 100 })
    submit(queue, "long", 900)
    submit(queue, "short", 5)
    local ticks, most = drain(queue)
    assert.same({ "long", "short" }, ended)
    assert.is_true(ticks >= 9 and ticks <= 11 and most <= 110)
  end)

  it("moves on from a task that has had its budget for the tick", function()
    local queue = path.queue({ tick_budget = 100, task_budget = 50 })
    submit(queue, "long", 900)
    submit(queue, "short", 5)
    queue:tick()
    assert.same({ "short" }, ended)
    assert.is_true(drain(queue) >= 17)
  end)

  it("gives up on a task at its own budget", function()
    local queue = path.queue({ tick_budget = 100 })
    submit(queue, "long", 900, { budget = 250 })
    assert.equal(3, (drain(queue)))
    assert.same({ "long over_budget" }, ended)
  end)

  it("serves higher priorities first", function()
    local queue = path.queue({ tick_budget = 100 })
    for _, priority in ipairs({ "low", "normal", "high" }) do
      submit(queue, priority, 300, { priority = priority })
    end
    drain(queue)
    assert.same({ "high", "normal", "low" }, ended)
  end)

  it("starves no low priority under an endless flood of high ones", function()
    local queue = path.queue({ tick_budget = 170 })
    submit(queue, "low", 200, { priority = "low" })
    for _ = 1, 25 do
      submit(queue, "high", 900, { priority = "high", on_done = function() end })
      queue:tick()
    end
    assert.same({ "low" }, ended)
  end)

  it("ends a long search though the router changes on every tick", function()
    local queue = path.queue({ tick_budget = 50 })
    submit(queue, "long", 900)
    local ticks = drain(queue, function(tick)
      router:block({ 999, 1 }, tick)
    end)
    assert.same({ "long" }, ended)
    assert.is_true(ticks >= 900 / 50 and ticks < 5 * 900 / 50)
  end)

  it("answers for the blockers as they are when the task ends", function()
    local queue = path.queue({ tick_budget = 100 })
    submit(queue, "long", 900)
    queue:tick()
    router:block({ 10, 0 })
    drain(queue)
    assert.same({ "long unreachable" }, ended)
  end)

  it("cancels a task that waits or is under way, once", function()
    local queue = path.queue({ tick_budget = 100 })
    local running, waiting = submit(queue, "a", 900), submit(queue, "b", 900)
    local last = submit(queue, "c", 50)
    queue:tick()
    assert.same(
      { true, true, false },
      { queue:cancel(running), queue:cancel(waiting), queue:cancel(running) }
    )
    drain(queue)
    assert.same({ { "c" }, false }, { ended, queue:cancel(last) })
  end)

  it("refuses tasks beyond its capacity", function()
    local queue = path.queue({ capacity = 1 })
    submit(queue, "a", 1)
    assert.same({ nil, "full" }, { submit(queue, "b", 1) })
  end)

  it("runs every callback though one raises, and lets them submit", function()
    local queue = path.queue()
    submit(queue, "a", 1, {
      on_done = function()
        submit(queue, "c", 1)
        error("mine", 0)
      end,
    })
    submit(queue, "b", 1)
    assert.same({ false, "mine" }, { pcall(queue.tick, queue) })
    assert.same({ "b" }, ended)
    drain(queue)
    assert.same({ "b", "c" }, ended)
  end)
end)
