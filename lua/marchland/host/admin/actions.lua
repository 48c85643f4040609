-- All that can be asked of a running server. To add an action, add a row to the table at the end,
-- and a command that sends it to cli/admin/action_commands.lua.
local codec = require("marchland.codec")
local compaction = require("marchland.host.storage.compaction")
local game_time = require("marchland.host.game_time")
local disabling = require("marchland.host.admin.disabling")
local jobs = require("marchland.host.admin.jobs")
local parked = require("marchland.host.admin.parked")
local support = require("marchland.host.admin.support")
local watch = require("marchland.host.reload.watch")

---@alias marchland.host.Run async fun(host: marchland.Host, args: table, caller: marchland.host.Caller): any, string?

local MOST_VERSIONS, MOST_PARKED = 10, 20 -- that a panel shows
local LIST_PARKED = [[
  local most, listed = ..., {}
  for index, event in ipairs(ml.parked()) do
    if index > most then break end
    listed[index] = { id = event.id, handler = event.handler, message = event.message,
                      entity = event.entity and event.entity.id }
  end
  return listed
]]

---@type table<string, marchland.host.Run>
local run = {}

function run.status(host)
  return host.monitor:status()
end

-- For a caller who is about to read the store itself.
function run.flush(host)
  local failure = host:store_failure()
  if failure then return nil, failure end
  host:await_durable()
  return true
end

-- The value is JSON text, so that it arrives exactly as it was. What it prints is sent first.
function run.eval(host, args, caller)
  args.printed = true
  local outcome, problem = host:submit("eval", args)
  if not outcome then return nil, problem end
  if caller.progress and outcome.printed[1] then caller.progress(outcome.printed) end
  return codec.to_json(outcome.value)
end

function run.rollback(host, args, caller)
  return host.rules:rollback(caller.by, args)
end

function run.pause(host)
  return { changed = game_time.set_paused(host, true) }
end

function run.resume(host)
  return { changed = game_time.set_paused(host, false) }
end

function run.events(host, args)
  return assert(host.events):act(args.act)
end

---@async
local function eval_read_only(host, source, argument)
  return host:submit("eval", { source = source, args = { argument }, read_only = true })
end

function run.inspect(host, args)
  return eval_read_only(host, "ml.get(...)", args.entity)
end

function run.speed(host, args)
  host.server:set_speed(args.speed)
end

function run.step(host)
  if not host.server:step() then return nil, "the world is not paused" end
end

function run.panel_status(host)
  local status = host.monitor:status()
  local listed = status.parked > 0 and eval_read_only(host, LIST_PARKED, MOST_PARKED)
  status.parked_events = listed or codec.list()
  return status
end

function run.versions(host)
  local args = { host.place, MOST_VERSIONS }
  return host:call("rules", "marchland.host.storage.records", "versions", args)
end

function run.retry(host, args, caller)
  local source = ("ml.retry(%.0f)"):format(args.event)
  return nil, (select(2, host:perform({ action = "eval", source = source }, caller)))
end

local NAME = "string>0<=200"
local ACCOUNT = { account = "string", reason = "string?" }
local BAN = { account = "string", reason = "string?", seconds = "number?", ["until"] = "number?" }
local ERASE = { account = "string", reason = "string?", dry_run = "bool?" }
local ROLLBACK = { version = "int>0?", only_from = "int>0?", displace = "bool?" }

-- Name, permission, arguments (typed as in marchland.schema.types), and a marchland.host.Run.
--
-- The "owner" is whoever can open the admin socket. The other two ask from the viewer's panels, and
-- get far less, since no page may run code or read files: an "operator" gives the admin token, and
-- a "designer" is anyone under --dev.
--
-- An action is written to the audit log unless it is `unaudited`, and so is refused while the store
-- fails, unless it has `while_failing`: then its entry is stored once the store recovers. With
-- `awaits_audit`, it is answered only once its entry and outcome are durable.
-- stylua: ignore
return {
  { "status", "owner", {}, run.status, unaudited = true },
  { "settle", "owner", {}, run.flush, unaudited = true },
  { "backup", "owner", { file = "string" }, run.flush },
  { "export", "owner", { file = "string" }, run.flush },
  { "rehearse", "owner", {}, run.flush }, -- reload --dry-run
  { "eval", "owner", { source = "string<=1000000", read_only = "bool?" }, run.eval },
  { "reload", "owner", { watch = "number>=0?", displace = "bool?" }, watch.reload },
  { "rollback", "owner", ROLLBACK, run.rollback, while_failing = true },
  { "pause", "owner", {}, run.pause, while_failing = true },
  { "resume", "owner", {}, run.resume, while_failing = true },
  { "disable", "owner", { name = NAME }, disabling.switcher(true) },
  { "enable", "owner", { name = NAME }, disabling.switcher(false) },
  { "purge", "owner", { name = NAME, dry_run = "bool?" }, disabling.purge },
  { "parked", "owner", { act = "enum list retry home discard?", cause = "string?", id = "int>0?" }, parked.run },
  { "compact", "owner", { keep = "number>=0<=1e10" }, compaction.run, while_failing = true },
  { "events", "owner", { act = "enum list resend discard skip" }, run.events, while_failing = true },
  { "job", "owner", { name = NAME, file = NAME, source = "string", rate = "int>0" }, jobs.run },
  { "try_job", "owner", { name = NAME, file = NAME, source = "string" }, jobs.try },
  { "jobs", "owner", {}, jobs.list, unaudited = true },
  { "support.show", "owner", ACCOUNT, support.reader("show"), awaits_audit = true },
  { "support.export", "owner", ACCOUNT, support.reader("export"), awaits_audit = true },
  { "support.kick", "owner", ACCOUNT, support.writer("kick"), awaits_audit = true },
  { "support.ban", "owner", BAN, support.writer("ban"), awaits_audit = true },
  { "support.unban", "owner", ACCOUNT, support.writer("unban"), awaits_audit = true },
  { "support.erase", "owner", ERASE, support.erase, awaits_audit = true },

  { "status", "operator", {}, run.panel_status, unaudited = true },
  { "versions", "operator", {}, run.versions, unaudited = true },
  { "rollback", "operator", { version = "int>0" }, run.rollback, while_failing = true },
  { "retry", "operator", { event = "int>0" }, run.retry, unaudited = true }, -- audited as an eval

  { "inspect", "designer", { entity = "int>0" }, run.inspect, unaudited = true },
  { "speed", "designer", { speed = "number>=0<=100" }, run.speed, unaudited = true },
  { "step", "designer", {}, run.step, unaudited = true },
}
