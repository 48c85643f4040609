-- Standard functions in forms that compile to just what the interpreter computes, and that charge
-- for their loops. It runs in every sandbox as it is made, and is itself not metered.
--
-- Each ends in a tail call of the original, so that a wrong argument gets Lua's own message. None
-- reads `...` after it has called a Lua function, where a trace could begin and read it wrongly.
local keep_interpreted = ...
local charge = require("marchland.sandbox.native").charge
local select, tonumber, type = select, tonumber, type
local ceil, max, min, pow = math.ceil, math.max, math.min, math.pow
local insert, move, remove = table.insert, table.move, table.remove

local COST_PER_MOVE, FREE_MOVES = 3, 8

local function interpret(original, ...)
  return original(...)
end
keep_interpreted(interpret)

---What a game's `math` has in place of the runtime's.
local for_games = {}

-- The compiler may swap the operands, which shows if they are NaN, or 0 and -0.
function for_games.max(...)
  local count, a, b, c = select("#", ...), ...
  if type(a) == "number" and type(b) == "number" then
    if not (a > b) then a = b end
    if count == 2 then return a end
    if count == 3 and type(c) == "number" then return a > c and a or c end
  end
  return interpret(max, ...)
end

function for_games.min(...)
  local count, a, b, c = select("#", ...), ...
  if type(a) == "number" and type(b) == "number" then
    if not (a < b) then a = b end
    if count == 2 then return a end
    if count == 3 and type(c) == "number" then return a < c and a or c end
  end
  return interpret(min, ...)
end

-- An older interpreter makes 0 of -0.9, where compiled code makes -0.
function for_games.ceil(...)
  local x = ...
  if type(x) == "number" and (x >= 0 or x <= -1) then return ceil(x) end
  return interpret(ceil, ...)
end

-- The compiler would make x * x of a constant 2, and `pow` can round otherwise.
local variable = { 2 }
function for_games.pow(...)
  local x, y = ...
  if y == 2 then return pow(x, variable[1]) end
  return pow(...)
end

local function charge_for_moves(count)
  if count > FREE_MOVES then charge(min(count, 2 ^ 32) * COST_PER_MOVE) end
end

local function insert_within(list, position, value)
  local place = tonumber(position)
  if type(list) == "table" and place then
    if not (place >= 1 and place < 2 ^ 31) then
      error("bad argument #2 to 'insert' (position out of bounds)", 2)
    end
    if #list > place then charge(#list - place) end
  end
  return insert(list, position, value)
end
keep_interpreted(insert_within)

rawset(table, "insert", function(...)
  if select("#", ...) == 3 then return insert_within(...) end
  return insert(...)
end)

rawset(table, "remove", function(list, position)
  local place = position and type(list) == "table" and tonumber(position)
  if place and place >= 1 then charge_for_moves(#list - place) end
  return remove(list, position)
end)

rawset(table, "move", function(from, first, last, place, to)
  charge_for_moves((tonumber(last) or 0) - (tonumber(first) or 0))
  return move(from, first, last, place, to)
end)

return for_games
