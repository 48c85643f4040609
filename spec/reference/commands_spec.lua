-- The manual has every command, and asks for none that does not exist.
local cli = require("marchland.cli")
local lfs = require("lfs")
local pages = require("spec.reference.pages")

describe("the manual", function()
  local flags, manual = {}, pages.read("README.md")

  ---@param command table argparse's.
  ---@return string[] flags Its own, and those of the commands inside it.
  local function flags_of(command)
    local usage = command:get_usage()
    for _, inner in ipairs(command._commands) do
      usage = usage .. inner:get_usage()
    end
    return pages.all(usage .. "--help", "%-%-%a[%w-]*")
  end

  setup(function()
    for _, command in ipairs(cli.parser()._commands) do
      flags[command._name] = flags_of(command)
    end
    for name in lfs.dir("docs") do
      if name:find("%.md$") then manual = manual .. pages.read("docs/" .. name) end
    end
  end)

  it("lists every command in the reference", function()
    pages.assert_in_step(pages.keys(flags), pages.keys(pages.rows("api", "Commands")))
  end)

  it("explains every setting of the server", function()
    assert.same({}, pages.without(flags.serve, pages.all(manual .. " --help", "%-%-%a[%w-]*")))
  end)

  it("shows only commands and flags that exist", function()
    local shown, faults = 0, {}
    for command, rest in manual:gsub("\n[$ ]*", "\n"):gmatch("[`\n/]marchland (%l+)([^`\n#|&]*)") do
      local unknown = pages.without(pages.all(rest, "%-%-%a[%w-]*"), flags[command] or {})
      if not flags[command] or #unknown > 0 then faults[#faults + 1] = command .. rest end
      shown = shown + 1
    end
    assert.is_true(shown > 50)
    assert.same({}, faults)
  end)
end)
