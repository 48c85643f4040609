return { map = "world.tmj", seed = 1, tick_ms = 100 }
