-- The settings of `marchland serve`, and of a cluster's other nodes. A flag beats the environment,
-- which beats the --config file.
local event_table = require("marchland.host.events.event_table")
local game_settings = require("marchland.game.settings")
local location = require("marchland.host.storage.location")
local problems = require("marchland.util.problems")
local read_script = require("marchland.host.read_script")
local suggest = require("marchland.util.suggest")
local system = require("marchland.system")
local text = require("marchland.host.text")
local types = require("marchland.schema.types")

local options = {}

local MOST_THREADS, LONGEST_SECONDS = 64, 100 * 365 * 86400
local need, raise = problems.need, problems.raise
local WORDS = { ["true"] = true, ["1"] = true, ["false"] = false, ["0"] = false }

-- Name, type (of marchland.schema.types, or "duration"), what --help calls the value, and help.
-- stylua: ignore
local ROWS = {
  { "port", "int>=0<=65535", "N", "The port for HTTP and WebSocket; 0 picks one.", default = 8080 },
  { "host", "string>0", "ADDRESS", "The address to listen on.", default = "127.0.0.1" },
  { "data", "string>0", "DIR", "Where the world is kept. (default: GAME/.marchland)" },
  { "store", "string>0", "URL", "Keep the world at mongodb://HOST/DATABASE instead." },
  { "cache", "string>0", "DIR", "Where routers' tables are kept. (default: ~/.cache/marchland/routers)" },
  { "workers", "int>=1<=64", "N", "Threads that run rules. (default: the cores available)" },
  { "gateway_threads", "int>=1<=64", "N", "Threads that serve clients. (default: the cores available)" },
  { "no_jit", "bool", nil, "Interpret rules; compile nothing." },
  { "dev", "bool", nil, "Allow login by name, reload on save, and report hidden state." },
  { "spectators", "bool", nil, "Let anyone watch what is public, with no login." },
  { "admin_token", "string>=16", "TEXT", "Unlocks the operator's panel in the viewer." },
  { "tcp_port", "int>=0<=65535", "N", "Also take length-prefixed frames over plain TCP." },
  { "origin", "list string", "URL", "Let pages from this origin connect. May be repeated." },
  { "max_connections", "int>=1<=1000000", "N", "The most clients at once.", default = 16000 },
  { "internal_port", "int>=0<=65535", "N", "A port of their own for probes, metrics and services." },
  { "internal_host", "string>0", "ADDRESS", "That port's address. (default: 127.0.0.1)" },
  { "ping_interval", "duration", "TIME", "How often a quiet WebSocket is pinged.", default = "20s" },
  { "token_keys", "string>0", "PATH", "The keys of login tokens: a file, folder or JWKS URL." },
  { "token_issuer", "string>0", "NAME", "Refuse tokens from any other issuer." },
  { "token_audience", "string>0", "NAME", "The audience that tokens must name." },
  { "token_algorithms", "string>0", "LIST", "Refuse tokens of others. For example: RS256,ES256" },
  { "token_account_claim", "string>0", "NAME", "The claim that holds the account. (default: sub)" },
  { "service_keys", "string>0", "PATH", "A secret, or a folder of them, that may call services." },
  { "support_keys", "string>0", "PATH", "The same, for the services that show, ban and erase players." },
  { "keep_calls", "duration", "TIME", "How long a service call's key is kept.", default = "90d" },
  { "calls_mb", "int>=1<=1000000", "N", "The most that those keys may take.", default = 1024 },
  { "tls_cert", "string>0", "FILE", "Serve TLS with this certificate chain, in PEM." },
  { "tls_key", "string>0", "FILE", "The certificate's private key." },
  { "webhook", "list<=8 string", "URL", "Post the events that rules emit here. May be repeated." },
  { "webhook_key", "string>0", "FILE", "Sign those posts with this secret." },
  { "events", "string>0", "URL", "Copy those events to mysql://USER@HOST/DATABASE." },
  { "keep_events", "duration", "TIME", "How long the event log is kept.", default = "30d" },
  { "outbox_mb", "int>=0<=1000000", "N", "The most undelivered events that the world holds.", default = 64 },
  { "history", "duration", "TIME", "How far back replay and restore reach.", default = "24h" },
  { "watch", "duration", "TIME", "Undo a reload if errors jump within this time.", default = 0 },
  { "paused", "bool", nil, "Start with game time stopped, until `marchland resume`." },
  { "checkpoint_kb", "int>=1", "N", "The least log to fold into a checkpoint.", default = 8192 },
  { "watchdog", "duration", "TIME", "End if a thread hangs this long; 0 never.", default = "60s" },
  { "log_format", "enum text json", "FORMAT", "text or json.", default = "text" },
  { "nats", "string>0", "URL", "Join a cluster at nats://HOST:PORT. Commas part several." },
  { "world", "string>0<=64", "NAME", "The world's name there. (default: the only one, or main)" },
  { "node", "string>0<=64", "NAME", "This node's name in the status. (default: HOST-PID)" },
  { "nats_creds", "string>0", "FILE", "Log in to NATS with this credentials file." },
  { "nats_ca", "string>0", "FILE", "Use TLS to NATS, and trust these certificates." },
  { "nats_cert", "string>0", "FILE", "Show NATS this certificate chain, in PEM." },
  { "nats_key", "string>0", "FILE", "That certificate's private key." },
  { "lease", "duration", "TIME", "How long a standby waits for the primary.", default = "3s" },
  { "stream_mb", "int>=1<=1000000", "N", "The most that NATS keeps of the ticks.", default = 256 },
  { "stream_replicas", "int>=1<=5", "N", "Its copies of them. (default: 3, or 1 if it is alone)" },
  { "take_over", "bool", nil, "Go on from this data folder, whatever NATS holds." },
}

local EVERY_NODE = " log_format watchdog nats world node nats_creds nats_ca nats_cert nats_key "
  .. "internal_port internal_host "
local ONLY = {
  edge = EVERY_NODE
    .. "port host dev spectators admin_token tcp_port origin max_connections ping_interval "
    .. "token_keys token_issuer token_audience token_algorithms token_account_claim "
    .. "tls_cert tls_key gateway_threads ",
  worker = EVERY_NODE .. "workers no_jit cache ",
}

---@alias marchland.host.Role "edge"|"worker"|"standby" Or nil, for `serve`.

---@param role? marchland.host.Role
local function rows_for(role)
  local rows = {}
  for _, row in ipairs(ROWS) do
    local wanted = not role or row[1] ~= "take_over"
    if ONLY[role] then wanted = ONLY[role]:find(" " .. row[1] .. " ", 1, true) ~= nil end
    rows[#rows + 1] = wanted and row or nil
  end
  return rows
end

local function flag_of(row)
  return "--" .. row[1]:gsub("_", "-")
end

local function is_list(row)
  return row[2]:find("^list") ~= nil
end

---Adds a flag for each setting.
---@param command table argparse's.
---@param role? marchland.host.Role
function options.declare(command, role)
  for _, row in ipairs(rows_for(role)) do
    local help = row[4] .. (row.default and (" (default: %s)"):format(row.default) or "")
    if row[3] then
      command:option(flag_of(row), help):argname(row[3]):count(is_list(row) and "*" or "0-1")
    else
      command:flag(flag_of(row), help)
    end
  end
  command:option("--config", "A Lua file that returns a table of these settings."):argname("FILE")
end

local function from_text(row, written)
  if type(written) ~= "string" then return written end
  if row[2]:find("^int") then return written:find("^%-?%d+$") and tonumber(written) or written end
  if row[2] == "bool" and WORDS[written] ~= nil then return WORDS[written] end
  if not is_list(row) then return written end
  local items = {}
  for item in written:gmatch("[^,%s]+") do
    items[#items + 1] = item
  end
  return items
end

---@param value any
---@return number? seconds
---@return string? problem To follow the setting's name.
function options.check_duration(value)
  local seconds = text.parse_duration(tostring(value))
  if seconds and seconds <= LONGEST_SECONDS then return seconds end
  return nil, " must be a length of time such as 90s, 15m, 24h or 7d, not " .. types.show(value)
end

local function check(row, value)
  if row[2] == "duration" then return options.check_duration(value) end
  return types.check(types.parse(row[2]), value)
end

local function read_config(name)
  local outcome = game_settings.evaluate(read_script(name), name)
  local config, known = outcome.value, {}
  need(not outcome.message, outcome.message)
  if type(config) ~= "table" then
    raise("%s: it must return a table, such as: return { port = 8080 }", name)
  end
  for _, row in ipairs(ROWS) do
    known[row[1]] = true
  end
  for key in pairs(config) do
    if not known[key] then
      raise("%s: %s is not a setting.%s", name, types.show(key), suggest.hint(key, known))
    end
  end
  return config
end

---@param name string
---@return string? value Of the variable for a setting, unless it is empty.
---@return string variable
function options.from_environment(name)
  local variable = "MARCHLAND_" .. name:upper()
  local value = os.getenv(variable)
  return value ~= "" and value or nil, variable
end

---The folder for routers' tables, which all of a user's worlds share.
---@param given? string
---@return string? # Nil for a user who has no home.
function options.cache(given)
  local function folder(variable, within)
    local value = os.getenv(variable)
    return value and value:find("^/") and value .. within or nil
  end
  return given
    or options.from_environment("cache")
    or folder("XDG_CACHE_HOME", "/marchland/routers")
    or folder("HOME", "/.cache/marchland/routers")
end

---@return any value
---@return string origin
local function choose(row, args, config, config_name)
  local flagged = args[row[1]]
  if flagged and not (is_list(row) and #flagged == 0) then
    return from_text(row, flagged), flag_of(row)
  end
  local inherited, variable = options.from_environment(row[1])
  if inherited then return from_text(row, inherited), variable end
  if config[row[1]] ~= nil then return config[row[1]], config_name .. ": " .. row[1] end
  return row.default, row[1]
end

local function is_loopback(host)
  return host == "localhost" or host == "::1" or host:find("^127%.%d+%.%d+%.%d+$") ~= nil
end

local function check_listening(settings)
  local interval = settings.ping_interval
  need(
    settings.internal_port or not settings.internal_host,
    "--internal-host needs --internal-port"
  )
  need(not interval or interval >= 1 and interval <= 3600, "--ping-interval must be from 1s to 1h")
end

-- No message quotes the URL, which may hold a password.
local function check_cluster(settings, role)
  if not settings.nats then
    local needs = role or settings.take_over and "--take-over" or settings.world and "--world"
    return need(not needs, needs and needs .. " needs --nats URL")
  end
  for url in (settings.nats .. ","):gmatch("(.-),") do
    local place = url:gsub("^nats://", ""):gsub("^tls://", ""):gsub("^.*@", ""):gsub(":%d+$", "")
    if not (place:find("^[%w._-]+$") or place:find("^%[[%x:.]+%]$")) or url:find("%s") then
      raise("--nats must look like nats://HOST:PORT, tls://HOST:PORT or nats://USER:PASSWORD@HOST")
    end
  end
  for _, name in ipairs({ "world", "node" }) do
    if (settings[name] or ""):find(name == "node" and "[^%w._-]" or "[^%w_-]") then
      raise("--%s may have only letters, digits, - and _", name)
    end
  end
  if (settings.nats_cert == nil) ~= (settings.nats_key == nil) then
    raise("--nats-cert and --nats-key go together")
  elseif settings.lease and (settings.lease < 0.5 or settings.lease > 3600) then
    raise("--lease must be from 500ms to 1h")
  end
end

---Raises if a setting is wrong.
---@param args table argparse's, with `game` unless it is for an edge or a worker.
---@param role? marchland.host.Role
---@return table settings By name; durations are in seconds.
function options.resolve(args, role)
  local config_name = args.config or options.from_environment("config")
  local config, settings = config_name and read_config(config_name) or {}, {}
  for _, row in ipairs(rows_for(role)) do
    local value, origin = choose(row, args, config, config_name)
    if value ~= nil then
      local checked, problem = check(row, value)
      if problem then raise("%s%s", origin, problem) end
      settings[row[1]] = checked
    end
  end
  settings.data = settings.data or args.game and args.game:gsub("/+$", "") .. "/.marchland"
  need(settings.data or role ~= "standby", "a standby needs a game's folder, or --data DIR")
  settings.cache = options.cache(settings.cache)
  local cores = math.min(system.cores(), MOST_THREADS)
  settings.workers = settings.workers or cores
  settings.gateway_threads = settings.gateway_threads or cores
  for number, url in ipairs(settings.webhook or {}) do
    if not url:find("^https?://[^/%s]+%S*$") then
      raise("webhook %d must be a URL that begins with http:// or https://", number)
    end
  end
  if settings.store then location.check_url(settings.data, settings.store) end
  if settings.events then need(event_table.parse(settings.events)) end
  check_listening(settings)
  check_cluster(settings, role)
  if settings.dev and not is_loopback(settings.host) then
    local message =
      "--dev lets anyone log in as anyone, so it is refused on %s, which is not loopback"
    raise(message, settings.host)
  end
  return settings
end

return options
