-- Runs busted inside luahost.
require("busted.runner")({ standalone = false })
