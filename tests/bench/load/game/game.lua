-- ../rig.lua generates the map.
return { name = "Load", map = "world.tmj" }
