-- The words of `marchland player`. All that a player or a game wrote goes through `text.plain`.
local codec = require("marchland.codec")
local suggest = require("marchland.util.suggest")
local text = require("marchland.host.text")

local reports = {}

local VALUE_BYTES = 100
local UNITS = { { 86400, "d" }, { 3600, "h" }, { 60, "m" } }

---@param value any
---@return string
local function quoted(value)
  return text.plain(codec.to_json(value))
end

---@param unix number
---@return string
local function date(unix)
  return os.date("!%Y-%m-%d %H:%M:%S UTC", math.ceil(unix)) --[[@as string]]
end

---@param seconds? number Nil if no server is running.
---@param flag string
---@return string # Such as "36h (--history)".
local function setting(seconds, flag)
  if not seconds then return "the server's " .. flag end
  for _, unit in ipairs(UNITS) do
    local count = seconds / unit[1]
    if count % 1 == 0 and count > 1 then return ("%d%s (%s)"):format(count, unit[2], flag) end
  end
  return ("%s (%s)"):format(seconds == 3600 and "1h" or ("%gs"):format(seconds), flag)
end

---@param ban marchland.Ban
---@return string
local function terms(ban)
  local ends = ban["until"] and "until " .. date(ban["until"]) or "for ever"
  return ban.reason and ends .. ": " .. text.plain(ban.reason) or ends
end

---@param counts table<string, integer>
---@return string
local function by_kind(counts)
  local parts = {}
  for index, kind in ipairs(suggest.names(counts)) do
    parts[index] = ("%d %s"):format(counts[kind], text.plain(kind))
  end
  return parts[1] and table.concat(parts, ", ") or "nothing"
end

---@param shown table
---@param add fun(label: string, format: string, ...: any)
local function add_player(shown, add)
  local team, mail, timers = shown.team, shown.mail, shown.timers
  add("team", "%s", team and ("%d, %s"):format(team.id, quoted(team.name)) or "none")
  add("owns", "%s", by_kind(shown.owns))
  for index, name in ipairs(suggest.names(shown.fields)) do
    local value = text.shorten(quoted(shown.fields[name]), VALUE_BYTES)
    add(index == 1 and "fields" or "", "%s = %s", text.plain(name), value)
  end
  add("mail", "%s, %d unread", text.count(mail.count, "letter"), mail.unread)
  for _, letter in ipairs(mail.newest) do
    local unread = letter.read and "" or ", unread"
    add("", "%s, %s ago%s", text.plain(letter.name), text.duration(letter.age), unread)
  end
  add("timers", "%d", timers.count)
  for _, timer in ipairs(timers.next) do
    local of = timer.entity and (" of %s %d"):format(text.plain(timer.kind), timer.entity) or ""
    local when = timer.remaining and "in " .. text.duration(timer.remaining) or "parked"
    add("", "%s%s, %s", text.plain(timer.name), of, when)
  end
end

---@param shown table
---@return string
function reports.show(shown)
  local lines = {}
  local function add(label, format, ...)
    lines[#lines + 1] = ("%-9s"):format(label) .. format:format(...)
  end
  add("account", "%s", quoted(shown.account))
  if shown.player then
    add("player", "%d, %s", shown.player, shown.online and "online" or "offline")
  else
    add("player", "none")
  end
  local ban = shown.ban
  add("ban", "%s", ban and ("since %s, %s"):format(date(ban.since), terms(ban)) or "none")
  if shown.player then add_player(shown, add) end
  return table.concat(lines, "\n")
end

function reports.kick(outcome, args)
  return quoted(args.account) .. (outcome.online and " is disconnected" or " was not online")
end

function reports.ban(outcome, args)
  local note = outcome.online and "\ntheir connection is closed"
    or not outcome.player and "\nno player has this account yet, so check its spelling"
  return ("%s is banned %s%s"):format(quoted(args.account), terms(outcome.ban), note or "")
end

function reports.unban(outcome, args)
  return quoted(args.account) .. (outcome.lifted and " is no longer banned" or " was not banned")
end

---@param parcel marchland.Parcel
---@return string
function reports.export(parcel, args)
  return ("%s holds %s, %s, %s and %s"):format(
    args.out,
    text.count(#parcel.entities, "entity", "entities"),
    text.count(#parcel.timers, "timer"),
    text.count(#parcel.mail, "letter"),
    text.count(#parcel.receipts, "receipt")
  )
end

---@param kept marchland.host.Retention
---@return string[] lines
local function copies(kept)
  local lines = {}
  local function add(format, ...)
    lines[#lines + 1] = "- " .. format:format(...)
  end
  local is_running = kept.history_seconds ~= nil
  add(
    "the history, for %s and up to half as long again%s.\n"
      .. "  To drop all of it now: marchland compact --keep 0s",
    setting(kept.history_seconds, "--history"),
    is_running and ": until about " .. date(kept.history_until) or ", once it is running"
  )
  add(
    "backups and exports from before that, until you delete them. A restore brings the player back"
  )
  if kept.mongodb then
    add("MongoDB's oplog and free space, at %s. Its documents go within seconds", kept.mongodb)
  else
    add("SQLite's free pages, until they are used again. That compaction clears them, up to 256 MB")
  end
  for _, path in ipairs(kept.replaced) do
    add("%s, which a restore set aside, until you delete it", text.plain(path))
  end
  if kept.journal_mb then
    add(
      "the journal in NATS, until %d MB of newer ticks (--stream-mb) push it out",
      kept.journal_mb
    )
    add("each standby's own history, until it is pruned or compacted there")
  end
  add("the audit log has the account and what staff wrote, for its next 100,000 entries")
  add("what the rules gave to others, such as mail; and for a day, the results of their commands")
  local sent = kept.readers ~= 0 and ", and so do any webhooks and MySQL that it was sent to" or ""
  local events = setting(kept.events_seconds, "--keep-events")
  add("events/ has what the rules emitted, for %s%s", events, sent)
  if kept.calls_seconds or not is_running then
    local where = "the world and services.jsonl have any service calls that named the account"
    add("%s, for at least %s", where, setting(kept.calls_seconds, "--keep-calls"))
  end
  return lines
end

---@param report marchland.Erasure|table
---@param args { account: string, dry_run: boolean? }
---@return string
function reports.erase(report, args)
  local lines = {
    ("%s %s: player %d, with %s, %s and %s"):format(
      args.dry_run and "would erase" or "erased",
      quoted(args.account),
      report.player,
      text.count(report.timers, "timer"),
      text.count(report.letters, "letter"),
      text.count(report.receipts, "receipt")
    ),
    "and what they own: " .. by_kind(report.removed),
  }
  for _, team in ipairs(report.teams) do
    lines[#lines + 1] = ("team %d has other members, so it stays, with no owner"):format(team)
  end
  if report.ban then lines[#lines + 1] = "the account stays banned " .. terms(report.ban) end
  lines[#lines + 1] = args.dry_run and "\nCopies would remain:" or "\nCopies remain:"
  return table.concat(lines, "\n") .. "\n" .. table.concat(copies(report.retention), "\n")
end

return reports
