"""`marchland route` and `marchland map` on a navmesh."""
import json
import math
import os
import pathlib
import struct
import subprocess
import tempfile
import unittest

MARCHLAND = os.path.abspath(os.environ.get("MARCHLAND", "build/marchland"))

# An L of two rectangles that meet at a T-junction, and an island.
YARD = """v -2 0 0\nv 6 0 0\nv 6 0 2\nv -2 0 2\nv 4 0 2\nv 6 0 6\nv 4 0 6
v 8 0 0\nv 10 0 0\nv 8 0 2\nf 1 2 3 4\nf 5 3 6 7\nf 8 9 10\n"""


class NavmeshTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        (self.folder / "yard.obj").write_text(YARD)

    def marchland(self, line, status=0):
        done = subprocess.run([MARCHLAND, *line.split()], cwd=self.folder, text=True,
                              capture_output=True, timeout=60)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def routes(self, options):
        output = self.marchland("route yard.obj --json " + options)
        return [json.loads(line) for line in output.splitlines()]

    def test_routes_fractional_queries_from_csv(self):
        (self.folder / "q.csv").write_text("sx,sy,gx,gy\n-1.5,0.5,5,5.5\n1,1,8.5,0.5\n")
        found, cut_off = self.routes("--queries q.csv --paths")
        self.assertEqual(found["path"], [[-1.5, 0.5], [4, 2], [5, 5.5]])
        self.assertAlmostEqual(found["cost"], math.hypot(5.5, 1.5) + math.hypot(1, 3.5))
        self.assertGreater(found["micros"], 0)
        self.assertEqual((cut_off["cost"], cut_off["status"]), (None, "unreachable"))

    def test_routes_a_scenario(self):
        (self.folder / "q.scen").write_text("version 1\n0\tyard\t12\t6\t-1.5\t1\t0.25\t1\t1.75\n")
        self.assertEqual(self.routes("--queries q.scen")[0]["cost"], 1.75)

    def test_snaps_and_goes_as_near_as_it_can(self):
        route, = self.routes("--from -1,-0.1 --to 8.5,0 --snap 0.2 --nearest --paths")
        self.assertEqual((route["path"], route["partial"]), ([[-1, 0], [6, 0]], True))

    def test_goes_by_waypoints_wanders_and_judges_a_path(self):
        route, = self.routes("--from 0,1 --via 5,1 --to 5,5.5 --paths")
        self.assertEqual((route["cost"], route["path"]), (9.5, [[0, 1], [5, 1], [5, 5.5]]))
        stroll, = self.routes("--from 1,1 --wander 0.5 --seed 3")
        self.assertTrue(0 < math.dist(*stroll["path"]) <= 0.5, stroll)
        (self.folder / "p.csv").write_text("0,1\n5,1\n5,5.5\n")
        self.assertEqual(self.routes("--check p.csv"), [{"cost": 9.5, "status": "ok"}])
        self.assertEqual(self.routes("--check p.csv --tolerance 0")[0]["status"], "too_costly")

    def test_takes_blockers_gates_and_costs_as_on_tiles(self):
        (self.folder / "yard.obj").write_text(YARD.replace("f 5", "usemtl mud\nf 5"))
        (self.folder / "b.csv").write_text("x,y,alliance\n0,0.5,3\n0,1.5,3\n")
        across = "--from -1,1 --to 1,1 --blockers b.csv"
        self.assertEqual(self.routes(across)[0]["status"], "unreachable")
        self.assertEqual(self.routes(across + " --team 4 --allow 4,3")[0]["cost"], 2)
        self.assertAlmostEqual(self.routes("--from 5,1 --to 5,5 --cost mud=2")[0]["cost"], 7)
        self.assertEqual(len(self.routes("--from 5,1 --reach 1.5")[0]["faces"]), 2)
        self.assertIn("not a terrain", self.marchland("route yard.obj --cost mad=2 " + across, 1))
        door = {"name": "Door", "class": "gate", "x": 4, "y": 2, "width": 2, "height": 4}
        (self.folder / "yard.json").write_text(
            json.dumps({"navmesh": "yard.obj", "objects": [door]}))
        route = "route yard.json --from 5,1 --to 5,5 --gate Door=3"
        self.assertIn("goal_blocked", self.marchland(route))
        self.assertIn("gates: Door", self.marchland(route + " --team 3"))

    def test_unity_areas_are_materials(self):
        corners = [{"x": x, "y": 0, "z": z} for x, z in ((0, 0), (4, 0), (4, 4), (0, 4))]
        (self.folder / "yard.obj").write_text(
            json.dumps({"vertices": corners, "indices": [0, 1, 2, 0, 2, 3], "areas": [0, 3]}))
        self.assertEqual(self.routes("--from 1,2 --to 1,3")[0]["cost"], 1)
        self.assertEqual(self.routes("--from 1,2 --to 1,3 --cost area_3=1.5")[0]["cost"], 1.5)

    def test_refuses_what_a_mesh_cannot_do(self):
        route = "route yard.obj --from 1,1 --to 5,5 "
        self.assertIn("jps cannot serve a navmesh", self.marchland(route + "--algo jps", 1))
        self.assertIn("--turn-cost needs a map of", self.marchland(route + "--turn-cost 1", 1))

    def test_describes_it(self):
        info = json.loads(self.marchland("map info yard.obj --json"))
        self.assertEqual((info["faces"], info["t_junctions"], info["islands"]), (3, 1, 2))
        self.assertRegex(self.marchland("map info yard.obj"), r"islands +2")

    def test_draws_it(self):
        self.marchland("map render yard.obj yard.png --from 1,1 --to 5,5 --scale 10")
        header = (self.folder / "yard.png").read_bytes()[:24]
        self.assertEqual(struct.unpack(">x3s12xII", header), (b"PNG", 120, 66))


if __name__ == "__main__":
    unittest.main()
