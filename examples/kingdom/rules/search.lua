-- Players and teams, by the start of their names.
local ml = require("marchland")

local function describe(found)
  local members = found.kind == "team" and ml.count("player", { team = found }) or nil
  return { id = found, name = found.name, members = members }
end

ml.query("search", {
  about = "Find players or teams whose names begin so.",
  args = { kind = "enum player team", name = "string>0<=64", after = "ref?" },
  run = function(_, args)
    if args.after and args.after.kind ~= args.kind then ml.refuse({ reason = "bad_page" }) end
    local filter = { name = { prefix = args.name }, order_by = "name", after = args.after }
    filter.limit = 20
    local page = ml.find(args.kind, filter)
    for index, found in ipairs(page) do
      page[index] = describe(found)
    end
    return page
  end,
})
