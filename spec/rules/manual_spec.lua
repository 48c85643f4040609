local testing = require("marchland.testing")

-- Each Lua example on these pages is a whole rules file.
for _, page in ipairs({ "docs/scripting.md", "docs/systems.md" }) do
  local file = assert(io.open(page))
  local text, number = file:read("*a"), 0
  file:close()
  for source in text:gmatch("```lua\n(.-)```") do
    number = number + 1
    it(("%s, example %d, plays for ten minutes without a fault"):format(page, number), function()
      local world = testing.world({ rules = source, shape = "square8" })
      world:eval("ml.add_bots(3)")
      world:advance(601)
      assert.same({ 3, {} }, { #world:find("player"), world.faults })
    end)
  end
end
