-- Holds the architecture: a module uses only its own layer and those below it, no files use each
-- other in a circle, and a type's name means one thing.
local lfs = require("lfs")

local function ranks(layers)
  local rank_of = {}
  for rank, names in ipairs(layers) do
    for name in names:gmatch("%S+") do
      rank_of[name] = rank
    end
  end
  return rank_of
end

-- C layers of one rank are unaware of each other. Lua layers of one rank are not.
-- stylua: ignore
local C_RANK = ranks({
  "base", "map", "path aoi areas", "world", "store", "view", "net", "marshal", "vm", "engine",
  "cluster host tools", "bind", "main",
})
local LUA_RANK = ranks({
  "meta util",
  "schema data", -- up to here, libraries for both sides of the sandbox
  "sandbox",
  "rules/kernel",
  "rules/features rules/march rules/sync",
  "rules init",
  "files game", -- from here on, never in the sandbox
  "testing client",
  "host",
  "cli",
})
local LUA_HEADERS = ranks({ "lua.h lauxlib.h lualib.h luajit.h" })
local HOST_HEADERS = ranks({
  "ev.h pthread.h threads.h unistd.h fcntl.h sys/socket.h sqlite3.h",
  "base/thread.h base/channel.h base/clock.h base/watchdog.h",
})
-- The one lock and the one file format of the cores, by which routers share their tables.
local EXCEPTIONS = {
  ["src/path/tables.c"] = ranks({ "pthread.h" }),
  ["src/path/table_cache.c"] = ranks({ "fcntl.h unistd.h" }),
}
local IO_CALLS = { "fopen", "printf", "fprintf", "puts", "fputs" }

-- A public header belongs to the layer that it names, or else to that of its source file.
local function public_header_layer(name)
  for word in name:gmatch("[^_]+") do
    if C_RANK[word] then return word end
  end
  for layer in ("base map path aoi areas"):gmatch("%S+") do
    if lfs.attributes(("src/%s/%s.c"):format(layer, name)) then return layer end
  end
  return name == "kingdom" and "tools" or "map"
end

local function c_layer(path)
  local public = path:match("marchland/([%w_]+)%.h$")
  return public and public_header_layer(public)
    or path:gsub("^src/", ""):match("^([^/]+)/")
    or path:match("^src/(main)%.c$")
end

local function may_include(layer, header)
  if LUA_HEADERS[header] then return C_RANK[layer] >= C_RANK.marshal end
  if HOST_HEADERS[header] then return C_RANK[layer] ~= C_RANK.path end
  local used = c_layer(header)
  return used ~= ".." and (used == layer or (C_RANK[used] or 0) < C_RANK[layer])
end

local function c_faults(path, text)
  local layer, faults = c_layer(path), {}
  if not C_RANK[layer] then return { path .. " is in no layer" } end
  for header in text:gmatch('#%s*include%s*["<]([^">]+)') do
    if not (may_include(layer, header) or (EXCEPTIONS[path] or {})[header]) then
      faults[#faults + 1] = path .. " includes " .. header
    end
  end
  for _, call in ipairs(C_RANK[layer] == C_RANK.path and IO_CALLS or {}) do
    if text:find("%f[%w_]" .. call .. "%(") then faults[#faults + 1] = path .. " calls " .. call end
  end
  return faults
end

-- `name` is below lua/marchland, with slashes.
local function lua_rank(name)
  return LUA_RANK[name:match("^[%w_]+/[%w_]+")] or LUA_RANK[name:match("^[%w_]+")]
end

local function required_modules(text)
  -- Comments and messages may quote a `require`.
  local code = text:gsub("%-%-[^\n]*", ""):gsub("'[^'\n]*require%(\"[^'\n]*'", "")
  return code:gmatch("require[%s(,]*[\"'](marchland[%w_.]*)")
end

local function lua_faults(path, text)
  local rank, faults = lua_rank(path:match("^lua/marchland/(.*)")), {}
  if not rank then return { path .. " is in no layer" } end
  for module in required_modules(text) do
    local used = (module:match("^marchland%.(.*)") or "init"):gsub("%.", "/")
    if (lua_rank(used) or 0) > rank then faults[#faults + 1] = path .. " requires " .. module end
  end
  return faults
end

local function each_file(folder, visit)
  for name in lfs.dir(folder) do
    local path = folder .. "/" .. name
    if lfs.attributes(path, "mode") == "file" then
      local file = assert(io.open(path))
      visit(path, file:read("*a"))
      file:close()
    elseif name:sub(1, 1) ~= "." then
      each_file(path, visit)
    end
  end
end

---@return table<string, string> texts By path.
local function sources(pattern, ...)
  local texts = {}
  for _, folder in ipairs({ ... }) do
    each_file(folder, function(path, text)
      texts[path] = path:find(pattern) and text or nil
    end)
  end
  assert.is_not_nil(next(texts))
  return texts
end

local function assert_none(faults)
  table.sort(faults)
  assert.equal("", table.concat(faults, "\n"))
end

local function assert_layered(texts, find_faults)
  local faults = {}
  for path, text in pairs(texts) do
    for _, fault in ipairs(find_faults(path, text)) do
      faults[#faults + 1] = fault
    end
  end
  assert_none(faults)
end

-- The formatter puts each of these forms at the start of a line.
local TYPE_DEFINITIONS = {
  "\n} (ml_[%w_]+);",
  "\nstruct (ml_[%w_]+) {",
  "\ntypedef [^\n(]*%(%*(ml_[%w_]+)%)",
  "\ntypedef [^\n]*[})] (ml_[%w_]+);",
  "\ntypedef [%w_]+ %*?(ml_[%w_]+)[;[]",
}

local function repeated_types(texts)
  local homes, faults = {}, {}
  for path, text in pairs(texts) do
    for _, pattern in ipairs(TYPE_DEFINITIONS) do
      for name in text:gmatch(pattern) do
        if (homes[name] or path) ~= path then faults[#faults + 1] = name .. " is defined twice" end
        homes[name] = path
      end
    end
  end
  return faults
end

---@return table<string, table<string, true>> uses For each C file, those whose names it uses.
local function c_uses(texts)
  local homes, codes, uses = {}, {}, {}
  for path, text in pairs(texts) do
    codes[path] = text:gsub("/%*.-%*/", "")
    for head in codes[path]:gmatch("\n(%a[^;{=]*)[{=]") do
      local name = head:match("(ml_[%w_]+)%(") or head:match("^const .*%f[%w_](ml_[%w_]+)[^%w_]")
      local is_private = head:find("^static") or head:find("^typedef")
      if name and not is_private and not path:find("absent") then homes[name] = path end
    end
  end
  for path, code in pairs(codes) do
    uses[path] = {}
    for name in code:gmatch("ml_[%w_]+") do
      if homes[name] then uses[path][homes[name]] = true end
    end
  end
  return uses
end

local function lua_uses(texts)
  local uses = {}
  for path, text in pairs(texts) do
    uses[path] = {}
    for module in required_modules(text) do
      local stem = "lua/" .. module:gsub("%.", "/")
      uses[path][texts[stem .. ".lua"] and stem .. ".lua" or stem .. "/init.lua"] = true
    end
  end
  return uses
end

local function circles(uses)
  local faults, trail, place = {}, {}, {}
  local function visit(path)
    trail[#trail + 1] = path
    place[path] = #trail
    for used in pairs(uses[path] or {}) do
      if place[used] == nil then
        visit(used)
      elseif place[used] and used ~= path then
        faults[#faults + 1] = "a circle: " .. table.concat(trail, " ", place[used])
      end
    end
    trail[#trail], place[path] = nil, false
  end
  for path in pairs(uses) do
    if place[path] == nil then visit(path) end
  end
  return faults
end

describe("the layering", function()
  it("holds in C", function()
    assert_layered(sources("%.[ch]$", "src", "include"), c_faults)
  end)

  it("holds in Lua", function()
    assert_layered(sources("%.lua$", "lua"), lua_faults)
  end)

  it("gives each ml_ type one definition", function()
    assert_none(repeated_types(sources("%.[ch]$", "src", "include")))
  end)

  it("has no files that use each other in a circle", function()
    assert_none(circles(c_uses(sources("%.c$", "src"))))
    assert_none(circles(lua_uses(sources("%.lua$", "lua"))))
  end)

  it("has every file that docs/architecture.md names", function()
    local paths, faults = "", {}
    for path in pairs(sources("", "src", "lua", "spec")) do
      paths = paths .. "/" .. path .. "\n"
    end
    for name in sources("architecture", "docs")["docs/architecture.md"]:gmatch("`([%w_/]+%.%a+)`") do
      local is_source = name:find("%.[ch]$") or name:find("%.lua$")
      if is_source and not paths:find("/" .. name .. "\n", 1, true) then
        faults[#faults + 1] = name
      end
    end
    assert_none(faults)
  end)

  for _, definition in ipairs({
    "struct ml_x {\n    int a;\n};",
    "typedef enum { ML_A } ml_x;",
    "typedef void (*ml_x)(int a);",
    "typedef uint32_t ml_x;",
  }) do
    it("is broken by a second " .. definition:match("[^\n]*"), function()
      local texts = { a = "\ntypedef struct {\n} ml_x;", b = "\n" .. definition }
      assert.same({ "ml_x is defined twice" }, repeated_types(texts))
    end)
  end

  it("is broken by a circle of calls, or of requires", function()
    local c = { a = "\nint ml_a(void) { return ml_b(); }", b = "\nint ml_b(void) { return 1; }" }
    assert.equal(0, #circles(c_uses(c)))
    c.b = "\nint ml_b(void) { return ml_a(); }"
    assert.equal(1, #circles(c_uses(c)))
    assert.equal(1, #circles(lua_uses({
      ["lua/marchland/a.lua"] = 'require("marchland.b")',
      ["lua/marchland/b/init.lua"] = 'require("marchland.a")',
    })))
  end)

  for _, case in ipairs({
    { "src/base/x.c", '#include "marchland/grid.h"', "includes marchland/grid.h" },
    { "src/world/x.c", '#include "bind/embedded_loader.h"', "includes bind/embedded_loader.h" },
    { "src/world/x.c", '#include "../vm/vm.h"', "includes ../vm/vm.h" },
    { "src/world/x.c", "#include <lua.h>", "includes lua.h" },
    { "src/aoi/x.c", '#include "marchland/path.h"', "includes marchland/path.h" },
    { "src/path/deep/x.c", "#include <pthread.h>", "includes pthread.h" },
    { "src/areas/x.c", 'fopen("x", "r");', "calls fopen" },
    { "include/marchland/aoi.h", '#include "world/world.h"', "includes world/world.h" },
    { "src/misc/x.c", "", "is in no layer" },
    { "lua/marchland/util/x.lua", 'require("marchland.cli.x")', "requires marchland.cli.x" },
    { "lua/marchland/rules/kernel/x.lua", "require 'marchland'", "requires marchland" },
    { "lua/marchland/misc.lua", "", "is in no layer" },
  }) do
    local path, text, fault = unpack(case)
    it(("is broken when %s %s"):format(path, fault), function()
      local find_faults = path:find("%.lua$") and lua_faults or c_faults
      assert.same({ path .. " " .. fault }, find_faults(path, text))
    end)
  end
end)
