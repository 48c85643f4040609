---@meta marchland.prompt
---Reading lines from a terminal, with editing and history.
local prompt = {}

---@param history string A file, which need not exist.
function prompt.open(history) end

---@param label string
---@return string? line Nil at the end of input.
function prompt.read(label) end

---@param history string
---@param line string
function prompt.remember(history, line) end

return prompt
