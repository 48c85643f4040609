-- A small drawn kingdom for specs: two states, and one gate between them.
local testing = require("marchland.testing")

local field = {}

local WIDTH, HEIGHT, BORDER, GATE_ROW = 60, 21, 40, 10

local function rows(barrier)
  local drawn = {}
  for y = 0, HEIGHT - 1 do
    local border = y == GATE_ROW and "." or barrier
    drawn[y + 1] = ("."):rep(BORDER) .. border .. ("."):rep(WIDTH - BORDER - #border)
  end
  return drawn
end

local OBJECTS = {
  { name = "Wei", class = "region", x = 0, y = 0, width = BORDER, height = HEIGHT },
  { name = "Shu", class = "region", x = BORDER + 1, y = 0, width = 19, height = HEIGHT },
  { name = "Hulao", class = "gate", x = BORDER, y = GATE_ROW },
}

---The game's tuning, but with no mines to get in the way unless a spec asks for them.
local function tuning(changes)
  local file = assert(io.open("data/tuning.csv"))
  local text = file:read("*a"):gsub("tiles_a_mine,%d+", "tiles_a_mine,1000000")
  file:close()
  for id, value in pairs(changes or {}) do
    text = text:gsub(id .. ",[%d.]+", id .. "," .. value)
  end
  return text
end

---@param changes? table<string, number> To data/tuning.csv.
---@param barrier? string What each row has between the states; by default, a mountain.
function field.new(changes, barrier)
  local world = testing.world({
    map = rows(barrier or "^"),
    shape = "square8",
    objects = OBJECTS,
    tables = { tuning = tuning(changes) },
  })
  return world, unpack(world:find("team"))
end

---A new player of this team, whose city is at (x, y).
function field.lord(world, name, team, x, y)
  local player = world:login(name)
  player.team = team
  if team then team.leader = team.leader or player end
  player.city:place({ x = x, y = y })
  return player
end

function field.mine(world, x, y, stock)
  return world:spawn("mine", { x = x, y = y, resource = "wood", stock = stock, seconds = 40 })
end

---Runs a command that sends an army, and gives that army.
function field.send(world, player, name, args)
  local result = world:command(player, name, args)
  assert(result.ok, result.error and result.error.message)
  return world:get(result.value.army)
end

---Plays until the army is in this state, or with no state, until it has come home.
function field.await(world, army, state)
  return world:advance_until(function()
    return (world:get(army) and army.state) == state
  end, 3600)
end

---The first notice of this name: whom it went to with its text, and then all of its data.
function field.notice(world, name)
  for _, notice in ipairs(world.notices) do
    if notice.name == name then return { notice.to, notice.data.text }, notice.data end
  end
end

return field
