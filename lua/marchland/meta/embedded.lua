---@meta marchland.embedded
---The files compiled into the program, by their path in the source tree.
---@type table<string, string>
local embedded = {}

return embedded
