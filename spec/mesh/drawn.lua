-- Navmeshes that are drawn as rows. Each character is a square face, 2 across, of some material.
local codec = require("marchland.codec")
local path = require("marchland.path")

local drawn = {}

local MATERIALS = { ["."] = "grass", s = "shallows", ["="] = "road", G = "grass" }

---An OBJ file. A space is a hole, and the faces marked G are the group "boom". The rest are in
---two groups: "sea", and one named as their material.
function drawn.obj(rows)
  local lines = {}
  for y, row in ipairs(rows) do
    for x, symbol in row:gmatch("()(%S)") do
      for _, corner in ipairs({ { -2, -2 }, { 0, -2 }, { 0, 0 }, { -2, 0 } }) do
        lines[#lines + 1] = ("v %d 0 %d"):format(2 * x + corner[1], 2 * y + corner[2])
      end
      local group = symbol == "G" and "boom" or "sea " .. MATERIALS[symbol]
      lines[#lines + 1] = ("g %s\nusemtl %s\nf -4 -3 -2 -1"):format(group, MATERIALS[symbol])
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

local function saved(text)
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  file:write(text)
  file:close()
  return name
end

---As `path.load`. With `document`, it is through a map file that has those members.
function drawn.load(rows, document, options)
  local names = { saved(drawn.obj(rows)) }
  if document then
    local whole = { navmesh = names[1]:match("[^/]*$") }
    for key, value in pairs(document) do
      whole[key] = value
    end
    names[2] = saved(codec.to_json(whole))
  end
  local mesh, problem = path.load(names[#names], options)
  for _, name in ipairs(names) do
    os.remove(name)
  end
  return mesh, problem
end

function drawn.mesh(rows, document, options)
  return (assert(drawn.load(rows, document, options)))
end

return drawn
