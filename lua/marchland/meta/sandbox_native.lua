---@meta marchland.sandbox.native
---Privileged functions for the sandbox's own Lua, hidden from games.
local native = {}

---A game's source as LuaJIT compiles it, before it is rewritten.
---@param source string
---@param name string
---@return string? bytecode
---@return string? problem
function native.compile(source, name) end

---Compiles a game's source into a metered function.
---@param source string
---@param name string Stands for the file in errors.
---@param globals table
---@return function? chunk
---@return string? problem
function native.load(source, name, globals) end

---The innermost "file:line" of the game's code.
---@return string?
function native.where() end

---The "file:line" of one of the game's functions; nil for anything else.
---@param value any
---@return string?
function native.defined_at(value) end

---@param instructions integer
function native.charge(instructions) end

---Adds to this call's budget, for work whose size is bounded in another way.
---@param instructions integer
function native.allow(instructions) end

---@return table
function native.registry() end

---@param closure function
---@param index integer
---@return string? name
---@return any value
---@return number id Equal for closures that share the variable.
function native.upvalue(closure, index) end

---@param source table
---@param key any
---@return any key
---@return any value
function native.unordered_next(source, key) end

---A key at which a table differs from its copy.
---@param source table
---@param copy table
---@param count integer Of the copy's keys.
---@return any
function native.difference(source, copy, count) end

return native
