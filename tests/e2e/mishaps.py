"""A whole cluster under load, and each thing that can befall it. Tests and a benchmark share it."""
import harness
import nodes
import relay


class Cluster:
    """A primary, a standby, a worker and two edges. `resumed` gets the seconds of each outage."""

    def __init__(self, case, three=False, resumed=lambda what, seconds: None):
        self.case, self.resumed = case, resumed
        self.servers = case.three_nats() if three else [case.nats()]
        url, game = ",".join(server.url for server in self.servers), case.ledger_game()
        self.link = relay.Relay(self.servers[0].port, 0, 0)
        case.addCleanup(self.link.close)
        own_url = f"nats://127.0.0.1:{self.link.port}" if three else url
        self.primary = case.primary(own_url, game, "--checkpoint-kb", 64)
        self.standby = case.standby(url, game, "--checkpoint-kb", 64)
        self.worker, self.edges = case.worker(url), [case.edge(url), case.edge(url)]
        self.players = case.players(*self.edges)
        self.settle()

    def settle(self):
        """Finds out who is who: on a slow machine a lease may lapse at any time."""
        def role(node):
            cluster = node.status().get("cluster", {})
            return cluster.get("state") or cluster.get("role")

        def in_order():
            if role(self.standby) == "primary":
                self.primary, self.standby = self.standby, self.primary
            return (role(self.primary), role(self.standby)) == ("primary", "following")
        harness.wait_for(in_order, "a primary and a standby")
        self.primary.as_server().await_guard()
        self.players.await_play()

    def outage(self, what):
        self.resumed(what, self.players.await_play())

    def await_takeover(self, what):
        self.outage(what)
        self.standby.as_server()

    def kill_primary(self):
        self.primary.kill()
        self.await_takeover("primary killed")
        self.primary.start()
        self.settle()

    def stop_primary(self):
        self.case.assertEqual(0, self.primary.stop())
        self.await_takeover("primary stopped cleanly")
        self.primary.start()
        self.settle()

    def pause_primary(self):
        with nodes.paused(self.primary):
            self.await_takeover("primary paused")
        self.primary.as_standby()
        self.settle()

    def cut_primary_off(self):
        self.link.passing.clear()
        self.await_takeover("primary cut off")
        self.link.passing.set()
        self.primary.as_standby()
        self.settle()

    def reconnect_directly(self):
        """The one that was cut off knows only the relay, and so only one NATS server."""
        self.standby.stop()
        self.standby.flags = self.primary.flags
        self.standby.start()
        self.settle()

    def kill(self, what, node):
        node.kill()
        self.outage(what + " killed")
        node.start()
        self.settle()

    def pause(self, what, node):
        with nodes.paused(node):
            self.outage(what + " paused")
        self.settle()

    def await_stall(self):
        harness.wait_for(lambda: self.primary.get("/readyz")[0] == 503, "the world to wait")

    def kill_nats(self):
        self.servers[0].kill()
        self.await_stall()
        self.servers[0].start()
        self.outage("NATS killed, from its return")
        self.settle()

    def pause_nats(self):
        with nodes.paused(self.servers[0]):
            self.await_stall()
        self.outage("NATS paused, from its return")
        self.settle()

    def lose_each_node(self):
        self.kill_primary()
        self.pause_primary()
        self.stop_primary()
        for fault in (self.kill, self.pause):
            fault("standby", self.standby)
            fault("worker", self.worker)
            fault("edge", self.edges[0])
        self.kill_nats()
        self.pause_nats()

    def lose_each_nats(self):
        """Of three, so play goes on without it. One of them leads the stream."""
        self.reconnect_directly()
        for server in self.servers:
            self.kill("one NATS of three", server)
        for server in self.servers:
            self.pause("one NATS of three", server)

    def check(self):
        """Every payment counts once, and both stores hold a history that gives their state."""
        self.players.settle_up(self.primary)
        self.primary.await_guard()
        tick = self.standby.status()["cluster"]["sequence"]
        copies = [harness.output("export", "--tick", tick, "--data", node.data)
                  for node in (self.primary, self.standby)]
        self.case.assertEqual(*copies)
        for node in (self.primary, self.standby):
            harness.output("verify", "--data", node.data)
            self.case.assertIn("every tick gave the recorded state",
                               harness.output("replay", "--data", node.data))
