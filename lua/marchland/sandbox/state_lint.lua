-- Finds hidden state without running anything: writes, by code that can run after the rules have
-- loaded, to what was made while they loaded.
local bytecode = require("marchland.sandbox.bytecode")
local dataflow = require("marchland.sandbox.dataflow")
local native = require("marchland.sandbox.native")

local state_lint = {}

local CALL_BACK_AT_ONCE = { gsub = true, pcall = true, sort = true, xpcall = true }
local ADVICE = "It is lost on a reload and differs between workers: keep it in an entity's field."

---Whether the bindings are called by name, and used in no other way, by callers that pass `allows`.
local function is_only_called(bindings, allows)
  local called = false
  for _, binding in ipairs(bindings) do
    for _, use in ipairs(binding.uses) do
      if not (use.called and allows(use.by)) then return false end
      called = true
    end
  end
  return called
end

local function is_called_back_at_once(prototype)
  local callee = prototype.passed_to
  if not callee.prototype then return CALL_BACK_AT_ONCE[callee.name] end
  local parameter = callee.prototype.variables[prototype.position]
  return parameter
    and is_only_called({ parameter }, function(by)
      return by == callee.prototype
    end)
end

local function runs_only_at_load(prototype, at_load)
  if not prototype.parent then return true end
  if prototype.called_at_once then return at_load[prototype.parent] end
  if prototype.passed_to then
    return at_load[prototype.parent] and is_called_back_at_once(prototype)
  end
  local from_outside = false
  return is_only_called(prototype.bindings, function(by)
    from_outside = from_outside or by ~= prototype
    return at_load[by] or by == prototype
  end) and from_outside
end

local function find_load_time_functions(functions)
  local at_load = {}
  repeat
    local grew = false
    for _, prototype in ipairs(functions) do
      if not at_load[prototype] and runs_only_at_load(prototype, at_load) then
        at_load[prototype], grew = true, true
      end
    end
  until not grew
  return at_load
end

---Files that do not compile are left out: loading reports those.
---@param files table<string, string>
---@return marchland.Write[]
function state_lint.writes(files)
  local dumps, writes = {}, {}
  for path, source in pairs(files) do
    local bytes = native.compile(source, path)
    dumps[path] = bytes and bytecode.read(bytes)
  end
  local traced = dataflow.trace(dumps)
  local at_load = find_load_time_functions(traced.functions)
  for _, write in ipairs(traced.writes) do
    local owner = write.target.owner
    if not at_load[write.by] and (not owner or at_load[owner]) then writes[#writes + 1] = write end
  end
  return writes
end

---@param where string
---@param what string
---@return string
function state_lint.message(where, what)
  return ("%s: hidden state: %s. %s"):format(where, what, ADVICE)
end

---@param files table<string, string>
---@return string[] messages
function state_lint.messages(files)
  local messages, seen = {}, {}
  for _, write in ipairs(state_lint.writes(files)) do
    local verb = write.inside and "changes the table in" or "assigns to"
    local scope = write.target.owner and "file-level local" or "global"
    local what = ('a function %s the %s "%s"'):format(verb, scope, write.target.name)
    local message = state_lint.message(write.file .. ":" .. write.line, what)
    if not seen[message] then messages[#messages + 1] = message end
    seen[message] = true
  end
  return messages
end

return state_lint
