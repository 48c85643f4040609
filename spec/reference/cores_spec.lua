-- The cores' pages, and their annotations for editors, have every function and no others.
local pages = require("spec.reference.pages")
local path = require("marchland.path")

local all, keys, in_step = pages.all, pages.keys, pages.assert_in_step

---@param object userdata
---@return string[]
local function methods(object)
  return keys(debug.getmetatable(object).__index)
end

local function annotated(file, class)
  return all(
    pages.read("lua/marchland/meta/" .. file .. ".lua"),
    "function " .. class .. "[.:]([%w_]+)"
  )
end

local function mentioned(receiver, ...)
  local text = ""
  for _, page in ipairs({ ... }) do
    text = text .. pages.read("docs/" .. page .. ".md")
  end
  return all(text, "%f[%w_]" .. receiver .. "[.:]([%w_]+)%(")
end

local function triangle()
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  file:write("v 0 0 0\nv 6 0 0\nv 6 0 2\nf 1 2 3\n")
  file:close()
  local mesh = assert(path.load(name))
  os.remove(name)
  return mesh
end

for core, class in pairs({ aoi = "Space", areas = "Tree" }) do
  it(("the manual has all of marchland.%s"):format(core), function()
    local module = require("marchland." .. core)
    assert.same({ "new" }, keys(module))
    local real = methods(module.new({ width = 64, height = 64 }))
    in_step(real, keys(pages.rows(core, "Methods")))
    in_step(real, annotated(core, class))
  end)
end

describe("the manual has all of", function()
  local map, mesh = path.from_rows({ ".." }), triangle()
  local router = path.router(map)

  it("marchland.path", function()
    in_step(keys(path), mentioned("path", "maps", "routing", "navmesh"))
    in_step(keys(path), annotated("path", "path"))
  end)

  for _, case in ipairs({
    { map, "map", "maps", "path", "Map" },
    { map:layout(), "layout", "maps", "path", "Layout" },
    { router, "router", "routing", "path", "Router" },
    { router:search({ 0, 0 }, { 1, 0 }), "search", "routing", "path", "Search" },
    { path.queue(), "queue", "routing", "path", "Queue" },
    { mesh, "mesh", "navmesh", "mesh", "Mesh" },
    { path.router(mesh), "router", "navmesh", "mesh", "MeshRouter" },
  }) do
    local object, receiver, page, file, class = unpack(case)
    it("a " .. class, function()
      in_step(methods(object), mentioned(receiver, page))
      in_step(methods(object), annotated(file, class))
    end)
  end
end)
