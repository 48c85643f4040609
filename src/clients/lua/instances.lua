-- The instances that a client may look into, and which of them an entity is in.

---@class marchland.client.Instances
---@field open table<integer, marchland.client.Entity>
---@field private kind? string
---@field private fields table<string, string> By placed kind, the one that names its instance.
local Instances = {}
Instances.__index = Instances

---The runtime's name takes a $ where the game has the plain one for itself.
---@param declared { name: string }[] Kinds, or a kind's fields.
---@return string
local function runtime_name(declared)
  for _, one in ipairs(declared) do
    if one.name == "$instance" then return one.name end
  end
  return "instance"
end

---@return marchland.client.Instances
function Instances.new()
  return setmetatable({ open = {}, fields = {} }, Instances)
end

---@param schema table
function Instances:learn(schema)
  self.kind, self.fields = schema.maps and runtime_name(schema.kinds), {}
  for _, kind in ipairs(schema.maps and schema.kinds or {}) do
    if kind.placed then self.fields[kind.name] = runtime_name(kind.fields) end
  end
end

---@param change marchland.client.Change
---@return ("open"|"closed"|"hidden")? state If an instance has come or gone.
function Instances:note(change)
  local known, after = self.open[change.id], change.after
  if not (known or (after and after.kind == self.kind)) then return nil end
  self.open[change.id] = after
  if not after then return change.gone and "closed" or "hidden" end
  return not known and "open" or nil
end

---@param entity marchland.client.Entity
---@return integer?
function Instances:of(entity)
  local field = self.fields[entity.kind]
  return field and entity.fields[field]
end

return Instances
