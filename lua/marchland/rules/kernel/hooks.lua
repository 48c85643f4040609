-- All that a feature may hook. It never assigns into another module: it puts functions in its own
-- table `hooks`, and features/init.lua attaches them. A call of `hooks.NAME(...)` then runs every
-- feature's function of that name, in the order of the list of features.

---What the engine says of rules that it is swapping in.
---@class marchland.Adoption
---@field is_new boolean The world is being created.
---The maps that are edited, by name. If its objects are, one has the old and the new number, in
---turn, of each region or passage whose number differs; 0 for one that has gone.
---@field edited table<string, { renumbered: integer[]? }>
---@field stranded? marchland.Entity[] Those that the edits leave on ground that blocks them.
---@field displace boolean They are to be moved.

---@class marchland.Hooks
---The rules have loaded, and the kinds have their numbers. `previous` is the world's manifest.
---@field manifest fun(manifest: table, previous: table)
---In the transaction that swaps rules in. Raising refuses them.
---@field adopt fun(previous: table, adoption: marchland.Adoption)
---@field spawned fun(entity: marchland.Entity, values: table) Only for one that is put on the map.
---@field placing fun(entity: marchland.Entity, changes_map: boolean) Before `entity:place`.
---@field placed fun(entity: marchland.Entity)
---@field displaced fun(entity: marchland.Entity) An edit of the map has moved it off blocked ground.
---@field halted fun(entity: marchland.Entity) Its plan has been ended short, or it has undocked.
---Its instance has been removed, and it is off the map. This may run the game's code.
---@field evicted fun(entity: marchland.Entity)
---@field side_changed fun(entity: marchland.Entity) One on the map has a new owner or team.
---Before `removing`, if its kind may be on the map. Of the two, only this may run the game's code.
---@field vacating fun(entity: marchland.Entity)
---@field removing fun(entity: marchland.Entity, kind: marchland.Kind)
---@field relation_set fun(team: marchland.Entity) Its relation to another team has been set.
---@field date_set fun(jump_ms: integer) The jump is 0 when the date is first known.
---@field order_parked fun(entity: marchland.Entity, timer: marchland.Entity) The timer has failed.
---The last parked timer of its order has been retried, to run at `due`, or cancelled.
---@field order_unparked fun(entity: marchland.Entity, due: integer?)
---The full name of a handler, if it belongs to the entity's order. Only one feature may answer.
---@field order_handler fun(entity: marchland.Entity, name: any): string?
---Before a login, with the account's player if it has one yet. It may refuse.
---@field logging_in fun(account: string, player: marchland.Entity?)
---@field acting fun(player: marchland.Entity) Before each of a player's requests. It may refuse.
---Whether the player may not know of the entity. Only one feature may answer.
---@field conceals fun(player: marchland.Entity, entity: marchland.Entity): boolean
---What may conceal an entity of that kind, or of any, in words. Only one feature may answer.
---@field concealment fun(kind: string?): string?
---The last four are for tiles that are not stored, and only one feature answers them.
---@field tile_at fun(x: integer, y: integer, instance?: marchland.Entity): marchland.Entity
---@field store_tile fun(x: integer, y: integer, instance?: marchland.Entity): marchland.Entity
---@field read_tile fun(handle: marchland.Entity, name: any): any
---@field write_tile fun(handle: marchland.Entity, name: any, value: any)
local hooks = {}

---@param given table<string, function>
function hooks.attach(given)
  for name, run in pairs(given) do
    local earlier = hooks[name]
    hooks[name] = earlier and function(a, b)
      earlier(a, b)
      run(a, b)
    end or run
  end
end

return hooks
