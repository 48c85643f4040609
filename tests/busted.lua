-- Runs busted inside luahost. It reports failed specs itself, then raises an error with no message.
local passed, problem = pcall(require("busted.runner"), { standalone = false })
if problem then error(problem, 0) end
return passed and 0 or 1
