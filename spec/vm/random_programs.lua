-- Random programs for rules, thick with what a compiler gets wrong: -0, NaN, tables that are one
-- under two names, holes, branches that change their minds, and every form of loop.
local random_programs = {}

local function words(text)
  local list = {}
  for word in text:gmatch("[^|\n]+") do
    list[#list + 1] = word:find("%S") and word:match("^%s*(.-)%s*$") or nil
  end
  return list
end

-- In a form, $ and a letter stand for: E a number, C a condition, V a variable, W one to assign,
-- T a list, R a record, K a small key, B a block, L the block of a loop, and N a name of its own.
local FORMS = {
  E = words([=[
    ($E + $E) | ($E - $E) | ($E * $E) | ($E / $E) | ($E % $E) | (- $E) | ($E ^ 2) | ($E ^ $V)
    ($E + $V) | ($V * $V) | ($E % 7) | ($E / 4) | ($E * -1) | ($C and $E or $E) | ($T[$K] or $E)
    math.floor($E) | math.ceil($E) | math.ceil($V / 10 % 1 - 1) | math.abs($E) | math.sqrt($E)
    math.max($E, $E) | math.min($E, $E) | math.max(0, $E) | math.min($V, $V, $E) | math.pow($E, 2)
    math.sin($E) | math.exp($E % 3) | math.log($E) | math.log($E, 3) | math.atan2($E, $E)
    math.fmod($E, 3) | (math.modf($E)) | math.ldexp($E, 3) | math.deg($E) | tonumber($E)
    bit.band($K, 5) | bit.bxor($K * 999983, $K) | bit.lshift($K, $K * 5) | bit.arshift(-$K, 1)
    #$T | #$T | $R.x | $R.y | ($R.z or $E) | ($T[$E] or $V) | ($R[names[$K]] or 0)
    mix($E, $E) | (twice($E)) | power($E, 2) | down($K, $E) | count($E) | $R:size($E)
    ($R + $R) | $R($E) | select(2, $E, $E) | (names[$K]):byte($K % 2 + 1) | (rawget($T, $K) or 1)
  ]=]),
  C = words([=[
    $E < $E | $E <= $E | $V > $E | $V >= $V | $V == $E | $V ~= $V | not ($C) | ($C and $C)
    ($C or $C) | i % 3 == 0 | i > 120 | i % 17 < 2 | $T[$K] | $T == $T | $R < $R | names[$K] < "d"
  ]=]),
  K = words("(i % 5 + 1) | (i % 7 + 1) | 1 | 2 | 3 | (#$T % 7 + 1) | ($C and 1 or 4)"),
  T = words("list | list | other | box.list | lists[i % 3 + 1]"),
  R = words("point | box.point | points[i % 3 + 1] | new_point($V, $V)"),
  S = words([=[
    $W = $E | $W = $E | $W, $W = $E, $E | note($E) | note($E) | note($C) | note(#$T)
    $W, $W = twice($E) | $T[$K] = $E | $T[$K] = nil | $R.x = $E | $R.z = $C and $E or nil
    do local $N = $T if #$N < 9 then $N[#$N + 1] = $E end note(#$T) end
    do local $N = #list other[#other % 9 + 1] = $V note($N + #list) end
    if #list < 9 then table.insert(list, $E) end | note((table.remove($T))) | table.remove($T, $K)
    other = $T | other = { $E, $E, $T[$K], $E } | box.point = $R | box = { list = $T, point = $R }
    note(#{ $V, $T[$K], twice($V) }) | if $C then $B end | if $C then $B end
    if $C then $B else $B end | if $C then $B elseif $C then $B else $B end
    for $N = 1, $K do $L end | for $N = $K, 1, -1 do $L end | for $N = -($V % 2), $V % 3 do $L end
    for $N = 1, 3, $C and 2 or -1 do $L end | for $N = 0, 1, 0.4 do $L end | for _ = 1, 2 do end
    for _, $N in ipairs({ $V, $V, $E, 1 }) do $L end | for $N in ipairs(names) do $L end
    do local n = 0 while n < 3 and $C do n = n + 1 $L end end
    do local n = 0 repeat n = n + 1 local $N = $E do $L end until n > 2 or $N > 1 end
    do local n = 0 ::$N:: n = n + 1 do $B end if n < 3 and $C then goto $N end end
    do if $C then goto $N end do $B end ::$N:: end | do local $N = $E $B end
  ]=]),
}

-- These call C or charge for more than their instructions, or may raise.
local COSTLY = {
  E = words([=[
    math.random() | math.random($K) | math.random(-3, $K) | math.random(2 ^ 40) | sum($E, $E, $V)
    math.random($K / 2 + 1) | #($K .. "x" .. $K) | tonumber(("%.3g"):format($K / 7))
  ]=]),
  S = words([=[
    for $N in pairs($T) do $L end | note($E .. "") | note(tostring($E)) | note($R .. $V)
    do local function f(n) $W = $W + n end f($E) f(1) end | table.move($T, 1, $K, 2)
    note(select(2, pcall(function() sparse[$V / 8 % 1] = 1 end))) | math.randomseed($K)
    note(select(2, pcall(function() return $T[$K] + $E ^ $R.z end)))
    note(select(2, pcall(function() local m = math.max($E, $R.z) return m end)))
    note(coroutine.wrap(function() for n = 1, 3 do $W = $E end coroutine.yield($V) end)())
    if i > 180 and $C then note($R.z.w) end | if #list < 9 then table.insert(list, 1, $E) end
  ]=]),
}

local LITERALS = words("0 | 1 | 2 | (-1) | 3 | 0.5 | 0.1 | 1e300 | 2147483647 | odd[i % 11 + 1]")

local PRELUDE = [[
local notes, total, zero = {}, 0, 0
local odd = { 0, -zero, 1, -1, 0.3, -0.9, 2, 2 ^ 31, 1 / zero, zero / zero, 1.1 }
local names = { "ab", "cd", "x_", "ef", "gh", "ij", "kl" }
local function note(value) notes[#notes + 1] = value or false end
local function mix(p, q) if p > q then return p - q end return p * 0.5 + q end
local function twice(p) return p, p + p end
local function power(p, q) return p ^ q end
local function down(n, p) if n < 1 then return p end return down(n - 1, p * 1.5) + n end
local function count(p) total = total % 100 + (p > 0 and 1 or 2) return total end
local function sum(...) local s = 0 for n = 1, select("#", ...) do local p = ... s = s + p end return s end
local Point = { size = function(self, p) return self.x * p + self.y end }
Point.__index, Point.__call = Point, Point.size
function Point.__add(p, q) return p.x + q.y end
function Point.__lt(p, q) return p.x < q.x end
function Point.__concat(p, q) return p.y + q end
local point, points, sparse = setmetatable({ x = 1, y = 2 }, Point), {}, {}
for n = 1, 3 do points[n] = setmetatable({ x = n, y = -n }, Point) end
local function new_point(p, q) points[1].x, points[1].y = p, q return points[1] end
local list, other = { 1, 2, 3 }, { 4 }
local box, lists = { list = list, point = point }, { list, other, {} }
]]

-- The codec would lose some of these.
local EPILOGUE = [[
for n = 1, #notes do
  local value = notes[n]
  if value ~= value then notes[n] = "nan" elseif value == 0 then notes[n] = 1 / value > 0 and "0" or "-0"
  elseif value == 1 / zero then notes[n] = "inf" elseif value == -1 / zero then notes[n] = "-inf" end
end
return notes
]]

local Writer = {}
Writer.__index = Writer

-- Its own generator, so that a seed gives one program on any LuaJIT.
function Writer:below(bound)
  self.state = self.state * 48271 % 2147483647
  return self.state % bound
end

function Writer:pick(list)
  return list[self:below(#list) + 1]
end

function Writer:block(depth, in_loop)
  local statements = {}
  for index = 1, 1 + self:below(depth > 1 and 2 or 4) do
    statements[index] = self:expand("S", depth + 1) .. ";"
  end
  if in_loop and self:below(4) == 0 then
    table.insert(statements, "if " .. self:expand("C", 3) .. " then break end")
  end
  return "\n" .. table.concat(statements, "\n") .. "\n"
end

function Writer:choose(letter, depth)
  if letter == "W" then return self:pick({ "a", "b", "c" }) end
  if letter == "V" then return self:pick(self.variables) end
  if letter == "E" and self:below(6) < depth then
    return self:pick(self:below(3) == 0 and LITERALS or self.variables)
  end
  local costly = COSTLY[letter] and self:below(100) < self.costly_percent
  local form = self:pick((costly and COSTLY or FORMS)[letter])
  if depth > 2 and form:find("%$[BL]") or depth > 6 and form:find("%$[EC]") then
    return self:choose(letter, depth)
  end
  return form
end

function Writer:expand(letter, depth)
  local form = self:choose(letter, depth)
  self.names = self.names + 1
  local name = "v" .. self.names
  local is_number = form:find("^for [_, ]*%$N") or form:find("local %$N = %$E")
  return (
    form:gsub("%$(%u)", function(inner)
      if inner == "N" then return name end
      if inner ~= "B" and inner ~= "L" then return self:expand(inner, depth + 1) end
      if is_number then table.insert(self.variables, name) end
      local block = self:block(depth, inner == "L")
      if is_number then table.remove(self.variables) end
      return block
    end)
  )
end

---A chunk that returns a list of what it saw.
---@param seed integer
---@param plain? boolean Whether all its work is instructions, and it cannot raise.
---@return string
function random_programs.source(seed, plain)
  local self = setmetatable({ state = seed * 7919 + 1, names = 0 }, Writer)
  self.variables, self.costly_percent = { "a", "b", "c", "i" }, plain and 0 or seed % 3 * 4
  local body = self:block(0) .. self:block(0) .. "note(a) note(b) note(c)\n"
  local fresh = "if i % 4 == 0 then a, b, c = i / 7, odd[i % 11 + 1], i % 5 - 2 end"
  local loop = seed % 2 == 0 and "for i = 1, 200 do %s %s end"
    or "local function step(i) %s %s end for i = 1, 200 do step(i) end"
  local main = "local function main() local a, b, c = 1, 2, 3 " .. loop:format(fresh, body)
  return PRELUDE .. main .. " end\nmain()\n" .. EPILOGUE
end

return random_programs
