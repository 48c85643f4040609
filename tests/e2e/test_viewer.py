"""Plays in real headless Chromium, by mouse, keyboard and touch."""
import json
import subprocess
import unittest

import harness
from browser import Browser
from relay import Relay

TOKEN = "an-operators-secret"
MARKUP = "<img src=x onerror=a()>"
RULES = """
local ml = require("marchland")
ml.entity("player", { troops = { "int>=0", default = 1000 }, wood = "int>=0", city = "ref city" })
ml.entity("city", {}, { blocks = true })
ml.entity("mine", { stock = { "int>=0", see = "all" }, vein = "string" })
ml.entity("army", { troops = "int>=0" })
ml.on("world_created", function()
  ml.spawn("mine", { at = { x = 16, y = 10 }, stock = 9000, vein = "hidden silver" })
end)
ml.on("player_created", function(player)
  player.city = ml.spawn("city", { near = { x = 10, y = 10 }, owner = player })
end)
ml.command("gather", { args = { mine = "ref mine", troops = "int>0" }, run = function(player, args)
  if player.troops < args.troops then ml.refuse("not enough troops") end
  player.troops = player.troops - args.troops
  local army = ml.spawn("army", { at = player.city, owner = player, troops = args.troops })
  army:march("gather", args.mine)
end })
ml.command("move", { args = { army = "ref army", to = "tile" }, run = function(_, args)
  args.army:march("move", args.to)
end })
ml.command("recall", { args = { army = "ref army" }, run = function(_, args)
  args.army:go_home()
end })
local function come_home(army, player)
  player.troops, player.wood = player.troops + army.troops, player.wood + 11
  ml.notify(player, "homecoming", { text = player.name })
  army:remove()
end
ml.march("gather", { speed = 20, on_home = come_home })
ml.march("move", { speed = 20, on_home = come_home })
ml.march("creep", { speed = 0.01 })
ml.query("census", { args = { least = "int?" }, run = function(player, args)
  if args.least then ml.refuse("nobody has %d troops", args.least) end
  return { players = ml.list({ { name = player.name, troops = player.troops } }), of = 1 }
end })
"""
# The processor paints here, at a great cost, so draw calls are only counted unless a test asks.
SPARE_PAINT = """{
  const gl = WebGL2RenderingContext.prototype, draw = gl.drawArraysInstanced;
  Object.assign(globalThis, { drawCalls: 0, painting: false });
  gl.drawArraysInstanced = function (...args) {
    drawCalls++;
    if (painting) draw.apply(this, args);
  };
}"""
ONE_FRAME = """new Promise((done) => {
  const { gl } = viewer.stage, middle = new Uint8Array(4);
  const once = () => {
    viewer.overlays.delete(once);
    [drawCalls, painting] = [0, %s];
    queueMicrotask(() => {
      gl.readPixels(gl.canvas.width / 2, gl.canvas.height / 2, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE,
                    middle);
      painting = false;
      done({ calls: drawCalls, middle: [...middle], error: gl.getError() });
    });
  };
  viewer.overlays.add(once);
})"""

# Counts the objects that the page holds on the graphics card.
COUNT_OBJECTS = """{
  const gl = WebGL2RenderingContext.prototype;
  globalThis.objects = 0;
  for (const what of ["Texture", "Buffer", "VertexArray", "Program", "Shader"]) {
    for (const [verb, step] of [["create", 1], ["delete", -1]]) {
      const call = gl[verb + what];
      gl[verb + what] = function (...args) {
        objects += step;
        return call.apply(this, args);
      };
    }
  }
}"""
# Whether a landscape that was mended in patches is just like one made afresh.
AS_IF_AFRESH = """(() => {
  const { landscape } = viewer, fresh = new landscape.constructor(viewer.map, landscape.afloat);
  const parts = (one) => [one.tiles, one.heights, one.picture.data, one.fields.data];
  return parts(fresh).every((part, n) => {
    const mended = parts(landscape)[n];
    return part.every((value, i) => value === mended[i]);
  });
})()"""


class ViewerTest(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.page = cls.enterClassContext(Browser(760, 480, density=0.25))
        cls.page.call("Page.addScriptToEvaluateOnNewDocument", source=SPARE_PAINT)

    def visit(self, server, address):
        """Returns the relay that the page connects through, for a test to cut."""
        relay = Relay(server.port, delay=0, jitter=0)
        self.addCleanup(relay.close)
        self.page.open(f"http://127.0.0.1:{relay.port}/#fps=2&{address}")
        self.addCleanup(self.page.call, "Page.navigate", url="about:blank")
        self.page.until("globalThis.viewer?.client.status === 'online'")
        self.page.take_errors()
        return relay

    def frame(self, painted):
        """The next frame's draw calls, and the colour of its middle."""
        frame = self.page.run(ONE_FRAME % json.dumps(painted))
        self.assertEqual(0, frame["error"])
        return frame

    def pixel_of(self, x, y):
        point = self.page.run(f"viewer.camera.toScreen(viewer.map.layout.toPlane({{x:{x},y:{y}}}))")
        return point["x"], point["y"]

    def click_piece(self, kind):
        at = self.page.until(f"""viewer.scene.pieces
            .filter((piece) => piece.pixels && piece.entity.kind === {kind!r} && !piece.track)
            .map((piece) => viewer.camera.toScreen(piece))[0]""")
        self.page.click_at(at["x"], at["y"])

    def stock(self, name, value):
        self.page.until(f"""[...document.querySelectorAll(".stock")]
            .some((node) => node.textContent === {name + value!r})""")

    def edit(self, server, old, new):
        harness.write_files(server.game, {"rules/main.lua": RULES.replace(old, new)})
        self.assertEqual(0, server.admin("reload").returncode)


@unittest.skipIf(harness.SANITIZER, "a sanitizer sees nothing of the clients")
class Playing(ViewerTest):
    def test_march_reload_and_recover(self):
        game = self.game({"rules/main.lua": RULES}, settings=f'tick_ms = 10, name = "{MARKUP}"')
        server, page = self.serve(game), self.page
        relay = self.visit(server, "x=13&y=13&zoom=26")
        page.until_text("h1", MARKUP)
        self.click_piece("mine")
        page.until_text("#card", "9,000")
        self.assertEqual(0, page.run("document.querySelectorAll('#card form').length"))

        page.type("[name=login]", MARKUP)
        page.press("Enter")
        self.stock("Player", MARKUP)
        page.click("#tabs button", "Queries")
        page.click("#drawer button", "Census")
        page.until_text("#drawer table", MARKUP + "\t1,000")
        page.type("#drawer [name=least]", "5000")
        page.press("Enter")
        page.until_text("#drawer", "Nobody has 5000 troops")
        page.click("#tabs button", "Queries")
        self.click_piece("mine")
        page.until_text("#card", "6 tiles")
        page.type("[name=troops]", "5000")
        page.press("Enter")
        page.until_text("#card", "Not enough troops")
        page.type("[name=troops]", "300")
        page.press("Enter")
        self.stock("Troops", "700")
        page.until("viewer.scene.pieces.some(({ mine, entity }) => mine && entity.x === 16)")

        server.eval("""ml.spawn("army", { at = { x = 40, y = 30 } })
            :march("creep", ml.find("city")[1])""")
        page.until_text("#roster", "Incoming")
        server.eval("ml.find('army')[2]:remove()")
        page.until("!document.querySelector('#roster').innerText.includes('Incoming')")

        self.edit(server, "+ 11", "+ 77")
        page.click("#roster button", "Army")
        page.until("Math.abs(viewer.camera.x - 16) < 0.01")
        page.click_at(*self.pixel_of(19, 8), button="right")
        harness.wait_for(lambda: server.eval("ml.find('army')[1]").get("y") == 8)
        page.click("#card button", "Recall")
        relay.cut()
        page.click("#card .primary")
        self.stock("Wood", "77")
        self.stock("Troops", "1,000")

        server.eval("ml.mail.send(ml.find('player')[1], 'greeting', { from = %r })" % MARKUP)
        page.click("#tabs button", "Reports")
        page.click("#drawer summary", "Greeting")
        page.until_text("#drawer details", MARKUP)
        server.eval("ml.mail.send(ml.find('player')[1], 'postscript', {})")
        page.until_text("#drawer", "Postscript")
        page.click("#drawer button", "Delete")
        harness.wait_for(lambda: server.eval("#ml.mail.list(ml.find('player')[1])") == 1)
        self.assertEqual(1, page.run("document.images.length"))
        self.assertEqual([], page.take_errors())

    def test_a_kick_and_a_ban_are_explained(self):
        server, page = self.serve(self.game({"rules/main.lua": RULES})), self.page
        self.visit(server, "name=li")
        server.eval(f"ml.support.kick('li', {{ reason = '{MARKUP}' }})")
        page.until_text("#dismissal", MARKUP)
        self.assertEqual("closed", page.run("viewer.client.status"))
        page.click("#dismissal button")

        server.eval("ml.support.ban('li', { reason = 'spam', ['until'] = 4118000000 })")
        page.type("[name=login]", "li")
        page.press("Enter")
        for text in ("banned", "spam", "Until Jun", "2100"):
            page.until_text("#dismissal", text)
        self.assertEqual([], page.take_errors())

    def test_a_timer_counts_down_and_mail_is_in_folders(self):
        rules = RULES + """
            ml.entity("mine", { blasts = { list = { record = { shaft = "int", at = "timer" } },
                                           see = "all" } })
            ml.on("blast", function() end)
            ml.on("player_created", function(player)
              local mine = ml.find("mine")[1]
              mine.blasts = { { shaft = 2, at = mine:after(9000, "blast") } }
              ml.mail.send(player, "greeting")
              ml.mail.send(player, "gold", { coins = 5 }, { folder = "prizes" })
            end)"""
        settings = "tick_ms = 10, mail = { folders = { prizes = {} } }"
        game = self.game({"rules/main.lua": rules}, settings=settings)
        server, page = self.serve(game), self.page
        self.visit(server, "x=13&y=13&zoom=26")
        page.type("[name=login]", "li")
        page.press("Enter")
        self.stock("Troops", "1,000")

        self.click_piece("mine")
        page.until_text("#card", "at 2:2")
        server.eval("ml.find('mine')[1].blasts[1].at:shorten(3600)")
        page.until_text("#card", "at 1:2")
        shown = page.run("document.querySelector('#card dl').textContent")
        page.until(f"document.querySelector('#card dl').textContent !== {json.dumps(shown)}")

        page.click("#tabs button", "Reports")
        page.until_text("#drawer", "Greeting")
        page.click("#drawer button", "Prizes (1)")
        page.until("document.querySelectorAll('#drawer details').length === 1")
        page.click("#drawer summary", "Gold")
        page.click("#drawer button", "Delete")
        page.until_text("#drawer", "Prizes (0)")
        self.assertEqual(2, server.eval("ml.account('li')['$receipts']"))  # listing stores nothing
        self.assertEqual([], page.take_errors())

    def test_terrain_shows_before_login_and_the_camera_obeys(self):
        server, page = self.serve(self.game({"rules/main.lua": RULES}), dev=False), self.page
        page.open(f"{server.url}/#fps=2&x=20&y=16&zoom=20")
        page.until("document.querySelector('[name=login][type=password]') !== null")
        red, green, blue, _ = self.frame(painted=True)["middle"]
        self.assertGreater(green, max(red, blue, 120), "the plain is green")

        page.touch([(380, 240)], [(330, 240)], [(304, 240)])
        page.until("Math.abs(viewer.camera.x - 22) < 0.01")
        page.touch([(330, 240), (430, 240)], [(280, 240), (480, 240)])
        page.until("Math.abs(viewer.camera.span - 10) < 0.01")
        page.press("ArrowLeft")
        page.until("viewer.camera.x < 21.8")
        page.mouse("Wheel", 380, 240, deltaX=0, deltaY=450)
        page.until("viewer.camera.span > 27")
        page.press("Enter")
        page.until_text("#card", "Plain")
        self.assertEqual([], page.take_errors())

    def test_terrain_and_edits_show_at_once(self):
        drawn, page = json.loads(harness.open_map(200, 200)), self.page
        settings = "tick_ms = 10, terrains = { water = 0, mountain = 0, bridge = 1 }"
        game = self.game({"rules/main.lua": RULES, "world.tmj": json.dumps(drawn)},
                         settings=settings)
        server = self.serve(game)
        self.visit(server, "x=100&y=100&zoom=8")
        page.run("void (globalThis.first = viewer.landscape)")

        def set_terrain(name, x, radius):
            server.eval(f"""for radius = 0, {radius} do ml.map.set_terrain(
                ml.map.ring({{ x = {x}, y = 100 }}, radius), {name!r}) end""")
            page.until(f"viewer.map.terrain({{ x: {x}, y: 100 }}).name === {name!r}")
        set_terrain("mountain", 80, 12)
        set_terrain("water", 100, 6)
        red, green, blue, _ = self.frame(painted=True)["middle"]
        self.assertGreater(blue, max(red, green), "water is blue")
        set_terrain("bridge", 100, 0)
        red, green, blue, _ = self.frame(painted=True)["middle"]
        self.assertGreater(red, max(green, blue), "a bridge is brown")
        set_terrain("plain", 80, 1)
        self.assertTrue(page.run(AS_IF_AFRESH))

        drawn["layers"].append({"type": "objectgroup", "name": "objects", "objects": [
            {"id": 1, "name": MARKUP, "type": "region", "x": 2000, "y": 2000, "width": 999,
             "height": 999},
            {"id": 2, "name": "Hangu", "type": "gate", "x": 280, "y": 480, "width": 28,
             "height": 32}]})
        harness.write_files(game, {"world.tmj": json.dumps(drawn)})
        page.until_text("#place", MARKUP)
        self.assertEqual(["Hangu"], page.run("viewer.scene.gates.map(({ name }) => name)"))
        self.assertTrue(page.run(f"viewer.landscape === first && {AS_IF_AFRESH}"))
        self.assertEqual([], page.take_errors())

    def test_an_army_is_followed_into_an_instance_and_out(self):
        square = {**json.loads(harness.open_map(12, 8)), "orientation": "orthogonal"}
        game = self.game({"rules/main.lua": RULES, "pit.tmj": json.dumps(square)},
                         settings=f'tick_ms = 10, maps = {{ ["{MARKUP}"] = "pit.tmj" }}')
        server, page = self.serve(game), self.page
        counting = page.call("Page.addScriptToEvaluateOnNewDocument", source=COUNT_OBJECTS)
        self.addCleanup(page.call, "Page.removeScriptToEvaluateOnNewDocument", **counting)
        relay = self.visit(server, "name=li&x=13&y=13&zoom=26")
        page.until_text("#roster", "City")
        objects = page.run("objects")
        pit = server.eval(f"""local pit = ml.instance({MARKUP!r})
            ml.spawn("army", {{ at = {{ instance = pit, x = 2, y = 3 }},
                               owner = ml.find("player")[1] }})
            return pit.id""")
        page.until_text("#card", f"{MARKUP} · 2, 3")
        server.eval("""ml.spawn("army", { at = { x = 40, y = 30 } })
            :march("creep", ml.find("city")[1])""")
        page.until_text("#roster", "World · Incoming")
        relay.cut()
        page.click_at(*self.pixel_of(9, 3), button="right")
        page.until("viewer.scene.pieces.some(({ x, y, track }) => x === 9 && y === 3 && !track)")

        page.click("#maps button", "World")
        page.until("viewer.camera.span === 26 && viewer.scene.pieces.length === 3")
        page.click("#roster button", MARKUP)
        page.until_text("#card", "9, 3")
        server.eval(f"ml.get({pit}):remove()")
        page.until_text("#toasts", f"{MARKUP} has closed")
        page.until("viewer.home()?.entity.kind === 'city' && !maps.hasChildNodes()")
        self.assertEqual((objects, 1), (page.run("objects"), page.run("document.images.length")))
        self.assertEqual([], page.take_errors())

    def test_a_long_list_is_kept_by_patches(self):
        rules = RULES.replace('vein = "string"', 'vein = "string", log = { "any", see = "all" }')
        server = self.serve(self.game({"rules/main.lua": rules}))
        self.visit(server, "name=li&x=13&y=13&zoom=40")
        mine = server.eval("ml.find('mine')[1].id")
        for last in "first", "second":
            before = self.page.run("viewer.client.received")
            server.eval(f"ml.get({mine}).log = {{ ('x'):rep(50000), '{last}' }}")
            self.page.until(f"viewer.client.entities.get({mine})?.fields.log?.[1] === '{last}'")
        self.assertLess(self.page.run("viewer.client.received") - before, 50000)
        self.assertEqual([], self.page.take_errors())

    def test_draw_calls_do_not_grow_with_the_armies(self):
        server = self.serve(self.game({"rules/main.lua": RULES}))
        self.visit(server, "x=24&y=16&zoom=70")
        calls = []
        for total, more in ((20, 20), (1000, 980)):
            server.eval(f"""for n = 1, {more} do
              ml.spawn("army", {{ at = {{ x = 14 + n % 20, y = 10 + n % 10 }} }})
                :march("creep", {{ x = 40, y = 30 }}) end""")
            self.page.until(f"viewer.scene.pieces.filter((p) => p.track && p.pixels)[{total - 1}]"
                            " !== undefined")
            calls.append(self.frame(painted=False)["calls"])
        self.assertGreater(calls[0], 0)
        self.assertEqual(calls[0], calls[1])

    def test_kingdom(self):
        server, page = self.serve(self.game(like="examples/kingdom")), self.page
        relay = self.visit(server, "name=li")
        page.until("viewer.home() !== undefined")
        mine = server.eval("""ml.spawn("mine", { near = ml.find("player", { name = "li" })[1].city,
                                                 stock = 1e6, seconds = 1e4 }).id""")
        page.until(f"viewer.scene.piece({mine}) !== undefined")
        page.run(f"viewer.visit({mine})")
        page.click("#card summary", "Troops")
        page.type("[name=infantry]", "40")
        relay.cut()
        page.press("Enter")
        page.click("#roster button", "Guan Yu")
        page.until_text("#card", "infantry 40")
        self.assertGreater(sum(self.frame(painted=True)["middle"][:3]), 0)
        self.assertEqual(1, len(server.eval(f"ml.find('army', {{ target = ml.get({mine}) }})")))

        server.eval(f"""local li, team = ml.find("player")[1], ml.spawn("team", {{ name = "Shu" }})
            ml.spawn("army", {{ near = ml.get({mine}), team = team }})
            ml.notify(li, "muster", {{ team = team, x = li.city.x, y = li.city.y }})""")
        page.click("#tabs button", "Reports")
        page.until_text("#drawer", "Shu")
        page.until("viewer.scene.pieces.some(({ entity: { team } }) => "
                   "team && viewer.names.of(team) === 'Shu')")
        page.click("#tabs button", "Orders")
        page.click("#drawer button", "Join team")
        page.type("[name=team]", "Shu")
        page.press("Enter")
        self.stock("Shu", "li")

        harness.write_files(server.game, {"rules/motto.lua": """require("marchland")
            .command("motto", { run = function() return { words = "Hold fast" } end })"""})
        page.click("#tabs button", "Orders")
        page.click("#drawer button", "Motto")
        page.press("Enter")
        page.until_text("#card", "Hold fast")
        self.assertEqual([], page.take_errors())

    def test_fleet(self):
        server, page = self.serve(self.game(like="examples/fleet"), "--tcp-port", 0), self.page
        relay = self.visit(server, "name=li&x=63&y=42&zoom=250")
        page.until("viewer.scene.pieces.filter((piece) => piece.pixels).length === 1003")
        server.eval('ml.map.set_terrain(ml.map.object("Harbour"), "shallows")')
        page.until("viewer.map.terrain({ x: 63, y: 92 }).name === 'shallows'")
        self.assertTrue(page.run(f"viewer.stage.markings.batch.count > 0 && {AS_IF_AFRESH}"))
        captain = subprocess.run(
            ["lua5.4", "examples/fleet/client/captain.lua", server.printed().split(":")[-1]],
            capture_output=True, text=True, timeout=harness.PATIENCE_SECONDS, check=True)
        self.assertEqual(3, captain.stdout.count("Fired in tick"))

        ships = server.game / "rules/ships.lua"
        ships.write_text(ships.read_text().replace('command("sail"', 'command("steer"'))
        page.until("'steer' in viewer.client.schema.commands")
        relay.cut()
        page.click("#roster button", "Ship")
        page.click("#card button", "Steer")
        page.type("[name=to]", "50, 30")
        page.press("Enter")
        page.until("viewer.scene.pieces.some(({ mine, x, y }) => mine && x === 50 && y === 30)")
        self.assertEqual([], page.take_errors())

    def test_designer_and_operator(self):
        game, page = self.game({"rules/main.lua": RULES}), self.page
        server = self.serve(game, "--admin-token", TOKEN)
        self.visit(server, "name=li&x=13&y=13&zoom=40")
        self.click_piece("mine")
        page.click("#tabs button", "Design")
        page.until_text("#drawer", "hidden silver")
        page.click("#drawer button", "Pause")
        page.until("viewer.client.clock.rate === 0")
        page.click("#drawer button", "25×")
        page.until("viewer.client.clock.rate === 25")

        self.edit(server, "player.wood + 11", "player.wod + 11")
        mine = server.eval("ml.find('mine')[1].id")
        page.run(f"viewer.client.command('gather', {json.dumps({'mine': mine, 'troops': 5})})")
        server.eval("ml.find('army')[1]:go_home()")
        page.until_text("#drawer", "rules/main.lua:")

        page.click("#tabs button", "Operate")
        for token, answer in (("guess", "not the admin token"), (TOKEN, "rules/main.lua:")):
            page.type("[name=admin]", token)
            page.press("Enter")
            page.until_text("#drawer", answer)
        page.click("#drawer button", "Roll back")
        page.click("#drawer button", "Confirm")
        page.until_text("#drawer", "rollback to 1")
        page.click("#drawer button", "Retry")
        self.stock("Wood", "11")
        self.assertEqual([], page.take_errors())
