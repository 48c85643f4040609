"""A game in which nothing can go missing unnoticed, and a way to crash it over and over."""
import asyncio
import itertools
import os
import random
import signal
import time
from pathlib import Path

import harness
import websockets

RULES = """
local ml = require("marchland")
ml.entity("player", { paid = "int", payments = "int", refunded = "int", era = "int", %(field)s })
ml.entity("army", { amount = "int" })

-- The books balance only if these two run together, and once.
ml.migrate("lend_%(version)d", "player", function(player)
  player.refunded = player.refunded + (player.era < %(version)d and 1000 or 1)
end)
ml.migrate("recall_%(version)d", "player", function(player)
  player.refunded, player.era = player.refunded - 1000, %(version)d
end)

-- Each payment is carried by an army, and comes back as a refund.
ml.command("pay", {
  args = { amount = "int>0" },
  run = function(player, args)
    player.paid, player.payments = player.paid + args.amount, player.payments + 1
    local army = ml.spawn("army", { at = { x = 1, y = 1 }, owner = player, amount = args.amount })
    army:march("carry", { x = 2 + math.random(9), y = 2 + math.random(9) })
    return { number = player.payments }
  end,
})

ml.march("carry", {
  speed = function() return %(speed)d end,
  on_arrive = function(army) army:go_home() end,
  on_home = function(army, player)
    player.refunded = player.refunded + army.amount
    army:remove()
  end,
})
"""
BALANCES = """
local balances = {}
for _, player in ipairs(ml.find("player")) do
  local carried = 0
  for _, army in ipairs(ml.find("army", { owner = player })) do carried = carried + army.amount end
  balances[player.name] = { player.payments, player.paid, player.refunded + carried }
end
return balances
"""
PLAYERS, WINDOW = ("li", "wang", "zhao"), 8


def files(version=0):
    """Each version migrates, and renames a field that holds data, whichever came before."""
    names = ("rank", "grade") if version % 2 else ("grade", "rank")
    field = '%s = { "int", default = 7, was = "%s" }' % names
    values = {"field": field, "speed": 200 + version % 100, "version": version}
    return {"rules/ledger.lua": RULES % values}


def with_faults(switch):
    """The environment for a server that suffers what the file `switch` says; see faults.c."""
    library = Path(harness.MARCHLAND).parent / "tests/faults.so"
    return {**os.environ, "LD_PRELOAD": str(library), "FAULT_SWITCH": str(switch)}


class Account:
    """What one player has asked for, and been told. Payment n is of amount n."""

    def __init__(self, name):
        self.name, self.sent, self.answers = name, 0, {}

    def unanswered(self):
        return [amount for amount in range(1, self.sent + 1) if amount not in self.answers]

    def hear(self, result):
        if result["ok"]:
            first = self.answers.setdefault(int(result["id"]), result["value"]["number"])
            assert first == result["value"]["number"], f"{result} was first answered with {first}"
        else:
            assert result["error"]["code"] == "busy", result


def check_acknowledged(server, accounts):
    balances = server.eval(BALANCES)
    for account in accounts:
        payments, paid, accounted_for = balances.get(account.name, (0, 0, 0))
        assert max(account.answers.values(), default=0) <= payments <= account.sent, "one is lost"
        assert paid == accounted_for, "an army or a migration was lost or doubled"
    return balances


def pay(client, amount):
    return client.order("pay", str(amount), amount=amount)


def play(server, accounts, seconds, meanwhile):
    """Sends again what had no answer and some that had, and then new payments, for a time."""
    clients = [server.login(account.name) for account in accounts]
    for client, account in zip(clients, accounts):
        for amount in account.unanswered() + list(account.answers)[-3:]:
            pay(client, amount)
    deadline = time.monotonic() + seconds
    for client, account in itertools.cycle(zip(clients, accounts)):
        if time.monotonic() > deadline:
            return clients
        meanwhile()
        for _ in range(WINDOW - len(account.unanswered())):
            account.sent += 1
            pay(client, account.sent)
        hear_all(client, account, 0.002)


def hear_all(client, account, timeout):
    try:
        while True:
            account.hear(client.expect("result", timeout=timeout))
    except (asyncio.TimeoutError, websockets.ConnectionClosed):
        pass


def settle_up(server, accounts):
    """Every payment that was ever sent must end up applied, exactly once."""
    for account in accounts:
        client = server.login(account.name)
        for amount in account.unanswered():
            account.hear(client.expect("result", id=pay(client, amount)))
    balances = check_acknowledged(server, accounts)
    for account in accounts:
        assert sorted(account.answers.values()) == list(range(1, account.sent + 1))
        assert balances[account.name][:2] == [account.sent, sum(range(account.sent + 1))]


def crash(case, kills, seed, progress=lambda done: None):
    """Kills a server at random moments: as it starts, reloads, checkpoints and fails to write.
    Returns the server, running, and the number of payments."""
    rng, versions = random.Random(seed), itertools.count(1)
    game, switch = case.game(files(), settings="tick_ms = 5"), case.folder() / "switch"
    server = case.server(game, "--checkpoint-kb", 1, "--history", "2s", env=with_faults(switch))
    accounts = [Account(name) for name in PLAYERS]

    def reload_sometimes():
        if rng.random() < 0.1:
            harness.write_files(game, files(next(versions)))
            server.process.send_signal(signal.SIGHUP)

    for done in range(1, kills + 1):
        switch.write_text("")
        if rng.random() < 0.15:
            server.launch()
            time.sleep(rng.uniform(0, 0.06))
            server.kill()
        else:
            check_acknowledged(server.start(), accounts)
            flaky = rng.random() < 0.3

            def meanwhile():
                reload_sometimes()
                switch.write_text("r" * flaky)
            clients = play(server, accounts, rng.uniform(0.01, 0.2), meanwhile)
            server.kill()
            for client, account in zip(clients, accounts):
                hear_all(client, account, harness.PATIENCE_SECONDS)
                client.close()
        progress(done)
    switch.write_text("")
    settle_up(server.start(), accounts)
    assert server.eval('ml.account("li").era'), "no migration ran"
    return server, sum(account.sent for account in accounts)
