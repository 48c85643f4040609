-- examples/demo.sh generates the map.
return { name = "The demo kingdom", map = "world.tmj" }
