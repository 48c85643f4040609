---@meta marchland.cluster
---A process's part in a cluster, for marchland.host.cluster. In a build without NATS it is empty.
local cluster = {}

---@class marchland.Node: marchland.Endpoint
local Node = {}

---Checks the options, and does not connect yet. Once for a process.
---@param options table As ml_bus_options, in src/cluster/bus.h.
---@return marchland.Node? node
---@return string? problem
function cluster.open(options) end

---Stops whatever it does. A server that it was given must be closed first.
function Node:close() end

---Its log lines since the last call, as level, event and message, and why it must stop, if it must.
---@return { lines: [ "info"|"warning"|"error", string, string ][], failure: string? }
function Node:drain_log() end

---@return table
function Node:status() end

---@param dev? boolean
function Node:start_edge(dev) end

---@param threads integer
---@param cache? string A folder for routers' tables.
function Node:start_worker(threads, cache) end

---@param options { store: table, may_bootstrap: boolean?, force: boolean? }
function Node:start_standby(options) end

---While it follows: runs its loop until it has handled a message, which may be the timeout's "alarm".
---@param on_message fun(name: string, number: integer, body: any)
---@param seconds number
function Node:wait(on_message, seconds) end

---Opens a standby's admin socket, unless it is open.
---@param folder string
---@return boolean? ok
---@return string? problem
function Node:open_admin(folder) end

---Makes the primary of a standby whose state is "elected".
---@return boolean took_over It goes on from another folder's term.
function Node:promote() end

---Connects the primary to a server that has an engine and has not ticked. From then on the server
---gets a "cluster" message when there is a log line or a failure, or it is deposed.
---@param server marchland.Server
---@param source string Where its store is.
function Node:serve(server, source) end

---@return boolean
function Node:is_deposed() end

---Ends its term, once the server is closed.
function Node:resign() end

return cluster
