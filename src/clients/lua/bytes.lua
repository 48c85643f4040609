-- An array of bytes that can be changed, counted from 0. It is kept as short strings, since a table
-- of numbers would take many times the memory, and one string would be copied at each change.

---@class marchland.client.Bytes
---@field count integer
---@field private pieces string[]
local Bytes = {}
Bytes.__index = Bytes

local PIECE = 256

---@param text string
---@return marchland.client.Bytes
function Bytes.new(text)
  local pieces = {}
  for at = 1, #text, PIECE do
    pieces[#pieces + 1] = text:sub(at, at + PIECE - 1)
  end
  return setmetatable({ count = #text, pieces = pieces }, Bytes)
end

---@param index integer
---@return integer
function Bytes:get(index)
  return self.pieces[math.floor(index / PIECE) + 1]:byte(index % PIECE + 1)
end

---@param index integer
---@param value integer
---@return boolean changed
function Bytes:set(index, value)
  local number, at = math.floor(index / PIECE) + 1, index % PIECE + 1
  local piece = self.pieces[number]
  if piece:byte(at) == value then return false end
  self.pieces[number] = piece:sub(1, at - 1) .. string.char(value) .. piece:sub(at + 1)
  return true
end

---@return marchland.client.Bytes
function Bytes:copy()
  return Bytes.new(table.concat(self.pieces))
end

---Takes the bytes of another array of the same length.
---@param other marchland.client.Bytes
---@param equal table<integer, integer> For each value here, the one there that counts as the same.
---@return integer[] changed The indexes that differed.
function Bytes:take(other, equal)
  local changed, unmoved = {}, true
  for here, there in pairs(equal) do
    unmoved = unmoved and here == there
  end
  for number, piece in ipairs(other.pieces) do
    local old = self.pieces[number]
    for at = 1, unmoved and piece == old and 0 or #piece do
      if piece:byte(at) ~= equal[old:byte(at)] then
        changed[#changed + 1] = (number - 1) * PIECE + at - 1
      end
    end
    self.pieces[number] = piece
  end
  return changed
end

return Bytes
