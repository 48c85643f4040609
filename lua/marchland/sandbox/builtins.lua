-- Standard functions in forms that compile to just what the interpreter computes, and that charge
-- for their loops. It runs in every sandbox as it is made, and is itself not metered.
--
-- A wrong argument goes to the original in a tail call, so that it gets Lua's own message. None
-- reads `...` after it has called a Lua function, where a trace could begin and read it wrongly.
local keep_interpreted, ahead = ...
local charge = require("marchland.sandbox.native").charge
local rawset, select, tonumber, type = rawset, select, tonumber, type
local ceil, max, min, pow = math.ceil, math.max, math.min, math.pow
local byte, random, rshift = string.byte, math.random, bit.rshift
local insert, move, remove = table.insert, table.move, table.remove

local COST_PER_MOVE, FREE_MOVES = 3, 8
local BITS, BYTES_LEFT = 1, 2
local MOST_CHOICES = 2 ^ 20

local function interpret(original, ...)
  return original(...)
end
keep_interpreted(interpret)

---What a game's `math` has in place of the runtime's.
local for_games = {}

-- The compiler may swap the operands, which shows if they are NaN, or 0 and -0. Others go to the
-- original, which needs no branch, and so no second trace.
function for_games.max(...)
  local count, a, b, c = select("#", ...), ...
  if type(a) == "number" and type(b) == "number" then
    if count == 2 and a * a + b * b > 0 then return max(a, b) end
    a = a > b and a or b
    if count == 2 then return a end
    if count == 3 and type(c) == "number" then return a > c and a or c end
  end
  return interpret(max, ...)
end

function for_games.min(...)
  local count, a, b, c = select("#", ...), ...
  if type(a) == "number" and type(b) == "number" then
    if count == 2 and a * a + b * b > 0 then return min(a, b) end
    a = a < b and a or b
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

-- The next of the numbers that src/vm/random.c has drawn ahead, as its high and low 32 bits.
local function take_bits()
  local left = ahead[BYTES_LEFT]
  ahead[BYTES_LEFT] = left - 8
  local a, b, c, d, e, f, g, h = byte(ahead[BITS], left - 7, left)
  return ((h * 256 + g) * 256 + f) * 256 + e, ((d * 256 + c) * 256 + b) * 256 + a
end

-- Having no `...`, these two are compiled even for a caller that is not.
local function draw_fraction()
  local high_bits, low_bits = take_bits()
  return high_bits * 2 ^ -32 + rshift(low_bits, 11) * 2 ^ -53
end

-- Past MOST_CHOICES, a remainder would not be exact.
local function draw_integer(count, low, high)
  if count == 1 then
    low, high = 1, low
  end
  if type(low) == "number" and type(high) == "number" and low % 1 == 0 and high % 1 == 0 then
    local choices = high - low + 1
    if choices >= 1 and choices <= MOST_CHOICES then
      local high_bits, low_bits = take_bits()
      return low + (high_bits % choices * 2 ^ 32 + low_bits) % choices
    end
  end
  if count == 1 then return random(high) end
  return random(low, high)
end

function for_games.random(...)
  if ahead[BYTES_LEFT] == 0 then return random(...) end
  local count = select("#", ...)
  if count == 0 then return draw_fraction() end
  if count <= 2 then return draw_integer(count, ...) end
  return random(...)
end

local function charge_for_moves(count)
  if count > FREE_MOVES then charge(min(count, 2 ^ 32) * COST_PER_MOVE) end
end

local function insert_within(list, position, value)
  local place = tonumber(position)
  if type(list) == "table" and place then
    if not (place >= 1 and place <= 2 ^ 31 - 1) then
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

-- The interpreter cuts the fraction off each position in these two, and compiled code does not.
keep_interpreted(move)

local function remove_at_fraction(list, place)
  local length, removed = #list, rawget(list, place - place % 1)
  move(list, place + 1, length, place)
  rawset(list, length, nil)
  return removed
end

rawset(table, "remove", function(list, position)
  local place = position and type(list) == "table" and tonumber(position)
  if place and place >= 1 then
    charge_for_moves(#list - place)
    if place % 1 > 0 and place < #list then return remove_at_fraction(list, place) end
  end
  return remove(list, position)
end)

rawset(table, "move", function(from, first, last, place, to)
  local low, high = tonumber(first) or 0, tonumber(last) or 0
  local never_ends = low <= high and (low <= -2 ^ 53 or high >= 2 ^ 53) -- where adding 1 does nothing
  if type(from) == "table" then charge_for_moves(never_ends and 2 ^ 53 or high - low) end
  return move(from, first, last, place, to)
end)

-- Compiled code overflows where a range begins at NaN, or at what does not fit in 32 bits.
rawset(string, "byte", function(text, first, last)
  if last == nil then return byte(text, first) end
  if type(first) == "number" and first > -2 ^ 30 and first < 2 ^ 30 then
    return byte(text, first, last)
  end
  return interpret(byte, text, first, last)
end)

-- Compiled code would crash on raising the error for a key that is NaN.
local function guarded_rawset(...)
  local _, key = ...
  if key ~= key then return interpret(rawset, ...) end
  return rawset(...)
end

return { math = for_games, rawset = guarded_rawset }
