-- Reads LuaJIT's bytecode, for the search for hidden state. src/vm/bytecode.h has the format.
local bytecode = {}

---@class marchland.Instruction
---@field op string
---@field a integer
---@field d integer Or two operands: B in the high byte, and C in the low.
---@field line integer

---@class marchland.Variable
---@field name string A single control byte, for a loop's own variables.
---@field from integer The first instruction in its scope.
---@field to integer The first one past it.

---@class marchland.Prototype
---@field code marchland.Instruction[]
---@field constants table<integer, string|marchland.Prototype|false> From 0. A table is false.
---@field variables marchland.Variable[]
---@field captures integer[] Per upvalue: a slot plus 0x8000, or else the parent's upvalue.
---@field [string] any

local OPS = {}
for name in
  ([[ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF ISTYPE
  ISNUM MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV
  MULVV DIVVV MODVV POW CAT KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS USETN USETP UCLO
  FNEW TNEW TDUP GGET GSET TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM TSETR CALLM CALL CALLMT
  CALLT ITERC ITERN VARG ISNEXT RETM RET RET0 RET1 FORI JFORI FORL IFORL JFORL ITERL IITERL JITERL
  LOOP ILOOP JLOOP JMP]]):gmatch("%S+")
do
  OPS[#OPS + 1] = name
end

local CHILD, TABLE, COMPLEX, STRING = 0, 1, 4, 5 -- kinds of constant
local ITEM_INTEGER, ITEM_NUMBER = 3, 4 -- kinds of item in a constant table
local LAST_LOOP_VARIABLE, TWO_SLOT_FRAMES = 6, 8

local function take(reader, size)
  reader.at = reader.at + size
  return reader.bytes:sub(reader.at - size, reader.at - 1)
end

local function fixed(reader, size)
  local a, b, c, d = reader.bytes:byte(reader.at, reader.at + size - 1)
  reader.at = reader.at + size
  return a + 256 * ((b or 0) + 256 * ((c or 0) + 256 * (d or 0)))
end

local function varint(reader)
  local byte = fixed(reader, 1)
  return byte < 128 and byte or byte - 128 + 128 * varint(reader)
end

local function take_name(reader)
  return take(reader, reader.bytes:find("\0", reader.at, true) - reader.at + 1)
end

local function skip_varints(reader, count)
  for _ = 1, count do
    varint(reader)
  end
end

local function skip_table(reader)
  for _ = 1, varint(reader) + 2 * varint(reader) do
    local kind = varint(reader)
    if kind >= STRING then take(reader, kind - STRING) end
    skip_varints(reader, kind == ITEM_INTEGER and 1 or kind == ITEM_NUMBER and 2 or 0)
  end
end

local function read_constant(reader, unclaimed)
  local kind = varint(reader)
  if kind >= STRING then return take(reader, kind - STRING) end
  if kind == CHILD then return table.remove(unclaimed) end
  if kind == TABLE then
    skip_table(reader)
  else
    skip_varints(reader, kind == COMPLEX and 4 or 2)
  end
  return false
end

local function line_bytes(prototype)
  return prototype.line_count < 256 and 1 or prototype.line_count < 65536 and 2 or 4
end

local function read_debug(reader, prototype)
  for _, instruction in ipairs(prototype.code) do
    instruction.line = prototype.first_line + fixed(reader, line_bytes(prototype))
  end
  for _ = 1, #prototype.captures do
    take_name(reader)
  end
  local from = 0
  while reader.bytes:byte(reader.at) ~= 0 do
    local is_named = reader.bytes:byte(reader.at) > LAST_LOOP_VARIABLE
    local name = is_named and take_name(reader):sub(1, -2) or take(reader, 1)
    from = from + varint(reader)
    table.insert(prototype.variables, { name = name, from = from, to = from + varint(reader) })
  end
end

local function read_prototype(bytes, unclaimed)
  local reader = { bytes = bytes, at = 1 }
  local prototype = { code = {}, constants = {}, variables = {}, captures = {} }
  take(reader, 3)
  local capture_count, constant_count = fixed(reader, 1), varint(reader)
  skip_varints(reader, 1)
  local code_count, debug_size = varint(reader), varint(reader)
  prototype.first_line, prototype.line_count = varint(reader), varint(reader)
  for pc = 1, code_count do
    local op, a, c, b = take(reader, 4):byte(1, 4)
    prototype.code[pc] = { op = OPS[op + 1], a = a, d = b * 256 + c }
  end
  for index = 1, capture_count do
    prototype.captures[index] = fixed(reader, 2)
  end
  for index = constant_count - 1, 0, -1 do
    prototype.constants[index] = read_constant(reader, unclaimed)
  end
  reader.at = #bytes - debug_size + 1
  read_debug(reader, prototype)
  return prototype
end

---@class marchland.Dump
---@field prototypes marchland.Prototype[] The file's own is last.
---@field first_argument integer How many slots after the function a call's arguments begin.

---@param bytes string
---@return marchland.Dump
function bytecode.read(bytes)
  local reader, prototypes, unclaimed = { bytes = bytes, at = 1 }, {}, {}
  take(reader, 4)
  local first_argument = bit.band(varint(reader), TWO_SLOT_FRAMES) ~= 0 and 2 or 1
  take(reader, varint(reader))
  while bytes:byte(reader.at) ~= 0 do
    prototypes[#prototypes + 1] = read_prototype(take(reader, varint(reader)), unclaimed)
    unclaimed[#unclaimed + 1] = prototypes[#prototypes]
  end
  return { prototypes = prototypes, first_argument = first_argument }
end

return bytecode
