-- A pursuit whose searches go to the queue, beside the same pursuit with searches that fit in a
-- handler.
local field = require("spec.march.field")
local meshes = require("spec.march.meshes")
local at = field.at

local HUNT = [[
  ml.march("hunt", {
    speed = go.speed,
    on_arrive = function(army, prey) log("caught", ml.distance(army, prey) <= 1, prey.state) end,
  })
  ml.on("dither", function(prey)
    prey:set_speed(prey.speed == 0.8 and 0.81 or 0.8)
    prey:after(0.5, "dither")
  end)]]

-- The prey runs along the top. The hunter starts behind a wall with a gap at each end.
local function rows(ground)
  local drawn = field.open(70, 24)
  for y = 4, 24 do
    drawn[y] = ground:rep(70)
  end
  drawn[12] = ground:rep(22) .. ("#"):rep(26) .. ground:rep(22)
  return drawn
end

local MAPS = {
  ["hexes"] = { map = rows("."), shape = "hex", work = 20 },
  ["slow squares"] = { map = rows("f"), shape = "square8", work = 40 },
  ["a navmesh"] = { map = meshes.from_rows(rows(".")), work = 6000 },
  ["an instance"] = { map = field.open(3, 3), arena = rows("."), work = 20 },
}

---@return number seconds Until the prey is caught.
---@return number waited Before the hunter set out.
local function hunt(case, is_queued, meanwhile)
  local limits = { route_work_per_handler = 1, route_work_per_tick = case.work }
  local world = field.new(case.map, HUNT, {
    shape = case.shape,
    maps = { arena = case.arena },
    settings = { limits = is_queued and limits or nil },
  })
  local arena = case.arena and world:eval('return ml.instance("arena")')
  local prey = world:spawn("army", { at = at(0, 1), instance = arena })
  local hunter = world:spawn("army", { at = at(37, 22), instance = arena, pace = 1.3 })
  local steps = {} -- so that the prey needs no search
  for x = 0, 69 do
    table.insert(steps, at(x, 1))
  end
  prey:march("go", at(69, 1), { path = steps })
  local began = world:now()
  hunter:march("hunt", prey)
  if meanwhile then world:eval(meanwhile, prey) end
  world:advance_until(function()
    return hunter.state == "moving"
  end, 20)
  local waited = world:now() - began
  world:advance_until(function()
    return #world.printed > 0
  end, 200)
  assert.same({ "caught true moving" }, field.log(world))
  return world:now() - began, waited
end

local CHANGES = {
  ["keeps its course"] = false,
  ["slows while the search waits"] = "(...):set_speed(0.4)",
  ["turns while the search waits"] = [[
    local steps = {}
    for y = 1, 9 do steps[#steps + 1] = { x = 0, y = y } end
    for x = 1, 69 do steps[#steps + 1] = { x = x, y = 9 } end
    local prey = ...
    prey:place(steps[1])
    prey:march("go", steps[#steps], { path = steps })]],
  ["changes pace more often than a search ends"] = '(...):send("dither")',
}

describe("a pursuit whose searches are queued", function()
  for map, case in pairs(MAPS) do
    for change, meanwhile in pairs(CHANGES) do
      it(("heads off prey that %s, on %s"):format(change, map), function()
        local direct = hunt(case, false, meanwhile)
        local queued, waited = hunt(case, true, meanwhile)
        assert.is_true(waited > 0.3)
        assert.is_true(queued <= direct * 1.05 + 2 * waited, queued .. " s against " .. direct)
      end)
    end
  end
end)
