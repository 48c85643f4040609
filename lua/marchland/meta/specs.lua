---@meta
---@diagnostic disable: inject-field
---What a spec has without requiring it: busted's functions, and Marchland's matchers.

---@type fun(name: string, body: fun())
describe = nil
---@type fun(name: string, body: fun())
it = nil
---@type fun(name: string, body?: fun())
pending = nil
---@type fun(body: fun())
before_each = nil
---@type fun(body: fun())
after_each = nil
---@type fun(body: fun())
setup = nil
---@type fun(body: fun())
teardown = nil
---@type fun(body: fun())
finally = nil

---The entity has these fields, whatever else it has. `false` stands for nil.
---@type fun(entity: marchland.Entity, fields: table)
assert.entity = nil
---The army has these fields, such as `{ state = "docked", host = mine }`.
---@type fun(army: marchland.Entity, fields: table)
assert.army = nil
---@type fun(entity: marchland.Entity)
assert.gone = nil
---@type fun(entity: marchland.Entity, place: marchland.Place)
assert.at = nil
---To within a tick, unless a tolerance is given.
---@type fun(army: marchland.Entity, seconds: number, tolerance?: number)
assert.arrives_in = nil
---An army's march, or a route from `world:route`, has this tile on it.
---@type fun(army: marchland.Entity|table, place: marchland.Place)
assert.passes = nil
---@type fun(result: table)
assert.accepted = nil
---@type fun(result: table, text?: string)
assert.refused = nil
---A player who looks at the entity is sent it: with this field, or with these values.
---@type fun(player: marchland.Entity|marchland.Watcher, entity: marchland.Entity, fields?: any)
assert.sees = nil

---@type fun(expected: any, actual: any, message?: any)
assert.equal = nil
---Tables are compared by their contents.
---@type fun(expected: any, actual: any, message?: any)
assert.same = nil
---@type fun(expected: number, actual: number, tolerance: number)
assert.near = nil
---@type fun(pattern: string, text: string, ...: any)
assert.matches = nil
---@type fun(action: function, message?: any)
assert.has_error = nil
---@type fun(action: function, pattern: string, ...: any)
assert.error_matches = nil
---@type fun(value: any, message?: any)
assert.is_true, assert.is_false, assert.is_nil, assert.is_not_nil = nil, nil, nil, nil
---@type fun(value: any, message?: any)
assert.truthy, assert.falsy, assert.is_truthy, assert.is_falsy = nil, nil, nil, nil
---@type table<string, function>
assert.is_not, assert.are_not, assert.has_no = nil, nil, nil
---@type table<string, function>
assert.is, assert.are, assert.has = nil, nil, nil
