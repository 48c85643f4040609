-- Commands that await their results, and what the client predicts of them meanwhile.
local Link = require("marchland.client.link")

---@alias marchland.client.Error { code: string, message: string, reason?: string, params?: table<string, any> }
---@alias marchland.client.Prediction fun(draft: marchland.client.Draft, args: table)

---@class marchland.client.Command
---@field id string
---@field name string
---@field args table
---@field tick? integer The one asked for; once the result is in, the one it ran in.
---@field time number When it is expected to run, in game time.
---@field serial integer
---@field done? fun(value: any, error: marchland.client.Error?)
---@field spawned marchland.client.Entity[] By its prediction.
---@field send_at number On the local clock; infinite while the server has it.
---@field package sent? boolean At least once.
---@field package in_doubt? boolean An earlier connection carried it, so it may have run.

---@class marchland.client.Commands
---@field pending marchland.client.Command[] In the order given.
---@field predictions table<string, marchland.client.Prediction>
---@field draft marchland.client.Draft
---@field report fun(error: any)
---@field private prefix string
---@field private serial integer
local Commands = {}
Commands.__index = Commands

Commands.MAX_PENDING = 1000
local BUSY_MS = 500

---@param prefix string Keeps ids apart from those of the player's other sessions.
---@param draft marchland.client.Draft
---@param report fun(error: any) Gets what a prediction raises.
---@return marchland.client.Commands
function Commands.new(prefix, draft, report)
  return setmetatable(
    { prefix = prefix, draft = draft, report = report, serial = 0, pending = {}, predictions = {} },
    Commands
  )
end

---@param command marchland.client.Command
---@return table
local function message_of(command)
  return {
    op = "command",
    id = command.id,
    name = command.name,
    args = command.args,
    tick = command.tick,
  }
end

---@param command table With its name, args, tick, time and done.
---@return marchland.client.Command? command
---@return marchland.client.Error? problem
function Commands:add(command)
  self.serial = self.serial + 1
  command.serial, command.id = self.serial, ("%s-%d"):format(self.prefix, self.serial)
  command.send_at, command.spawned = -math.huge, {}
  local problem = Link.check_size(message_of(command))
  if problem then return nil, problem end
  table.insert(self.pending, command)
  return command
end

---The messages to send now. One that must wait holds back those behind it.
---@param now number
---@return table[]
function Commands:due(now)
  local messages = {}
  for _, command in ipairs(self.pending) do
    if command.send_at <= now then
      command.send_at, command.sent = math.huge, true
      messages[#messages + 1] = message_of(command)
    elseif command.send_at < math.huge then
      break
    end
  end
  return messages
end

---@param id any Of a result.
---@return boolean
function Commands:owns(id)
  return tostring(id):sub(1, #self.prefix + 1) == self.prefix .. "-"
end

---A new connection begins. Sending again is safe: the server runs an id only once.
function Commands:restart()
  for _, command in ipairs(self.pending) do
    command.send_at, command.in_doubt = -math.huge, command.sent
  end
end

---Whether the confirmed world may already show a command that is still being predicted.
---@return boolean
function Commands:in_doubt()
  for _, command in ipairs(self.pending) do
    if command.in_doubt then return true end
  end
  return false
end

---@param result table
---@param now number
---@return marchland.client.Command? command If this ends it.
function Commands:finish(result, now)
  for index, command in ipairs(self.pending) do
    if command.id == result.id and not result.ok and result.error.code == "busy" then
      command.send_at = now + BUSY_MS
    elseif command.id == result.id then
      command.tick = result.tick
      return table.remove(self.pending, index)
    end
  end
  return nil
end

---Runs one command's prediction on top of those before it.
---@param command marchland.client.Command
function Commands:foresee(command)
  local predict = self.predictions[command.name]
  if not predict then return end
  local ok, problem = self.draft:attempt(command, predict)
  if not ok then self.report(problem) end
  command.spawned = self.draft.spawned
end

---Starts from the confirmed world again, and runs the prediction of every pending command.
---@param advance fun(time: number) Does whatever else comes before that game time.
function Commands:replay(advance)
  self.draft.changes = {}
  for _, command in ipairs(self.pending) do
    advance(command.time)
    self:foresee(command)
  end
  advance(math.huge)
end

---@return marchland.client.Command[] abandoned
function Commands:abandon()
  local pending = self.pending
  self.pending = {}
  return pending
end

return Commands
