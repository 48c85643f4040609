---@meta marchland.server
---The C half of a running world, for marchland.host. A method that takes a ticket returns at once,
---and its result comes later as the message "done".
local server = {}

---What a server and a cluster's node both offer to clients and operators.
---@class marchland.Endpoint
local Endpoint = {}

---Opens it to clients. A node must be an edge whose state is "loaded".
---@param options table From marchland.host.options.
---@return { port: integer, tcp_port: integer? }? ports
---@return string? problem
function Endpoint:listen(options) end

---Sends a line on an admin connection.
---@param connection integer
---@param line string
---@param last? boolean
---@return boolean heard
function Endpoint:send(connection, line, last) end

---@param text string What /metrics answers from now on.
function Endpoint:set_metrics(text) end

---@class marchland.Server: marchland.Endpoint
local Server = {}

---Locks the data folder, restores its world, and opens the admin socket.
---@param options { folder: string, url: string?, history_ms: number, checkpoint_bytes: integer }
---@return marchland.Server? server
---@return string? problem
function server.open(options) end

---Runs the loop until `stop`, and then drains and closes the server. The messages are those of
---src/host/mailbox.h, in lower case.
---@param on_message fun(name: string, number: integer, body: any)
---@return boolean? drained
---@return string? problem
function Server:run(on_message) end

function Server:stop() end

---The message "alarm" follows, in place of any that is pending.
---@param seconds number
function Server:set_alarm(seconds) end

---@param options { workers: integer, dev: boolean?, cache: string? }
function Server:start_engine(options) end

---Begins a reload.
---@param slot integer That has the bundle. No `call` may fill it until that is loaded.
---@param displace? boolean Move what its maps leave on blocked ground.
---@return boolean? ok
---@return string? problem
function Server:prepare(slot, displace) end

---Loads the rules just prepared, on another thread. The result is nil, or why they are broken.
---@param ticket integer
function Server:load(ticket) end

---Swaps in the rules that were last loaded. The bundle of a new version is stored.
---@return boolean? ok
---@return string? problem
function Server:adopt() end

---@return integer # 0 for a world that has not begun.
function Server:rules_version() end

---@return string? # Of the world's main map.
function Server:map_fingerprint() end

---Starts the ticks, or changes their pace.
---@param tick_ms integer
---@param catch_up boolean
function Server:set_pace(tick_ms, catch_up) end

---The result is the input's reply.
---@param ticket integer
---@param name string
---@param payload string Encoded.
---@return boolean accepted
function Server:submit(ticket, name, payload) end

---Calls a function on another thread; see src/bind/background.h.
---@param ticket integer
---@param queue integer From 1 to 16. Each has a thread and a Lua state.
---@param call string An encoded `{ module, name, args }`.
---@param slot? integer From 1 to 3. It keeps the function's third result, a bundle, for `load`.
---@return boolean accepted
function Server:call(ticket, queue, call, slot) end

---From now on, the message "spawned" follows each tick that adds entities of this kind.
---@param kind string
function Server:watch_kind(kind) end

---Runs an input at once, and drops what it wrote.
---@param name string
---@param payload string Encoded.
---@return table reply
function Server:peek(name, payload) end

---Answers the message "service".
---@param ticket integer
---@param status integer
---@param json string
function Server:respond(ticket, status, json) end

---Stores a row in the same commit as the next tick.
---@param table_name marchland.StoreTable
---@param key integer
---@param bytes string
function Server:attach(table_name, key, bytes) end

---@param last integer The number of the stored audit log's last entry.
function Server:continue_audit(last) end

---Takes the number of the next entry of the audit log, which the rules add to as well.
---@return integer
function Server:number_audit() end

---@param speed number Game seconds to a real one; 0 holds the world still.
function Server:set_speed(speed) end

---Stops game time, timers and systems, and turns clients' requests away; or goes on.
---@param paused boolean
function Server:set_paused(paused) end

---Runs one tick of a world that is held.
---@return boolean ran
function Server:step() end

---Replies once everything up to now is durable: to the page that sent the message "panel", or, for
---a ticket of Lua's own, as "done".
---@param ticket integer
---@param reply? string Encoded, like a command's.
function Server:reply(ticket, reply) end

---@return table
function Server:engine_stats() end

---@return table # As ml_server_tick_stats.
function Server:tick_stats() end

---@return table? # Nil until it listens.
function Server:gateway_stats() end

---@return { problem: string?, checkpoint_problem: string?, [string]: any } # And its counters.
function Server:store_status() end

---Starts a compaction. The store's status has `compacting`, and then its `compaction`.
---@param keep_ms number
---@return boolean started False if one is under way.
function Server:compact(keep_ms) end

---Reads the keys that `listen` will.
---@param options table From marchland.host.options.
---@return boolean? ok
---@return string? problem
function server.check_keys(options) end

---@param map marchland.Map
---@return string[] paths Of the tilesets and templates that it was loaded from.
function server.map_files(map) end

return server
