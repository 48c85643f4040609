---@meta marchland.store
---Reading, copying and replacing stored worlds. A failure returns nil and a message.
local store = {}

---@alias marchland.StoreTable "ticks"|"checkpoints"|"parts"|"versions"|"bundles"|"audit"

---@class marchland.WorldSummary
---@field sequence integer
---@field time integer
---@field rules_version integer
---@field entities integer
---@field state_hash string
---@field [string] any

---A database as it was when opened, whatever a server writes meanwhile.
---@class marchland.Database
local Database = {}

---@param path string A data folder, a backup, or a MongoDB URL.
---@return marchland.Database?
---@return string? problem
---@return string? code "empty" for a URL whose database holds no world.
function store.read(path) end

---@param path string A data folder, a backup, or a MongoDB URL.
---@return boolean?, string?
function store.verify(path) end

function Database:close() end

---@param table_name marchland.StoreTable
---@return { first: integer?, last: integer? }?, string?
function Database:span(table_name) end

---@param table_name marchland.StoreTable
---@param first integer
---@param last? integer
---@return { key: integer, wall_ms: number, bytes: string }[]?, string?
function Database:rows(table_name, first, last) end

---The last tick stored by then.
---@param wall_ms number
---@return integer?, string?
function Database:find(wall_ms) end

---Here and below, no tick means the newest.
---@param tick? integer
---@return marchland.WorldSummary?, string?
function Database:summary(tick) end

---Of the newest world's main map.
---@return string?, string?
function Database:map_fingerprint() end

---Visits the newest world's entities of these kinds, in that order and then by id.
---@param kinds string[]
---@param visit fun(kind: string, id: integer, fields: table)
---@return boolean?, string?
function Database:each_entity(kinds, visit) end

---@param tick? integer
---@param path? string Standard output, unless given.
---@return marchland.WorldSummary?, string?
function Database:export(tick, path) end

---@param tick? integer
---@param path string Of a new database.
---@return boolean?, string?
function Database:copy(tick, path) end

---@class marchland.Replay
local Replay = {}

---@class marchland.ReplayOptions
---@field workers? integer
---@field cache? string A folder for routers' tables.
---@field map? string Packed: the map of the versions that hold none.
---@field bundle? string Encoded rules, to run in place of the recorded ones.
---@field displace? boolean Move what their maps leave on blocked ground, and do not refuse them.

---@param after integer The tick to begin after.
---@param options marchland.ReplayOptions
---@return marchland.Replay?, string?
function Database:replay(after, options) end

---@param changes string The next tick's row.
---@return { same: boolean, troubles: table[] }? step The troubles are faults and failed replies.
---@return string? problem
function Replay:step(changes) end

---Runs an input on the replayed world, and drops what it wrote.
---@param name string
---@param payload string Encoded.
---@return table reply
function Replay:peek(name, payload) end

---@class marchland.ReplayState
---@field recorded marchland.WorldSummary
---@field replayed marchland.WorldSummary
---@field inputs integer

---@return marchland.ReplayState
function Replay:state() end

---@return table recorded
---@return table replayed
function Replay:manifests() end

---@class marchland.TerrainChanges
---@field from { name: string, cost: number } A cost of 0 blocks.
---@field to { name: string, cost: number }
---@field count integer
---@field places { x: number, y: number }[] The first 50.

---@class marchland.MapChanges
---@field name string "" for the main map.
---@field change "add"|"remove"|"replace"|"edit" Only an edit has the rest.
---@field tile_count? integer How many have another terrain.
---@field face_count? integer The same, on a navmesh.
---@field terrain? marchland.TerrainChanges[] The first 20.
---@field object_count? integer How many differ.
---@field objects? { change: "add"|"remove"|"move"|"change", role: string, name: string, at: table }[] The first 100.

---How the replay's maps differ from the recorded ones.
---@return marchland.MapChanges[]?, string?
function Replay:map_changes() end

---The entities that stand elsewhere in the replay.
---@return { kind: string, entity: integer, from: table, to: table }[] first Up to 1,000.
---@return integer count
function Replay:moved() end

---How much shorter a field's lists are in the replay. Both numbers count from 0.
---@param kind integer
---@param field integer
---@return integer items
---@return integer lists That have lost any.
function Replay:dropped(kind, field) end

---@class marchland.Difference
---@field kind string
---@field entity integer
---@field only? "recorded"|"replayed" The entity is in that world alone; or else:
---@field field? string
---@field recorded? number|string What is not a number is given as text.
---@field replayed? number|string

---@param visit fun(difference: marchland.Difference)
function Replay:compare(visit) end

function Replay:close() end

---A world that was read from JSON Lines.
---@class marchland.Import
local Import = {}

---@param path? string Standard input, unless given.
---@return marchland.Import? world
---@return boolean|string edited Or the problem.
function store.import(path) end

---@return table
function Import:manifest() end

---@param entity any
---@return string?
function Import:kind_of(entity) end

---Visits every declared value that is not at its zero. Kinds and fields count from 1.
---@param visit fun(id: integer, kind: integer, field: integer, value: any)
function Import:each_value(visit) end

---@param path string Of a new database.
---@param version string The encoded record of its rules version.
---@return boolean?, string?
function Import:save(path, version) end

---Appends to the audit log of an SQLite file that no server is using.
---@param path string
---@param entry string Encoded.
---@return boolean?, string?
function store.add_audit(path, entry) end

---Appends to the audit log of a data folder's world, unless a server is using it.
---@param folder string
---@param url? string
---@param entry string Encoded.
---@return boolean?, string?
function store.audit_offline(folder, url, entry) end

---@param packed string
---@return string # Equal for equal maps, however they were compressed.
function store.map_digest(packed) end

---@param packed string
---@return string # As Map:fingerprint gives it.
function store.map_fingerprint(packed) end

---@param place string
---@return boolean # It has the scheme of one of the drivers in src/store/drivers.c.
function store.is_url(place) end

---Renames a file, durably.
---@param draft string
---@param path string
---@return boolean?, string?
function store.publish(draft, path) end

---@class marchland.Compaction
---@field bytes_before integer Of the database.
---@field bytes_after integer
---@field first_tick integer Where the history now begins.
---@field first_wall_ms number
---@field problem? string

---Drops old history from a store that no server is using.
---@param folder string
---@param url? string
---@param keep_ms number
---@param entry string For the audit log.
---@return marchland.Compaction
function store.compact(folder, url, keep_ms, entry) end

---Returns once the database is up, or has a fault that will last. Until then SIGTERM and SIGINT end the
---process with status 0.
---@param url string
---@param pause fun(reason: string) Called between two tries.
function store.await(url, pause) end

---Where a symbolic link leads, even if nothing is there. Any other path stays as it is.
---@param path string
---@return string
function store.resolve(path) end

---@class marchland.Lock
local Lock = {}

---Creates a data folder if need be, and keeps servers off it. Likewise the store at a URL.
---@param folder string
---@param url? string
---@return marchland.Lock?, string?
function store.lock(folder, url) end

---Puts a database's rows in place of those at the lock's URL, all at once.
---@param from marchland.Database
---@param keep_old boolean Leave the old history's collection there, unused.
---@return boolean?, string?
function Lock:replace(from, keep_old) end

function Lock:release() end

return store
