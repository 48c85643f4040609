-- A world of one kind of march, "go", whose hooks write down what happens.
local testing = require("marchland.testing")

local field = {}

local RULES = [[
local ml = require("marchland")
ml.entity("city", {}, { blocks = true })
ml.entity("keep", {}, { blocks = true, radius = 1 })
ml.entity("mine", {})
ml.entity("army", { pace = { "number>0", default = 1 } })

local function log(event, ...)
  local words = { event }
  for _, word in ipairs({ ... }) do words[#words + 1] = tostring(word) end
  print(table.concat(words, " "))
end

local go = {
  speed = function(army) return army.pace end,
  on_arrive = function(army) log("arrive", army.x, army.y) end,
  on_leave = function(_, host, seconds) log("leave", host.kind, seconds) end,
  on_home = function(army) log("home", army.x, army.y) end,
  ring = function() log("ring") end,
}
%s
ml.march("go", go)
]]

---Rules in which `hooks` may change the table `go`, and call `log`.
function field.rules(hooks)
  return RULES:format(hooks or "")
end

---Four-way squares unless the options say otherwise, so that times are easy to count.
function field.new(map, hooks, options)
  options = options or {}
  options.map, options.rules = map, field.rules(hooks)
  options.shape = options.shape or "square4"
  return testing.world(options)
end

---What the hooks have written so far.
function field.log(world)
  local lines = {}
  for index, line in ipairs(world.printed) do
    lines[index] = line:gsub("^%S+: ", "")
  end
  return lines
end

function field.open(width, height)
  local rows = {}
  for y = 1, height do
    rows[y] = ("."):rep(width)
  end
  return rows
end

function field.at(x, y)
  return { x = x, y = y }
end

function field.place_of(entity)
  return { x = entity.x, y = entity.y }
end

---Plays until the army has nothing left to walk. Gives the seconds, and the tiles that it stood on.
function field.walk(world, army)
  local began, trail, last = world:now(), {}, nil
  while army.state == "moving" or army.state == "returning" do
    local tile = ("%g,%g"):format(army.x, army.y)
    if tile ~= last then table.insert(trail, tile) end
    last = tile
    world:tick()
    assert(world:now() - began < 600, "the army never stops")
  end
  return world:now() - began, table.concat(trail, " ")
end

return field
